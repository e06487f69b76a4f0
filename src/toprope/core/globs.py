"""Path patterns as a policy writes them."""

import re
from collections.abc import Callable, Iterable
from functools import cache

_WILDCARDS = {"**/": "(?:.*?/)??", "**": ".*?", "*": "[^/]*?", "?": "[^/]"}


def matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    """Return a test for paths from the repository's root.

    `*` stays within a folder and `**` crosses folders. A pattern without a slash matches at any
    depth, as in .gitignore, and a pattern that matches a folder matches all that is in it.
    """
    any_folder = _WILDCARDS["**/"]
    expressions = []
    names = []  # these share their beginning, which halves the time to compile them
    for expression in map(_translate, dict.fromkeys(patterns)):
        if expression.startswith(any_folder):
            names.append(expression.removeprefix(any_folder))
        else:
            expressions.append(expression)
    if names:
        expressions.append(f"{any_folder}(?:{'|'.join(names)})")
    if not expressions:
        return lambda path: None
    return re.compile(rf"(?:{'|'.join(expressions)})(?:/|\Z)", re.DOTALL).match


@cache
def _translate(pattern: str) -> str:
    pattern = pattern.replace("\\", "/").rstrip("/")
    if pattern in ("", "."):
        return ".*"
    if "/" not in pattern:
        pattern = f"**/{pattern}"
    pattern = pattern.removeprefix("./").lstrip("/")
    pattern = re.sub(r"(\*\*+/)+", "**/", pattern)
    # The special parts are wildcards, [sets] and {alternative,names}.
    parts = re.split(r"(\*\*/|\*+|\?|\[[^\]/]+\]|\{[^{},]*,[^{}]*\})", pattern)
    return _joined(parts)


def _joined(parts: list[str]) -> str:
    """Return the expression for a pattern's parts.

    What stands between two stars of one kind may as well match at the first place that it can. An
    atomic group keeps it there, or every further star would multiply the ways to try.
    """
    expression = ""
    star = None  # where the last `*` begins in the expression
    double_star = None
    for part in parts:
        if part == "*":
            expression = _atomic_from(star, expression)
            star = len(expression)
        elif part.startswith("**"):
            if part != "**/" or expression.endswith("/"):
                expression = _atomic_from(double_star, expression)
            star = None
            double_star = len(expression)
        elif part.startswith("{"):  # the first alternative to match may not be the shortest
            star = double_star = None
        expression += _translate_part(part)
    return expression


def _atomic_from(start: int | None, expression: str) -> str:
    if start is None:
        return expression
    return f"{expression[:start]}(?>{expression[start:]})"


def _translate_part(part: str) -> str:
    if part.startswith(("*", "?")):
        return _WILDCARDS.get(part, _WILDCARDS["**"])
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
