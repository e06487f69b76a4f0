"""The one way to get a copy of the work tree from which the user's files cannot be changed.

With an overlay the copy holds only what differs, and a command sees it at the work tree's own
path. Otherwise it is a folder of copied files and links, and its sandbox guards what they lead to.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from toprope.checks.crossrun.change.files import Overlay
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.scratch.artifacts import Borrowed, is_environment
from toprope.checks.crossrun.scratch.folder import Layout, ScratchFolder, Whiteout
from toprope.checks.crossrun.scratch.protection import paths_to_protect, strongest_sandbox
from toprope.checks.crossrun.scratch.repository import make_repository
from toprope.core.verdict import Notice, NoticeCode, join_truncated
from toprope.store.snapshot import LINK
from toprope.system.isolation.sandbox import Protection

_VARIABLES_OF_THE_USER = ("HOME", "PWD", "OLDPWD", "TMPDIR")


class ScratchTree:
    def __init__(
        self,
        change: GitChange,
        scratch: Path,
        in_place: bool,
        protected: Iterable[str] = (),
        writable: Sequence[str] = (),
    ) -> None:
        """`in_place` asks for the work tree's own path. `protected` adds to what is guarded."""
        self._change = change
        files = scratch / "copy" / change.root.name  # tests and tools may care for the name
        files.mkdir(parents=True)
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

    def arrange(self, borrowed: Borrowed, overlay: Overlay) -> None:
        """Make a copy that is not in place hold the borrowed files, as `overlay` changes them."""
        wanted = {**borrowed, **overlay}
        self.folder.arrange({path: origin for path, origin in wanted.items() if origin})

    def arrange_in_place(self, hidden: Collection[str], overlay: Overlay) -> None:
        """Show the work tree less what is `hidden`, as `overlay` changes it."""
        placed = {path: content for path, content in overlay.items() if content}
        absent = {*hidden, *overlay} - set(placed)
        layout: Layout = dict.fromkeys(self._outermost_absent(absent, placed), Whiteout())
        self.folder.arrange(layout | placed)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return `env` with its paths leading into the copy."""
        mapped = dict(env)
        for name, value in env.items():
            if name not in _VARIABLES_OF_THE_USER:
                mapped[name] = self.mapped(value)
        return mapped

    def mapped(self, text: str) -> str:
        """Return `text` with the work tree's paths led to the copy, except its environments'."""
        work_tree = self._change.root

        def swap(found: re.Match[str]) -> str:
            path = Path(found[0])
            inside = [each for each in (path, *path.parents) if work_tree in each.parents]
            if any(is_environment(str(folder)) for folder in inside):
                return found[0]
            return f"{self.root}{found[1]}"

        return re.sub(rf"{re.escape(str(work_tree))}(?![\w.-])((?:/[^\s:'\";]*)?)", swap, text)

    def _outermost_absent(self, absent: set[str], placed: Collection[str]) -> list[str]:
        """Return the paths to hide. A folder goes with its last file, as it does in a checkout."""
        root = self._change.root
        hidden = {path for path in absent if os.path.lexists(root / path)}
        occupied = {str(folder) for path in placed for folder in Path(path).parents} | {"."}
        folders = {str(folder) for path in hidden for folder in Path(path).parents} - occupied
        for folder in sorted(folders, reverse=True):
            names = set(os.listdir(root / folder)) - {"__pycache__"}
            if all(f"{folder}/{name}" in hidden for name in names):
                hidden.add(folder)
        return [path for path in hidden if self._can_hide(path, hidden, occupied)]

    def _can_hide(self, path: str, hidden: set[str], occupied: set[str]) -> bool:
        """Hiding a file behind a link would put a folder in place of the link."""
        folders = [str(folder) for folder in Path(path).parents]
        if path in occupied or not hidden.isdisjoint(folders):
            return False
        return not any((self._change.root / folder).is_symlink() for folder in folders)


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
