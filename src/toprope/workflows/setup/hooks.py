"""Our handlers in an agent's hook settings."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from toprope.system.errors import Refusal
from toprope.system.files import MIB, read_text
from toprope.workflows.setup.agents import Agent

Table = dict[str, Any]


def handlers(settings: Table, event: str) -> list[Table]:
    """Those of an event's handlers that are ours."""
    hooks = settings.get("hooks")
    groups = hooks.get(event) if isinstance(hooks, dict) else None
    groups = [group for group in groups if isinstance(group, dict)] if isinstance(groups, list) else []
    nested = [handler for group in groups if isinstance(group.get("hooks"), list) for handler in group["hooks"]]
    return [handler for handler in groups + nested if is_ours(handler)]


def is_ours(handler: object) -> bool:
    command = handler.get("command") if isinstance(handler, dict) else None
    return isinstance(command, str) and bool(re.search(r"\btoprope['\"]? hook \w+", command))


def stop_timeout(agent: Agent, root: Path) -> float:
    """The seconds after which the agent ends our stop hook."""
    found = []
    for path in agent.hook_files(root):
        with suppress(Refusal, ValueError, AttributeError):
            for handler in handlers(json.loads(read_text(path, MIB)), agent.events[2]):
                timeout = handler.get("timeout", 0)
                given = isinstance(timeout, int | float) and timeout > 0
                found.append(timeout / (1000 if agent.milliseconds else 1) if given else agent.default_timeout)
    return min(found, default=agent.default_timeout)
