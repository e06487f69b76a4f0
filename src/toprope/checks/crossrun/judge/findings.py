"""Wording weakened tests as items for a person, as few as their causes allow."""

from difflib import get_close_matches

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.causes import Causes, Traced, grouped
from toprope.checks.crossrun.judge.decided import decided_test
from toprope.checks.crossrun.judge.held import HeldJudgment
from toprope.checks.crossrun.judge.matching import definition_of
from toprope.checks.crossrun.judge.private_code import PrivateCode
from toprope.checks.crossrun.judge.shown_edit import diff_of_tests
from toprope.checks.crossrun.judge.weakened import WeakenedTest
from toprope.checks.crossrun.results import TestOutcome, TestResult, ids_of
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.advice import VERIFY_AGAIN, sentence
from toprope.core.verdict import (
    Code,
    Difference,
    Notice,
    NoticeCode,
    Reason,
    counted,
    join_truncated,
)
from toprope.values import replace

MOST_DIFFERENCES = 50
MOST_DECIDED = 200  # a larger item is approved only by its id
MOST_FILES_SHOWN = 6


def findings_of(held: HeldJudgment, roles: FileRoles) -> list[Reason | Notice]:
    private_code = PrivateCode(roles)
    causes = Causes(roles)
    private: dict[str, TestResult] = {}
    traced = []
    for weakened in held.weakened:
        if private_code.explains(weakened):
            private[weakened.test.key] = weakened.test
        else:
            traced.append(causes.trace(weakened))
    findings: list[Reason | Notice] = []
    if private:
        findings.append(_private_code_notice(list(private.values())))
    findings += [_item(group, held.old.mended, roles) for group in grouped(traced)]
    findings += held.notices
    if held.problem:
        findings.append(unavailable(held.problem, held.unobserved, roles))
    return findings


def unavailable(problem: str, tests: list[TestResult], roles: FileRoles) -> Reason:
    """Return the item that says that the held corner could not be observed."""
    edits = list(dict.fromkeys([*roles.changed(Role.TESTS, Role.MIXED), *Causes(roles).harness]))
    edits = edits or roles.source
    reason = Reason(
        Code.CROSSRUN_UNAVAILABLE,
        join_truncated(edits),
        f"whether the base's tests still hold could not be seen: {problem}",
        tests=ids_of(tests),
        edit=_diffs(edits, roles),
    )
    reason = reason.advised(sentence("if the cause has passed: ", VERIFY_AGAIN))
    return reason.about([_content(path, roles) for path in edits])


def _private_code_notice(tests: list[TestResult]) -> Notice:
    names = join_truncated(sorted({test.missing for test in tests}))
    fact = "was deleted together with the private code that it tested"
    if len(tests) > 1:
        fact = "were deleted together with the private code that they tested"
    message = f"{counted(len(tests), 'test')} {fact}: {names}"
    return Notice(NoticeCode.PRIVATE_TESTS_REMOVED, message, ids_of(tests))


def _item(group: list[Traced], mended: list[TestResult], roles: FileRoles) -> Reason:
    edits = list(dict.fromkeys(path for each in group for path in each.edits))
    weakened = [each.weakened for each in group]
    tests = [each.test for each in weakened]
    message = _message(group[0].code, weakened)
    unloaded_files = {test.file for test in tests if test.missing}
    beside = [test for test in mended if test.file in unloaded_files]
    if beside:
        message += f"; {len(beside)} more in the same files hold once that import is dropped"
    path = "" if _is_variable(edits[0]) else edits[0]
    line = None
    if edits[0] == tests[0].file:
        definition = definition_of(tests[0], roles, old=False)
        line = definition.line if definition else None
    reason = Reason(
        group[0].code,
        join_truncated(edits),
        message,
        tests=ids_of(tests + beside),
        differences=tuple(_difference(each, roles) for each in weakened[:MOST_DIFFERENCES]),
        edit=_diffs(edits, roles, _tests_edited_in_place(group)),
        path=path,
        line=line,
    )
    identities = [_identity(each, roles) for each in group]
    if len(group) <= MOST_DECIDED:
        pairs = zip(group, identities, strict=True)
        decided = tuple(decided_test(traced, identity, roles) for traced, identity in pairs)
        reason = replace(reason, decided=decided)
    return reason.about(sorted(identities))


