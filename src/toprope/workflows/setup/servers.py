"""Our MCP server in an agent's settings, which are JSON but for Codex's."""

import json
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from toprope.workflows.setup import json_text
from toprope.workflows.setup.agents import Agent
from toprope.workflows.setup.launcher import can_start

# Codex gives a tool 60 seconds, too few for a test run, and hands a server only the variables
# that are named.
_CODEX_TABLE = """\
[mcp_servers.toprope]
command = {command}
args = {args}
env_vars = ["VIRTUAL_ENV", "XDG_STATE_HOME"]
startup_timeout_sec = 30
tool_timeout_sec = 1800
"""
# A table of ours reaches to its last setting; the comments after that belong to what follows.
_OUR_TABLES = (
    r"(?m)(?:^\r?\n)?"  # a blank line before it
    r"""^\[mcp_servers\.["']?toprope["']?(?:\.[^\]]+)?\].*\n?"""  # its header
    r"(?:(?:\s*\#.*\n)*\s*[^\s\[#].*\n?)*"  # its settings, each with the comments before it
)


def server_program(agent: Agent, text: str) -> str | None:
    """What the settings start as our server; None if they have none."""
    servers = _parse(agent, text).get(_key(agent))
    entry = servers.get("toprope") if isinstance(servers, dict) else None
    return (
        None if entry is None else str(entry.get("command", "") if isinstance(entry, dict) else "")
    )


def with_server(agent: Agent, launch: Sequence[str], text: str) -> str:
    """Return the settings with our MCP server in them.

    An entry that is there already stays as the person has tuned it, unless its program is gone.
    """
    present = server_program(agent, text)
    entry = {"command": launch[0], "args": [*launch[1:], "mcp"]}
    if present is not None and (not present or can_start([present])):
        return text
    if not agent.toml:
        old = _parse(agent, text)["mcpServers"]["toprope"] if present else {}
        for key, value in entry.items():
            if old.get(key) != value:
                text = (json_text.change if key in old else json_text.add)(
                    text, ["mcpServers", "toprope", key], value
                )
        return text
    text = without_server(agent, text)
    table = _CODEX_TABLE.format_map(
        {key: json.dumps(value, ensure_ascii=False) for key, value in entry.items()}
    )
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    return _only_ours_changed(
        agent, text, text + (gap + table).replace("\n", "\r\n" if "\r\n" in text else "\n")
    )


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
