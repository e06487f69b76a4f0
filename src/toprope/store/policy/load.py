"""Setting the exam: comparing the policy and the gates' scripts between the base and the work tree."""

from collections.abc import Callable

from toprope.core.diff import unified_diff
from toprope.core.policy.model import Policy
from toprope.core.policy.pair import PolicyPair
from toprope.core.verdict import Code, Notice, Reason
from toprope.shell.files import Files, Finder, find_nothing, ignore_nothing
from toprope.store.policy.parse import POLICY_FILE, Parsed, PolicyFile, Reader, read_policy
from toprope.store.policy.scripts import compare_scripts
from toprope.system.errors import Refusal
from toprope.values import fields_of


def load_exam(
    read_base: Reader,
    read_work: Reader,
    is_ignored: Callable[[str], bool],
    parsed: Parsed | None = None,
    find_base: Finder = find_nothing,
    find_work: Finder = find_nothing,
) -> PolicyPair:
    base = Files(read_base, find_base, ignore_nothing)
    work = Files(read_work, find_work, is_ignored)

    def script_edits(policy: Policy) -> dict[str, tuple[Reason | Notice, ...]]:
        return {name: compare_scripts(policy, name, base, work) for name in policy.gate_names}

    new, lack = read_policy(read_work, parsed), "the base has no policy, so this new one was run"
    try:
        old = (
            new
            if new and read_base(new.path) == read_work(new.path) and new.path == POLICY_FILE
            else None
        )
        old = old or read_policy(read_base, parsed)
    except Refusal:
        if new is None:
            raise
        old, lack = None, "the base's policy is invalid, so this one was run"
    if old is None:
        if new is None:
            raise Refusal(
                f"this repository has no {POLICY_FILE}, so nothing is required",
                "toprope init",
                "no-policy",
            )
        message = f"{lack}; once it is on the base, it rules"
        return PolicyPair(
            new.policy, new.policy, _proposal(None, new, message, script_edits(new.policy))
        )
    edits = script_edits(old.policy)
    if new is None:
        removal = Reason(
            Code.POLICY_CHANGED, old.path, "the change removes the policy, so the base's rules"
        )
        return PolicyPair(old.policy, old.policy, removal.about(old.policy), edits)
    if new.policy == old.policy:
        return PolicyPair(old.policy, old.policy, None, edits)
    keys = [
        key
        for key in fields_of(Policy) or ()
        if getattr(old.policy, key) != getattr(new.policy, key)
    ]
    message = f"the change edits the policy ({', '.join(keys)}); the base's policy rules until a person approves"
    brought = {
        name: tuple(edit for edit in found if edit not in edits.get(name, ()))
        for name, found in script_edits(new.policy).items()
    }
    return PolicyPair(old.policy, new.policy, _proposal(old, new, message, brought), edits)


def _proposal(
    old: PolicyFile | None,
    new: PolicyFile,
    message: str,
    scripts: dict[str, tuple[Reason | Notice, ...]],
) -> Reason:
    """A policy is approved together with the scripts that it brings, or they could be swapped afterwards."""
    brought: dict[str, str] = {}
    for found in scripts.values():
        brought |= {script.id: script.edit for script in found if isinstance(script, Reason)}
    edit = "\n".join([unified_diff(new.path, old.text if old else "", new.text), *brought.values()])
    reason = Reason(Code.POLICY_CHANGED, new.path, message, edit=edit, path=new.path)
    return reason.about(old and old.policy, new.policy, sorted(brought))
