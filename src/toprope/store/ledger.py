"""The ledger: append-only records in SQLite, each chained to the one before and sealed.

Checking the whole chain on every read would be too slow. After each write or check, a sealed stamp
notes the file's inode and change time, which no edit can keep. Only a file that no longer matches
its stamp is checked whole.
"""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from toprope.core.advice import command, sentence
from toprope.core.codec import canonical, decode
from toprope.core.records import ABOUT_ITEM, ABOUT_STATE, ABOUT_WORK, Kind, Record
from toprope.core.state import State
from toprope.core.verdict import Code
from toprope.store.folder import LEDGER_FILE, Store, unwritable
from toprope.system.errors import Refusal
from toprope.system.files import locked, write_atomically
from toprope.values import dataclass, replace
from toprope.version import __version__

FORMAT = 1
RESERVE_BYTES = 512 * 1024
SET_ASIDE = command("log", "--set-aside")

_STAMP = "ledger.stamp"
_RECORDS_AT_ONCE = 1000
_SCHEMA = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE records (
        seq INTEGER PRIMARY KEY, id TEXT, kind TEXT, name TEXT, branch TEXT, content TEXT,
        inputs TEXT, body TEXT, previous TEXT, seal TEXT
    );
    CREATE INDEX by_id ON records (id);
    CREATE INDEX by_name ON records (kind, name, branch);
    CREATE INDEX by_kind ON records (kind, name);
    CREATE INDEX by_content ON records (content);
    CREATE INDEX by_inputs ON records (inputs) WHERE inputs != '';
    CREATE TABLE tip (seq INTEGER, link TEXT, seal TEXT);
