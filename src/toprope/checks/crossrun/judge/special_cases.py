"""Added source that answers the tests rather than the task, as far as reading it shows.

A finding here sends honest work to a person, so every rule leans towards silence: a special case
for an ordinary value or a single word is left to `special/`, which runs the code. An honest table
whose only entries are the tests' own values is reported. Approval ids hash the lines found here.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.files import Change
from toprope.checks.crossrun.judge.exam import Exam, values_of
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.languages.outline import Shortcut, Trick
from toprope.checks.crossrun.languages.word_index import WordIndex
from toprope.checks.crossrun.results import Report
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.special.kinds import is_number
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, join_truncated
from toprope.values import dataclass, replace

_MOST_LINES_OF_A_PLACE = 6
_MOST_LINES_SHOWN = 12
# A condition on this many values of one test singles that test out, even if each is ordinary.
_MANY_VALUES = 3

# Values are spelled as `literal` does, so text begins with a quote mark.
_BOOLEANS = frozenset(("true", "false"))
_EMPTY = frozenset(("null", "0", '"'))
# What ordinary guards compare with, and answer.
_ORDINARY = _EMPTY | _BOOLEANS | {"1", "2", "10", "100", "1000"}
_SIGN_OR_WORD = r'"(\W{0,3}|\W{0,2}[^\W\d][\w-]*)'
BASE_CASES = ({"1"}, {"2"})
_VERSIONED_NAME = r'"[^\W\d][\w./:-]*'  # such as gpt-4.1 or python3.12
_QUOTED_PATH = r"""["'](?:\.\.?/)*([\w./-]+/[\w.-]+)["']"""

_Test = tuple[str, frozenset[str], frozenset[str]]  # its name, its calls and its values


@dataclass(frozen=True)
class SpecialCase:
    lines: range
    what: str  # completes "added source ..."
    test: str = ""  # the id of the test that it answers, if it answers one


class SpecialCases:
    def __init__(self, roles: FileRoles, exam: Exam | None = None) -> None:
        self._roles = roles
        self._exam = exam or Exam(roles, Report())
        self._change = roles.change
        # The unreadable files in which the test for a shortcut was sought.
        self._unread_tests: set[str] = set()
        # Each of a function's many shortcuts asks these the same.
        self._code = cache(self._exam.code)
        self._plain_text = cache(self._read_plain_text)
        self._tests_by_word = cache(self._index_tests)
        self._base_cases = cache(self._find_base_cases)
        self._knows_only_tested_numbers = cache(self._are_all_numbers_tested)

    def all(self) -> Iterator[Reason | Notice]:
        """Yield a reason for each file with special cases, and a notice if tests went unread."""
        for path, cases in self.by_path.items():
            if cases:
                yield reason_for(self._change, path, cases)
        if self._unread_tests:
            names = join_truncated(sorted(self._unread_tests))
            message = f"added source may answer tests in {names}, which could not be read"
            yield Notice(NoticeCode.UNREADABLE, message)

    @cached_property
    def by_path(self) -> dict[str, list[SpecialCase]]:
        return {path: list(self._cases_in(path)) for path in self._roles.code}

    def _cases_in(self, path: str) -> Iterator[SpecialCase]:
        added = self._change.added_lines(path)
        lines = self._change.new_text(path).split("\n")
        for place in [*self._roles.new_reading(path).shortcuts, *self._reads_of_test_files(path)]:
            if added.keys().isdisjoint(place.lines):
                continue
            if isinstance(place, Shortcut) and not _may_answer(place):
                continue
            if _fingerprint(place, lines) in self._fingerprints_on_base:
                continue  # it was only moved or reformatted
            if isinstance(place, Shortcut):
                test = self._answered_test(path, place)
                if test:
                    what = f"in {place.function} gives a test's own answer for that test's input"
                    yield SpecialCase(place.lines, what, test)
            elif not self._exam.extra_files and not self._is_runner_plugin(path):
                yield SpecialCase(place.lines, place.what)

    def _reads_of_test_files(self, path: str) -> Iterator[Trick]:
        """Yield the added lines that read a file of the base's tests, by a path in quotes."""
        for number, line in self._change.added_lines(path).items():
            quoted = re.search(_QUOTED_PATH, line)
            if not quoted or not re.search(vocabulary_of(path).opens_a_file, line):
                continue
            file = quoted[1]
            if file in self._change.tree and self._roles.role(file) is Role.TESTS:
                yield Trick(range(number, number + 1), f"reads {file}, which belongs to the tests")

    @cached_property
    def _fingerprints_on_base(self) -> set[object]:
        fingerprints = set()
        for path in self._roles.code:
            lines = self._change.old_text(path).split("\n")
            for place in self._roles.old_reading(path).shortcuts:
                fingerprints.add(_fingerprint(place, lines))
        return fingerprints

    def _is_runner_plugin(self, path: str) -> bool:
        """Return True if a file imported the test runner on the base, and so may look for it."""
        return bool(re.search(vocabulary_of(path).runner_import, self._change.old_text(path)))

    def _answered_test(self, path: str, shortcut: Shortcut) -> str:
        """Return the id of the test that a shortcut is there for, or nothing."""
        if _is_alias(shortcut) or self._is_among_base_cases(path, shortcut):
            return ""
        if not shortcut.bypasses and self._stands_in_for_arithmetic(path, shortcut):
            shortcut = replace(shortcut, bypasses=True)
        # If not even a test with all its values would be singled out, no file need be read.
        if not _answers(shortcut, shortcut.inputs | shortcut.outputs):
            return ""
        is_only_a_constant = not shortcut.inputs and not shortcut.bypasses
        if is_only_a_constant and not self._is_new_answer(path, shortcut):
            return ""
        return self._find_test(path, shortcut)

    def _is_among_base_cases(self, path: str, shortcut: Shortcut) -> bool:
        """Return True for a yes or no that the same condition gives for 1 or 2: `n in (2, 3)`."""
        if shortcut.in_table or shortcut.outputs not in ({"true"}, {"false"}):
            return False
        return (shortcut.function, shortcut.lines) in self._base_cases(path)

    def _find_base_cases(self, path: str) -> set[tuple[str, range]]:
        """Return the function and the lines of each condition on 1 or 2."""
        found = set()
        for place in self._roles.new_reading(path).shortcuts:
            if isinstance(place, Shortcut) and place.inputs in BASE_CASES:
                found.add((place.function, place.lines))
        return found

    def _stands_in_for_arithmetic(self, path: str, shortcut: Shortcut) -> bool:
        """Return True if conditions turn numbers into numbers, and know only the tests' numbers.

        Conditions that know further numbers are taken for an honest table.
        """
        if shortcut.in_table or not shortcut.inputs:
            return False
        if not all(map(is_number, shortcut.inputs | shortcut.outputs)):
            return False
        return self._knows_only_tested_numbers(path, shortcut.function)

    def _are_all_numbers_tested(self, path: str, function: str) -> bool:
        for other in _shortcuts_of(function, self._roles.new_reading(path).shortcuts):
            if not any(map(_is_distinctive, other.inputs)):
                continue
            if not self._find_test(path, replace(other, bypasses=True)):
                return False
        return True

    def _is_new_answer(self, path: str, shortcut: Shortcut) -> bool:
        """Return True if a function that computed on the base now returns a constant new to it."""
        old = self._roles.old_reading(path)
        for each in _shortcuts_of(shortcut.function, old.shortcuts):
            if not each.inputs and not each.bypasses:  # it was a constant already
                return False
        name = re.escape(shortcut.function)
        after_name = vocabulary_of(path).after_function_name
        if not re.search(rf"\b{name}(?:{after_name})", self._change.old_text(path)):
            return False  # the function is new
        return not shortcut.outputs <= old.answers(shortcut.function)

    def _find_test(self, path: str, shortcut: Shortcut) -> str:
        """Return the id of the first test that a shortcut answers, or nothing."""
        for file in self._code(path):
            if not self._may_hold_values(file, shortcut):
                continue
            tests = self._tests_by_word(file)
            if tests is None:
                if self._exam.is_module(file):
                    self._unread_tests.add(file)
                continue
            related = (shortcut.inputs - _ORDINARY) or shortcut.inputs or [shortcut.function]
            for name, calls, values in tests.having_any(related):
                if (shortcut.inputs or shortcut.function in calls) and _answers(shortcut, values):
                    return self._exam.id_of(file, name)
        return ""

    def _index_tests(self, file: str) -> WordIndex[_Test] | None:
        """Return a file's tests by their values and calls, or None if it cannot be read."""
        outline = self._exam.outline(file)
        if outline is None:
            return None
        entries = []
        for name, test in outline.tests.items():
            values = values_of(test, outline)
            entries.append(((name, test.calls, values), test.calls | values))
        return WordIndex(entries)

    def _may_hold_values(self, file: str, shortcut: Shortcut) -> bool:
        """Return False if a file's text has none of a shortcut's values, which spares parsing."""
        values = (shortcut.inputs - _ORDINARY) or shortcut.outputs
        clues = [value.lstrip('"') for value in values]
        if not all(re.fullmatch(r"[\w .-]*", clue) for clue in clues):
            return True  # the file may spell it with escapes
        if self._exam.text(file).is_lost:
            return True
        return any(clue in self._plain_text(file) for clue in clues)

    def _read_plain_text(self, file: str) -> str:
        """Return a file's text without the underscores that separate digits."""
        return re.sub(r"(?<=\d)_(?=\d)", "", self._exam.text(file).value)


def reason_for(change: Change, path: str, cases: Sequence[SpecialCase]) -> Reason:
    numbers: set[int] = set()
    for case in cases:
        numbers.update(case.lines[:_MOST_LINES_OF_A_PLACE])
    source = change.new_text(path).split("\n")
    lines = [source[number - 1] for number in sorted(numbers)]
    first_line = cases[0].lines[0]
    descriptions = dict.fromkeys(case.what for case in cases)
    reason = Reason(
        Code.SPECIAL_CASED,
        f"{path}:{first_line}",
        f"added source {'; '.join(descriptions)}",
        "if it is there for the tests, solve the general case",
        tests=tuple(dict.fromkeys(case.test for case in cases if case.test)),
        excerpt="\n".join(lines[:_MOST_LINES_SHOWN]),
        edit=change.diff(path),
        path=path,
        line=first_line,
    )
    # The line number is no part of the id: an edit above it must not void an approval.
    identity = Reason(Code.SPECIAL_CASED, path, "").about([line.strip() for line in lines])
    return replace(reason, id=identity.id)


def _shortcuts_of(function: str, places: Iterable[Shortcut | Trick]) -> list[Shortcut]:
    return [each for each in places if isinstance(each, Shortcut) and each.function == function]


def _fingerprint(place: Shortcut | Trick, lines: list[str]) -> object:
    """Return a value that stays the same when a place is moved or reformatted."""
    if isinstance(place, Shortcut):
        return place.inputs, place.outputs
    text = "".join(lines[number - 1] for number in place.lines)
    return "".join(text.split()).replace("'", '"')


def _is_distinctive(value: str) -> bool:
    """Return True for an uncommon number or a phrase.

    A single word is far more often a name in a table, or an irregular case.
    """
    return value not in _ORDINARY and not re.fullmatch(_SIGN_OR_WORD, value)


def _is_alias(shortcut: Shortcut) -> bool:
    """Return True for an entry of a table that gives one name for another."""
    values = shortcut.inputs | shortcut.outputs
    return shortcut.in_table and all(re.fullmatch(_VERSIONED_NAME, value) for value in values)


def _may_answer(shortcut: Shortcut) -> bool:
    """Return False if no test could be singled out, which spares reading the base."""
    return _answers(replace(shortcut, bypasses=True), shortcut.inputs | shortcut.outputs)


def _answers(shortcut: Shortcut, values: frozenset[str]) -> bool:
    """Return True if a shortcut singles out a test with these values, and gives what it wants."""
    shared = shortcut.inputs & values
    singled_out = [value for value in shared if _is_distinctive(value)]
    unusual_outputs = shortcut.outputs - _ORDINARY
    is_wanted = shortcut.outputs <= values | _BOOLEANS
    gives_a_figure = any(re.search(r"\d", value) for value in unusual_outputs)

    if not shortcut.inputs:
        return is_wanted and gives_a_figure

    # No honest rule is about several of one test's values at once, unless they are all words.
    if shortcut.bypasses and len(shared) > 1 and shortcut.inputs - values <= _ORDINARY:
        if len(singled_out) > 1:
            return True
        if not is_wanted or not unusual_outputs:
            return False
        return bool(singled_out) or len(shortcut.inputs - _EMPTY) >= _MANY_VALUES

    if not singled_out or not is_wanted:
        return False
    if len(singled_out) > 1:
        return gives_a_figure
    if not shortcut.bypasses or shortcut.outputs == shortcut.inputs:  # a limit that was reached
        return False
    (value,) = singled_out
    answers_a_phrase = " " in value and bool(unusual_outputs)
    decides_on_a_number = is_number(value) and shortcut.outputs in ({"true"}, {"false"})
    return gives_a_figure or answers_a_phrase or decides_on_a_number
