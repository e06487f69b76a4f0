"""A person's answers other than yes. Each caller must have the person's own decision in hand."""

from toprope.core.advice import approve_command, command, reject_command, sentence
from toprope.core.answers import Answered, standing_answers
from toprope.core.decide import is_for_a_person
from toprope.core.records import Kind, Record
from toprope.core.reviews import Review
from toprope.core.rules.answers import approvals_for, overlaps
from toprope.core.rules.review import failed_review, overrulable
from toprope.core.verdict import Code, Reason
from toprope.system.errors import Refusal
from toprope.values import replace
from toprope.workflows.judgment import answered, clean_note, item, one_of, record_answer
from toprope.workflows.workspace import Workspace


def rejectable(workspace: Workspace, id: str) -> Reason:
    """Return the open, approved or disclosed item whose id starts with `id`."""
    verdict = workspace.verdict()
    items = []
    for reason in (*verdict.reasons, *verdict.approved, *verdict.disclosed):
        if is_for_a_person(reason) or reason.disclosable or reason.code is Code.REJECTED:
            items.append(reason)
    return one_of(items, id, "can be rejected")


def reject(workspace: Workspace, id: str, text: str, person: str = "") -> Record:
    """Send an item back to the agent. Rejecting it again replaces the words."""
    words = clean_note(text, "say what the agent is to do instead")
    reason = rejectable(workspace, id)
    detail = answered(workspace, reason)
    _withdraw_approvals(workspace, reason, person)
    return record_answer(workspace, Kind.REJECTION, reason.id, replace(detail, words=words), person)


def question(workspace: Workspace, id: str) -> Reason:
    """Return the open escalation whose id starts with `id`."""
    reason = item(workspace, id)
    if reason.code not in (Code.ESCALATED, Code.REJECTED):
        agree = sentence("to agree: ", approve_command(reason.id), ' "your words"')
        fix = sentence(agree, "; otherwise: ", reject_command(reason.id))
        raise Refusal(f"{reason.id} is {reason.code}, which takes a yes or a no", fix)
    return reason


def answer(workspace: Workspace, id: str, text: str, person: str = "") -> Record:
    """Answer an escalation. Acting on the answer is then the agent's work."""
    return reject(workspace, question(workspace, id).id, text, person)


def withdrawable(workspace: Workspace, id: str) -> tuple[str, Answered]:
    """Return the whole id and the item of the approval or rejection whose id starts with `id`."""
    known = {}
    for name, record in _standing(workspace).items():
        known[name] = record.read(Answered)
    for reason in workspace.verdict().approved:  # it may be covered by an approval of another id
        known.setdefault(reason.id, answered(workspace, reason))
    found = [name for name in known if id and name.startswith(id)]
    if len(found) != 1:
        message = f"no single approval or rejection has an id that starts with {id!r}"
        raise Refusal(message, command("status"))
    return found[0], known[found[0]]


def withdraw(workspace: Workspace, id: str, person: str = "") -> Record:
    """Take back an approval, a rejection or an overruling. The item is then open again."""
    id, detail = withdrawable(workspace, id)
    for reason in workspace.verdict().approved:
        if reason.id == id:
            _withdraw_approvals(workspace, reason, person)
    return record_answer(workspace, Kind.WITHDRAWAL, id, Answered(detail.text), person)


def review_to_overrule(workspace: Workspace) -> Reason:
    """Return the reason that a failed review gives, on this state or since an earlier one."""
    for reason in workspace.verdict().reasons:
        if overrulable(reason):
            return reason
    raise Refusal("no failed review stands against this work", command("status"))


def overrule(workspace: Workspace, text: str, person: str = "") -> Record:
    """Set a model's failed review aside, together with its findings."""
    words = clean_note(text, "say why the review is wrong")
    reason = review_to_overrule(workspace)
    faults = failed_review(workspace.context(), reason.id).read(Review).standing_faults
    findings = tuple(fault.finding for fault in faults)
    detail = replace(answered(workspace, reason), words=words, findings=findings)
    return record_answer(workspace, Kind.APPROVAL, reason.id, detail, person)


def _standing(workspace: Workspace) -> dict[str, Record]:
    answers = standing_answers(workspace.answers)
    return {id: record for id, record in answers.items() if record.kind is not Kind.WITHDRAWAL}


def _withdraw_approvals(workspace: Workspace, reason: Reason, person: str) -> None:
    """Withdraw each approval of another id that covers the item, or one of its tests."""
    covering = {record.name for record in approvals_for(workspace.context(), reason)}
    for id, record in _standing(workspace).items():
        if id == reason.id or record.kind is not Kind.APPROVAL:
            continue
        detail = record.read(Answered)
        is_of_its_tests = overlaps(detail, reason)
        if detail.text.startswith(Code.DISPUTED):
            is_of_its_tests = not set(detail.tests).isdisjoint(reason.tests)
        if id in covering or is_of_its_tests:
            record_answer(workspace, Kind.WITHDRAWAL, id, Answered(detail.text), person)
