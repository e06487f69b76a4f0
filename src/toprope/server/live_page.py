"""The page under `serve`. It follows the ledger, and a person can approve on it.

Its address holds a secret of its own. The API's bearer token, which an agent has, opens nothing.
"""

import secrets
import sys
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from toprope.core.codec import digest
from toprope.reports.html import content_policy
from toprope.reports.page import Live, render
from toprope.system.errors import Refusal
from toprope.workflows.history.report import report
from toprope.workflows.judgment import approve, item
from toprope.workflows.workspace import Workspace


def add_page(app: FastAPI, folder: Path) -> str:
    """Mount the page for the repository around `folder`, and return its secret path."""
    own = secrets.token_urlsafe(24)
    path = f"/page/{own}"
    # Whoever starts the server reads that path, and an agent can start one too. So approving
    # takes a terminal, as `toprope approve` does.
    may_approve = bool(sys.stdin and sys.stdin.isatty())
    headers = {
        "Content-Security-Policy": f"{content_policy()}; frame-ancestors 'none'",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }

    def admit(secret: str) -> None:
        if not secrets.compare_digest(secret.encode(errors="replace"), own.encode()):
            raise HTTPException(
                404, "there is no such page; open the address that `toprope serve` printed"
            )

    router = APIRouter(
        prefix="/page/{secret}", dependencies=[Depends(admit)], include_in_schema=False
    )

    def page(message: str = "", status: int = 200) -> Response:
        live = Live(path, _pulse(folder), may_approve, message)
        return HTMLResponse(render(report(lambda: Workspace(folder)), live), status, headers)

    @router.get("")
    def show() -> Response:
        return page()

    @router.get("/pulse")
    def pulse() -> Response:
        return PlainTextResponse(_pulse(folder), headers=headers)

    @router.post("/approve/{id}")
    def accept(id: str) -> Response:
        if not may_approve:
            return page("Nothing was approved: this server was not started on a terminal.", 403)
        try:
            workspace = Workspace(folder)
            if item(workspace, id).id != id:
                raise Refusal("an item is approved by its whole id")
            approve(workspace, id)
        except Refusal as refusal:
            return page(f"Nothing was approved: {refusal.message}.", 409)
        return RedirectResponse(path, 303, headers)

    app.include_router(router)
    return path


def _pulse(folder: Path) -> str:
    try:
        workspace = Workspace(folder)
        return digest([workspace.state.target(), workspace.ledger.records(last=1)])
    except Refusal as refusal:
        return digest(refusal.message)
