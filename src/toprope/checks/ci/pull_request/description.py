"""Reading the Markdown of a description or a review."""

import re

from toprope.core.records import Claim

# In code, the marks of a comment are shown. A comment that begins a line needs no end.
_CODE_OR_COMMENT = re.compile(
    r"(?P<code>^ {0,3}(?P<fence>```|~~~).*?(?:^ {0,3}(?P=fence)|\Z)|`[^`\n]+`)"
    r"|^ {0,3}<!--.*?(?:-->|\Z)|<!--(?:(?!<!--).)*?-->",
    re.DOTALL | re.MULTILINE,
)


def visible(text: str | None) -> str:
    """Return the text without its HTML comments, which no reader sees."""
    return _CODE_OR_COMMENT.sub(lambda found: found["code"] or "", text or "")


def commands(text: str | None, verb: str) -> list[str]:
    """Return the rest of each visible line that starts with `toprope VERB`, unless it is quoted."""
    return re.findall(rf"(?m)^[ \t]*`?toprope {verb}[ \t]+(.*?)`?\r?$", visible(text))


def claim_in(description: str) -> Claim | None:
    """Return what a description says that the change is."""
    arguments = " ".join(commands(description, "verify"))
    found = re.search(rf"--claim[ =]({'|'.join(Claim)})\b", arguments)
    if not found:
        return None
    return Claim(found[1])
