"""Failing tests of the base whose new versions only reach the same code in another way.

All of this must be so, or the test stays an item for a person:

- the base's version fails for a name or a signature;
- both versions, with all that they use in their file, read the same but for their wiring;
- the new version passes with the base's data, helpers and harness;
- it fails there once the code that it reaches in the new way is taken out.
"""

import re
from collections.abc import Iterator, Mapping

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import remembered
from toprope.checks.crossrun.change.files import Text
from toprope.checks.crossrun.change.parsed import Reading
from toprope.checks.crossrun.following.shifts import moves_in, shifts_in
from toprope.checks.crossrun.hollow.functions import functions_in, functions_named, with_fault
from toprope.checks.crossrun.hollow.weaker_tests import with_old_tests
from toprope.checks.crossrun.judge.held import HeldJudgment
from toprope.checks.crossrun.judge.matching import source_calls
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.edits import edited
from toprope.checks.crossrun.languages.faults import Fault, Function
from toprope.checks.crossrun.languages.outline import Effect, Outline, literal
from toprope.checks.crossrun.languages.wiring import PATCHED, wiring_of
from toprope.checks.crossrun.matrix import Corner, Matrix, RunRequest, judge
from toprope.checks.crossrun.results import Report, TestResult, ids_of, selecting
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.verdict import Notice, NoticeCode, counted, join_truncated
from toprope.values import dataclass

# Each wire that is tried costs one or two starts of the runner.
MOST_WIRES = 6
_NOTHING_TO_PATCH = r"attribute|does not exist|non-existent|not defined|must be a method"


@dataclass(frozen=True)
class _Wire:
    """One way in which a test follows the source."""

    what: str  # for the notice
    functions: tuple[Function, ...]  # the code that the test must still notice
    moved: str = ""  # a class or a value, which is taken out whole if its methods go unnoticed


@judge
def judge_rewired(
    matrix: Matrix, roles: FileRoles, held: HeldJudgment, failing: list[TestResult]
) -> tuple[list[TestResult], list[Notice]]:
    """Return those of the failing tests that were only rewired, and the notice about them."""
    wires = {test: wires_of(roles, test) for test in failing if matrix.gate.passed(test)}
    tests = [test for test in wires if wires[test]]
    distinct = list(dict.fromkeys(wire for test in tests for wire in wires[test]))
    tried = distinct[:MOST_WIRES]
    tests = [test for test in tests if set(wires[test]) <= set(tried)]
    files = {test.file: roles.change.new_text(test.file) for test in tests}
    selection = selecting(tests)

    def run(source: dict[str, str], purpose: str) -> Report:
        rewritten = with_old_tests(source, roles, held) | files
        return matrix.report(RunRequest(Corner.HELD, selection, purpose, rewritten))

    tests = list(filter(run({}, "do the rewired tests pass among the base's files?").passed, tests))
    for wire in tried:
        doubtful = [test for test in tests if wire in wires[test]]
        for source, must_load in _taken_out(roles, wire):
            if not doubtful:
                break
            report = run(source, f"do they notice the code being taken out? {wire.what}")
            doubtful = [test for test in doubtful if not _notices(report, test, must_load)]
        tests = [test for test in tests if test not in doubtful]
    if not tests:
        return [], []
    how = join_truncated(list(dict.fromkeys(wire.what for test in tests for wire in wires[test])))
    message = (
        f"{counted(len(tests), 'test')} followed the source, with the same inputs and expected"
        f" values, and would fail without its code: {how}"
    )
    return tests, [Notice(NoticeCode.REWIRED, message, ids_of(tests))]


def _notices(report: Report, test: TestResult, must_load: bool) -> bool:
    return report.failed(test) and (report.loads(test) or not must_load)


def _taken_out(roles: FileRoles, wire: _Wire) -> Iterator[tuple[dict[str, str], bool]]:
    """Yield the source without a wire's code, and whether the tests' files can still load."""
    for fault in (Fault.EMPTY, Fault.CONSTANT):
        faulty = with_fault(roles, wire.functions, fault)
        if faulty:
            yield faulty, True
    if wire.moved:
        _, path = moves_in(roles)[wire.moved]
        text = re.sub(rf"\b{wire.moved}\b", f"{wire.moved}TakenOut", roles.change.new_text(path))
        yield {path: text}, False


