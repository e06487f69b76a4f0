"""Path patterns as a policy writes them."""

import re
from collections.abc import Callable, Iterable

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    """Return a test for paths from the repository's root.

    `*` stays within a folder and `**` crosses folders. A pattern without a slash matches at any
    depth, as in .gitignore, and a pattern that matches a folder matches all that is in it.
    """
    expressions = [_translate(pattern) for pattern in patterns]
    if not expressions:
        return lambda path: None
    return re.compile(rf"(?:{'|'.join(expressions)})(?:/|\Z)", re.DOTALL).match


def _translate(pattern: str) -> str:
    pattern = pattern.replace("\\", "/").rstrip("/")
    if pattern in ("", "."):
        return ".*"
    expression = ""
    if "/" not in pattern:
        expression = _WILDCARDS["**/"]
    pattern = pattern.removeprefix("./").lstrip("/")
    pattern = re.sub(r"(\*\*+/)+", "**/", pattern)
    # The special parts are wildcards, [sets] and {alternative,names}.
    for part in re.split(r"(\*\*/|\*+|\?|\[[^\]/]+\]|\{[^{}]*,[^{}]*\})", pattern):
        expression += _translate_part(part)
    return expression


def _translate_part(part: str) -> str:
    if part.startswith(("*", "?")):
        return _WILDCARDS.get(part, ".*")
    if _is_character_set(part):
        return part.replace("[!", "[^/")
    if part.startswith("{") and part.endswith("}") and "," in part:
        choices = []
        for choice in part[1:-1].split(","):
            choices.append(re.escape(choice).replace(re.escape("*"), _WILDCARDS["*"]))
        return f"(?:{'|'.join(choices)})"
    return re.escape(part)


def _is_character_set(part: str) -> bool:
    if not re.fullmatch(r"\[!?(?:\w-\w|[\w.])+\]", part):
        return False
    return all(first <= last for first, last in re.findall(r"(\w)-(\w)", part))
