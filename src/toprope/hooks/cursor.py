"""Cursor."""

import sys

from toprope.hooks.protocol import BEFORE_TOOL, PROMPT, START, STOP, Adapter, Event, text

_TOOLS = {"Shell": "Bash", "Delete": "Write", "StrReplace": "Edit", "EditNotebook": "NotebookEdit"}
# Cursor does not say which server a tool is from, and a plan's scope must let toprope's through.
_OUR_TOOLS = (
    "verify",
    "status",
    "next",
    "review",
    "attest",
    "explain",
    "dispute",
    "escalate",
    "findings",
    "verifiers",
)
_OUR_FAMILIES = ("plan_", "finding_", "stepproof_")


class Cursor(Adapter):
    name = "cursor"
    most_blocks = 10  # the `loop_limit` that `install` writes

    def leaves_to_another_hook(self, event: Event) -> bool:
        if event.installed_for == self.name or self.moments().get(event.name) != STOP:
            return False
        from pathlib import Path

        from toprope.workflows.setup import agents, hooks

        return bool(hooks.stop_handlers(agents.AGENTS[self.name], Path(event.folder)))

    def moments(self) -> dict[str, str]:
        before_tool = dict.fromkeys(("preToolUse", "beforeShellExecution"), BEFORE_TOOL)
        return (
            super().moments()
            | before_tool
            | {"sessionStart": START, "beforeSubmitPrompt": PROMPT}
            | {"stop": STOP, "subagentStop": STOP}
        )

    def moment(self, payload: dict[str, object]) -> str:
        interrupted = text(payload, "status") in ("aborted", "error")
        return "" if interrupted else super().moment(payload)

    def translate(self, event: Event, payload: dict[str, object]) -> None:
        # A user's hooks start in ~/.cursor, and only tool events have a cwd.
        roots = payload.get("workspace_roots")
        event.roots = []
        if isinstance(roots, list):
            event.roots = [root for root in roots if isinstance(root, str)]
        event.folder = event.folder or next(iter(event.roots), "")
        event.works_in = text(event.arguments, "working_directory")
        if event.name == "beforeShellExecution":
            event.tool = "Bash"
            event.command = text(payload, "command")
        if event.tool.startswith("MCP:"):
            tool = event.tool.removeprefix("MCP:")
            is_ours = tool in _OUR_TOOLS or tool.startswith(_OUR_FAMILIES)
            server = "toprope" if is_ours else "cursor"
            event.tool = f"mcp__{server}__{tool}"
        event.tool = _TOOLS.get(event.tool, event.tool)
        path = text(event.arguments, "target_file", "target_notebook")
        if path:
            event.paths.append(path)

    def brief(self, context: str) -> dict[str, object]:
        return {"additional_context": context}

    def add_to_prompt(self, event: Event, context: str) -> dict[str, object]:
        return self.carry_on(PROMPT)  # Cursor takes no context here

    def deny(self, why: str) -> dict[str, object]:
        return {"permission": "deny", "user_message": why, "agent_message": why}

    def send_back(self, why: str) -> dict[str, object]:
        return {"followup_message": why}

    def carry_on(self, moment: str, for_the_person: str = "") -> dict[str, object]:
        # Cursor may take an answer without a `permission` for a refusal.
        reply: dict[str, object] = {"permission": "allow"} if moment == BEFORE_TOOL else {}
        if moment == PROMPT:
            reply["continue"] = True
        if for_the_person:
            # Cursor documents no message at stop; this reaches its hooks log.
            print(for_the_person, file=sys.stderr)
            reply["user_message"] = for_the_person
        return reply


ADAPTER = Cursor()
