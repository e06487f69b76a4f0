"""The change did not set its own exam."""

from toprope.core.context import RuleContext, Statements
from toprope.core.state import FROM_HEAD
from toprope.core.verdict import Notice


def policy_untouched(context: RuleContext) -> Statements:
    if context.policies.edit:
        yield context.policies.edit
    for name in context.policy.gate_names:
        yield from context.policies.script_edits.get(name, ())
    if context.state.base_from == FROM_HEAD:
        yield Notice(
            "unpinned",
            "the base is HEAD, so no commit is examined; to pin one before the work: toprope start",
        )
