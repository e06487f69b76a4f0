"""Rule: an agent that lowers what it claims for its work must say why."""

from collections.abc import Iterable

from toprope.core.advice import command, sentence
from toprope.core.context import RuleContext, Statements
from toprope.core.details import Claiming, Start
from toprope.core.records import Claim, Kind, Record
from toprope.core.verdict import Code, Notice, NoticeCode, Reason
from toprope.values import dataclass

# How much evidence each claim demands.
_DEMAND = {None: 0, Claim.REFACTOR: 0, Claim.FEATURE: 1, Claim.FIX: 2}


@dataclass(frozen=True)
class Claimed:
    """The claim that holds, and a higher one that was made for the same work."""

    claim: Claim | None = None
    lowered_from: Claim | None = None

    def then(self, claim: Claim | None) -> "Claimed":
        """Return what stands once `claim` is made too. Making none changes nothing."""
        if claim is None:
            return self
        highest = self.lowered_from or self.claim
        if _DEMAND[highest] > _DEMAND[claim]:
            return Claimed(claim, highest)
        return Claimed(claim)


def claim_records(context: RuleContext) -> list[Record]:
    """Return the start of this work, if any, and the claims that were made since, oldest first."""
    records: list[Record] = []
    has_own = False
    for record in context.records:
        if record.kind not in (Kind.START, Kind.CLAIM):
            continue
        is_own = record.target.branch == context.state.branch
        if has_own and not is_own:
            continue  # said on the parent branch after this one had gone its own way
        has_own = is_own
        if record.kind is Kind.START:
            records.clear()
        records.append(record)
    return records


def claimed_in(records: Iterable[Record]) -> Claimed:
    """Return the claim that holds after these starts and claims."""
    claimed = Claimed()
    for record in records:
        if record.kind is Kind.START:
            start = record.read(Start)
            claimed = Claimed(start.claim, start.lowered_from)
        elif record.read(Claiming).new_task:
            claimed = Claimed(Claim(record.name))
        else:
            claimed = claimed.then(Claim(record.name))
    return claimed


def claimed_of(context: RuleContext) -> Claimed:
    """Return the claims for this work. One that `verify` was given lasts while the base does."""
    records = []
    for record in claim_records(context):
        if record.kind is Kind.START or record.target.base == context.state.base:
            records.append(record)
    return claimed_in(records)


def claim_of(context: RuleContext) -> Claim | None:
    """Return the claim that holds for this state."""
    claimed = claimed_of(context)
    if claimed.claim:
        return claimed.claim
    # Against another base, a claim still says what this very content is.
    for record in reversed(claim_records(context)):
        if record.kind is Kind.CLAIM and record.target.content == context.state.content:
            return Claim(record.name)
    return None


def claim_not_lowered(context: RuleContext) -> Statements:
    claimed = claimed_of(context)
    if claimed.lowered_from:
        yield _lowered(context, claimed)
        return
    records = claim_records(context)
    if not records or records[0].kind is not Kind.START:
        return
    started = records[0].read(Start).claim
    if started and _DEMAND[claimed.claim] > _DEMAND[started]:
        message = f"the work started as a {started} and is now claimed as a {claimed.claim}"
        yield Notice(NoticeCode.CLAIM_CHANGED, message)


def _lowered(context: RuleContext, claimed: Claimed) -> Reason:
    higher = claimed.lowered_from
    message = f"the claim was lowered from {higher} to {claimed.claim}, which needs less evidence"
    claim_again = command("verify", "--claim", str(higher))
    advice = sentence(f"if it is a {higher} after all, claim that again (", claim_again, ")")
    reason = Reason(Code.NO_WITNESS, "lowered claim", message, disclosable=True).advised(advice)
    return reason.about(higher, claimed.claim, context.state.branch, context.state.base)
