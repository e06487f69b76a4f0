"""Recording what somebody says: attestations, explanations, approvals and escalations."""

import os

from toprope.core.advice import VERIFY, approve_command
from toprope.core.answers import Answered, edited_lines, heading, standing_answers
from toprope.core.codec import did_you_mean, encode
from toprope.core.decide import is_for_a_person
from toprope.core.details import Note
from toprope.core.policy.declared import declaration
from toprope.core.records import Artifact, Authority, Kind, Record, Status
from toprope.core.rules.findings import QUESTION
from toprope.core.verdict import ID_LENGTH, Code, Reason, Verdict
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
    state = workspace.state
    status = Status.PASS
    if failed:
        status = Status.FAIL
    # The judgment of a behavioural gate is of these very artifacts.
    paths = declaration(workspace.policy, rung).artifacts
    seen = tuple(Artifact(path, state.artifacts.get(path, "")) for path in paths)
    record = Record(
        Kind.ATTESTATION, rung, Authority.AGENT, state.target(), status, "agent", artifacts=seen
    )
    return workspace.ledger.append(replace(record, detail=encode(detail)))


def item(workspace: Workspace, id: str) -> Reason:
    """Return the open or rejected item for a person whose id starts with `id`."""
    verdict = workspace.verdict()
    rejected = [reason for reason in verdict.reasons if reason.code is Code.REJECTED]
    return one_of([*open_items(verdict), *rejected], id, "waits for a person")


def open_items(verdict: Verdict) -> list[Reason]:
    return [reason for reason in verdict.reasons if is_for_a_person(reason)]


def one_of(items: list[Reason], id: str, wanted: str) -> Reason:
    found = [reason for reason in items if id and reason.id.startswith(id)]
    if len(found) == 1:
        return found[0]
    others = "none does"
    if items:
        others = f"these do: {', '.join(reason.id for reason in items)}"
    message = f"no single item with the id {id!r} {wanted} on this state; {others}"
    raise Refusal(message, VERIFY)


def explain(workspace: Workspace, id: str, text: str) -> Record:
    detail = Note(clean_note(text, "an explanation needs some text"))
    verdict = workspace.verdict()
    reasons = (*verdict.reasons, *verdict.disclosed)
    disclosable = [reason for reason in reasons if reason.disclosable]
    questions = [reason for reason in verdict.reasons if reason.subject == QUESTION]
    items = dict.fromkeys([*open_items(verdict), *disclosable, *questions])
    reason = one_of(list(items), id, "takes an explanation")
    return workspace.record(Kind.EXPLANATION, reason.id, Authority.AGENT, detail)


def after_explaining(workspace: Workspace, id: str) -> str:
    """Return the next step, once the reason with this whole id is explained."""
    if not any(reason.id == id for reason in open_items(workspace.verdict())):
        return f"the verdict shows it to the person: {VERIFY}"
    return f"a person decides: {approve_command(id)}"


def approve(workspace: Workspace, id: str, person: str = "", words: str = "") -> Record:
    """Record an approval. The caller must have a person's answer in hand."""
    reason = item(workspace, id)
    detail = answered(workspace, reason)
    words = words.strip() and clean_note(words, "")
    return record_answer(workspace, Kind.APPROVAL, reason.id, replace(detail, words=words), person)


def answered(workspace: Workspace, reason: Reason) -> Answered:
    """Return what an answer keeps of its item, to tell later what has changed."""
    if reason.code is Code.REJECTED:
        return standing_answers(workspace.answers)[reason.id].read(Answered)
    lines = tuple(map(masked, edited_lines(reason)))
    text = heading(reason) + reason.message
    return Answered(text, tests=reason.tests, lines=lines, decided=reason.decided)


def record_answer(
    workspace: Workspace, kind: Kind, id: str, detail: Answered, person: str
) -> Record:
    """Record a person's answer in this work tree's ledger, and for the other work trees."""
    person = person or workspace.git.maybe("config", "user.name") or "a person"
    status = {Kind.APPROVAL: Status.PASS, Kind.REJECTION: Status.FAIL}.get(kind)
    record = workspace.record(kind, id, Authority.PERSON, detail, status, person)
    if workspace.shared_answers:
        workspace.shared_answers.add(record)
    return record


def escalate(workspace: Workspace, text: str) -> Record:
    detail = Note(clean_note(text, "say what the person is to decide"))
    id = os.urandom(ID_LENGTH // 2).hex()
    return workspace.record(Kind.ESCALATION, id, Authority.AGENT, detail)


def clean_note(text: str, if_empty: str) -> str:
    """Return somebody's words with secrets masked. Refuse them if they are empty or too long."""
    if not text.strip():
        raise Refusal(if_empty)
    if len(text) > LONGEST_NOTE:
        raise Refusal(f"the text is longer than the limit of {LONGEST_NOTE // MIB} MiB")
    return masked(text.strip())
