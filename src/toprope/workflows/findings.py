"""Findings: faults that somebody saw, which stay open until they are repaired or answered."""

import os
from dataclasses import replace

from toprope.core.codec import did_you_mean
from toprope.core.records import Authority, Kind
from toprope.core.rules.findings import Finding, findings_of, is_open
from toprope.system.errors import Refusal
from toprope.workflows.judgment import clean_note
from toprope.workflows.workspace import Workspace


def list_findings(workspace: Workspace) -> dict[str, Finding]:
    """This work's findings by id, as they stand on the present state."""
    content = workspace.state.content
    return {
        id: replace(one, open=is_open(one, content))
        for id, one in findings_of(workspace.context()).items()
    }


def add_finding(
    workspace: Workspace,
    summary: str,
    path: str = "",
    line: int | None = None,
    by: Authority = Authority.AGENT,
) -> str:
    """Record a finding and return its id. Finding the same again, by words or id, means that a repair failed."""
    summary, content = clean_note(summary, "a finding needs a summary"), workspace.state.content
    known = list_findings(workspace)
    again = (
        id
        for id, one in known.items()
        if summary == id or (_same(one.summary, summary) and one.path == path)
    )
    if id := next(again, None):
        old = known[id]
        repair_failed = old.raised_on != content and (old.repaired or old.open)
        finding = Finding(
            old.summary,
            content,
            old.path,
            line or old.line,
            True,
            old.failed_repairs + repair_failed,
        )
    else:
        id, finding = f"f{os.urandom(3).hex()}", Finding(summary, content, path, line)
    workspace.record(Kind.FINDING, id, by, finding)
    return id


def resolve_finding(
    workspace: Workspace, id: str, reason: str = "", by: Authority = Authority.AGENT
) -> Finding:
    known = list_findings(workspace)
    if id not in known:
        raise Refusal(
            f"this work has no finding {id!r}{did_you_mean(id, known)}", "toprope finding list"
        )
    repaired = known[id].raised_on != workspace.state.content
    if not repaired and not reason.strip():
        fix = f'repair it first; or, if it is no fault: toprope finding resolve {id} --reason "why"'
        raise Refusal(f"nothing has changed since finding {id} was raised", fix)
    finding = replace(
        known[id],
        open=False,
        repaired=repaired,
        resolution=reason.strip() and clean_note(reason, ""),
    )
    workspace.record(Kind.FINDING, id, by, finding)
    return finding


def _same(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()
