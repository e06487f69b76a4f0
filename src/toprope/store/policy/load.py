"""Comparing the policy and the gates' scripts between the base and the work tree."""

from collections.abc import Callable

from toprope.core.policy.model import Policy
from toprope.core.policy.pair import PolicyPair, environment_commands
from toprope.core.verdict import Code, Notice, Reason
from toprope.shell.files import Files, Finder, Parsed, Reader, find_nothing, ignore_nothing
from toprope.store.policy.parse import POLICY_FILE, PolicyFile, read_policy
from toprope.store.policy.scripts import compare_scripts
from toprope.system.errors import Refusal
from toprope.values import fields_of

ScriptEdits = dict[str, tuple[Reason | Notice, ...]]  # by gate


def load_exam(
    read_base: Reader,
    read_work: Reader,
    is_ignored: Callable[[str], bool],
    parsed: Parsed | None = None,
    find_base: Finder = find_nothing,
    find_work: Finder = find_nothing,
) -> PolicyPair:
    """Return the base's policy and the work tree's, with the edits that need a person."""
    parsed = {} if parsed is None else parsed
    base = Files(read_base, find_base, ignore_nothing, parsed)
    work = Files(read_work, find_work, is_ignored, parsed)

    new = read_policy(read_work, parsed)
    try:
        old = _base_policy(new, base, work)
    except Refusal:
        if new is None:
            raise
        return _first_policy(new, "the base's policy is invalid, so this one was run", base, work)
    if old is None:
        if new is None:
            message = f"this repository has no {POLICY_FILE}, so nothing is required"
            raise Refusal(message, "toprope init", "no-policy")
        return _first_policy(new, "the base has no policy, so this new one was run", base, work)

    edits = _script_edits(old.policy, base, work)
    if new is None:
        message = "the change removes the policy, so the base's rules"
        removal = Reason(Code.POLICY_CHANGED, old.path, message)
        return PolicyPair(old.policy, old.policy, removal.about(old.policy), edits)
    if new.policy == old.policy:
        return PolicyPair(old.policy, old.policy, None, edits)

    brought = {}
    for gate, found in _script_edits(new.policy, base, work).items():
        brought[gate] = tuple(edit for edit in found if edit not in edits.get(gate, ()))
    keys = ", ".join(_edited_keys(old.policy, new.policy))
    message = (
        f"the change edits the policy ({keys}); the base's policy rules until a person approves"
    )
    return PolicyPair(old.policy, new.policy, _proposal(old, new, message, brought), edits)


def _base_policy(new: PolicyFile | None, base: Files, work: Files) -> PolicyFile | None:
    if new and new.path == POLICY_FILE and base.read(new.path) == work.read(new.path):
        return new
    return read_policy(base.read, base.parsed)


def _first_policy(new: PolicyFile, why: str, base: Files, work: Files) -> PolicyPair:
    """Return the pair for a base without a valid policy: the new one runs, and needs a person."""
    message = f"{why}; once it is on the base, it rules"
    proposal = _proposal(None, new, message, _script_edits(new.policy, base, work))
    return PolicyPair(new.policy, new.policy, proposal)


def _script_edits(policy: Policy, base: Files, work: Files) -> ScriptEdits:
    names = [*policy.gate_names, *environment_commands(policy)]
    return {name: compare_scripts(policy, name, base, work) for name in names}


def _edited_keys(old: Policy, new: Policy) -> list[str]:
    return [key for key in fields_of(Policy) or () if getattr(old, key) != getattr(new, key)]


def _proposal(
    old: PolicyFile | None, new: PolicyFile, message: str, scripts: ScriptEdits
) -> Reason:
    """Return the reason that asks a person about a new policy.

    It covers the scripts that the policy brings, or they could be swapped after the approval.
    """
    from toprope.core.diff import unified_diff  # few changes touch the policy

    brought: dict[str, str] = {}
    for found in scripts.values():
        brought |= {script.id: script.edit for script in found if isinstance(script, Reason)}
    diff = unified_diff(new.path, old.text if old else "", new.text)
    edit = "\n".join([diff, *brought.values()])
    reason = Reason(Code.POLICY_CHANGED, new.path, message, edit=edit, path=new.path)
    return reason.about(old and old.policy, new.policy, sorted(brought))
