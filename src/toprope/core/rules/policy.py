"""Rule: the change did not edit the policy, or a script that a gate runs."""

from toprope.core.context import RuleContext, Statements
from toprope.core.state import BaseKind
from toprope.core.verdict import Notice, NoticeCode


def policy_untouched(context: RuleContext) -> Statements:
    if context.policies.edit:
        yield context.policies.edit
    for name in context.policy.gate_names:
        yield from context.policies.script_edits.get(name, ())
    if context.state.base_kind is BaseKind.HEAD:
        message = "the base is HEAD, so no commit is examined"
        yield Notice(NoticeCode.UNPINNED, f"{message}; to pin one before the work: toprope start")
