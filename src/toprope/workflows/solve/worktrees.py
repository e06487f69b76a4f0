"""Two copies of the repository: one for the worker, and one where its work is judged.

Only files that a patch would carry pass from the first to the second. So the verdict is about the
patch, and not about an ignored file, a commit or a git setting that the worker left behind.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from toprope.core.records import Kind, Record
from toprope.core.spec import Dispute
from toprope.store.folder import FOLDER, Store
from toprope.store.ledger import Ledger
from toprope.store.snapshot import SUBMODULE, read_file, take_snapshot
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.system.scratch import scratch_folder
from toprope.workflows.copies import IsolatedCopy, environment_of, isolated_copy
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
        self.judge.has_other_packages = judges.has_other_packages
        self.judge.ledger.extend(home.answers)
        context = home.context()
        self.judge.ledger.extend([*context.all(Kind.SPEC), *context.all(Kind.DISPUTE)])
        self.protected: dict[str, str] = {}  # the text of each file that the worker may not edit
        self.edited_submodules: list[str] = []  # no patch can carry these edits
        self._outputs = home.policy.outputs
        self._submodules = home.snapshot.nested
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
        """Copy the worker's changes to the judge. Return the protected files that were put back."""
        restored = []
        for path, text in self.protected.items():
            if _restore(self.workers.root, path, text):
                restored.append(path)
        self._copy_changes()
        for path, text in self.protected.items():
            _restore(self.judge.root, path, text)
        self._copy_agents_records()
        self.judge.refresh()
        return restored

    def disputes(self) -> list[tuple[str, str]]:
        """Return the test and the account of each dispute that the agent made in its own copy."""
        disputes = []
        for record in self._agents_records():
            if record.kind is Kind.DISPUTE:
                dispute = record.read(Dispute)
                disputes.append((dispute.test, dispute.text))
        return disputes

    def patch(self) -> bytes:
        self._index.raw("read-tree", self._start_tree)
        self._stage(self.changed())
        return self._index.raw("diff-index", "--cached", "--binary", "--patch", self._start_tree)

    def _copy_changes(self) -> None:
        theirs = take_snapshot(self._workers_files, self._outputs).entries
        ours = self.entries()
        self.edited_submodules = []
        paths = []
        for path in _differing(theirs, ours):
            if path in self.protected:
                continue
            if any(side.get(path, "").startswith(SUBMODULE) for side in (theirs, ours)):
                self.edited_submodules.append(path)
            else:
                paths.append(path)
        self.edited_submodules += filter(self._is_edited, self._submodules)

        for path in paths:
            if path in ours:
                (self.judge.root / path).unlink()
        for path in paths:
            if path in theirs and not theirs[path].endswith("special"):
                target = _cleared(self.judge.root, path)
                shutil.copy(self.workers.root / path, target, follow_symlinks=False)

    def _is_edited(self, submodule: str) -> bool:
        """Return True if the worker edited a submodule. In a copy, git does not look into it."""
        for name in self._submodules[submodule].entries:
            path = f"{submodule}/{name}"
            if read_file(self.workers.root, path) != read_file(self.judge.root, path):
                return True
        return False

    def _stage(self, paths: list[str]) -> None:
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
        self._index.raw(
            "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed
        )

    def _copy_agents_records(self) -> None:
        """Take over what the agent said through toprope in its own copy, but no result."""
        said = []
        for record in self._agents_records():
            if record.kind in _AGENTS_WORD and not self.judge.ledger.find(record.id):
                said.append(record)
        self.judge.ledger.extend(said)

    def _agents_records(self) -> list[Record]:
        with suppress(Refusal):
            return Ledger(Store(self.workers.root / FOLDER)).records()
        return []


@contextmanager
def worktrees_for(home: Workspace) -> Iterator[Worktrees]:
    with (
        isolated_copy(home, "worker") as workers,
        isolated_copy(home, "judge") as judges,
        scratch_folder() as scratch,
        environment_of(judges),
    ):
        yield Worktrees(home, workers, judges, scratch)


def _differing(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _ in one.items() ^ other.items()})


def _restore(root: Path, path: str, text: str) -> bool:
    """Make sure that `path` is a plain file with this text. Return True if it was not."""
    file = root / path
    is_plain_file = file.is_file() and file.resolve() == root.resolve() / path
    if is_plain_file and file.read_bytes() == text.encode():
        return False
    _cleared(root, path).write_bytes(text.encode())
    return True


def _cleared(root: Path, path: str) -> Path:
    """Clear the way for a file, so that nothing is written through a link; return its path."""
    place = root
    for name in Path(path).parts:
        place.mkdir(exist_ok=True)
        place /= name
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            place.unlink()
    if place.is_dir():
        shutil.rmtree(place)
    return place
