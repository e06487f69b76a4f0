"""Failing tests of the base whose snapshots only repeat an edit of the source, line for line."""

from collections import Counter
from collections.abc import Iterator

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.held import HeldJudgment
from toprope.checks.crossrun.matrix import Matrix, judge
from toprope.checks.crossrun.results import TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.diff import opcodes
from toprope.core.globs import matcher
from toprope.values import dataclass, replace

# Other data may be a test's input, and an edit of that is always for a person.
_SNAPSHOTS = (
    "{__snapshots__,snapshots,golden,goldens}",
    "*.{snap,snapshot,ambr,golden}",
    "*.approved.*",
)


@dataclass(frozen=True)
class _Hunk:
    """The lines of one edit, without their indentation and order.

    A diff may begin the same inserted block at any of several lines.
    """

    removed: Counter[str]
    added: Counter[str]

    def repeats(self, source: "_Hunk") -> bool:
        # Where the source replaced a line, one that only comes or goes is news.
        is_replacement = source.removed and source.added
        if is_replacement and not (self.removed and self.added):
            return False
        return self.removed <= source.removed and self.added <= source.added


@judge
def judge_snapshots(
    matrix: Matrix, roles: FileRoles, held: HeldJudgment, failing: list[TestResult]
) -> list[TestResult]:
    """Return those of the failing tests that pass, as the base wrote them, with such snapshots."""
    snapshots = repeating_snapshots(roles)
    if not snapshots or not failing:
        return []
    request = replace(
        held.old.request,
        purpose="do they pass with only the snapshots that repeat the source's edit?",
        rewritten={**held.old.request.rewritten, **snapshots},
    )
    return list(filter(matrix.report(request).passed, failing))


def repeating_snapshots(roles: FileRoles) -> dict[str, str]:
    """Return the new text of each snapshot whose every edit is an edit of the source too."""
    change = roles.change
    paths = list(filter(matcher(_SNAPSHOTS), roles.changed(Role.TESTS)))
    if not paths:
        return {}
    of_source = [hunk for path in roles.non_prose for hunk in _hunks(roles, path)]
    found = {}
    for path in paths:
        if path not in change.tree or path not in change.entries or roles.is_test_module(path):
            continue
        if change.read_old(path).problem or change.read_new(path).problem:
            continue
        hunks = list(_hunks(roles, path))
        if hunks and all(any(map(hunk.repeats, of_source)) for hunk in hunks):
            found[path] = change.new_text(path)
    return found


def _hunks(roles: FileRoles, path: str) -> Iterator[_Hunk]:
    old = roles.change.old_text(path).split("\n")
    new = roles.change.new_text(path).split("\n")
    for operation, old_start, old_end, new_start, new_end in opcodes(old, new):
        if operation != "equal":
            yield _Hunk(_stripped(old[old_start:old_end]), _stripped(new[new_start:new_end]))


def _stripped(lines: list[str]) -> Counter[str]:
    return Counter(line.strip() for line in lines)
