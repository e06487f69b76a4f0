"""GitHub Copilot: its CLI, its cloud agent and VS Code, which read the same hooks file.

The CLI and the cloud agent take an answer's fields from the top, and VS Code from
`hookSpecificOutput`. Each ignores the other's, so an answer has both.
"""

import os

from toprope.hooks.paths import root_around
from toprope.hooks.protocol import STOP, Adapter, Event, patched_files, text

_TOOLS = {
    # The CLI gives most of its tools Claude Code's names.
    "skill": "Skill",
    # VS Code
    "run_in_terminal": "Bash",
    "send_to_terminal": "Bash",
    "create_file": "Write",
    "create_directory": "Write",
    "apply_patch": "Edit",
    "insert_edit_into_file": "Edit",
    "replace_string_in_file": "Edit",
    "multi_replace_string_in_file": "MultiEdit",
    "edit_notebook_file": "NotebookEdit",
    "read_file": "Read",
    "list_dir": "Glob",
    "file_search": "Glob",
    "grep_search": "Grep",
    "semantic_search": "Grep",
    "fetch_webpage": "WebFetch",
    "manage_todo_list": "TodoWrite",
    "vscode_askQuestions": "AskUserQuestion",
    "runSubagent": "Agent",
}
_HOOKS_FILE = "hooks/toprope.json"  # as in workflows.setup.agents, which is too costly to import


class Copilot(Adapter):
    name = "copilot"
    most_blocks = 8

    def translate(self, event: Event, payload: dict[str, object]) -> None:
        if event.tool.startswith("mcp_"):  # VS Code
            event.tool = "mcp__" + event.tool.removeprefix("mcp_").replace("_", "__", 1)
        elif "-" in event.tool:  # the CLI
            server, _, tool = event.tool.rpartition("-")
            event.tool = f"mcp__{server}__{tool}"
        event.tool = _TOOLS.get(event.tool, event.tool)
        if event.tool == "Edit" and event.arguments.get("command") == "view":
            event.tool = "Read"  # one tool of the CLI both shows and edits
        event.paths += _named_files(event.arguments)
        if event.tool == "Edit":
            patch = text(payload, "tool_input") or text(event.arguments, "input", "patch")
            event.paths += patched_files(patch)
        if self.moment(payload) == STOP and not event.subagent:
            from toprope.hooks.transcript import last_copilot_turn

            event.last_message, model = last_copilot_turn(event.transcript)
            event.model = event.model or model

    def leaves_to_another_hook(self, event: Event) -> bool:
        """Copilot runs the user's hooks, the project's and Claude Code's. The first one answers."""
        home = os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
        users = os.path.join(home, _HOOKS_FILE)
        projects = os.path.join(root_around(event.folder), ".github", _HOOKS_FILE)
        if event.installed_for != self.name:
            return _answers(users, event) or _answers(projects, event)
        is_the_projects = os.environ.get("COPILOT_HOOK_DIR", "").endswith("/.github/hooks")
        return is_the_projects and _answers(users, event)

    def timed_by(self, event: Event) -> str:
        return event.installed_for

    def brief(self, context: str) -> dict[str, object]:
        return _both_ways("SessionStart", additionalContext=context)

    def deny(self, why: str) -> dict[str, object]:
        return _both_ways("PreToolUse", permissionDecision="deny", permissionDecisionReason=why)

    def send_back(self, why: str) -> dict[str, object]:
        return _both_ways("Stop", decision="block", reason=why)

    def carry_on(self, moment: str, for_the_person: str = "") -> dict[str, object]:
        if not for_the_person:
            return {}
        # The CLI shows no `systemMessage`, but it does show a line of progress.
        return {"type": "progress", "message": for_the_person, "systemMessage": for_the_person}


def _both_ways(event_name: str, **fields: object) -> dict[str, object]:
    return fields | {"hookSpecificOutput": {"hookEventName": event_name, **fields}}


def _named_files(arguments: dict[str, object]) -> list[str]:
    """Return the paths in a call of one of VS Code's tools."""
    edits = arguments.get("replacements")
    if not isinstance(edits, list):
        edits = [arguments]
    paths = [text(edit, "filePath", "dirPath") for edit in edits if isinstance(edit, dict)]
    return [path for path in paths if path]


def _answers(hooks_file: str, event: Event) -> bool:
    """Return True if the file has our hook for this event. In doubt, answering twice is safer."""
    try:
        with open(hooks_file, encoding="utf-8", errors="replace") as file:
            settings = "".join(file.read().split())
    except OSError:
        return False
    is_off = '"disableAllHooks":true' in settings
    return f'"{event.name}":' in settings and "hookcopilot" in settings and not is_off


ADAPTER = Copilot()
