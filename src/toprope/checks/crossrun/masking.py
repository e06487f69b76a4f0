"""Masking known secrets where test results enter the cross-run, and where findings leave it."""

from collections import Counter

from toprope.checks.crossrun.results import Report
from toprope.core.verdict import Difference, Reason
from toprope.system.output import masker
from toprope.values import replace


def masked_report(report: Report) -> Report:
    """Return the report with secrets masked. Ids that then look alike are numbered."""
    mask = masker()
    results = dict(report.results)
    counts: Counter[str] = Counter()
    for key, result in sorted(results.items()):  # the order of running may differ between corners
        test_id = mask(result.id)
        if test_id != result.id:
            counts[test_id] += 1
            if counts[test_id] > 1:
                test_id += f" #{counts[test_id]}"
        message = mask(result.message)
        expected = mask(result.expected)
        if (test_id, message, expected) != (result.id, result.message, result.expected):
            results[key] = replace(result, id=test_id, message=message, expected=expected)
    return replace(report, results=results, problem=mask(report.problem))


def masked_reason(reason: Reason) -> Reason:
    """Return the reason with secrets masked in the parts that quote files."""
    mask = masker()
    differences = []
    for each in reason.differences:
        texts = (mask(each.expected), mask(each.actual), mask(each.edited))
        differences.append(Difference(each.test, *texts))
    return replace(
        reason, differences=tuple(differences), edit=mask(reason.edit), excerpt=mask(reason.excerpt)
    )
