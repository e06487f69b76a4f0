"""The one client of GitHub's REST API. The token goes to the API's own host and to no other."""

import json
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urljoin, urlsplit

from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.system.process import capture, find_program
from toprope.version import __version__

if TYPE_CHECKING:
    import httpx

PUBLIC_API = "https://api.github.com"
LARGEST_ANSWER = 8 * MIB
TIMEOUT_SECONDS = 30
MOST_PAGES = 30
MOST_REDIRECTS = 5
RETRY_PAUSES = (0.2, 1.0)  # before the second and the third try of a GET

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_DEFAULT_WAIT_SECONDS = 60


class GitHubFailed(Refusal):
    """No usable answer. `status` is the HTTP status, or 0 where there was none."""

    def __init__(self, message: str, fix: str = "", status: int = 0) -> None:
        super().__init__(message, fix)
        self.status = status


class RateLimited(GitHubFailed):
    def __init__(self, seconds: float, client: "GitHub") -> None:
        message = f"{client.NAME}'s rate limit is used up for the next {seconds:.0f} seconds"
        fix = "run the command again then"
        if not client.token:
            fix += f"; for a higher limit, {client.SIGN_IN}"
        super().__init__(message, fix, 429)
        self.seconds = seconds


@dataclass(frozen=True)
class _Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes


