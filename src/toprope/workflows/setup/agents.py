"""Where each coding agent keeps its settings, and how it spells them.

A `root` of None means the user's own settings.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from toprope.system.process import find_program
from toprope.values import dataclass, field


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    hooks_name: str  # in the agent's folder, as is the next
    servers_name: str
    events: tuple[str, str, str, str] = ("SessionStart", "PreToolUse", "Stop", "UserPromptSubmit")
    default_timeout: float = 600  # seconds
    ticks_a_second: int = 1  # the unit of its timeouts
    flat: bool = False  # handlers stand directly under their event, and the file has a version
    handler_fields: Mapping[str, object] = field(default_factory=lambda: {"type": "command"})
    stop_fields: Mapping[str, object] = field(default_factory=dict)  # more, for the stop hook
    # A hook's answer that lets the agent go on and tells the person; {} stands for the words.
    telling: Mapping[str, str] = field(default_factory=lambda: {"systemMessage": "{}"})
    project_folder: str = ""  # where a project's settings are, if other tools use that folder too
    project_servers: str = ""  # from the project's root, if not in the agent's folder
    signs: tuple[str, ...] = ()  # in `project_folder`: what shows that the agent is used
    switches: tuple[str, ...] = ()  # more files, which may turn its hooks off; the first rules
    comments: bool = False  # its JSON may have them
    afterwards: str = ""

    @property
    def toml(self) -> bool:
        return self.servers_name.endswith(".toml")

    @property
    def stop_event(self) -> str:
        return self.events[2]

    @property
    def prompt_event(self) -> str:
        return self.events[3]

    def folder(self, root: Path | None) -> Path:
        if root:
            return root / (self.project_folder or f".{self.name}")
        return self._moved or Path.home() / f".{self.name}"

    @property
    def _moved(self) -> Path | None:
        variable, below = _MOVED_BY.get(self.name, ("", ""))
        return Path(named, below) if (named := os.environ.get(variable)) else None

    def hooks_file(self, root: Path | None) -> Path:
        return self.folder(root) / self.hooks_name

    def hook_files(self, root: Path | None) -> list[Path]:
        """Every file from which the agent takes hooks in this project."""
        local = (
            [self.folder(root) / "settings.local.json"] if root and self.name == "claude" else []
        )
        return list(dict.fromkeys([self.hooks_file(root), *local, self.hooks_file(None)]))

    def servers_file(self, root: Path | None) -> Path:
        if root and self.project_servers:
            return root / self.project_servers
        if self.name == "claude":
            return (self._moved or Path.home()) / self.servers_name
        return self.folder(root) / self.servers_name

    def switch_files(self, root: Path | None) -> list[Path]:
        """Return the files beside `hook_files` that may turn its hooks off, the project's first."""
        folders = dict.fromkeys([self.folder(root), self.folder(None)])
        return [folder / name for folder in folders for name in self.switches]

    def skill_link(self, root: Path | None) -> Path:
        """All but Claude Code read one shared folder."""
        folder = self.folder(root) if self.name == "claude" else (root or Path.home()) / ".agents"
        return folder / "skills" / "toprope"

    def is_present(self, root: Path | None) -> bool:
        paths = [self.folder(None)]
        paths += [self.folder(root) / sign for sign in self.signs or ["."]]
        programs = (self.name, f"{self.name}-agent")
        return any(map(os.path.exists, paths)) or any(map(find_program, programs))


_MOVED_BY = {
    "claude": ("CLAUDE_CONFIG_DIR", ""),
    "codex": ("CODEX_HOME", ""),
    "gemini": ("GEMINI_CLI_HOME", ".gemini"),
    "copilot": ("COPILOT_HOME", ""),
}
AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "claude", "Claude Code", "settings.json", ".claude.json", project_servers=".mcp.json"
        ),
        Agent(
            "codex",
            "Codex",
            "hooks.json",
            "config.toml",
            switches=("config.toml",),
            afterwards=(
                "Codex skips new hooks until you have trusted the project and, "
                "in /hooks, the hooks."
            ),
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            "settings.json",
            "settings.json",
            events=("SessionStart", "BeforeTool", "AfterAgent", "BeforeAgent"),
            default_timeout=60,
            ticks_a_second=1000,
            comments=True,
            afterwards=(
                "Gemini CLI reads a project's settings only in a folder that you have trusted."
            ),
        ),
        Agent(
            "cursor",
            "Cursor",
            "hooks.json",
            "mcp.json",
            events=("sessionStart", "preToolUse", "stop", "beforeSubmitPrompt"),
            default_timeout=60,
            flat=True,
            handler_fields={},
            stop_fields={"loop_limit": 10},  # only a backstop; the policy's limit ends the rounds
            telling={"permission": "allow", "user_message": "{}"},
            afterwards="Headless Cursor may run no stop hook: follow it with toprope verify.",
        ),
        Agent(
            "copilot",
            "Copilot",
            "hooks/toprope.json",
            "mcp-config.json",
            default_timeout=30,
            flat=True,
            telling={"type": "progress", "message": "{}", "systemMessage": "{}"},
            project_folder=".github",
            project_servers=".mcp.json",
            signs=("copilot", "copilot-instructions.md", "hooks/toprope.json"),
            switches=("copilot/settings.local.json", "copilot/settings.json", "settings.json"),
            afterwards=(
                "Copilot reads a project's settings only in a folder that you have trusted. "
                "Its cloud agent needs toprope installed by copilot-setup-steps.yml."
            ),
        ),
    )
}
