"""Printing other people's words so that a line break cannot fake a verdict or a CI annotation."""

from collections.abc import Iterable

from toprope.system.output import printable

# Indenting would not do: GitHub's runner strips leading spaces before it looks for a command.
CONTINUED = "\n    | "


def one_entry(text: str) -> str:
    """Return `text` with every line after its first marked as a continuation."""
    return CONTINUED.join(printable(text).splitlines())


def as_entries(lines: Iterable[str]) -> str:
    """Join `lines`. Only their own beginnings start a line of the result."""
    return "\n".join(one_entry(line) for line in lines)


def refusal_lines(message: str, fix: str) -> list[str]:
    if fix:
        return [message, f"Next: {fix}"]
    return [message]
