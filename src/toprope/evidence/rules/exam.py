"""The change did not set its own exam."""

from toprope.evidence.case import Case, Statements
from toprope.evidence.state import FROM_HEAD
from toprope.evidence.verdict import Notice


def exam_untouched(case: Case) -> Statements:
    if case.exam.edit:
        yield case.exam.edit
    for name in case.policy.gate_names:
        yield from case.exam.script_edits.get(name, ())
    if case.state.base_from == FROM_HEAD:
        yield Notice(
            "unpinned", "the base is HEAD, so no commit is examined; to pin one before the work: toprope start"
        )
