"""Our handlers in an agent's hook settings."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from toprope.shell import shell
from toprope.values import dataclass
from toprope.workflows.setup import json_text
from toprope.workflows.setup.agents import Agent
from toprope.workflows.setup.launcher import can_start
from toprope.workflows.setup.settings_file import SettingsFile

TIMEOUTS = (60, 30, 600, 30)  # seconds, in the order of `Agent.events`


@dataclass(frozen=True)
class Handler:
    event: str
    command: str
    timeout: float  # seconds
    where: tuple[str | int, ...]  # of the handler; or of its group, if it is alone there
    command_at: tuple[str | int, ...]

    @property
    def can_start(self) -> bool:
        return can_start(shell.split(self.command)[0].argv)


def handlers(agent: Agent, text: str) -> Iterator[Handler]:
    """Those of the handlers in a settings file that are ours."""
    hooks = json_text.parse(text, agent.comments).get("hooks")
    for event, groups in hooks.items() if isinstance(hooks, dict) else ():
        for number, group in _tables(groups):
            at = ("hooks", event, number)
            inner = [
                ((*at, "hooks", place), handler) for place, handler in _tables(group.get("hooks"))
            ]
            for where, handler in [(at, group), *inner]:
                command = handler.get("command")
                timeout = handler.get("timeoutSec", handler.get("timeout", 0))  # Copilot has both
                if isinstance(command, str) and re.search(
                    r"(?:^|[\s/])toprope['\"]? hook \w+", command
                ):
                    given = isinstance(timeout, int | float) and timeout > 0
                    seconds = timeout / agent.ticks_a_second if given else agent.default_timeout
                    alone = len(inner) == 1 and len(group["hooks"]) == 1
                    yield Handler(
                        event, command, seconds, at if alone else where, (*where, "command")
                    )


def with_hooks(agent: Agent, launch: Sequence[str], text: str) -> str:
    """Return the settings with our hooks in them.

    A handler that is there already stays as the person has tuned it, unless its program is gone.
    """
    command = hook_command(agent, launch)
    if agent.flat and "version" not in json_text.parse(text):
        text = json_text.add(text, ["version"], 1)
    for event, seconds in zip(agent.events, TIMEOUTS, strict=True):
        present = [handler for handler in handlers(agent, text) if handler.event == event]
        for handler in present:
            if not handler.can_start:
                text = json_text.change(text, handler.command_at, command)
        if not present:
            text = json_text.add(text, ["hooks", event, -1], _entry(agent, event, command, seconds))
    return text


def without_hooks(agent: Agent, text: str) -> str:
    if "toprope" not in text:  # then it does not matter whether the file can be parsed
        return text
    before = text
    while handler := next(handlers(agent, text), None):
        text = json_text.remove(text, handler.where)
    return "" if text != before and json_text.holds_only(text, {}, {"version": 1}) else text


def hook_command(agent: Agent, launch: Sequence[str]) -> str:
    """Return the hook's command line.

    Should toprope be gone, the shell answers in its place: Gemini CLI and Copilot would take
    "not found" for a refusal.
    """
    said = "toprope could not start, so the work is not verified."
    reply = {key: value.format(said) for key, value in agent.telling.items()}
    return f"{shlex.join([*launch, 'hook', agent.name])} || echo {shlex.quote(json.dumps(reply))}"


def stop_handlers(agent: Agent, root: Path) -> list[Handler]:
    """Ours, from every file that the agent reads in this project."""
    found: list[Handler] = []
    for path in agent.hook_files(root):
        with suppress(OSError, ValueError):
            found += handlers(agent, SettingsFile.read(path).text)
    return [handler for handler in found if handler.event == agent.stop_event]


def _entry(agent: Agent, event: str, command: str, seconds: int) -> dict[str, Any]:
    timeout = seconds * agent.ticks_a_second
    handler = {**agent.handler_fields, "command": command, "timeout": timeout}
    if event == agent.stop_event:
        handler |= agent.stop_fields
    if agent.flat:
        return handler
    return {"hooks": [handler]}


def _tables(value: object) -> list[tuple[int, dict[str, Any]]]:
    return (
        [(at, item) for at, item in enumerate(value) if isinstance(item, dict)]
        if isinstance(value, list)
        else []
    )
