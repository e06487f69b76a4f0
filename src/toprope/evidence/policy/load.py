"""Setting the exam: comparing the policy and the gates' scripts between the base and the work tree."""

from collections.abc import Callable, Iterator

from toprope.evidence.commands.expand import expand
from toprope.evidence.edits import unified_diff
from toprope.evidence.policy.exam import Exam
from toprope.evidence.policy.model import Policy
from toprope.evidence.policy.named import named_files
from toprope.evidence.policy.parse import POLICY_FILE, PolicyFile, Reader, read_policy
from toprope.evidence.verdict import Code, Reason
from toprope.system.errors import Refusal
from toprope.values import fields_of


def load_exam(read_base: Reader, read_work: Reader, is_ignored: Callable[[str], bool]) -> Exam:
    new = read_policy(read_work)
    try:
        old = new if new and read_base(new.path) == read_work(new.path) and new.path == POLICY_FILE else None
        old = old or read_policy(read_base)
    except Refusal:
        if new is None:
            raise
        return _first_policy(new, "the base's policy is invalid, so this one was run")
    if old is None:
        if new is None:
            raise Refusal(f"this repository has no {POLICY_FILE}, so nothing is required", "toprope init", "no-policy")
        return _first_policy(new, "the base has no policy, so this new one was run")
    edits = {
        name: tuple(_script_edits(old.policy, name, read_base, read_work, is_ignored)) for name in old.policy.gate_names
    }
    return Exam(old.policy, (new or old).policy, _policy_edit(old, new), edits)


def _first_policy(new: PolicyFile, why: str) -> Exam:
    edit = unified_diff(new.path, "", new.text)
    reason = Reason(Code.POLICY_CHANGED, new.path, f"{why}; once it is on the base, it rules", edit=edit, path=new.path)
    return Exam(new.policy, new.policy, reason.about(new.policy))


def _policy_edit(old: PolicyFile, new: PolicyFile | None) -> Reason | None:
    if new is None:
        return Reason(Code.POLICY_CHANGED, old.path, "the change removes the policy; the base's rules").about(
            old.policy
        )
    if new.policy == old.policy:
        return None
    keys = [key for key in fields_of(Policy) or () if getattr(old.policy, key) != getattr(new.policy, key)]
    message = f"the change edits the policy ({', '.join(keys)}); the base's rules until a person approves"
    edit = unified_diff(new.path, old.text, new.text)
    return Reason(Code.POLICY_CHANGED, new.path, message, edit=edit, path=new.path).about(old.policy, new.policy)


def _script_edits(
    policy: Policy, name: str, read_base: Reader, read_work: Reader, is_ignored: Callable[[str], bool]
) -> Iterator[Reason]:
    command = policy.gates.local[name].command if name in policy.gates.local else ""
    before = expand(command, read_base).scripts | named_files(policy, name, read_base)
    after = expand(command, read_work).scripts | named_files(policy, name, read_work)
    # A script that only the changed side reaches is reached through one that was edited, and is part of that item.
    for label, old in before.items():
        new = after.get(label)
        if new is None or new.text == old.text or (old.text is None and is_ignored(new.path)):
            continue
        verb = "removes" if new.text is None else "adds" if old.text is None else "edits"
        yield Reason(
            Code.POLICY_CHANGED,
            label,
            f"the change {verb} this, and gate {name} depends on it",
            edit=unified_diff(new.path, old.text or "", new.text or ""),
            path=new.path,
        ).about(old.text, new.text, [script.text for key, script in after.items() if key not in before])
