"""What every HTTP request passes first: its Host, its Origin, its token and its size."""

import re
import secrets

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toprope.system.files import MIB

LARGEST_BODY = 8 * MIB
OPEN_PATHS = ("/health", "/openapi.json")
_PAGE = "/page/"  # has a secret of its own, which is the person's
_LOOPBACK_HOST = r"(?i)(127\.0\.0\.1|localhost|\[::1\])(:\d+)?"
_TOO_LARGE = (413, f"the body is larger than the limit of {LARGEST_BODY // MIB} MiB")


class AuthMiddleware:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        refusal = self._refusal(scope)
        body = bytearray()
        more = True
        while more and not refusal:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > LARGEST_BODY:
                refusal = _TOO_LARGE
        if refusal:
            status, detail = refusal
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
            response = JSONResponse({"detail": detail}, status, headers)
            return await response(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, again, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        """Return the status and message with which to refuse a request, if its headers are bad."""
        headers = Headers(scope=scope)
        path = scope["path"]
        # A web page can make its own name resolve to this machine, but cannot choose its Host.
        if not re.fullmatch(_LOOPBACK_HOST, headers.get("host", "")):
            return 400, "the Host header must name loopback: 127.0.0.1, localhost or [::1]"
        # A browser names the page that a request comes from. Programs send no Origin.
        own_origin = f"http://{headers['host']}".lower()
        if any(origin.lower() != own_origin for origin in headers.getlist("origin")):
            return (
                403,
                f"a request from another web page is refused: send no Origin, or {own_origin}",
            )
        scheme, _, token = headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and secrets.compare_digest(
            token.strip().encode("latin-1"), self._token
        )
        if not (has_token or path in OPEN_PATHS or path.startswith(_PAGE)):
            return (
                401,
                "send the header Authorization: Bearer TOKEN, "
                "with the token that toprope serve printed",
            )
        length = headers.get("content-length", "")
        return _TOO_LARGE if length.isdecimal() and int(length) > LARGEST_BODY else None
