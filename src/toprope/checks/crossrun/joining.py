"""Joining what several judges and runners found into the one record of a gate."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar

from toprope.checks.crossrun.masking import masked_reason
from toprope.core.coverage import joined_coverage
from toprope.core.details import CornerCounts, CrossRun
from toprope.core.verdict import Notice, Reason, TestCounts
from toprope.values import replace

T = TypeVar("T")


def from_findings(findings: Iterable[Reason | Notice]) -> CrossRun:
    """Return a part of a record that holds just these findings, with their secrets masked."""
    reasons = []
    notices = []
    for finding in findings:
        if isinstance(finding, Reason):
            reasons.append(masked_reason(finding))
        else:
            notices.append(finding)
    return CrossRun("", searched_all=True, reasons=tuple(reasons), notices=tuple(notices))


def joined(parts: Sequence[CrossRun]) -> CrossRun:
    """Return the first part, with all that the others hold added to it."""
    coverages = [part.coverage for part in parts if part.coverage]
    problems = [part.witness_problem for part in parts if part.witness_problem]
    return replace(
        parts[0],
        hidden=_distinct(part.hidden for part in parts),
        witnesses=_distinct(part.witnesses for part in parts),
        name_witnesses=_distinct(part.name_witnesses for part in parts),
        failed_on_base=_distinct(part.failed_on_base for part in parts),
        base_doubt=max(part.base_doubt for part in parts),
        reasons=_distinct(part.reasons for part in parts),
        notices=_distinct(part.notices for part in parts),
        source_changed=any(part.source_changed for part in parts),
        same_code=all(part.same_code for part in parts if part.source_changed),
        searched_all=all(part.searched_all for part in parts),
        witness_problem=problems[0] if problems else "",
        corners=_summed(chain.from_iterable(part.corners for part in parts)),
        coverage=joined_coverage(coverages) if coverages else None,
        counts=_joined_counts([part.counts for part in parts if part.counts]),
    )


def known_sum(numbers: Iterable[int | None]) -> int | None:
    """Return the sum, or None if one of the numbers is not known."""
    total = 0
    for number in numbers:
        if number is None:
            return None
        total += number
    return total


def _joined_counts(counts: Sequence[TestCounts]) -> TestCounts | None:
    if not counts:
        return None
    return TestCounts(
        passed=sum(each.passed for each in counts),
        failed=sum(each.failed for each in counts),
        skipped=sum(each.skipped for each in counts),
        added=known_sum(each.added for each in counts),
        newly_skipped=known_sum(each.newly_skipped for each in counts),
        runner=", ".join(each.runner for each in counts),
        files=known_sum(each.files for each in counts),
    )


def _distinct(lists: Iterable[Sequence[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(lists)))


def _summed(counts: Iterable[CornerCounts]) -> tuple[CornerCounts, ...]:
    """Return one count for each corner. A corner was not run only if no runner ran it."""
    by_name: dict[str, CornerCounts] = {}
    for each in counts:
        earlier = by_name.get(each.name)
        if earlier:
            each = CornerCounts(
                each.name,
                earlier.passed + each.passed,
                earlier.failed + each.failed,
                earlier.skipped + each.skipped,
                each.not_run and earlier.not_run,
            )
        by_name[each.name] = each
    return tuple(by_name.values())
