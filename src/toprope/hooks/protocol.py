"""What the agents' hook protocols have in common. The others are modelled on Claude Code's."""

import os

START, PROMPT, BEFORE_TOOL, STOP = "start", "prompt", "before-tool", "stop"
_NAMES_A_FILE = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Event:
    """A hook's event, alike for every agent. Tools have Claude Code's names."""

    def __init__(self, payload: dict[str, object], installed_for: str) -> None:
        self.name = text(payload, "hook_event_name")
        self.installed_for = installed_for  # the agent whose settings hold the hook
        self.session = text(payload, "session_id", "conversation_id")
        self.subagent = ""
        if self.name.lower() == "subagentstop":
            self.subagent = text(payload, "agent_id", "subagent_id") or "subagent"
        self.folder = text(payload, "cwd")
        self.roots: list[str] = []  # the folders that the agent was opened on
        if os.environ.get("CLAUDE_PROJECT_DIR"):
            self.roots.append(os.environ["CLAUDE_PROJECT_DIR"])
        self.model = text(payload, "model")
        self.prompt = text(payload, "prompt")
        self.continues = text(payload, "source") in ("resume", "compact", "fork")
        self.same_turn = bool(payload.get("stop_hook_active") or payload.get("loop_count"))
        self.waiting = False  # it stops only to wait for its own helpers, which may be editing
        self.last_message = text(payload, "last_assistant_message", "prompt_response")
        self.transcript = text(payload, "transcript_path")
        self.tool = text(payload, "tool_name")
        arguments = payload.get("tool_input")
        self.arguments: dict[str, object] = arguments if isinstance(arguments, dict) else {}
        self.command = ""
        self.works_in = ""  # where the command runs, if that is not `folder`
        path = text(self.arguments, "file_path", "notebook_path", "path")
        self.paths = [path] if path else []


class Adapter:
    name = ""
    most_blocks: int | None = None  # after so many in a row, the agent no longer heeds a stop hook

    def is_nested(self) -> bool:
        """Return True if toprope itself has started the agent, and checks its work."""
        return os.environ.get("TOPROPE_NESTED") == "1"

    def sender(self, payload: dict[str, object]) -> str:
        """Return the agent that sent the event. Some run the hooks of another."""
        return self.name

    def leaves_to_another_hook(self, event: Event) -> bool:
        """Return True if the agent gives this event to another hook of ours, which answers it."""
        return False

    def timed_by(self, event: Event) -> str:
        """Return the agent in whose settings the hook's timeout is."""
        return self.name

    def moments(self) -> dict[str, str]:
        return {
            "SessionStart": START,
            "UserPromptSubmit": PROMPT,
            "PreToolUse": BEFORE_TOOL,
            "Stop": STOP,
            "SubagentStop": STOP,
        }

    def moment(self, payload: dict[str, object]) -> str:
        """Return when the event happens, or nothing for one that toprope does not handle."""
        name = text(payload, "hook_event_name")
        if not name:
            raise ValueError("the event has no hook_event_name")
        return self.moments().get(name, "")

    def read(self, payload: dict[str, object], installed_for: str) -> Event:
        event = Event(payload, installed_for)
        self.translate(event, payload)
        event.folder = os.path.abspath(event.folder)
        # Shell tools have too many names to list. An editor's `command` is a patch or a verb.
        if event.tool not in ("Edit", "Read"):
            event.command = event.command or text(event.arguments, "command")
        event.paths = [os.path.join(event.folder, os.path.expanduser(path)) for path in event.paths]
        return event

    def translate(self, event: Event, payload: dict[str, object]) -> None:
        """Put right what this agent spells in its own way."""

    def brief(self, context: str) -> dict[str, object]:
        return {
            "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}
        }

    def add_to_prompt(self, event: Event, context: str) -> dict[str, object]:
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}

    def deny(self, why: str) -> dict[str, object]:
        decision = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": why,
        }
        return {"hookSpecificOutput": decision}

    def send_back(self, why: str) -> dict[str, object]:
        return {"decision": "block", "reason": why}

    def carry_on(self, moment: str, for_the_person: str = "") -> dict[str, object]:
        """Return no objection. An "allow" would skip the person's own permission prompt."""
        return {"systemMessage": for_the_person} if for_the_person else {}


def patched_files(patch: str) -> list[str]:
    """Return the files that a patch for the `apply_patch` tool names."""
    lines = (line.strip() for line in patch.split("\n"))
    return [line.partition(": ")[2] for line in lines if line.startswith(_NAMES_A_FILE)]


def text(table: dict[str, object], *keys: str) -> str:
    """Return the value of the first of these keys that holds some text."""
    for key in keys:
        value = table.get(key)
        if isinstance(value, str) and value:
            return value
    return ""
