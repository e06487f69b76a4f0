"""Recording what somebody says: attestations, explanations, approvals and escalations."""

import os

from toprope.core.codec import did_you_mean, encode
from toprope.core.decide import FOR_A_PERSON, is_disclosable
from toprope.core.details import Note
from toprope.core.policy.declared import declaration
from toprope.core.records import Artifact, Authority, Kind, Record, Status
from toprope.core.verdict import ID_LENGTH, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.system.output import masked
from toprope.values import replace
from toprope.workflows.workspace import Workspace

LONGEST_NOTE = MIB


def attest(workspace: Workspace, rung: str, note: str, failed: bool = False) -> Record:
    known = [*workspace.policy.judgment_rungs, *workspace.policies.proposed.judgment_rungs]
    if rung not in known and rung not in workspace.policy.gate_names:
        raise Refusal(f"the policy has no rung {rung!r}{did_you_mean(rung, dict.fromkeys(known))}")
    detail = Note(clean_note(note, "an attestation needs a note that says what you checked"))
    state, status = workspace.state, Status.FAIL if failed else Status.PASS
    # The judgment of a behavioural gate is of these very artifacts.
    seen = tuple(
        Artifact(path, state.artifacts.get(path, ""))
        for path in declaration(workspace.policy, rung).artifacts
    )
    record = Record(
        Kind.ATTESTATION, rung, Authority.AGENT, state.target(), status, "agent", artifacts=seen
    )
    return workspace.ledger.append(replace(record, detail=encode(detail)))


def item(workspace: Workspace, id: str) -> Reason:
    """The open item for a person whose id starts with `id`."""
    return _one_of(_items(workspace.verdict()), id, "waits for a person")


def _items(verdict: Verdict) -> list[Reason]:
    return [reason for reason in verdict.reasons if reason.code in FOR_A_PERSON]


def _one_of(items: list[Reason], id: str, wanted: str) -> Reason:
    found = [reason for reason in items if id and reason.id.startswith(id)]
    if len(found) == 1:
        return found[0]
    others = "none does"
    if items:
        others = f"these do: {', '.join(reason.id for reason in items)}"
    raise Refusal(
        f"no single item with the id {id!r} {wanted} on this state; {others}", "toprope verify"
    )


def explain(workspace: Workspace, id: str, text: str) -> Record:
    detail = Note(clean_note(text, "an explanation needs some text"))
    verdict = workspace.verdict()
    disclosable = [
        reason for reason in (*verdict.reasons, *verdict.disclosed) if is_disclosable(reason)
    ]
    reason = _one_of([*_items(verdict), *disclosable], id, "takes an explanation")
    return workspace.record(Kind.EXPLANATION, reason.id, Authority.AGENT, detail)


def after_explaining(workspace: Workspace, id: str) -> str:
    """The next step, once the reason with this whole id is explained."""
    if any(reason.id == id for reason in workspace.verdict().disclosed):
        return "the verdict shows it to the person: toprope verify"
    return f"a person decides: toprope approve {id}"


def approve(workspace: Workspace, id: str, person: str = "") -> Record:
    """Only a door that has a person's answer in hand may call this."""
    reason = item(workspace, id)
    person = person or workspace.git.maybe("config", "user.name") or "a person"
    detail = Note(f"{reason.code}: {reason.subject}: {reason.message}")
    return workspace.record(Kind.APPROVAL, reason.id, Authority.PERSON, detail, Status.PASS, person)


def escalate(workspace: Workspace, text: str) -> Record:
    detail = Note(clean_note(text, "say what the person is to decide"))
    return workspace.record(
        Kind.ESCALATION, os.urandom(ID_LENGTH // 2).hex(), Authority.AGENT, detail
    )


def clean_note(text: str, if_empty: str) -> str:
    """Somebody's words, fit to be kept."""
    if not text.strip():
        raise Refusal(if_empty)
    if len(text) > LONGEST_NOTE:
        raise Refusal(f"the text is longer than the limit of {LONGEST_NOTE // MIB} MiB")
    return masked(text.strip())
