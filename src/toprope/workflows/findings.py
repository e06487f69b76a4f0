"""Findings: faults that somebody saw, which stay open until they are repaired or answered."""

import os
from dataclasses import replace

from toprope.core.advice import command, sentence
from toprope.core.codec import did_you_mean
from toprope.core.records import Authority, Kind
from toprope.core.rules.findings import Finding, findings_of, is_open
from toprope.system.errors import Refusal
from toprope.workflows.judgment import clean_note
from toprope.workflows.workspace import Workspace


def list_findings(workspace: Workspace) -> dict[str, Finding]:
    """Return this work's findings by id, as they stand on the present state."""
    content = workspace.state.content
    findings = findings_of(workspace.context())
    return {id: replace(one, open=is_open(one, content)) for id, one in findings.items()}


def add_finding(
    workspace: Workspace,
    summary: str,
    path: str = "",
    line: int | None = None,
    by: Authority = Authority.AGENT,
) -> str:
    """Record a finding and return its id.

    Finding the same again after an edit, by its words or its id, means that a repair failed.
    """
    summary = clean_note(summary, "a finding needs a summary")
    content = workspace.state.content
    known = list_findings(workspace)
    id = _id_of_same(known, summary, path)
    if id:
        old = known[id]
        failed_repairs = old.failed_repairs
        if old.raised_on != content and (old.repaired or old.open):
            failed_repairs += 1
        line = line or old.line
        finding = Finding(old.summary, content, old.path, line, failed_repairs=failed_repairs)
    else:
        id = f"f{os.urandom(3).hex()}"
        finding = Finding(summary, content, path, line)
    workspace.record(Kind.FINDING, id, by, finding)
    return id


def resolve_finding(
    workspace: Workspace, id: str, reason: str = "", by: Authority = Authority.AGENT
) -> Finding:
    known = list_findings(workspace)
    if id not in known:
        message = f"this work has no finding {id!r}{did_you_mean(id, known)}"
        raise Refusal(message, command("finding", "list"))
    repaired = known[id].raised_on != workspace.state.content
    resolution = ""
    if reason.strip():
        resolution = clean_note(reason, "")
    if not repaired and not resolution:
        dismiss = command("finding", "resolve", id, fill_in='--reason "why"')
        fix = sentence("repair it first; or, if it is no fault: ", dismiss)
        raise Refusal(f"nothing has changed since finding {id} was raised", fix)
    finding = replace(known[id], open=False, repaired=repaired, resolution=resolution)
    workspace.record(Kind.FINDING, id, by, finding)
    return finding


def _id_of_same(known: dict[str, Finding], summary: str, path: str) -> str:
    """Return the id of the finding that `summary` names or repeats; empty if there is none."""
    words = summary.casefold().split()
    for id, finding in known.items():
        is_repeated = finding.summary.casefold().split() == words and finding.path == path
        if summary == id or is_repeated:
            return id
    return ""
