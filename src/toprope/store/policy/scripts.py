"""Comparing a gate's scripts between the base and the work tree."""

from collections.abc import Sequence

from toprope.core.policy.model import Policy
from toprope.core.verdict import Code, Notice, NoticeCode, Reason
from toprope.shell.expansion import Expansion
from toprope.shell.files import Files, Script
from toprope.store.policy.named import gate_scripts


def compare_scripts(
    policy: Policy, gate: str, base: Files, work: Files
) -> tuple[Reason | Notice, ...]:
    """Return a reason for each edited script of a gate, and a notice of what was not compared."""
    inherited, expansion = _both_sides(policy, gate, base, work)
    user = gate
    if gate in policy.gate_names:
        user = f"gate {gate}"
    before = inherited.scripts
    after = expansion.scripts

    edited = []
    for label, old in before.items():
        new = after.get(label)
        if new is None or new.content == old.content:
            continue
        if old.text is not None or not work.is_ignored(new.path):
            edited.append(label)

    found: list[Reason | Notice] = []
    if edited:
        # A script that only the changed side reaches is reached through an edited one, and is part
        # of that item.
        added = [script for label, script in after.items() if label not in before]
        brought = [one for one in added if one.content and not work.is_ignored(one.path)]
        found += [_edit(user, label, before[label], after[label], brought) for label in edited]

    # A script that only the base reaches is part of an edit too, unless a pattern has stopped
    # finding it.
    matched: set[str] = set()
    for pattern in expansion.matches:
        matched.update(inherited.matches.get(pattern, ()))
    for label, old in before.items():
        if label not in after and (label in matched or not edited) and _is_lost(old, work):
            found.append(_edit(user, label, old, Script(old.path, None), ()))
    doubts = _doubts(expansion, before, work)
    if doubts:
        message = f"not all that {user} runs was compared with the base: {'; '.join(doubts)}"
        found.append(Notice(NoticeCode.NOT_COMPARED, message))
    return tuple(found)


def _both_sides(policy: Policy, gate: str, base: Files, work: Files) -> tuple[Expansion, Expansion]:
    """Return the gate's expansion on the base, and in the work tree.

    Following a large makefile is slow, so the base is not followed if it has the same files.
    """
    alike = []

    def read(path: str) -> bytes | None:
        data = work.read(path)
        alike.append(data == base.read(path))
        return data

    def find(pattern: str) -> Sequence[str]:
        paths = work.find(pattern)
        alike.append(paths == base.find(pattern))
        return paths

    def is_ignored(path: str) -> bool:
        answer = work.is_ignored(path)
        alike.append(not answer)
        return answer

    expansion = gate_scripts(policy, gate, Files(read, find, is_ignored, work.parsed))
    if all(alike):
        return expansion, expansion
    return gate_scripts(policy, gate, base), expansion


def _is_lost(old: Script, work: Files) -> bool:
    """Return True if it matters that the gate no longer reaches a script.

    A package that is gone has nothing to check.
    """
    if not old.text:
        return False
    return not old.path.endswith("/package.json") or work.text(old.path) is not None


def _edit(user: str, label: str, old: Script, new: Script, brought: Sequence[Script]) -> Reason:
    from toprope.core.diff import unified_diff  # few changes touch a gate's scripts

    verb = "edits"
    if new.text is None:
        verb = "removes"
    elif old.text is None:
        verb = "adds"
    versions = old.content, new.content
    if old.context == new.context:
        versions = old.text, new.text
    diffs = [unified_diff(new.path, versions[0] or "", versions[1] or "")]
    diffs += [unified_diff(script.path, "", script.content or "") for script in brought]
    message = f"the change {verb} this, and {user} depends on it"
    reason = Reason(Code.POLICY_CHANGED, label, message, edit="\n".join(diffs), path=new.path)
    return reason.about(*versions, [script.content for script in brought])


def _doubts(expansion: Expansion, before: dict[str, Script], work: Files) -> list[str]:
    doubts = list(expansion.doubts)
    for path in sorted(expansion.shell_scripts):
        is_installed = "node_modules/" in path or "/bin/" in path
        is_on_base = path in before and before[path].text is not None
        if not is_installed and not is_on_base and work.is_ignored(path):
            doubts.append(f"it runs {path}, which git ignores")
    return list(dict.fromkeys(doubts))
