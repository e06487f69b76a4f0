"""JSON files that a user names."""

import json
from pathlib import Path
from typing import Any

from toprope.system.errors import Refusal
from toprope.system.files import read_text, write_output


def read_object(path: Path, limit: int) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path, limit))
    except ValueError as error:
        raise Refusal(
            f"{path} is not whole, valid JSON: {error}", "write or save the file again"
        ) from error
    except RecursionError as error:
        raise Refusal(f"{path} is nested too deeply to be read") from error
    if not isinstance(data, dict):
        raise Refusal(f"{path} does not hold a JSON object")
    return data


def write_object(path: Path, data: object) -> None:
    write_output(path, as_text(data).encode())


def as_text(data: object) -> str:
    return json.dumps(data, indent=2) + "\n"
