"""Saying what is wrong with the agents' settings."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from toprope.workflows.setup import json_text
from toprope.workflows.setup.agents import AGENTS, Agent
from toprope.workflows.setup.doctor_check import Check, Level
from toprope.workflows.setup.hooks import Handler, handlers, stop_handlers
from toprope.workflows.setup.launcher import can_start, launcher
from toprope.workflows.setup.servers import server_program, with_server
from toprope.workflows.setup.settings_file import SettingsFile

SHORTEST_STOP_TIMEOUT = 30  # seconds
# The settings that switch an agent's hooks off, each with the value that does it.
_OFF = {"disableAllHooks": True, "hooksConfig.enabled": False, "features.hooks": False}


def check_agents(root: Path | None) -> Iterator[Check]:
    present = [agent for agent in AGENTS.values() if agent.is_present(root)]
    if not present:
        yield Check(
            Level.NOTE,
            "agents",
            "found no coding agent here",
            f"toprope install {'|'.join(AGENTS)}",
        )
    for agent in present:
        yield from list(_check(agent, root)) or [
            Check(Level.OK, agent.title, "hooks, MCP server and skill are set up")
        ]


def _check(agent: Agent, root: Path | None) -> Iterator[Check]:
    found: dict[Path, list[Handler]] = {}
    settings = {}
    for path in agent.hook_files(root):
        try:
            text = SettingsFile.read(path).text
            found[path], settings[path] = (
                list(handlers(agent, text)),
                json_text.parse(text, agent.comments),
            )
        except (ValueError, OSError) as error:
            yield _unreadable(agent, path, error, _fix(agent, path))
    hooked = {path: ours for path, ours in found.items() if ours}
    plugin = any(_has_plugin(table) for table in settings.values())
    if not hooked and not plugin:
        message = "has no toprope hooks, so nothing checks it"
        if agent.name in ("cursor", "copilot") and root and stop_handlers(AGENTS["claude"], root):
            message = "has no toprope hooks of its own, and may not run Claude Code's"
        yield Check(Level.NOTE, agent.title, message, _fix(agent, None))
        return
    for path, table in (settings | _ruling_switch(agent, root)).items():
        if switch := _switched_off(table):
            yield Check(
                Level.PROBLEM,
                agent.title,
                f"{switch} in {path} switches all hooks off",
                "remove that setting",
            )
    if plugin and hooked:
        fix = _fix(agent, next(iter(hooked))).replace(" install", " uninstall")
        yield Check(
            Level.NOTE, agent.title, "has the plugin and the hooks, so each hook runs twice", fix
        )
    elif hooked:
        yield from _hooks(agent, hooked)
        yield from _server_and_skill(agent, root, _fix(agent, next(iter(hooked))))


def _hooks(agent: Agent, hooked: dict[Path, list[Handler]]) -> Iterator[Check]:
    events = {handler.event for ours in hooked.values() for handler in ours}
    missing = [event for event in agent.events if event not in events]
    fix = _fix(agent, next(iter(hooked)))
    if missing == [agent.prompt_event]:
        message = f"has no toprope hook for {missing[0]}, so spec tests need the task typed again"
        yield Check(Level.NOTE, agent.title, message, fix)
    elif missing:
        yield Check(
            Level.PROBLEM, agent.title, f"has no toprope hook for {', '.join(missing)}", fix
        )
    for path, ours in hooked.items():
        if not all(handler.can_start for handler in ours):
            yield Check(
                Level.PROBLEM,
                agent.title,
                f"the hooks in {path} name a program that is gone",
                _fix(agent, path),
            )
        if any(f" hook {agent.name}" not in handler.command for handler in ours):
            message = f"a hook in {path} speaks another agent's protocol"
            yield Check(
                Level.PROBLEM, agent.title, message, f"make its command: toprope hook {agent.name}"
            )
        for handler in ours:
            if handler.event == agent.stop_event and handler.timeout < SHORTEST_STOP_TIMEOUT:
                message = f"the stop hook in {path} has only {handler.timeout:g} s to run the gates"
                yield Check(
                    Level.NOTE,
                    agent.title,
                    message,
                    f"set its timeout to {600 * agent.ticks_a_second}",
                )


def _server_and_skill(agent: Agent, root: Path | None, fix: str) -> Iterator[Check]:
    programs = []
    for path in dict.fromkeys(map(agent.servers_file, (root, None))):
        try:
            text = SettingsFile.read(path).text
            programs.append(program := server_program(agent, text))
        except (ValueError, OSError) as error:
            if path not in agent.hook_files(root):
                yield _unreadable(agent, path, error, fix)
            continue
        if program and not can_start([program]):
            yield Check(
                Level.PROBLEM,
                agent.title,
                f"the MCP server in {path} names a program that is gone",
                fix,
            )
        elif program and _is_outdated(agent, text):
            message = f"the MCP server in {path} is set up as an earlier release did it"
            yield Check(Level.NOTE, agent.title, message, _fix(agent, path))
    if all(program is None for program in programs):
        yield Check(Level.NOTE, agent.title, "has no toprope MCP server", fix)
    if not any((agent.skill_link(place) / "SKILL.md").exists() for place in (root, None)):
        yield _no_skill(agent, root, fix)


def _is_outdated(agent: Agent, servers: str) -> bool:
    try:
        return with_server(agent, launcher(shared=False), servers) != servers
    except ValueError:
        return True


def _no_skill(agent: Agent, root: Path | None, fix: str) -> Check:
    if root and (root / ".git").is_file():
        message = "the skill is not linked in this worktree, as git does not carry the link"
        fix = f"{_fix(agent, None)}, or for every worktree: {_fix(agent, None)} --user"
        return Check(Level.NOTE, agent.title, message, fix)
    return Check(Level.NOTE, agent.title, "the skill is not linked, or its link is broken", fix)


def _unreadable(agent: Agent, path: Path, error: Exception, fix: str) -> Check:
    return Check(
        Level.PROBLEM, agent.title, f"cannot read {path}: {error}", f"correct it, then: {fix}"
    )


def _has_plugin(settings: dict[str, object]) -> bool:
    plugins = settings.get("enabledPlugins")
    return isinstance(plugins, dict) and any(
        name.startswith("toprope@") and on for name, on in plugins.items()
    )


def _ruling_switch(agent: Agent, root: Path | None) -> dict[Path, dict[str, object]]:
    """Return the first of the agent's other settings files that turns its hooks on or off."""
    for path in agent.switch_files(root):
        with suppress(ValueError, OSError):  # the agent itself says so
            text = SettingsFile.read(path).text
            settings = tomllib.loads(text) if agent.toml else json_text.parse(text, comments=True)
            if any(_setting(settings, switch) is not None for switch in _OFF):
                return {path: settings}
    return {}


def _switched_off(settings: dict[str, object]) -> str:
    for switch, off in _OFF.items():
        if _setting(settings, switch) is off:
            return switch
    return ""


def _setting(settings: object, dotted_key: str) -> object:
    for key in dotted_key.split("."):
        if not isinstance(settings, dict):
            return None
        settings = settings.get(key)
    return settings


def _fix(agent: Agent, path: Path | None) -> str:
    if path in (agent.hooks_file(None), agent.servers_file(None)):
        return f"toprope install {agent.name} --user"
    return f"toprope install {agent.name}"
