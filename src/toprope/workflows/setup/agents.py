"""Where each coding agent keeps its settings, and how it spells them."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    programs: tuple[str, ...]
    hooks_file: str  # in the agent's own folder
    events: tuple[str, str, str]  # session start, before a tool, stop
    default_timeout: float  # seconds
    mcp_file: str  # from the project's root, or from the home folder
    skills: str = ".agents/skills"
    home_variable: str = ""  # names the user's folder, where it is not the usual one
    milliseconds: bool = False
    flat: bool = False  # handlers stand directly under their event
    afterwards: str = ""

    def folder(self, root: Path | None) -> Path:
        """The agent's own folder in a project or, with None, the user's."""
        moved = os.environ.get(self.home_variable) if root is None else None
        return Path(moved) if moved else (root or Path.home()) / f".{self.name}"

    def hook_files(self, root: Path | None) -> list[Path]:
        """Every file from which the agent takes hooks for this project."""
        files = [self.folder(place) / self.hooks_file for place in dict.fromkeys([root, None])]
        return files + ([self.folder(root) / "settings.local.json"] if root and self.name == "claude" else [])


_CLAUDE_EVENTS = ("SessionStart", "PreToolUse", "Stop")
AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            *("claude", "Claude Code", ("claude",), "settings.json", _CLAUDE_EVENTS, 600, ".mcp.json"),
            skills=".claude/skills",
            home_variable="CLAUDE_CONFIG_DIR",
        ),
        Agent(
            *("codex", "Codex", ("codex",), "hooks.json", _CLAUDE_EVENTS, 600, ".codex/config.toml"),
            home_variable="CODEX_HOME",
            afterwards="Codex skips new hooks until you trust the project, and the hooks in /hooks.",
        ),
        Agent(
            *("gemini", "Gemini CLI", ("gemini",), "settings.json", ("SessionStart", "BeforeTool", "AfterAgent"), 60),
            mcp_file=".gemini/settings.json",
            milliseconds=True,
        ),
        Agent(
            *("cursor", "Cursor", ("cursor", "cursor-agent"), "hooks.json", ("sessionStart", "preToolUse", "stop"), 60),
            mcp_file=".cursor/mcp.json",
            flat=True,
        ),
    )
}
