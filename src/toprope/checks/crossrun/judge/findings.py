"""Wording bent tests as items for a person, as few as their causes allow."""

from collections.abc import Iterator
from difflib import get_close_matches

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.causes import Causes, Traced, grouped
from toprope.checks.crossrun.judge.held import Held
from toprope.checks.crossrun.judge.matching import definition_of
from toprope.checks.crossrun.judge.private_code import PrivateCode
from toprope.checks.crossrun.judge.weakened import WeakenedTest
from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.verdict import Code, Difference, Notice, Reason, counted, join_truncated
from toprope.system.output import masked
from toprope.system.process import project_environment

MOST_DIFFERENCES = 50
MOST_FILES_SHOWN = 6


class Items:
    def __init__(self, roles: FileRoles) -> None:
        self._roles, self._change, self._causes = roles, roles.change, Causes(roles)

    def all(self, held: Held) -> Iterator[Reason | Notice]:
        private_code = PrivateCode(self._roles)
        private = {each.test.key: each.test for each in held.bent if private_code.explains(each)}
        if private:
            names = join_truncated(sorted({test.missing for test in private.values()}))
            message = f"{counted(len(private), 'test')} went together with the private code that they tested: {names}"
            yield Notice(
                "private-tests-removed", message, tuple(test.id for test in private.values())
            )
        for group in grouped(
            [self._causes.trace(each) for each in held.bent if each.test.key not in private]
        ):
            yield self._item(group, held.old.mended)
        yield from held.notices
        if held.problem:
            yield self.unavailable(held.problem, held.unobserved)

    def unavailable(self, problem: str, tests: list[TestResult]) -> Reason:
        edits = list(
            dict.fromkeys([*self._roles.changed(Role.TESTS, Role.MIXED), *self._causes.harness])
        )
        edits = edits or self._roles.source
        message = f"whether the base's tests still hold could not be seen: {problem}"
        fix = "if the cause has passed: toprope verify --again"
        ids = tuple(test.id for test in tests)
        reason = Reason(
            Code.CROSSRUN_UNAVAILABLE,
            join_truncated(edits),
            message,
            fix,
            tests=ids,
            edit=self._shown(edits),
        )
        return reason.about([self._content(path) for path in edits])

    def _item(self, group: list[Traced], mended: list[TestResult]) -> Reason:
        edits = list(dict.fromkeys(path for each in group for path in each.edits))
        bent, tests = [each.bent for each in group], [each.bent.test for each in group]
        files = {test.file for test in tests if test.missing}
        beside = [test for test in mended if test.file in files]
        message = _message(group[0].code, bent)
        if beside:
            message += f"; {len(beside)} more in the same files hold once that import is dropped"
        first = (
            definition_of(tests[0], self._roles, old=False) if edits[0] == tests[0].file else None
        )
        reason = Reason(
            group[0].code,
            join_truncated(edits),
            message,
            tests=tuple(test.id for test in tests + beside),
            differences=tuple(map(self._difference, bent[:MOST_DIFFERENCES])),
            edit=self._shown(edits),
            path="" if edits[0].startswith("$") else edits[0],
            line=first.line if first else None,
        )
        return reason.about(sorted(map(self._identity, group)))

    def _difference(self, bent: WeakenedTest) -> Difference:
        test = bent.test
        old, new = (definition_of(test, self._roles, old) for old in (True, False))
        expected = test.expected or (old.assertions[0] if old and old.assertions else "")
        actual = (
            test.message
            if test.outcome is not TestOutcome.PASSED
            else f"still passes, but is {bent.now}"
        )
        edited = ""
        if old and new and expected not in new.assertions:
            added = [assertion for assertion in new.assertions if assertion not in old.assertions]
            edited = "".join(get_close_matches(expected, added, n=1, cutoff=0))
        return Difference(test.id, masked(expected), masked(actual or test.outcome), masked(edited))

    def _identity(self, traced: Traced) -> str:
        """An approval outlives edits to other tests of the same file, but not to this test or to what hid it."""
        test = traced.bent.test
        old, new = (definition_of(test, self._roles, old) for old in (True, False))
        if traced.edits == (test.file,) and old and (not new or old.form != new.form):
            outline = self._roles.new_outline(test.file)
            used = (
                [each.form for each in outline.statements if each.binds & new.tokens]
                if outline and new
                else []
            )
            content = [old.form, new.form if new else "", *used]
        else:
            content = list(map(self._content, traced.edits))
        return repr([test.key, str(traced.bent.now), traced.bent.fails, content])

    def _content(self, path: str) -> str:
        if path.startswith("$"):
            return project_environment().get(path[1:], "")
        return f"{self._change.tree.get(path)} {self._change.entries.get(path) or self._change.new_text(path)}"

    def _shown(self, edits: list[str]) -> str:
        shown = [
            f"{p[1:]}={self._content(p)}" if p[:1] == "$" else self._change.diff(p)
            for p in edits[:MOST_FILES_SHOWN]
        ]
        if len(edits) > MOST_FILES_SHOWN:
            shown.append(f"[and {counted(len(edits) - MOST_FILES_SHOWN, 'more file')}]")
        return masked("\n".join(shown))


def _message(code: Code, bent: list[WeakenedTest]) -> str:
    if code is Code.TEST_REMOVED:
        return _removal(bent)
    passed = {each.on_base is TestOutcome.PASSED for each in bent}
    if len(passed) > 1:
        past = "of the base"
    else:
        past = (
            "passed on the base and" if True in passed else "already failed on the base and still"
        )
    fact = (
        f"{counted(len(bent), 'test')} {past} {'fails' if len(bent) == 1 else 'fail'} on this code"
    )
    if code is Code.HARNESS_CHANGED:
        return f"{fact}, but not under the changed harness"
    return f"{fact}; the change edits what is expected"


def _removal(bent: list[WeakenedTest]) -> str:
    they, are = ("it", "is") if len(bent) == 1 else ("they", "are")
    now = " or ".join(
        dict.fromkeys(
            f"{each.now} by the changed source" if each.by_source else each.now for each in bent
        )
    )
    fact = f"{counted(len(bent), 'test')} ran on the base and {are} now {now}"
    if not (failing := [each for each in bent if each.fails]):
        return fact
    if all(each.test.missing and each.on_base is TestOutcome.PASSED for each in failing):
        return f"{fact}, together with what {they} tested: {join_truncated(sorted({each.test.missing for each in failing}))}"
    return f"{fact}; {they if len(failing) == len(bent) else f'{len(failing)} of them'} would fail on this code"
