"""Path patterns as a policy writes them."""

import re
from collections.abc import Callable, Iterable

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    """A test for paths from the repository's root.

    `*` stays within a folder and `**` crosses folders. A pattern without a slash matches at any depth, as in
    .gitignore, and a pattern that matches a folder matches all that is in it.
    """
    expressions = [_translate(pattern) for pattern in patterns]
    if not expressions:
        return lambda path: None
    return re.compile(rf"(?:{'|'.join(expressions)})(?:/|\Z)", re.DOTALL).match


def _translate(pattern: str) -> str:
    pattern = pattern.replace("\\", "/").rstrip("/")
    if pattern in ("", "."):
        return ".*"
    anywhere = "" if "/" in pattern else _WILDCARDS["**/"]
    pattern = re.sub(r"(\*\*+/)+", "**/", pattern.removeprefix("./").lstrip("/"))
    return anywhere + "".join(
        map(_part, re.split(r"(\*\*/|\*+|\?|\[[^\]/]+\]|\{[^{}]*,[^{}]*\})", pattern))
    )


def _part(part: str) -> str:
    if part.startswith(("*", "?")):
        return _WILDCARDS.get(part, ".*")
    if re.fullmatch(r"\[!?(?:\w-\w|[\w.])+\]", part) and all(
        a <= b for a, b in re.findall(r"(\w)-(\w)", part)
    ):
        return part.replace("[!", "[^/")
    if part.startswith("{") and part.endswith("}") and "," in part:
        return f"(?:{'|'.join(re.escape(choice).replace(re.escape('*'), '[^/]*') for choice in part[1:-1].split(','))})"
    return re.escape(part)