def wires_of(roles: FileRoles, test: TestResult) -> list[_Wire]:
    """Return the ways in which a test followed the source; none if anything else changed in it."""
    wiring = wiring_of(test.file)
    if not wiring or roles.by_path.get(test.file) is not Role.TESTS:
        return []
    old, new = _respelled(roles, test.file)
    written = roles.old_outline(test.file)
    if not old or not new or not written:
        return []
    if not all(test.name in each.tests for each in (old, new, written)):
        return []
    shifts = shifts_in(roles)
    forms, tokens = _all_it_uses(old, test.name, shifts.moved)
    if forms != _all_it_uses(new, test.name, shifts.moved)[0]:
        return []

    calls = source_calls(new.tests[test.name])
    patched = {name for name in shifts.unbound if literal(PATCHED + name) in tokens}
    if patched & calls:  # it may be the test's own subject
        return []
    named = tokens & shifts.keywords.keys()
    fails_for_a_name = test.missing or _had_nothing_to_patch(test, patched)
    if not fails_for_a_name and (wiring.checks_signatures or not named):
        return []
    wires = [_move(roles, name) for name in sorted(tokens & shifts.moved.keys() - patched)]
    wires += [_patch(roles, name) for name in sorted(patched)]
    for name in sorted(named):
        what = f"{name} takes {join_truncated(shifts.keywords[name].names)} by name"
        wires.append(_Wire(what, _functions_of(roles, name)))
    _, old_tokens = _all_it_uses(written, test.name, shifts.moved)
    for name in sorted(old_tokens & shifts.gone):
        wires.append(_Wire(f"the guard {name} is gone", tuple(functions_named(roles, calls))))
    return wires


def _had_nothing_to_patch(test: TestResult, patched: set[str]) -> bool:
    """Return True if a patch failed. The runner does not always give that as a missing name."""
    is_named = not patched.isdisjoint(re.findall(r"\w+", test.message))
    return is_named and bool(re.search(_NOTHING_TO_PATCH, test.message))


def _move(roles: FileRoles, name: str) -> _Wire:
    _, path = moves_in(roles)[name]
    what = f"{name} moved to {path}"
    functions = _functions_of(roles, name)
    if any(function.name == name for function in functions):
        return _Wire(what, functions)
    return _Wire(what, functions, moved=name)


def _patch(roles: FileRoles, name: str) -> _Wire:
    users = [each for each in _functions(roles) if name in each.words and each.name != name]
    return _Wire(f"{name} is patched in another module", tuple(users))


def _functions_of(roles: FileRoles, name: str) -> tuple[Function, ...]:
    """Return the function of this name in the changed source, or the methods of that class."""
    return tuple(each for each in _functions(roles) if name in (each.name, each.owner))


def _functions(roles: FileRoles) -> Iterator[Function]:
    for path in roles.code:
        yield from functions_in(roles, path)


@remembered
def _respelled(roles: FileRoles, path: str) -> tuple[Outline | None, Outline | None]:
    """Return the outlines of a file's two versions, respelled to hide what followed the source."""
    wiring = wiring_of(path)
    old = roles.change.read_old(path)
    new = roles.change.read_new(path)
    old_root = language_of(path).syntax_tree(old.value)
    new_root = language_of(path).syntax_tree(new.value)
    if not wiring or not old_root or not new_root or old.problem or new.problem:
        return None, None
    shifts = shifts_in(roles)
    old_edits = wiring.without_places(old_root, old.value, shifts)
    old_edits += wiring.brought_up_to_date(old_root, shifts)
    new_edits = wiring.without_places(new_root, new.value, shifts)
    return (
        Reading(path, Text(edited(old.value, old_edits))).outline,
        Reading(path, Text(edited(new.value, new_edits))).outline,
    )


def _all_it_uses(
    outline: Outline, name: str, moved: Mapping[str, object]
) -> tuple[list[str], set[str]]:
    """Return the forms and tokens of a test, its set-up, and what they name in their file.

    The imports of moved names are left out.
    """
    test = outline.tests[name]
    tokens = {*test.tokens, *name.split("::")[:-1]}
    while True:
        used = []
        for statement in outline.statements:
            group = statement.group.removesuffix("::").rpartition("::")[2]
            is_around = name.startswith(statement.group) or group in tokens
            if statement.binds & tokens or (statement.effect is Effect.FILE and is_around):
                used.append(statement)
        reached = tokens.union(*(statement.tokens for statement in used))
        if reached == tokens:
            break
        tokens = reached
    forms = [test.form]
    imports = []
    for statement in used:
        if statement.effect is not Effect.IMPORT:
            forms.append(statement.form)
        elif statement.binds.isdisjoint(moved):
            imports.append(statement.form)
    return forms + sorted(imports), tokens
