"""Putting the findings of several steps and runners into the one record of a gate."""

from collections.abc import Iterator, Sequence
from typing import Any

from toprope.core.coverage import joined_coverage
from toprope.core.details import CornerCounts, CrossRun
from toprope.core.verdict import Notice, Reason
from toprope.values import replace


def saying(statements: Sequence[Reason | Notice]) -> CrossRun:
    reasons = tuple(each for each in statements if isinstance(each, Reason))
    return CrossRun(
        "",
        searched_all=True,
        reasons=reasons,
        notices=tuple(s for s in statements if isinstance(s, Notice)),
    )


def joined(first: CrossRun, second: CrossRun) -> CrossRun:
    lists = ("hidden", "witnesses", "name_witnesses", "failed_on_base", "reasons", "notices")
    both: dict[str, Any] = {
        name: tuple(dict.fromkeys(getattr(first, name) + getattr(second, name))) for name in lists
    }
    coverages = [run.coverage for run in (first, second) if run.coverage]
    return replace(
        first,
        **both,
        source_changed=first.source_changed or second.source_changed,
        searched_all=first.searched_all and second.searched_all,
        witness_problem=first.witness_problem or second.witness_problem,
        corners=tuple(_summed([*first.corners, *second.corners])),
        coverage=joined_coverage(coverages) if coverages else None,
    )


def _summed(corners: Sequence[CornerCounts]) -> Iterator[CornerCounts]:
    for name in dict.fromkeys(corner.name for corner in corners):
        same = [corner for corner in corners if corner.name == name]
        counts = (
            sum(getattr(corner, field) for corner in same)
            for field in ("passed", "failed", "skipped")
        )
        passed, failed, skipped = counts
        yield CornerCounts(
            name,
            passed,
            failed,
            skipped,
            same[0].not_run if all(each.not_run for each in same) else "",
        )
