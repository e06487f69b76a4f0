"""The exam of a work tree, read with as few calls of git as will do."""

import marshal
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from toprope.core.policy.pair import PolicyPair
from toprope.shell.files import commit_finder, work_tree_finder
from toprope.store.folder import CACHES, Store
from toprope.store.policy.load import load_exam
from toprope.store.policy.parse import LARGEST_POLICY, POLICY_FILE, PYPROJECT, Reader
from toprope.store.snapshot import read_file
from toprope.system.git import Git

_CACHE = f"{CACHES}/exam"
_MOST_TEXTS = 8


def policies_of(git: Git, base: str, read_base: Reader, store: Store) -> PolicyPair:
    """A commit never changes, so the few files that set the exam are kept from one run to the next."""
    kept = store.recall(_CACHE)
    commit, files, parsed = marshal.loads(kept) if kept else ("", {}, {})
    known: dict[str, bytes | None] = files if commit == base else {}
    parsed = parsed if len(parsed) <= _MOST_TEXTS else {}
    count = len(known) + len(parsed)

    @cache
    def is_ignored(path: str) -> bool:
        """Or a link out of the repository that the base has too: no commit holds what is behind it."""
        link = git.root / path
        return git.ignores(path) or (
            link.is_symlink()
            and not Path(os.path.realpath(link)).is_relative_to(git.root)
            and git.maybe("cat-file", "blob", f"{base}:{path}") == os.readlink(link)
        )

    def read_old(path: str) -> bytes | None:
        data = known[path] if path in known else known.setdefault(path, read_base(path))
        return _in_submodule(git, base, path) if data is None else data

    @cache
    def read_new(path: str) -> bytes | None:
        start = read_file(git.root, path, LARGEST_POLICY + 1)
        if len(start or b"") <= LARGEST_POLICY or path in (POLICY_FILE, PYPROJECT):
            return start
        return (
            None if is_ignored(path) else read_file(git.root, path)
        )  # .venv/bin/python can be 30 MB

    search_base = commit_finder(git, base)

    def find_old(pattern: str) -> list[str]:
        key = f"\0{pattern}"  # no path has a NUL
        if key not in known:
            known[key] = os.fsencode("\0".join(search_base(pattern)))
        listed = os.fsdecode(known[key] or b"")
        return [path for path in listed.split("\0") if path] or _found_in_submodule(
            git, base, pattern
        )

    policies = load_exam(read_old, read_new, is_ignored, parsed, find_old, work_tree_finder(git))
    if len(known) + len(parsed) > count:
        with suppress(ValueError):  # marshal takes no TOML dates
            store.remember(_CACHE, marshal.dumps((base, known, parsed), 2))
    return policies


def _in_submodule(git: Git, base: str, path: str) -> bytes | None:
    """A file of a submodule, as it is in the commit that the base names for it."""
    for folder in reversed(Path(path).parents[:-1]):
        if os.path.exists(git.root / folder / ".git") and (
            commit := git.maybe("rev-parse", f"{base}:{folder}")
        ):
            inner, rest = Git(git.root / folder), str(Path(path).relative_to(folder))
            return inner.file(commit, rest) or _in_submodule(inner, commit, rest)
    return None


def _found_in_submodule(git: Git, base: str, pattern: str) -> list[str]:
    for folder in reversed(Path(pattern).parents[:-1]):
        if not os.path.exists(git.root / folder / ".git"):
            continue
        commit = git.maybe("rev-parse", f"{base}:{folder}")
        if commit:
            found = commit_finder(Git(git.root / folder), commit)(
                str(Path(pattern).relative_to(folder))
            )
            return [f"{folder}/{path}" for path in found]
    return []
