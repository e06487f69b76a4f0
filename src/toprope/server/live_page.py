"""The page under `serve`. It follows the ledger, and a person can answer on it.

Its address holds a secret of its own. The API's bearer token, which an agent has, opens nothing.
"""

import secrets
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from toprope.core.codec import digest
from toprope.core.records import Record
from toprope.reports.html import anchor, content_policy
from toprope.reports.page import Live, render, render_expired
from toprope.system.errors import Refusal
from toprope.workflows import answers, judgment
from toprope.workflows.history.report import report
from toprope.workflows.workspace import Workspace


class Verb(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    ANSWER = "answer"
    WITHDRAW = "withdraw"
    OVERRULE = "overrule"


_NOT_DONE = {
    Verb.APPROVE: "Nothing was approved",
    Verb.REJECT: "Nothing was rejected",
    Verb.ANSWER: "Nothing was answered",
    Verb.WITHDRAW: "Nothing was withdrawn",
    Verb.OVERRULE: "Nothing was overruled",
}
_CHANGED = "that item has changed since the page showed it, or is gone"


@dataclass(frozen=True)
class _Form:
    verb: Verb
    id: str
    words: str
    seen: str  # the anchor of the edit that the page showed, which an id does not always cover


class _WrongSecret(Exception):
    pass


def add_page(app: FastAPI, folder: Path, base: str | None = None) -> str:
    """Mount the page for the repository around `folder`, and return its secret path."""
    own = secrets.token_urlsafe(24)
    path = f"/page/{own}"
    open_workspace = partial(Workspace, folder, base)
    recorder = _Recorder(open_workspace)
    # Whoever starts the server reads that path, and an agent can start one too. So answering
    # takes a terminal, as `toprope approve` does.
    may_answer = bool(sys.stdin and sys.stdin.isatty())
    headers = {
        "Content-Security-Policy": f"{content_policy()}; frame-ancestors 'none'",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }

    def admit(secret: str) -> None:
        if not secrets.compare_digest(secret.encode(errors="replace"), own.encode()):
            raise _WrongSecret

    def expired(request: Request, error: Exception) -> Response:
        return HTMLResponse(render_expired(), 404, headers)

    router = APIRouter(
        prefix="/page/{secret}", dependencies=[Depends(admit)], include_in_schema=False
    )

    def page(message: str = "", words: str = "", status: int = 200) -> Response:
        # The pulse is taken first, so that what happens while the page is drawn moves it.
        beat, verifying = _pulse(open_workspace)
        live = Live(path, beat, may_answer, verifying, message, words)
        return HTMLResponse(render(report(open_workspace), live), status, headers)

    @router.get("")
    def show() -> Response:
        return page()

    @router.get("/pulse")
    def pulse() -> Response:
        beat, _ = _pulse(open_workspace)
        return PlainTextResponse(beat, headers=headers)

    @router.post("/{verb}/{id}")
    def answer(form: Annotated[_Form, Depends(_read_form)]) -> Response:
        not_done = _NOT_DONE[form.verb]
        if not may_answer:
            return page(f"{not_done}: this server was not started on a terminal.", status=403)
        try:
            recorder.record(form)
        except Refusal as refusal:
            return page(f"{not_done}: {refusal.message}.", form.words, 409)
        return RedirectResponse(path, 303, headers)

    app.add_exception_handler(_WrongSecret, expired)
    app.include_router(router)
    return path


async def _read_form(verb: Verb, id: str, request: Request) -> _Form:
    body = await request.body()
    fields = dict(parse_qsl(body.decode(errors="replace")))
    words = fields.get("words", "").replace("\r\n", "\n")
    return _Form(verb, id, words, fields.get("seen", ""))


class _Recorder:
    """Records a person's answers one at a time. A form that is sent twice counts once."""

    def __init__(self, open_workspace: Callable[[], Workspace]) -> None:
        self._open_workspace = open_workspace
        self._lock = threading.Lock()
        self._last: tuple[_Form, list[str]] | None = None  # with the answers as they then stood

    def record(self, form: _Form) -> None:
        with self._lock:
            workspace = self._open_workspace()
            if self._last == (form, _answer_ids(workspace)):
                return
            _require_shown(workspace, form)
            _record(workspace, form)
            self._last = (form, _answer_ids(workspace))


def _require_shown(workspace: Workspace, form: _Form) -> None:
    """Refuse unless the form names, by its whole id, an item that is as the page showed it."""
    verdict = workspace.verdict()
    for reason in (*verdict.reasons, *verdict.approved, *verdict.disclosed):
        if reason.id == form.id and form.seen in ("", anchor(reason.edit)):
            return
    raise Refusal(_CHANGED)


def _record(workspace: Workspace, form: _Form) -> Record:
    match form.verb:
        case Verb.APPROVE:
            return judgment.approve(workspace, form.id, words=form.words)
        case Verb.REJECT:
            return answers.reject(workspace, form.id, form.words)
        case Verb.ANSWER:
            return answers.answer(workspace, form.id, form.words)
        case Verb.WITHDRAW:
            return answers.withdraw(workspace, form.id)
        case Verb.OVERRULE:
            if answers.review_to_overrule(workspace).id != form.id:
                raise Refusal(_CHANGED)
            return answers.overrule(workspace, form.words)


def _answer_ids(workspace: Workspace) -> list[str]:
    return [record.id for record in workspace.answers]


def _pulse(open_workspace: Callable[[], Workspace]) -> tuple[str, bool]:
    """Return a digest of all that the page rests on, and whether a verify is running."""
    verifying = False
    try:
        workspace = open_workspace()
        verifying = workspace.store.is_running()
        last = workspace.ledger.records(last=1)
        standing: object = [workspace.state.target(), last, _answer_ids(workspace)]
    except Refusal as refusal:
        standing = refusal.message
    return digest([standing, verifying]), verifying
