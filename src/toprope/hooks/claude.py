"""Claude Code."""

from toprope.hooks.protocol import Adapter, Event


class Claude(Adapter):
    name = "claude"

    def translate(self, event: Event, payload: dict[str, object]) -> None:
        # A shell task does not count: a development server would put the check off for ever.
        tasks = payload.get("background_tasks")
        event.waiting = isinstance(tasks, list) and any(
            isinstance(task, dict) and task.get("type") in ("subagent", "workflow")
            for task in tasks
        )


ADAPTER = Claude()
