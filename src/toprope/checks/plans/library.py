"""The runbooks that can be started: toprope's own, and the team's in a commit or the work tree."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from toprope.checks.plans.document import LARGEST_DOCUMENT, parse
from toprope.checks.plans.validate import read_runbook, unenforced
from toprope.checks.plans.verifiers.registry import Registry
from toprope.core.plan import Runbook
from toprope.system.errors import Refusal
from toprope.system.files import decode_text

OWN_FOLDERS = (".toprope/runbooks", ".stepproof/runbooks")
SHARED_FOLDERS = ("runbooks", "examples")  # these hold other YAML too
SHIPPED = "(built in)"


@dataclass(frozen=True)
class Entry:
    path: str
    template_id: str  # a guess, where the file is invalid
    runbook: Runbook | None = None
    error: str = ""
    unenforced: tuple[str, ...] = ()


def shipped(known: Registry) -> list[Entry]:
    folder = files("toprope.checks.plans") / "runbooks"
    return [
        read_entry(f"{SHIPPED} {file.name}", file.read_bytes(), known)
        for file in sorted(folder.iterdir(), key=str)
    ]


def of_the_team(
    paths: Iterable[str], read: Callable[[str], bytes | None], folder: str, known: Registry
) -> Iterator[Entry]:
    """The runbooks among `paths`: in `folder` if there is one, or else in the usual places."""
    documents = sorted(path for path in paths if path.lower().endswith((".yaml", ".yml")))
    chosen = _within(documents, [posixpath.normpath(folder)] if folder else OWN_FOLDERS)
    for path in chosen or ([] if folder else _within(documents, SHARED_FOLDERS)):
        if (data := read(path)) is not None and (chosen or b"template_id" in data):
            yield read_entry(path, data, known)


def folder_from_environment(root: Path) -> str:
    """StepProof's variable. It can choose only among what the base holds."""
    named = os.environ.get("STEPPROOF_RUNBOOKS_DIR")
    return os.path.relpath((root / named).resolve(), root) if named else ""


def read_entry(path: str, data: bytes, known: Registry) -> Entry:
    try:
        document = parse(decode_text(data, path, LARGEST_DOCUMENT), path)
        runbook = read_runbook(document, known)
    except Refusal as refusal:
        named = re.search(rb"(?m)^template_id: *[\"']?([\w.-]+)", data)
        return Entry(path, named[1].decode() if named else Path(path).stem, error=refusal.message)
    return Entry(
        path,
        runbook.template_id,
        runbook,
        unenforced=tuple(unenforced(document, Runbook, runbook.steps)),
    )


def _within(paths: list[str], folders: Sequence[str]) -> list[str]:
    return [path for path in paths if (posixpath.dirname(path) or ".") in folders]
