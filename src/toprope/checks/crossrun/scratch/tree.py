"""The one way to get a copy of the work tree from which the user's files cannot be changed.

With an overlay the copy holds only what differs, and a command sees it at the work tree's own
path. Otherwise it is a folder of copied files and links, and its sandbox guards what they lead to.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from toprope.checks.crossrun.change.files import Content
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.scratch.artifacts import Borrowed
from toprope.checks.crossrun.scratch.folder import Kept, Layout, ScratchFolder, Whiteout
from toprope.checks.crossrun.scratch.protection import paths_to_protect, strongest_sandbox
from toprope.checks.crossrun.scratch.repository import make_repository
from toprope.core.verdict import Notice, NoticeCode, join_truncated
from toprope.store.package_folders import is_environment
from toprope.store.snapshot import LINK
from toprope.system.isolation.sandbox import Protection, Sandbox
from toprope.values import replace

_VARIABLES_OF_THE_USER = ("HOME", "PWD", "OLDPWD", "TMPDIR")
# How an overlay marks a folder that was removed and made anew, for root and for other users.
_OPAQUE_MARKS = ("trusted.overlay.opaque", "user.overlay.opaque")

# What a copy has in place of the work tree's files; None where it has no such file.
Files = Mapping[str, Content | Kept | None]


class ScratchTree:
    def __init__(
        self,
        change: GitChange,
        scratch: Path,
        in_place: bool,
        protected: Iterable[str] = (),
        writable: Sequence[str] = (),
        like: Sandbox | None = None,
    ) -> None:
        """`in_place` asks for the work tree's own path. `protected` adds to what is guarded.

        With `like`, the sandbox of another copy of the same tree, none has to be sought.
        """
        self._change = change
        files = scratch / "copy" / change.root.name  # tests and tools may care for the name
        files.mkdir(parents=True)
        if like:
            self.sandbox = replace(like, scratch=scratch, replacements=str(files))
        else:
            guarded = paths_to_protect(change.git, [*protected, *_targets_of_old_links(change)])
            wanted_place = (change.root, files) if in_place else None
            self.sandbox = strongest_sandbox(guarded, scratch, writable, wanted_place)
        self.is_in_place = bool(self.sandbox.work_tree)
        self.is_guarded = self.sandbox.protection is not Protection.COPY
        self.folder = ScratchFolder(files, change.root, may_link_data=self.is_guarded)
        self.root = change.root  # as a command in the sandbox sees it
        if not self.is_in_place:
            self.root = files
            make_repository(files, change.git, change.snapshot.head)

    def arrange(self, borrowed: Borrowed, overlay: Files) -> None:
        """Make a copy that is not in place hold the borrowed files, as `overlay` changes them."""
        wanted = {**borrowed, **overlay}
        self.folder.arrange({path: origin for path, origin in wanted.items() if origin})

    def arrange_in_place(self, hidden: Collection[str], overlay: Files) -> None:
        """Show the work tree less what is `hidden`, as `overlay` changes it."""
        placed = {path: content for path, content in overlay.items() if content}
        absent = {*hidden, *overlay} - set(placed)
        absent |= self._beside_placed(absent, placed)
        layout: Layout = dict.fromkeys(self._outermost_absent(absent, placed), Whiteout())
        self.folder.arrange(layout | placed)

    def changes(self) -> tuple[list[str], list[str]]:
        """Return the files that runs have written since the copy was arranged, and removed."""
        written, removed = self.folder.changes()
        if not self.is_in_place:
            return written, removed
        for folder, _, _ in os.walk(self.folder.path):
            if not set(_OPAQUE_MARKS).isdisjoint(os.listxattr(folder)):
                removed.append(os.path.relpath(folder, self.folder.path))
        return written, removed

    def environment(self, env: Mapping[str, str], own_packages: bool = False) -> dict[str, str]:
        """Return `env` with its paths leading into the copy."""
        mapped = dict(env)
        for name, value in env.items():
            if name not in _VARIABLES_OF_THE_USER:
                mapped[name] = self.mapped(value, own_packages)
        return mapped

    def mapped(self, text: str, own_packages: bool = False) -> str:
        """Return `text` with the work tree's paths led to the copy.

        Those of its environments stay, unless the copy has its `own_packages`.
        """
        work_tree = self._change.root

        def swap(found: re.Match[str]) -> str:
            path = Path(found[0])
            inside = [each for each in (path, *path.parents) if work_tree in each.parents]
            if not own_packages and any(is_environment(str(folder)) for folder in inside):
                return found[0]
            return f"{self.root}{found[1]}"

        return re.sub(rf"{re.escape(str(work_tree))}(?![\w.-])((?:/[^\s:'\";]*)?)", swap, text)

    def _beside_placed(self, absent: set[str], placed: Collection[str]) -> set[str]:
        """Return what to hide in the absent folders that hold placed files, and so must stay."""
        occupied = _folders_of(placed)
        pending = list(absent & occupied)
        hidden = set()
        while pending:
            folder = self._change.root / pending.pop()
            if folder.is_symlink() or not folder.is_dir():
                continue
            for entry in folder.iterdir():
                path = str(entry.relative_to(self._change.root))
                if path in occupied:
                    pending.append(path)
                elif path not in placed:
                    hidden.add(path)
        return hidden

    def _outermost_absent(self, absent: set[str], placed: Collection[str]) -> list[str]:
        """Return the paths to hide. A folder goes with its last file, as it does in a checkout."""
        root = self._change.root
        occupied = _folders_of(placed) | {"."}
        hidden = {path for path in absent - occupied if os.path.lexists(root / path)}
        folders = _folders_of(hidden) - occupied
        for folder in sorted(folders, reverse=True):
            names = set(os.listdir(root / folder)) - {"__pycache__"}
            if all(f"{folder}/{name}" in hidden for name in names):
                hidden.add(folder)
        return [path for path in hidden if self._can_hide(path, hidden)]

    def _can_hide(self, path: str, hidden: set[str]) -> bool:
        """Hiding a file behind a link would put a folder in place of the link."""
        folders = [str(folder) for folder in Path(path).parents]
        if not hidden.isdisjoint(folders):
            return False
        return not any((self._change.root / folder).is_symlink() for folder in folders)


def _folders_of(paths: Iterable[str]) -> set[str]:
    nearest = {os.path.dirname(path) for path in paths}
    return {str(folder) for each in nearest for folder in (Path(each), *Path(each).parents)}


def left_out_notices(paths: Sequence[str]) -> list[Notice]:
    """Return the notice that a copy lacks these paths, if there are any."""
    if not paths:
        return []
    message = (
        f"the copy lacks {join_truncated(paths)}: too large to copy, and this system cannot"
        " guard a link against writes (toprope doctor)"
    )
    return [Notice(NoticeCode.LEFT_OUT, message)]


def _targets_of_old_links(change: GitChange) -> list[str]:
    """Return what the base's links lead to, where the work tree no longer has those links."""
    links = [path for path in change.paths if change.tree.get(path, "").startswith(LINK)]
    targets = []
    for path, content in change.as_on_base(links).items():
        if content:
            target = os.path.realpath((change.root / path).parent / os.fsdecode(content.data))
            if os.path.isfile(target) or os.path.isdir(target):
                targets.append(target)
    return targets
