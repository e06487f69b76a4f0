"""Reading package files and npm's lock file, which are JSON."""

import json
from typing import Any

from toprope.shell.yaml_files import Unreadable, table


def read_json(path: str, text: str | None) -> dict[str, Any]:
    """Return the top-level table of `text`, which is from `path`. A missing file has none."""
    try:
        return table(json.loads(text or "{}"))
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{path} is not valid JSON") from error
