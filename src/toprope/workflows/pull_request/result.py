"""What the job that runs a change hands to the job that decides.

The change's code could have written any of it. So it may say how gates and tests ended, and
nothing else: no approval, review or result from CI, and nothing about the policy.
"""

import json
from collections.abc import Mapping

from toprope.core.codec import Mismatch, canonical, decode, digest
from toprope.core.details import CrossRun, Execution
from toprope.core.records import Authority, Claim, Kind, Record
from toprope.core.spec import Spec, SpecRun
from toprope.core.verdict import Code, Notice, Reason
from toprope.system.errors import Refusal
from toprope.system.files import MIB, decode_text
from toprope.values import dataclass, field, replace
from toprope.workflows.pull_request.checkout import uncommitted
from toprope.workflows.workspace import Workspace

SCHEMA = "toprope.result/1"
LARGEST_RESULT = 64 * MIB

# The kinds of record that a result may hold, with the type of each one's detail.
_DETAILS: dict[Kind, type] = {
    Kind.EXECUTION: Execution,
    Kind.CROSSRUN: CrossRun,
    Kind.SPEC: Spec,
    Kind.SPEC_RUN: SpecRun,
}


@dataclass(frozen=True)
class Evidence:
    """What was seen under one policy."""

    records: tuple[Record, ...]
    logs: Mapping[str, str] = field(default_factory=dict)
    reasons: tuple[Reason, ...] = ()
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Result:
    schema: str
    commit: str
    base: str
    target: str
    # By the policy's digest: the base's, and the change's own for when a person approves it.
    evidence: Mapping[str, Evidence]
    claim: Claim | None = None  # the workflow's; the description's is read again


def evidence_of(workspace: Workspace) -> dict[str, Evidence]:
    """Return what has been seen so far, under the policy that is in force."""
    context = workspace.context()
    records = []
    logs = {}
    for record in context.records:
        if record.kind not in _DETAILS:
            continue
        if record.kind is Kind.SPEC or context.speaks_of_state(record):
            records.append(record)
            if record.log:
                logs[record.log] = workspace.store.read_log(record.log) or ""
    return {digest(context.policy): Evidence(tuple(records), logs, *uncommitted(workspace))}


def parse_result(data: bytes) -> Result:
    try:
        document = json.loads(decode_text(data, "it", LARGEST_RESULT))
        if not isinstance(document, dict) or document.get("schema") != SCHEMA:
            raise Mismatch((), f"it is not a {SCHEMA} file")
        return decode(Result, document)
    except Refusal as refusal:
        raise _refused(refusal.message) from refusal
    except (ValueError, RecursionError) as error:
        raise _refused(str(error)) from error


def admit(workspace: Workspace, result: Result, source: str) -> Evidence:
    """Add the records for the policy in force to the ledger, and return all that came with them."""
    state = workspace.state
    if result.commit != state.head:
        raise _refused(f"it is of commit {result.commit[:8]}, and this is {state.head[:8]}")
    if result.base != state.base:
        raise _refused(f"it is against the base {result.base[:8]}, and this is {state.base[:8]}")
    evidence = result.evidence.get(digest(workspace.policy))
    if not evidence:
        raise _refused("it was made under another policy")
    _require_no_stand_in(workspace, evidence)

    records = []
    for record in evidence.records:
        if record.kind not in _DETAILS or record.authority in (Authority.CI, Authority.PERSON):
            raise _refused(f"it holds a record ({record.kind}) that running a change cannot make")
        try:
            record.read(_DETAILS[record.kind])
        except Mismatch as error:
            raise _refused(f"in a record ({record.kind}), {error}") from error
        log = ""
        if record.log in evidence.logs:
            log = workspace.store.keep_log(evidence.logs[record.log])
        # The other job's state also covers what its set-up steps left beside the commit.
        target = state.target(record.name)
        records.append(replace(record, target=target, source=source, log=log, from_bundle=True))
    workspace.ledger.extend(records)
    workspace.refresh()
    return evidence


def _require_no_stand_in(workspace: Workspace, evidence: Evidence) -> None:
    """Refuse evidence with a reason that would take the place of one that was found here."""
    verdict = workspace.verdict()
    text = canonical(evidence)
    for reason in (*verdict.reasons, *verdict.approved):
        if reason.id and f'"id":"{reason.id}"' in text:
            raise _refused(f"it speaks of {reason.subject}, which only this job may judge")


def _refused(fault: str) -> Refusal:
    fix = "run the change's job again, with the same version of toprope as this one"
    return Refusal(
        f"the result of the change's job does not count: {fault}", fix, Code.GATE_BLOCKED
    )
