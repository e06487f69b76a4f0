"""JSON files that a user names."""

import json
from pathlib import Path
from typing import Any

from toprope.system.errors import Refusal
from toprope.system.files import read_text, write_atomically


def read_object(path: Path, limit: int) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path, limit))
    except ValueError as error:
        raise Refusal(f"{path} is not whole, valid JSON: {error}", "write or save the file again") from error
    except RecursionError as error:
        raise Refusal(f"{path} is nested too deeply to be read") from error
    if not isinstance(data, dict):
        raise Refusal(f"{path} does not hold a JSON object")
    return data


def write_object(path: Path, data: object) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
            path.write_text(as_text(data))
        else:
            write_atomically(path.resolve(), as_text(data).encode(), durable=False)
    except OSError as error:
        raise Refusal(f"cannot write {path}: {error.strerror}") from error


def as_text(data: object) -> str:
    return json.dumps(data, indent=2) + "\n"