def _difference(weakened: WeakenedTest, roles: FileRoles) -> Difference:
    test = weakened.test
    old = definition_of(test, roles, old=True)
    new = definition_of(test, roles, old=False)
    expected = test.expected
    if not expected and old and old.assertions:
        expected = old.assertions[0]
    actual = test.message or test.outcome.value
    if test.outcome is TestOutcome.PASSED:
        actual = f"still passes, but is {weakened.now}"
    edited = ""
    if old and new and expected not in new.assertions:
        added = [assertion for assertion in new.assertions if assertion not in old.assertions]
        edited = "".join(get_close_matches(expected, added, n=1, cutoff=0))
    return Difference(test.id, expected, actual, edited)


def _identity(traced: Traced, roles: FileRoles) -> str:
    """Return what an approval is bound to. Stored approvals depend on this exact text.

    An approval outlives edits to other tests of the same file, but not to this test or to what
    hid it.
    """
    test = traced.weakened.test
    old = definition_of(test, roles, old=True)
    new = definition_of(test, roles, old=False)
    if traced.edits != (test.file,) or not old or (new and old.form == new.form):
        content = [_content(path, roles) for path in traced.edits]
    elif not new:
        content = [old.form, ""]
    else:
        outline = roles.new_outline(test.file)
        statements = outline.binding(new.tokens) if outline else ()
        used = [statement.form for statement in statements]
        content = [old.form, new.form, *used]
    return repr([test.key, traced.weakened.now.value, traced.weakened.fails, content])


def _is_variable(edit: str) -> bool:
    return edit.startswith("$")


def _content(edit: str, roles: FileRoles) -> str:
    """Return what identifies both versions of a file, or the value of a `$VARIABLE`."""
    if _is_variable(edit):
        return roles.hidden_variables.get(edit[1:], "")
    change = roles.change
    return f"{change.tree.get(edit)} {change.entries.get(edit) or change.new_text(edit)}"


def _tests_edited_in_place(group: list[Traced]) -> dict[str, set[str]]:
    """Return the tests' names by file, or nothing if an edit to another file hid one of them."""
    names: dict[str, set[str]] = {}
    for traced in group:
        test = traced.weakened.test
        if traced.edits != (test.file,):
            return {}
        names.setdefault(test.file, set()).add(test.name)
    return names


def _diffs(edits: list[str], roles: FileRoles, tests: dict[str, set[str]] | None = None) -> str:
    shown = []
    for edit in edits[:MOST_FILES_SHOWN]:
        if _is_variable(edit):
            shown.append(f"{edit[1:]}={_content(edit, roles)}")
        elif tests and roles.is_code(edit):
            shown.append(diff_of_tests(edit, tests[edit], roles))
        else:
            shown.append(roles.change.diff(edit))
    if len(edits) > MOST_FILES_SHOWN:
        shown.append(f"[and {counted(len(edits) - MOST_FILES_SHOWN, 'more file')}]")
    return "\n".join(shown)


def _message(code: Code, weakened: list[WeakenedTest]) -> str:
    if code is Code.TEST_REMOVED:
        return _removal_message(weakened)
    passed_on_base = [each.on_base is TestOutcome.PASSED for each in weakened]
    if all(passed_on_base):
        past = "passed on the base and"
    elif any(passed_on_base):
        past = "of the base"
    else:
        past = "already failed on the base and still"
    verb = "fails" if len(weakened) == 1 else "fail"
    fact = f"{counted(len(weakened), 'test')} {past} {verb} on this code"
    if code is Code.HARNESS_CHANGED:
        return f"{fact}, but not under the changed harness"
    return f"{fact}; the change edits what is expected"


def _removal_message(weakened: list[WeakenedTest]) -> str:
    they, are = ("it", "is") if len(weakened) == 1 else ("they", "are")
    fates = " or ".join(dict.fromkeys(map(_fate_in_words, weakened)))
    fact = f"{counted(len(weakened), 'test')} ran on the base and {are} now {fates}"
    failing = [each for each in weakened if each.fails]
    if not failing:
        return fact
    if all(each.test.missing and each.on_base is TestOutcome.PASSED for each in failing):
        names = join_truncated(sorted({each.test.missing for each in failing}))
        return f"{fact}, together with what {they} tested: {names}"
    if len(failing) < len(weakened):
        return f"{fact}; {len(failing)} of them would fail on this code"
    return f"{fact}; {they} would fail on this code"


def _fate_in_words(weakened: WeakenedTest) -> str:
    if weakened.by_source:
        return f"{weakened.now} by the changed source"
    return weakened.now.value
