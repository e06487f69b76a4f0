"""Which session used a tool that may write: one file for each, and a line for each call.

The before-tool hook writes here, so this module imports only what the interpreter has loaded.
"""

import os
import time

FOLDER = "activity"  # in the store
ANY_FILE = ""  # what a tool may write if it names no file, as a shell command does

_LONGEST_NAME = 200
_COARSEST_FILE_TIME = 2  # seconds


def note(store: str, session: str, paths: list[str]) -> None:
    """Note that a session is about to write these paths, which start at the work tree's root."""
    lines = [f"{time.time()} {os.fsencode(path).hex()}\n" for path in paths]
    try:
        with open(os.path.join(store, FOLDER, name_of(session)), "a") as file:
            file.write("".join(lines))
    except OSError:
        pass  # no session has begun here, or nothing can be written and so nobody is excused


def writes_since(store: str, moment: float) -> dict[str, list[tuple[float, str]]]:
    """Return when each session wrote which path, by the `name_of` the session."""
    found = {}
    for entry in os.scandir(os.path.join(store, FOLDER)):
        if entry.stat().st_mtime < moment - _COARSEST_FILE_TIME:
            continue
        with open(entry) as file:
            writes = [_read(line) for line in file]
        found[entry.name] = [(at, path) for at, path in writes if at >= moment]
    return found


def name_of(session: str) -> str:
    return session.encode(errors="replace").hex()[:_LONGEST_NAME]


def session_of(name: str) -> str:
    return bytes.fromhex(name).decode(errors="replace")


def _read(line: str) -> tuple[float, str]:
    at, _, path = line.partition(" ")
    return float(at), os.fsdecode(bytes.fromhex(path))
