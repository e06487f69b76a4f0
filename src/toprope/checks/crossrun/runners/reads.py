"""What a corner read, as a plugin noted it in one file for each process."""

import json

from toprope.checks.crossrun.runners.protocol import Launch
from toprope.values import dataclass


@dataclass(frozen=True)
class Reads:
    files: tuple[str, ...]  # opened, or sought for an import
    folders: tuple[str, ...]  # listed; the root is ""


def reads_of(launch: Launch) -> Reads | None:
    """Return what a run read in the repository; None if any part of it could not be watched."""
    notes = [file.read_text() for file in launch.reports.glob("*.reads")]
    if not notes or not all(text.endswith("}") for text in notes):
        return None
    files = set()
    folders = set()
    for reads in map(json.loads, notes):
        files.update(reads["files"])
        folders.update(reads["folders"])
    return Reads(tuple(sorted(files)), tuple(sorted(folders)))