class GitHub:
    """A client of GitHub's REST API. Paths start with a slash.

    It waits for rate limits to end, for at most `patience` seconds in all.
    """

    NAME = "GitHub"
    URL_VARIABLE = "GITHUB_API_URL"
    USUAL_URL = PUBLIC_API
    SIGN_IN = "set GH_TOKEN to a token that may read this repository, or: gh auth login"
    HEADERS: Mapping[str, str] = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }

    def __init__(
        self, patience: float = 5, tell: Callable[[str], None] = lambda awaited: None
    ) -> None:
        self.url = (os.environ.get(self.URL_VARIABLE) or self.USUAL_URL).rstrip("/")
        self._patience, self._tell = patience, tell
        if not _is_private(self.url):
            message = f"{self.URL_VARIABLE} is not an https address"
            raise GitHubFailed(message, f"unset it, or set it like {self.USUAL_URL}")
        _, self.host, _ = _origin(self.url)

    def get(self, path: str, **query: str | int) -> Any:
        return self._json(path, self._ask("GET", self._address(path, query)))

    def pages(self, path: str, key: str = "", **query: str | int) -> list[Any]:
        """Return every item of a list. Where the answer is an object, `key` names the list."""
        items: list[Any] = []
        address = self._address(path, {"per_page": 100} | query)
        for _ in range(MOST_PAGES):
            answer = self._ask("GET", address)
            data = self._json(path, answer)
            page = data.get(key) if key and isinstance(data, dict) else data
            if not isinstance(page, list):
                raise GitHubFailed(
                    f"{self.NAME}'s answer to {path} holds no list of {key or 'items'}"
                )
            items += page
            if not (
                following := re.search(
                    r'<([^<>]*)>\s*;\s*rel="next"', answer.headers.get("link", "")
                )
            ):
                total = data.get("total_count") if isinstance(data, dict) else None
                if isinstance(total, int) and total > len(items):
                    raise GitHubFailed(
                        f"{self.NAME} listed only {len(items)} of {total} {key} at {path}",
                        "try again",
                    )
                return items
            address = urljoin(address, following[1])
        raise GitHubFailed(f"{path} has more than the limit of {MOST_PAGES} pages")

    def send(self, method: str, path: str, body: object = None) -> Any:
        """Send a request that changes something. A failure may be half done, so it is final."""
        answer = self._ask(
            method, self._address(path, {}), None if body is None else json.dumps(body).encode()
        )
        return self._json(path, answer) if answer.body else None

    def download(self, path: str) -> bytes:
        """Return a file that the API keeps on another host, which is not given the token."""
        return self._ask("GET", self._address(path, {}), anywhere=True).body

    @cached_property
    def token(self) -> str:
        token = self._given_token().strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise GitHubFailed(
                f"the {self.NAME} token holds spaces or characters that no token has", self.SIGN_IN
            )
        return token

    def _given_token(self) -> str:
        # Gates do not inherit the first, so it is the one that the Action sets.
        for name in ("TOPROPE_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"):
            if os.environ.get(name):
                return os.environ[name]
        if not find_program("gh"):
            return ""
        done = capture(
            ["gh", "auth", "token", "--hostname", self.host.removeprefix("api.")], Path("/"), 10
        )
        return "" if done.returncode else done.stdout.decode(errors="replace")

    def _address(self, path: str, query: Mapping[str, str | int]) -> str:
        return f"{self.url}{path}{'?' if query else ''}{urlencode(query)}"

    def _ask(
        self, method: str, address: str, body: bytes | None = None, anywhere: bool = False
    ) -> _Answer:
        pauses = list(RETRY_PAUSES) if method == "GET" else []
        redirects = 0
        while True:
            try:
                answer = self._exchange(method, address, body, anywhere)
                # A renamed repository answers with its new address.
                if answer.status in (301, 302, 307, 308) and redirects < MOST_REDIRECTS:
                    redirects += 1
                    address = urljoin(address, answer.headers.get("location", ""))
                    continue
                return self._checked(urlsplit(address).path, answer)
            except RateLimited as limit:
                if limit.seconds > self._patience:
                    raise
                self._patience -= limit.seconds
                self._tell(f"{self.NAME}'s rate limit, {limit.seconds:.0f} seconds")
                time.sleep(limit.seconds)
            except _Passing:
                if not pauses:
                    raise
                time.sleep(pauses.pop(0))

    def _exchange(self, method: str, address: str, body: bytes | None, anywhere: bool) -> _Answer:
        import httpx

        headers = {**self.HEADERS, "User-Agent": f"toprope/{__version__}"}
        headers |= {"Content-Type": "application/json"} if body else {}
        deadline, data = time.monotonic() + TIMEOUT_SECONDS, bytearray()
        try:
            is_own = _origin(address) == _origin(self.url)
            if is_own and self.token:
                headers["Authorization"] = f"Bearer {self.token}"
            if not is_own and not (anywhere and _is_private(address)):
                raise GitHubFailed(
                    f"{self.host} points on to another server, which is not followed"
                )
            with (
                self._client(address) as client,
                client.stream(method, address, headers=headers, content=body) as response,
            ):
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > LARGEST_ANSWER:
                        raise GitHubFailed(
                            f"{self.NAME}'s answer is larger than the limit of"
                            f" {LARGEST_ANSWER // MIB} MiB"
                        )
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("timed out")
                return _Answer(response.status_code, response.headers, bytes(data))
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            kind = GitHubFailed if isinstance(error, httpx.TimeoutException) else _Passing
            message = f"cannot reach {self.NAME} at {self.host}: {error or type(error).__name__}"
            raise kind(
                message, f"check the network and {self.URL_VARIABLE}, then try again"
            ) from error

    def _client(self, address: str) -> "httpx.Client":
        import httpx

        # Loading the certificates is slow, and plain http (loopback only) needs none.
        secure = _origin(address)[0] != "http"
        return httpx.Client(
            timeout=TIMEOUT_SECONDS, verify=secure, trust_env=self.host not in _LOOPBACK
        )

    def _checked(self, path: str, answer: _Answer) -> _Answer:
        if 200 <= answer.status < 300:
            return answer
        said = _message(answer.body)
        if (seconds := _rate_limit(answer, said)) is not None:
            raise RateLimited(seconds, self)
        message = f"{self.NAME} answered {answer.status} to {path}{f': {said}' if said else ''}"
        if answer.status >= 500:
            raise _Passing(message, "try again later", answer.status)
        hidden = "check the name; for a private repository, " * (answer.status == 404)
        raise GitHubFailed(
            message,
            hidden + self.SIGN_IN if answer.status in (401, 403, 404) else "",
            answer.status,
        )

    def _json(self, path: str, answer: _Answer) -> Any:
        try:
            return json.loads(answer.body)
        except (ValueError, RecursionError) as error:
            raise GitHubFailed(
                f"{self.NAME}'s answer to {path} is not whole JSON", "try again"
            ) from error


class _Passing(GitHubFailed):
    """A fault that another try may not meet."""


def _origin(address: str) -> tuple[str, str, int | None]:
    parts = urlsplit(address)
    return parts.scheme, parts.hostname or "", parts.port


def _is_private(address: str) -> bool:
    """Return True if nobody on the way can read what is sent to this address."""
    try:
        scheme, host, _ = _origin(address)
    except ValueError:
        return False
    return bool(host) and (scheme == "https" or (scheme == "http" and host in _LOOPBACK))


def _message(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])[:300]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _rate_limit(answer: _Answer, said: str) -> float | None:
    """How long to wait, if the answer is a rate limit. Other 403s are a lack of rights."""
    if answer.status not in (403, 429):
        return None
    after = answer.headers.get("retry-after", "")
    reset = answer.headers.get("x-ratelimit-reset", "")
    used_up = answer.headers.get("x-ratelimit-remaining") == "0"
    if after.isdecimal():
        return max(float(after), RETRY_PAUSES[0])
    if used_up and reset.isdecimal():
        return max(float(reset) - time.time(), 1)
    if used_up or answer.status == 429 or "rate limit" in said.lower():
        return _DEFAULT_WAIT_SECONDS
    return None
