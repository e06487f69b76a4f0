"""Gemini CLI."""

import os

from toprope.hooks.protocol import BEFORE_TOOL, PROMPT, START, STOP, Adapter, Event, text

_TOOLS = {
    "run_shell_command": "Bash",
    "replace": "Edit",
    "write_file": "Write",
    "read_file": "Read",
    "read_many_files": "Read",
    "glob": "Glob",
    "list_directory": "Glob",
    "grep_search": "Grep",
    "search_file_content": "Grep",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "write_todos": "TodoWrite",
    "ask_user": "AskUserQuestion",
    "activate_skill": "Skill",
}


class Gemini(Adapter):
    name = "gemini"

    def is_nested(self) -> bool:
        # In GitHub Actions it hands its hooks few variables, but all that start with its own name.
        return super().is_nested() or os.environ.get("GEMINI_CLI_TOPROPE_NESTED") == "1"

    def moments(self) -> dict[str, str]:
        return {
            "SessionStart": START,
            "BeforeAgent": PROMPT,
            "BeforeTool": BEFORE_TOOL,
            "AfterAgent": STOP,
        }

    def translate(self, event: Event, payload: dict[str, object]) -> None:
        context = payload.get("mcp_context")
        if isinstance(context, dict) and text(context, "server_name"):
            event.tool = f"mcp__{text(context, 'server_name')}__{text(context, 'tool_name')}"
        elif event.tool.startswith("mcp_"):
            event.tool = "mcp__" + event.tool.removeprefix("mcp_").replace("_", "__", 1)
        event.tool = _TOOLS.get(event.tool, event.tool)
        if event.tool == "Bash":
            event.works_in = os.path.join(event.folder, text(event.arguments, "dir_path"))

    def deny(self, why: str) -> dict[str, object]:
        return {"decision": "deny", "reason": why}

    def send_back(self, why: str) -> dict[str, object]:
        return self.deny(why)


ADAPTER = Gemini()
