"""The last message in a transcript, for an agent whose stop event does not carry it.

A transcript has one JSON object a line. No agent promises its form, and the file may lag behind,
so anything unexpected gives no message.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toprope.hooks.protocol import text

_TAIL_BYTES = 256 * 1024
_COPILOT_LAG_SECONDS = 0.5
_UNEXPECTED = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def last_message(path: str) -> str:
    """Return the text of Claude Code's or Cursor's last entry, if it is the agent's last word."""
    with suppress(*_UNEXPECTED):
        for entry in _latest_first(path):
            if "message" in entry:
                return _said(entry)
    return ""


def last_copilot_turn(path: str) -> tuple[str, str]:
    """Return Copilot's last word, and the model that spoke it.

    The CLI starts the stop hook just before it writes them.
    """
    deadline = time.monotonic() + _COPILOT_LAG_SECONDS
    while True:
        message, model = _copilot_turn(path)
        if message or not path or time.monotonic() > deadline:
            return message, model
        time.sleep(0.02)


def _copilot_turn(path: str) -> tuple[str, str]:
    with suppress(*_UNEXPECTED):
        for entry in _latest_first(path):
            if entry.get("type") == "user.message":
                break
            if entry.get("type") == "assistant.message":
                turn = entry["data"]
                if turn.get("toolRequests"):
                    return "", text(turn, "model")
                return text(turn, "content"), text(turn, "model")
    return "", ""


def _latest_first(path: str) -> Iterator[dict[str, Any]]:
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
        lines = file.read().splitlines()
    for line in reversed(lines):
        yield json.loads(line or "{}")


def _said(entry: dict[str, Any]) -> str:
    parts = entry["message"]["content"]
    is_the_agents = text(entry, "role", "type") == "assistant"
    if not is_the_agents or any(part["type"] == "tool_use" for part in parts):
        return ""
    return "\n".join(part["text"] for part in parts if part["type"] == "text")
