"""The change did not set its own exam."""

from toprope.evidence.case import Case, Statements


def exam_untouched(case: Case) -> Statements:
    if case.exam.edit:
        yield case.exam.edit
    for name in case.policy.gate_names:
        yield from case.exam.script_edits.get(name, ())
