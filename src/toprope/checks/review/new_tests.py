"""Where a test that a model wrote is put: in a new file, where the project's runner will find it."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from itertools import count

# How test files are named. The group is the part that is free.
_NAMED = (
    r"(?:^|/)test_([^/]*)\.py$",
    r"([^/]*)_test\.(?:py|go)$",
    r"([^/]*)\.(?:test|spec)\.[cm]?[jt]sx?$",
    r"(?:^|/)(?:tests?|__tests__)/([^/]*)\.(?:rs|[cm]?[jt]sx?)$",
    r"([^/]*)Tests?\.java$",
)
_FIRST = {
    ".py": "test_x.py",
    ".go": "x_test.go",
    ".rs": "tests/x.rs",
    ".js": "x.test.js",
    ".ts": "x.test.ts",
}


def is_test(path: str) -> bool:
    return _free_part(path) is not None


def place_for(word: str, existing: Collection[str], wish: str = "") -> str:
    """A path that is not taken: the model's `wish` if that is a test's name, else one like the project's own tests."""
    is_plain = re.fullmatch(r"(?:\w[\w.-]{0,99}/){0,20}\w[\w.-]{0,99}", wish, re.ASCII)
    wish = wish if is_plain and is_test(wish) and not _under_a_file(wish, existing) else ""
    if wish and wish not in existing:
        return wish
    like = wish or _typical_test(existing)
    found = _free_part(like)
    assert found
    word = word.capitalize() if like.endswith(".java") else word
    names = (
        f"{like[: found.start(1)]}{word}{number or ''}{like[found.end(1) :]}" for number in count()
    )
    return next(name for name in names if name not in existing)


def _typical_test(existing: Collection[str]) -> str:
    tests = sorted(filter(is_test, existing))
    if not tests:
        endings = Counter(
            ending for path in existing if (ending := posixpath.splitext(path)[1]) in _FIRST
        )
        return _FIRST[endings.most_common(1)[0][0] if endings else ".py"]
    folders = Counter(map(posixpath.dirname, tests))
    return max(tests, key=lambda path: folders[posixpath.dirname(path)])


def _free_part(path: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(pattern, path) for pattern in _NAMED)), None)


def _under_a_file(path: str, existing: Collection[str]) -> bool:
    """A link is listed as a file, so this also keeps a test from being written through one."""
    return any(path[:at] in existing for at, character in enumerate(path) if character == "/")
