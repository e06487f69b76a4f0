"""Telling from a failure's message that the isolation caused it, and not the code."""

import os
import re

from toprope.system.isolation.sandbox import Sandbox

# Each error as its number, its name and its text.
_DENIED = (("1", "EPERM", "Operation not permitted"), ("13", "EACCES", "Permission denied"))
# What an overlay or a copy answers where the real folder would have obliged.
_NOT_AS_THE_REAL_ONE = (
    ("16", "EBUSY", "Device or resource busy"),
    ("18", "EXDEV", "Invalid cross-device link"),
    ("28", "ENOSPC", "No space left on device"),
    ("30", "EROFS", "Read-only file system"),
    ("75", "EOVERFLOW", "Value too large for defined data type"),
)
_DENIED_IN_OTHER_WORDS = (
    r"attempt to write a readonly database|unable to open database file|AccessDeniedException"
)
_LINK_FOR_A_FOLDER = "Cannot call rmtree on a symbolic link"


def shows_refused_write(sandbox: Sandbox, text: str) -> bool:
    """Return True if a test's message or a command's output tells of a write that we refused."""
    if re.search(_spellings(_NOT_AS_THE_REAL_ONE), text):
        return True
    if not sandbox.work_tree and _LINK_FOR_A_FOLDER in text:
        return True
    if not sandbox.refuses_writes:
        return False
    denied = f"{_spellings(_DENIED)}|{_DENIED_IN_OTHER_WORDS}"
    lines = [line for line in text.splitlines() if re.search(denied, line)]
    return not all(_names_only_allowed_paths(sandbox, line) for line in lines)


def _spellings(errors: tuple[tuple[str, str, str], ...]) -> str:
    """Return a pattern for these errors in the words of Python, Node.js, Rust, Go, Java and sh."""
    patterns = []
    for number, name, text in errors:
        # The system's own errors name a file. One that a test makes up seldom does.
        patterns.append(rf"\[Errno {number}\] [^:]*: \S|\b{name}: [^,]*, \w+ '")
        patterns.append(rf"os error {number}\b|code: {number}, kind")
        patterns.append(rf"(?i:(?<!Error)(?<!Exception)(?<!{name}): {text}| \({text}\))")
    return "|".join(patterns)


def _names_only_allowed_paths(sandbox: Sandbox, line: str) -> bool:
    """A file that its own mode protects is the code's affair. A relative path might be ours."""
    paths = re.findall(r"""['"](/[^'"]+)['"]""", line)
    return bool(paths) and not any(sandbox.denies(os.path.realpath(path)) for path in paths)
