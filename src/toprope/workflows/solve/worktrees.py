"""Two copies of the repository: one for the worker, and one that it never enters, where its work is judged.

Only files that a patch would carry pass from the first to the second. So the verdict is about the patch, and not about
an ignored file, a commit or a git setting that the worker left behind.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from toprope.core.records import Kind
from toprope.store.folder import FOLDER, Store
from toprope.store.ledger import Ledger
from toprope.store.snapshot import SUBMODULE, read_file, take_snapshot
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.system.scratch import scratch_folder
from toprope.workflows.copies import IsolatedCopy, isolated_copy
from toprope.workflows.workspace import Workspace

_AGENTS_WORD = (Kind.ATTESTATION, Kind.EXPLANATION, Kind.ESCALATION)


class Worktrees:
    def __init__(
        self, home: Workspace, workers: IsolatedCopy, judges: IsolatedCopy, scratch: Path
    ) -> None:
        self.workers = workers
        self.judge = Workspace(
            judges.root, home.base.commit or None, scratch / "ledger", home.run_context
        )
        self.judge.sandbox = judges.sandbox
        self.judge.ledger.extend(home.ledger.records(Kind.APPROVAL))
        self.protected: dict[str, str] = {}  # the text of each file that the worker may not edit
        self.left_behind: list[str] = []  # submodules that it edited, which no patch can carry
        self._outputs, self._submodules = home.policy.outputs, home.snapshot.nested
        folder = self.judge.git.text("rev-parse", "--absolute-git-dir")
        self._workers_files = Git(
            workers.root, {"GIT_DIR": folder, "GIT_WORK_TREE": str(workers.root)}
        )
        self._index = Git(judges.root, {"GIT_INDEX_FILE": str(scratch / "index")})
        self._began = self.entries()
        head = self.judge.state.head
        self._index.raw("read-tree", head or "--empty")
        self._stage(self.judge.changed_since(head))
        self._start_tree = self._index.text("write-tree")

    def entries(self) -> Mapping[str, str]:
        return take_snapshot(self.judge.git, self._outputs).entries

    def changed(self) -> list[str]:
        return _differing(self._began, self.entries())

    def protect(self, path: str, text: str) -> None:
        self.protected[path] = text
        self.collect()

    def collect(self) -> list[str]:
        """Bring the worker's files before the judge. Returns the protected files that had to be put back."""
        restored = [
            path for path, text in self.protected.items() if _restore(self.workers.root, path, text)
        ]
        theirs, ours = take_snapshot(self._workers_files, self._outputs).entries, self.entries()
        paths = [path for path in _differing(theirs, ours) if path not in self.protected]
        self.left_behind = [
            p for p in paths if SUBMODULE in (theirs.get(p, "")[:6], ours.get(p, "")[:6])
        ]
        paths = [path for path in paths if path not in self.left_behind]
        self.left_behind += filter(self._is_edited, self._submodules)
        for path in paths:
            if path in ours:
                (self.judge.root / path).unlink()
        for path in paths:
            if path in theirs and not theirs[path].endswith("special"):
                shutil.copy(
                    self.workers.root / path, _cleared(self.judge.root, path), follow_symlinks=False
                )
        for path, text in self.protected.items():
            _restore(self.judge.root, path, text)
        self._hear_agent()
        self.judge.refresh()
        return restored

    def patch(self) -> bytes:
        self._index.raw("read-tree", self._start_tree)
        self._stage(self.changed())
        return self._index.raw("diff-index", "--cached", "--binary", "--patch", self._start_tree)

    def _is_edited(self, submodule: str) -> bool:
        """In a copy a submodule is a plain folder, which git does not look into."""
        files = (f"{submodule}/{name}" for name in self._submodules[submodule].entries)
        return any(
            read_file(self.workers.root, path) != read_file(self.judge.root, path) for path in files
        )

    def _stage(self, paths: list[str]) -> None:
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
        self._index.raw(
            "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed
        )

    def _hear_agent(self) -> None:
        """What the agent said through toprope in its own copy counts as its word, and none of its results do."""
        with suppress(Refusal):
            said = [
                r
                for r in Ledger(Store(self.workers.root / FOLDER)).records()
                if r.kind in _AGENTS_WORD
            ]
            self.judge.ledger.extend(
                [record for record in said if not self.judge.ledger.find(record.id)]
            )


@contextmanager
def worktrees_for(home: Workspace) -> Iterator[Worktrees]:
    with (
        isolated_copy(home, "worker") as workers,
        isolated_copy(home, "judge") as judges,
        scratch_folder() as scratch,
    ):
        # Gates inherit this process's environment, and must import the judged copy's source.
        before = dict(os.environ)
        os.environ.update(judges.env)
        try:
            yield Worktrees(home, workers, judges, scratch)
        finally:
            os.environ.clear()
            os.environ.update(before)


def _differing(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _ in one.items() ^ other.items()})


def _restore(root: Path, path: str, text: str) -> bool:
    file = root / path
    if (
        file.is_file()
        and file.resolve() == root.resolve() / path
        and file.read_bytes() == text.encode()
    ):
        return False
    _cleared(root, path).write_bytes(text.encode())
    return True


def _cleared(root: Path, path: str) -> Path:
    """A place for a file, with real folders above it, so that nothing is written through a link."""
    place = root
    for name in Path(path).parts:
        place.mkdir(exist_ok=True)
        place /= name
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            place.unlink()
    if place.is_dir():
        shutil.rmtree(place)
    return place
