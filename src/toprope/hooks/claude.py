"""Claude Code."""

import os

from toprope.hooks.protocol import Adapter, Event, text


class Claude(Adapter):
    name = "claude"
    most_blocks = 8

    def sender(self, payload: dict[str, object]) -> str:
        if "cursor_version" in payload:
            return "cursor"
        is_the_cli = "COPILOT_PROJECT_DIR" in os.environ
        is_vs_code = "copilot-chat/transcripts/" in text(payload, "transcript_path")
        # Claude Code sends no timestamp, also where Copilot has started it.
        if "timestamp" in payload and (is_the_cli or is_vs_code):
            return "copilot"
        return self.name

    def translate(self, event: Event, payload: dict[str, object]) -> None:
        # A shell task does not count: a development server would put the check off for ever.
        tasks = payload.get("background_tasks")
        event.waiting = isinstance(tasks, list) and any(
            isinstance(task, dict) and task.get("type") in ("subagent", "workflow")
            for task in tasks
        )


ADAPTER = Claude()