"""
# Where the columns are in a row of `records`.
_SEQ, _KIND, _BODY, _PREVIOUS, _SEAL = 0, 2, 7, -2, -1
_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")


class DamagedLedger(Refusal):
    """The ledger was edited or broken, and the way forward is to set it aside."""


@dataclass(frozen=True)
class Remains:
    """What could be read of a ledger that was set aside."""

    folder: Path  # where it is now
    work: tuple[Record, ...]  # the records about work, oldest first
    others: dict[str, int]  # how many records of each other kind
    problem: str  # why some may be missing


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.path = store.folder / LEDGER_FILE
        self._reserve = store.folder / "reserve"

    def prepare(self) -> None:
        """Hold some disk space back, so that the result of long work can be written."""
        with self._open(create=True):
            if not self._reserve.exists():
                write_atomically(self._reserve, os.urandom(RESERVE_BYTES), durable=False)

    def append(self, record: Record) -> Record:
        return self.extend([record])[0]

    def extend(self, records: Iterable[Record]) -> list[Record]:
        """Add all of the records or none. One from another ledger keeps its id and its date."""
        dated = [_dated(record) for record in records]
        with self._open(create=True) as database:
            assert database
            try:
                self._insert(database, dated)
            except sqlite3.OperationalError:
                self._reserve.unlink(missing_ok=True)
                self._insert(database, dated)
            self._stamp(database)
        return dated

    def about_state(self, state: State, names: Iterable[str]) -> list[Record]:
        """Return the records that may speak of `state`, and the last of each name.

        Those last ones show what has gone stale. Each branch's spec tests for the base come too.
        """
        kinds = _listed(ABOUT_STATE)
        by_content = f"SELECT seq FROM records WHERE content = ? AND +kind IN ({kinds})"
        by_inputs = "SELECT seq FROM records WHERE inputs = ? AND inputs != ''"
        last_of_name = "SELECT max(seq) FROM records WHERE kind = ? AND name = ?"
        queries = [(by_content, [state.content])]
        queries.append((f"{last_of_name} GROUP BY branch", [Kind.SPEC, state.base]))
        for digest in state.inputs.values():
            queries.append((by_inputs, [digest]))
        for name in names:
            for kind in (Kind.EXECUTION, Kind.ATTESTATION, Kind.MODEL):
                queries.append((last_of_name, [kind, _column(name)]))

        with self._open() as database:
            if not database:
                return []
            found: set[str] = set()
            for query, values in queries:
                found.update(str(seq) for (seq,) in database.execute(query, values) if seq)
            return self._read(database, f"seq IN ({','.join(found)})")

    def standing(self) -> list[Record]:
        """Return each branch's last record of each piece of work and each item for a person."""
        # Spec tests are large, and those of earlier bases are of no use.
        kinds = _listed(kind for kind in ABOUT_WORK + ABOUT_ITEM if kind is not Kind.SPEC)
        last = f"SELECT max(seq) FROM records WHERE kind IN ({kinds}) GROUP BY kind, name, branch"
        return self._select(f"seq IN ({last})")

    def records(
        self,
        kind: Kind | None = None,
        name: str | None = None,
        content: str | None = None,
        last: int = -1,
    ) -> list[Record]:
        """Return the records that match, oldest first; with `last`, only the last so many."""
        conditions, values = [], []
        for column, value in (("kind", kind), ("name", name), ("content", content)):
            if value is None:
                continue
            if content and column != "content":
                # The plus keeps SQLite on the index of contents, which is the most selective.
                column = f"+{column}"
            conditions.append(f"{column} = ?")
            values.append(_column(value))
        return self._select(" AND ".join(conditions) or "1", values, last)

    def stream(self, since: Record | None = None) -> Iterator[Record]:
        """Yield all records, or one and those after it. Only a few are in memory at a time."""
        with self._open() as database:
            if not database:
                return
            first = 1
            last, _ = self._tip(database)
            if since:
                query = "SELECT min(seq) FROM records WHERE id = ?"
                (first,) = database.execute(query, [_column(since.id)]).fetchone()
        for start in range(first, last + 1, _RECORDS_AT_ONCE):
            yield from self._select(f"seq >= {start} AND seq < {start + _RECORDS_AT_ONCE}")

    def find(self, id: str) -> Record | None:
        """Return the record with this id, or the only one whose id starts so."""
        if not id:
            return None
        # Ids are hexadecimal, so "g" sorts after every way to go on.
        found = self._select("id >= ? AND id < ?", [_column(id), _column(id) + "g"], last=64)
        ids = {record.id for record in found}
        if len(ids) == 1 and found[-1].id.startswith(id):
            return found[-1]
        return None

    def check(self) -> int:
        """Check the chain and every seal, whatever the stamp says. Return the number of records."""
        with self._open() as database:
            if not database:
                return 0
            return self._check(database)

    def set_aside(self) -> Remains:
        """Move the ledger out of the way, whole, and return what could be read of it."""
        now = time.strftime("%Y%m%dT%H%M%S")
        aside = self.store.folder / f"set-aside-{now}-{os.urandom(2).hex()}"
        self.store.seal(b"")
        with locked(self.store.folder):
            remains = self._remains(aside)
            aside.mkdir()
            for name in (_STAMP, LEDGER_FILE, f"{LEDGER_FILE}-journal", self.store.inner_key.name):
                with suppress(FileNotFoundError):
                    (self.store.folder / name).rename(aside / name)
        self.store.forget_key()
        return remains

    def _remains(self, folder: Path) -> Remains:
        work: list[Record] = []
        others: dict[str, int] = {}
        problem = ""
        try:
            with closing(self._connect()) as database:
                database.text_factory = lambda text: text.decode(errors="replace")
                for row in database.execute("SELECT * FROM records ORDER BY seq"):
                    kind = str(row[_KIND])
                    if kind not in ABOUT_WORK:
                        others[kind] = others.get(kind, 0) + 1
                        continue
                    try:
                        record = decode(Record, json.loads(row[_BODY]))
                    except (ValueError, TypeError):
                        problem = f"record {row[_SEQ]}, a {kind}, cannot be read"
                        continue
                    if not self._is_sealed(row):
                        record = replace(record, unsealed=True)
                    work.append(record)
        except (sqlite3.Error, ValueError, IndexError) as error:
            problem = f"it cannot be read to its end: {error}"
        return Remains(folder, tuple(work), others, problem)

    def _select(self, condition: str, values: Sequence[str] = (), last: int = -1) -> list[Record]:
        with self._open() as database:
            if not database:
                return []
            return self._read(database, condition, values, last)

    def _read(
        self,
        database: sqlite3.Connection,
        condition: str,
        values: Sequence[str] = (),
        last: int = -1,
    ) -> list[Record]:
        query = f"SELECT * FROM records WHERE {condition} ORDER BY seq DESC LIMIT {last:d}"
        rows = database.execute(query, values).fetchall()
        # A kind that a later release added is kept and checked, but not read.
        known = list(Kind)
        return [self._record(row) for row in reversed(rows) if row[_KIND] in known]

    def _record(self, row: Sequence[Any]) -> Record:
        if not self._is_sealed(row):
            raise self._damaged(f"record {row[_SEQ]} does not match its seal")
        return decode(Record, json.loads(row[_BODY]))

    def _is_sealed(self, row: Sequence[Any]) -> bool:
        return bool(row[_SEAL] == self.store.seal(_link(row[:_SEAL]).encode()))

    def _insert(self, database: sqlite3.Connection, records: list[Record]) -> None:
        with database:
            seq, link = self._tip(database)
            for record in records:
                seq += 1
                row = (seq, *_indexed_columns(record), canonical(record), link)
                link = _link(row)
                seal = self.store.seal(link.encode())
                database.execute("INSERT INTO records VALUES (?,?,?,?,?,?,?,?,?,?)", (*row, seal))
            tip = (seq, link, self._tip_seal(seq, link))
            database.execute("UPDATE tip SET seq = ?, link = ?, seal = ?", tip)

    def _tip_seal(self, seq: int, link: str) -> str:
        return self.store.seal(f"tip {seq} {link}".encode())

    def _tip(self, database: sqlite3.Connection) -> tuple[int, str]:
        row = database.execute("SELECT seq, link, seal FROM tip").fetchone()
        seq, link, seal = row or (0, "", "")
        if type(seq) is not int or seal != self._tip_seal(seq, link):
            key = self.store.outer_key
            raise self._damaged(f"it was edited, or sealed with another key than {key}")
        return seq, link

    def _check(self, database: sqlite3.Connection) -> int:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            message = f"{self.path} has format {version}, and this toprope reads up to {FORMAT}"
            raise Refusal(message, sentence("upgrade toprope"), Code.BAD_LEDGER)
        (finding,) = database.execute("PRAGMA integrity_check(1)").fetchone()
        if finding != "ok":
            raise self._damaged(finding)
        tip = self._tip(database)
        seq, link = 0, ""
        for seq, row in enumerate(database.execute("SELECT * FROM records ORDER BY seq"), 1):
            if row[_SEQ] != seq or row[_PREVIOUS:_SEAL] != (link,):
                raise self._damaged(f"the chain breaks at record {seq}")
            link = _link(row[:_SEAL])
            if row[_SEAL] != self.store.seal(link.encode()):
                raise self._damaged(f"record {seq} does not match its seal")
        if tip != (seq, link) or seq < self._stamped()[0]:
            raise self._damaged(f"the records after number {seq} are gone")
        self._stamp(database)
        return seq

    def _file_stamp(self) -> list[int]:
        status = self.path.stat()
        return [FORMAT, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]

    def _stamped(self) -> list[int]:
        """Return the number of records and the file's stamp, as of the last write or check."""
        return [int(part) for part in (self.store.recall(_STAMP) or b"0").split()]

    def _stamp(self, database: sqlite3.Connection) -> None:
        count, _ = self._tip(database)
        numbers = [count, *self._file_stamp()]
        self.store.remember(_STAMP, " ".join(map(str, numbers)).encode())

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=rw", uri=True)

    def _create(self) -> None:
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(_SCHEMA)
            with database:
                database.execute("INSERT INTO tip VALUES (0, '', ?)", [self._tip_seal(0, "")])
            write_atomically(self.path, database.serialize())

    @contextmanager
    def _open(self, create: bool = False) -> Iterator[sqlite3.Connection | None]:
        """Yield the checked database, locked; None if there is none and none is to be made."""
        if not create and not self.store.folder.is_dir():
            yield None
            return
        if create:
            self.store.prepare()
        self.store.seal(b"")  # making a key inside the store takes the same lock
        try:
            with locked(self.store.folder):
                if not self.path.exists() and self._stamped()[0]:
                    raise self._damaged("its file is gone")
                if not self.path.exists() and create:
                    self._create()
                if not self.path.exists():
                    yield None
                    return
                with closing(self._connect()) as database:
                    if self._stamped()[1:] != self._file_stamp():
                        self._check(database)
                    yield database
        except OSError as error:
            raise unwritable(self.store.folder, error) from error
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                raise unwritable(self.store.folder, error) from error
            raise self._damaged(str(error)) from error

    def _damaged(self, how: str) -> DamagedLedger:
        message = f"the ledger {self.path} is damaged: {how}"
        return DamagedLedger(message, SET_ASIDE, Code.BAD_LEDGER)


def _dated(record: Record) -> Record:
    if record.id:
        return record
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return replace(record, id=os.urandom(6).hex(), at=now, version=__version__)


def _indexed_columns(record: Record) -> list[str]:
    target = record.target
    texts = [record.id, record.kind.value, record.name]
    texts += [target.branch, target.content, target.inputs]
    return [_column(text) for text in texts]


def _link(row: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(row, default=repr).encode()).hexdigest()


def _column(text: str) -> str:
    """Return the text without lone surrogates, which stand for bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _listed(kinds: Iterable[Kind]) -> str:
    return ",".join(f"'{kind}'" for kind in kinds)
