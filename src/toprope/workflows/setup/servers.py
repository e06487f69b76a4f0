"""Our MCP server in an agent's settings, which are JSON but for Codex's."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from toprope.system.process import find_program
from toprope.workflows.setup import json_text
from toprope.workflows.setup.agents import Agent
from toprope.workflows.setup.launcher import can_start

_TOOLS = ["--tools", "everyday"]
# Codex hands a server only a few variables and those that are named. Gates need their toolchain's.
_EARLIER_VARIABLES = ["VIRTUAL_ENV", "XDG_STATE_HOME"]
_VARIABLES = [
    *_EARLIER_VARIABLES,
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "CI", "LD_LIBRARY_PATH", "DOCKER_HOST"),
    *("CONDA_PREFIX", "PYTHONPATH", "NODE_OPTIONS", "NODE_PATH", "JAVA_HOME"),
    *("GOPATH", "GOROOT", "GOFLAGS", "CARGO_HOME", "RUSTUP_HOME", "GEM_HOME", "GEM_PATH"),
]
# Codex gives a tool 60 seconds, too few for a test run.
_CODEX_SETTINGS = {"env_vars": _VARIABLES, "startup_timeout_sec": 30, "tool_timeout_sec": 1800}
# A table of ours reaches to its last setting; the comments after that belong to what follows.
_OUR_TABLES = (
    r"(?m)(?:^\r?\n)?"  # a blank line before it
    r"""^\[mcp_servers\.["']?toprope["']?(?:\.[^\]]+)?\].*\n?"""  # its header
    r"(?:(?:\s*\#.*\n)*\s*[^\s\[#].*\n?)*"  # its settings, each with the comments before it
)
_TOML_VALUE = r"""\[[^\]#]*\]|"(?:[^"\\]|\\.)*"|'[^']*'"""  # a text, or a list without comments


def server_program(agent: Agent, text: str) -> str | None:
    """What the settings start as our server; None if they have none."""
    entry = _our_entry(agent, text)
    if entry is None:
        return None
    return str(entry.get("command", ""))


def with_server(agent: Agent, launch: Sequence[str], text: str) -> str:
    """Return the settings with our MCP server in them.

    An entry that is there already keeps all that the person has tuned.
    """
    entry = _our_entry(agent, text)
    if entry is None:
        return _with_new_entry(agent, _start_settings(launch), text)
    for key, value in _outdated_settings(entry, launch).items():
        if agent.toml:
            text = _only_ours_changed(agent, text, _with_toml_value(text, key, value))
        elif key in entry:
            text = json_text.change(text, ["mcpServers", "toprope", key], value)
        else:
            text = json_text.add(text, ["mcpServers", "toprope", key], value)
    return text


def _outdated_settings(entry: dict[str, Any], launch: Sequence[str]) -> dict[str, object]:
    """Return new values for a program that is gone, and for what an earlier release wrote."""
    program = str(entry.get("command", ""))
    arguments = entry.get("args")
    wanted: dict[str, object] = {}
    if program and not can_start([program]):
        wanted = _start_settings(launch)
        if isinstance(arguments, list) and "mcp" in arguments[:-1]:
            wanted["args"] = [*launch[1:], *arguments[arguments.index("mcp") :]]
    elif arguments == [*launch[1:], "mcp"] and _is_same_program(program, launch[0]):
        # Another installation may be too old for the flag.
        wanted["args"] = _start_settings(launch)["args"]
    if entry.get("env_vars") == _EARLIER_VARIABLES:
        wanted["env_vars"] = _VARIABLES
    return {key: value for key, value in wanted.items() if entry.get(key) != value}


def _start_settings(launch: Sequence[str]) -> dict[str, object]:
    return {"command": launch[0], "args": [*launch[1:], "mcp", *_TOOLS]}


def _is_same_program(one: str, other: str) -> bool:
    found, other_found = find_program(one), find_program(other)
    return bool(found and other_found and os.path.samefile(found, other_found))


def _our_entry(agent: Agent, text: str) -> dict[str, Any] | None:
    servers = _parse(agent, text).get(_key(agent))
    if not isinstance(servers, dict) or "toprope" not in servers:
        return None
    entry = servers["toprope"]
    return entry if isinstance(entry, dict) else {}


def _with_new_entry(agent: Agent, settings: dict[str, object], text: str) -> str:
    if not agent.toml:
        return json_text.add(text, ["mcpServers", "toprope"], settings)
    lines = ["[mcp_servers.toprope]"]
    for key, value in (settings | _CODEX_SETTINGS).items():
        lines.append(f"{key} = {_as_toml(value)}")
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    table = gap + "\n".join(lines) + "\n"
    newline = "\r\n" if "\r\n" in text else "\n"
    return _only_ours_changed(agent, text, text + table.replace("\n", newline))


def _with_toml_value(text: str, key: str, value: object) -> str:
    """Return the text with a new value for one key of our table."""
    setting = re.compile(rf"(?m)^[ \t]*{key}[ \t]*=[ \t]*({_TOML_VALUE})")
    for table in re.finditer(_OUR_TABLES, text):
        found = setting.search(text, table.start(), table.end())
        if found:
            return text[: found.start(1)] + _as_toml(value) + text[found.end(1) :]
    raise ValueError(f"set mcp_servers.toprope.{key} to {_as_toml(value)} by hand")


def _as_toml(value: object) -> str:
    """Texts, numbers and lists are spelled as in JSON."""
    return json.dumps(value, ensure_ascii=False)


def without_server(agent: Agent, text: str) -> str:
    if "toprope" not in text or server_program(agent, text) is None:
        return text
    if not agent.toml:
        text = json_text.remove(text, ["mcpServers", "toprope"])
        return "" if json_text.holds_only(text, {}) else text
    rest = _only_ours_changed(agent, text, re.sub(_OUR_TABLES, "", text))
    if server_program(agent, rest) is not None:
        raise ValueError("mcp_servers.toprope is not written as a table of its own")
    return rest


def _only_ours_changed(agent: Agent, before: str, after: str) -> str:
    def others(text: str) -> object:
        settings = tomllib.loads(text)
        servers = settings.pop(_key(agent), {})
        return repr(
            (settings, {name: entry for name, entry in servers.items() if name != "toprope"})
        )

    try:
        if others(before) == others(after):
            return after
    except (ValueError, AttributeError):
        pass
    raise ValueError("mcp_servers is written in a form that cannot be edited safely")


def _parse(agent: Agent, text: str) -> dict[str, Any]:
    return tomllib.loads(text) if agent.toml else json_text.parse(text, agent.comments)


def _key(agent: Agent) -> str:
    return "mcp_servers" if agent.toml else "mcpServers"
