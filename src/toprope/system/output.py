"""A process's output: bounded while it streams, and cleared of known secrets before it is kept."""

import os
import re
from collections import deque
from collections.abc import Callable

HEAD_BYTES = 256 * 1024
TAIL_BYTES = 768 * 1024
SHORTEST_SECRET = 8
MASK = "[masked]"

_SECRET_NAME = r"(?i)TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|APIKEY|(^|_)KEY$"
_SECRET_SHAPES = (
    r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|sk-[\w-]{20,}|xox[abprs]-[\w-]{10,}"
    r"|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36}|pypi-[\w-]{50,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
)
_URL_PASSWORD = r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)"
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


class HeadAndTail:
    """Keeps the start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._head = b""
        self._tail: deque[bytes] = deque()
        self._tail_size = self._dropped = 0

    def add(self, chunk: bytes) -> None:
        if len(self._head) < HEAD_BYTES:
            self._head += chunk
            return
        self._tail.append(chunk)
        self._tail_size += len(chunk)
        while self._tail_size - len(self._tail[0]) >= TAIL_BYTES:
            size = len(self._tail.popleft())
            self._tail_size -= size
            self._dropped += size

    def text(self) -> str:
        head, tail, gap = self._head, b"".join(self._tail), b""
        if self._dropped:
            # Cut at line ends, because masking would not recognise half of a secret.
            head = head.rpartition(b"\n")[0] or head
            tail = tail.partition(b"\n")[2] or tail
            left_out = self._dropped + len(self._head) - len(head) + self._tail_size - len(tail)
            gap = f"\n[{left_out:,} bytes left out]\n".encode()
        return masked((head + gap + tail).decode(errors="replace"))


def masked(text: str) -> str:
    """Return `text` without secrets.

    Those are the values of secret-looking environment variables, well-known forms of token, and
    passwords in URLs.
    """
    if not text:
        return text
    return masker()(text)


def masker() -> Callable[[str], str]:
    """Return `masked` for use on many texts: it reads the environment only once."""
    secrets: set[str] = set()
    for name, value in os.environ.items():
        if len(value) >= SHORTEST_SECRET and re.search(_SECRET_NAME, name):
            secrets |= _spellings(value)
    longest_first = sorted(secrets, key=lambda secret: (-len(secret), secret))
    shapes = re.compile(_SECRET_SHAPES)
    url_password = re.compile(_URL_PASSWORD)

    def mask(text: str) -> str:
        if not text:
            return text
        for secret in longest_first:
            text = text.replace(secret, MASK)
        return url_password.sub(rf"\1{MASK}", shapes.sub(MASK, text))

    return mask


def _spellings(secret: str) -> set[str]:
    """A secret as it is, and as test runners rewrite it in a test's id or message."""
    return {
        secret,
        secret.encode("unicode_escape").decode(),  # pytest's ids
        repr(secret)[1:-1],
        secret.replace("\\", "\\\\").replace('"', '\\"'),  # a string in double quotes
        secret.replace(" ", "_"),  # Go's subtests
    }


def printable(text: str) -> str:
    """`text` with nothing left in it that a terminal would obey."""
    if text.replace("\n", "").isprintable():
        return text
    text = re.sub(_ESCAPE_SEQUENCE, "", text).replace("\r\n", "\n")
    return re.sub(_CONTROL, lambda found: ascii(found[0])[1:-1], text)
