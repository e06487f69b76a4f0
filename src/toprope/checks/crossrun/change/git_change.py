"""The change between a base commit and a real work tree."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from toprope.checks.crossrun.change.files import (
    LARGEST_TEXT_BYTES,
    Change,
    Content,
    Text,
    decode_text,
)
from toprope.core.globs import matcher
from toprope.store.changes import changed_paths
from toprope.store.checkout import CheckoutFailed, checkout_of
from toprope.store.snapshot import LINK, Snapshot, read_file
from toprope.system.git import Git

MOST_FILES_READ_AHEAD = 5000
_IN_AN_ENVIRONMENT = r"(.+)/pyvenv\.cfg$|((?:.*?/)??node_modules)/"


class GitChange(Change):
    def __init__(self, git: Git, snapshot: Snapshot, base: str) -> None:
        self.git = git
        self.root = git.root
        self.snapshot = snapshot
        self.base = base
        self._old: dict[str, Content] = {}
        self._failures: dict[str, str] = {}  # why each of these files of the base could not be had
        tree = git.tree(base) if base else {}
        differing = changed_paths(git, snapshot, tree, absent_tests=True)
        environments = _environments_among(differing, tree)
        installed = tuple(f"{folder}/" for folder in environments)
        paths = [path for path in differing if not path.startswith(installed)]
        super().__init__(tree, snapshot.entries, paths, environments)

    @cached_property
    def ignored(self) -> list[str]:
        """The ignored files; and, ending in a slash, the folders that are ignored whole."""
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        outermost: list[str] = []
        folder = None
        for path in sorted(self.git.fields("ls-files", "-z", *options)):
            if folder and path.startswith(folder):
                continue
            outermost.append(path)
            if path.endswith("/"):
                folder = path
        return outermost

    def forget_ignored(self) -> None:
        """Have the ignored files listed anew, since something has run in the work tree."""
        vars(self).pop("ignored", None)

    def as_on_base(self, paths: Iterable[str]) -> dict[str, Content | None]:
        """Return the base's files as a checkout would write them, or raise `CheckoutFailed`."""
        paths = [path for path in paths if not self.is_submodule(path)]
        self.prefetch_old(paths)
        for path in paths:
            if path in self._failures:
                cause = self._failures[path]
                raise CheckoutFailed(f"git cannot check out the base's {path} ({cause})")
        return {path: self._old.get(path) for path in paths}

    def prefetch_old(self, paths: Iterable[str]) -> None:
        files = []
        for path in filter(self._is_unread, dict.fromkeys(paths)):
            mode, blob = self.tree[path].split()
            if mode == LINK:
                self._old[path] = Content(self.git.raw("cat-file", "blob", blob), LINK)
            else:
                files.append(path)
        if not files:
            return
        with checkout_of(self.git, self.snapshot, self.tree, files) as checkout:
            self._failures.update(checkout.failures)
            for path in files:
                if path not in checkout.failures:
                    mode, _ = self.tree[path].split()
                    self._old[path] = Content((checkout.folder / path).read_bytes(), mode)

    def read_old(self, path: str) -> Text:
        if self._is_unread(path):
            wanted = [path]
            if len(self._old) < len(self.paths) < MOST_FILES_READ_AHEAD:
                wanted += self.paths  # one question to git serves all
            self.prefetch_old(wanted)
        if path in self._failures:
            return Text(problem=f"git cannot check it out ({self._failures[path]})")
        if path not in self._old:
            return Text()
        return decode_text(self._old[path].data)

    def read_new(self, path: str) -> Text:
        return decode_text(read_file(self.root, path, LARGEST_TEXT_BYTES + 1) or b"")

    def files_with_words(
        self, words: Collection[str], patterns: Sequence[str] = ("*",)
    ) -> list[str]:
        sought = [f"-e{word}" for word in words]
        options = ("-lzIwF", "--no-color", "--no-recurse-submodules")
        found = self.git.maybe("grep", *options, *sought, "--", *patterns) or ""
        # Git searches only the files that it tracks.
        changed = filter(matcher(patterns), self.paths)
        return [path for path in {*found.split("\0"), *changed} if path in self.entries]

    def _is_unread(self, path: str) -> bool:
        is_known = path in self._old or path in self._failures
        return path in self.tree and not is_known and not self.is_submodule(path)


def _environments_among(paths: Sequence[str], tree: Mapping[str, str]) -> list[str]:
    """Return the folders of installed packages that these paths lie in, and the base lacks."""
    folders = set()
    for path in paths:
        found = re.match(_IN_AN_ENVIRONMENT, path)
        if found:
            folders.add(found[1] or found[2])
    new = []
    for folder in sorted(folders):
        if not any(path.startswith(f"{folder}/") for path in tree):
            new.append(folder)
    return new
