"""A person's answers, kept once more where every work tree of the repository finds them.

They are one sealed file in git's common folder. An edited file counts as none. Only giving an
answer writes it, and reading it starts no process.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from toprope.core.answers import standing_answers
from toprope.core.codec import canonical, decode
from toprope.core.records import ANSWERS, Kind, Record
from toprope.store.folder import FOLDER, Store
from toprope.system.errors import Refusal
from toprope.system.files import locked

MOST_APPROVALS = 500  # older ones hold only where they were given

_FILE = "answers"


class SharedAnswers:
    def __init__(self, git_folder: Path) -> None:
        common = git_folder
        with suppress(OSError):  # only a linked work tree has this file
            common /= os.fsdecode((git_folder / "commondir").read_bytes()).rstrip("\r\n")
        self.folder = common / FOLDER
        self._store = Store(self.folder)

    def joined_with(self, own: Sequence[Record]) -> list[Record]:
        """Return a ledger's records, with the later answers of other work trees in force."""
        latest = standing_answers(own)
        later = {}
        for record in self._read():
            mine = latest.get(record.name)
            if not mine or (mine.id != record.id and mine.at <= record.at):
                later[record.name] = record
        kept = [record for record in own if record.kind not in ANSWERS or record.name not in later]
        return [*kept, *later.values()]

    def add(self, record: Record) -> None:
        """Keep an answer, if git's folder can be written."""
        with suppress(OSError, Refusal):
            self._store.prepare()
            self._store.seal(b"")  # making a key inside the store takes the same lock
            with locked(self.folder):
                answers = standing_answers([*self._read(), record])
                approved = [id for id, each in answers.items() if each.kind is Kind.APPROVAL]
                for id in approved[:-MOST_APPROVALS]:
                    del answers[id]
                self._store.remember(_FILE, canonical(list(answers.values())).encode())

    def holds(self, record: Record) -> bool:
        return any(each.id == record.id for each in self._read())

    def _read(self) -> list[Record]:
        records = []
        for data in json.loads(self._store.recall(_FILE) or b"[]"):
            if data["kind"] in ANSWERS:  # a later release may know more kinds
                records.append(decode(Record, data))
        return records
