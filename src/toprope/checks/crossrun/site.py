"""A copy of the work tree, outside it, that can be rearranged cheaply into one corner after another."""

import os
import re
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from toprope.checks.crossrun.borrow import LARGEST_COPY_BYTES, Copy, Link, is_environment
from toprope.checks.crossrun.change import Change, Content
from toprope.evidence.snapshot import LINK
from toprope.system.git import Git

Layout = Mapping[str, Copy | Link | Content]

_OF_THE_USER = ("HOME", "PWD", "OLDPWD", "TMPDIR")


class Site:
    def __init__(self, change: Change, folder: Path, links_large_files: bool = True) -> None:
        self._largest_copy = LARGEST_COPY_BYTES if links_large_files else float("inf")
        self._change, self._work_tree = change, str(change.root)
        self.root = folder / change.root.name  # tests and tools may care for the folder's name
        self.root.mkdir(parents=True)
        self._placed: dict[str, tuple[object, int]] = {}  # each file's origin and ctime
        self._ever_placed: set[str] = set()
        self._make_repository()

    def arrange(self, layout: Layout) -> None:
        """Make the copy hold just this. What an earlier run wrote or left is undone."""
        placed, self._placed = self._placed, {}
        self._sweep("", layout, placed)
        folders = {""}
        for path, origin in layout.items():
            if path not in self._placed:
                # Where a file and a folder trade names, or a folder is linked, only one of them can be had.
                with suppress(FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError):
                    self._make_folder(path.rpartition("/")[0], folders)
                    self._place(path, origin)
                    self._placed[path] = origin, os.lstat(f"{self.root}/{path}").st_ctime_ns
                    self._ever_placed.add(path)

    def was_written(self, path: str) -> bool:
        """Whether a file was written since the copy was arranged."""
        placed = self._placed.get(path)
        return bool(placed and os.path.isfile(self.root / path) and os.lstat(self.root / path).st_ctime_ns != placed[1])

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return {name: value if name in _OF_THE_USER else self.mapped(value) for name, value in env.items()}

    def mapped(self, text: str) -> str:
        """`text` with each path into the work tree leading into the copy, other than into an environment."""

        def swap(found: re.Match[str]) -> str:
            parts = Path(self._work_tree + found[1]).parts
            ancestors = (os.path.join(*parts[: end + 1]) for end in range(len(self._change.root.parts), len(parts)))
            return found[0] if any(map(is_environment, ancestors)) else f"{self.root}{found[1]}"

        return re.sub(rf"{re.escape(self._work_tree)}(?![\w.-])((?:/[^\s:'\";]*)?)", swap, text)

    def _make_folder(self, folder: str, made: set[str]) -> None:
        if folder not in made:
            self._make_folder(folder.rpartition("/")[0], made)
            if folder in self._placed:  # a link, through which nothing may be written
                raise NotADirectoryError(folder)
            with suppress(FileExistsError):
                os.mkdir(f"{self.root}/{folder}")
            made.add(folder)

    def _sweep(self, folder: str, layout: Layout, placed: Mapping[str, object]) -> bool:
        """Remove what is not as `layout` wants it, note what is, and say whether anything is left."""
        left = False
        os.chmod(f"{self.root}/{folder}", 0o755)
        for entry in list(os.scandir(f"{self.root}/{folder}")):
            if (path := folder + entry.name) == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                if self._sweep(f"{path}/", layout, placed):
                    left = True
                else:
                    os.rmdir(entry)
            elif placed.get(path) == (now := (layout.get(path), entry.stat(follow_symlinks=False).st_ctime_ns)):
                self._placed[path], left = now, True
            else:
                os.unlink(entry)
        return left

    def _place(self, path: str, origin: Copy | Link | Content) -> None:
        here, there = f"{self.root}/{path}", f"{self._work_tree}/{path}"
        if isinstance(origin, Content):
            if origin.mode == LINK:
                os.symlink(self._target(path, os.fsdecode(origin.data)), here)
            else:
                with open(os.open(here, os.O_WRONLY | os.O_CREAT | os.O_EXCL, int(origin.mode[3:], 8)), "wb") as file:
                    file.write(origin.data)
            return
        status = os.lstat(there)
        if stat.S_ISLNK(status.st_mode):
            os.symlink(self._target(path, os.readlink(there)), here)
        elif isinstance(origin, Link) or (status.st_size > self._largest_copy and not _is_database(path)):
            os.symlink(there, here)
        elif stat.S_ISREG(status.st_mode) and os.access(there, os.R_OK):
            shutil.copyfile(there, here)
            os.chmod(here, stat.S_IMODE(status.st_mode))
            # Build tools and bytecode go by mtime: an untouched file keeps it, and one that comes back gets a new one.
            if path not in self._ever_placed:
                os.utime(here, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _target(self, path: str, target: str) -> str:
        """A link into the work tree leads into the copy; one out of it leads where it did."""
        full = os.path.normpath(os.path.join(self._work_tree, os.path.dirname(path), target))
        if not f"{full}/".startswith(f"{self._work_tree}/"):
            return full
        return f"{self.root}{full[len(self._work_tree) :]}" if os.path.isabs(target) else target

    def _make_repository(self) -> None:
        """A repository of its own that reads the real one's objects, for tests and builds that ask git."""
        git, head = self._change.git, self._change.snapshot.head
        own, shared = self.root / ".git", git.root / git.text("rev-parse", "--git-common-dir")
        for folder in ("objects/info", "refs", "info"):
            (own / folder).mkdir(parents=True)
        extension = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" if len(head) == 64 else ""
        (own / "config").write_text(f"[core]\n{extension}")
        (own / "HEAD").write_text(f"{head or 'ref: refs/heads/main'}\n")
        (own / "objects/info/alternates").write_bytes(os.fsencode(shared / "objects") + b"\n")
        (own / "packed-refs").write_bytes(git.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"))
        for name in ("shallow", "info/exclude"):
            with suppress(OSError):
                shutil.copyfile(shared / name, own / name)
        if head:
            Git(self.root).maybe("read-tree", head)


def _is_database(path: str) -> bool:
    return path.endswith((".db", ".sqlite", ".sqlite3"))
