"""Whether a test of the base that is gone lives on: moved, renamed, renumbered, merged or split.

Matching compares words, so it errs both ways. A missed counterpart reports a removal that was
none. A false one hides the removal of a test that still passes. It cannot hide a test that fails
on the new source: only an execution may dismiss that.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from itertools import filterfalse

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import remembered
from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline, Statement
from toprope.checks.crossrun.languages.word_index import WordIndex
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.values import dataclass

# Any counterpart makes this share of the old test's calls to the source.
_MIN_SHARED_CALLS = 0.6
# A new test holds an old one if it has these shares of its tokens and of its literals.
_MIN_TOKENS_IN_NEW_TEST = 0.6
_MIN_LITERALS_IN_NEW_TEST = 0.3
# The same for a test that the base had too, and into which the old one may have been merged.
_MIN_TOKENS_IN_EXISTING_TEST = 1.0
_MIN_LITERALS_IN_EXISTING_TEST = 0.5
# Two tests are the same code with other values if each has this share of the other's identifiers.
_MIN_SHARED_IDENTIFIERS = 0.75
# Or they are alike if the new one has this share of both the old one's title and its identifiers.
_MIN_SHARED_TITLE_AND_IDENTIFIERS = 0.5
# Where code cannot be read: how alike two names must be, and how many lines are compared.
_MIN_NAME_SIMILARITY = 0.75
_LINES_COMPARED = 4

Function = tuple[str, str]  # a test's file and name, which all rows of a parametrised test share


def definition_of(test: TestResult, roles: FileRoles, old: bool) -> Definition | None:
    """Return a test as the base wrote it if `old`, else as the change does. None if not found."""
    return whereabouts(test, roles, old)[1]


def whereabouts(test: TestResult, roles: FileRoles, old: bool) -> tuple[str, Definition | None]:
    """Return the file that defines a test, and its definition there.

    A test that its group inherits is sought by its title alone: in its own file, then in the
    changed ones. That may find an unrelated test with the same title.
    """
    outline_of = roles.old_outline if old else roles.new_outline
    if not roles.is_code(test.file):
        return test.file, None
    own = outline_of(test.file)
    if own is None:
        return test.file, None
    if test.name in own.tests:
        return test.file, own.tests[test.name]
    if "::" not in test.name:
        return test.file, None

    return _inheritable(roles, test.file, old).get(_title(test.name), (test.file, None))


@remembered
def _inheritable(roles: FileRoles, file: str, old: bool) -> dict[str, tuple[str, Definition]]:
    """Return the first test of each title that a file's groups may inherit, with its file."""
    outline_of = roles.old_outline if old else roles.new_outline
    own = outline_of(file) or Outline({})
    found: dict[str, tuple[str, Definition]] = {}
    for path in [file, *filter(roles.is_code, roles.changed(Role.TESTS))]:
        if path != file and roles.is_test_module(path) and not _is_imported(path, own):
            continue
        outline = outline_of(path) or Outline({})
        for name, definition in outline.tests.items():
            found.setdefault(_title(name), (path, definition))
    return found


def source_calls(test: Definition) -> frozenset[str]:
    """Return the names that a test calls, less built-ins and assertions.

    It errs towards too many: a call to a library or to a helper counts as one to the source.
    """
    vocabulary = test.vocabulary
    names = test.calls - vocabulary.built_ins
    return frozenset(name for name in names if not re.match(vocabulary.assertion_call, name))


@dataclass(frozen=True)
class _Match:
    functions: tuple[Function, ...]
    why: str
    claims: Function | None = None  # a guessed counterpart, which may stand for no second test


class Matcher:
    """Finds the tests of the change that stand for each test of the base."""

    def __init__(
        self, roles: FileRoles, gate: Report, base: Iterable[TestResult], renames: Mapping[str, str]
    ) -> None:
        self._roles = roles
        self._renames = renames
        self._base_rows = _by_function(base)
        self._gate_rows = _by_function(gate.tests(TestOutcome.PASSED, TestOutcome.FAILED))
        self._matches: dict[Function, _Match] = {}
        self._claimed: set[Function] = set()

    def of(self, test: TestResult) -> list[TestResult]:
        """Return the gate's results for the tests that stand for this one, itself included."""
        function = _function_of(test)
        if function not in self._matches:
            match = self._match(test)
            self._matches[function] = match
            if match.claims:
                self._claimed.add(match.claims)
        return self._rows_for(test, self._matches[function])

    def why(self, test: TestResult) -> str:
        """Say why a test has its counterparts, or has none. Asking changes no later match."""
        match = self._matches.get(_function_of(test)) or self._match(test)
        if match.functions and not self._rows_for(test, match):
            return f"{match.why}, but with fewer rows"
        return match.why

    def is_new(self, test: TestResult) -> bool:
        """Return True if the base had no such test, or no such row of it."""
        function = _function_of(test)
        if self._is_new(function):
            return True
        if function not in self._base_rows:
            return False
        return all(row.params != test.params for row in self._base_rows[function])

    def _rows_for(self, test: TestResult, match: _Match) -> list[TestResult]:
        """Return those rows of the matched functions that stand for this row of the test."""
        rows: list[TestResult] = []
        for function in match.functions:
            rows += self._gate_rows[function]
        same = [row for row in rows if row.params == test.params]
        if same:
            return same
        if not test.params or any(not row.params for row in rows):
            return rows

        # An edit renumbers and respells rows, so only their number can show that one was dropped.
        before = {row.params for row in self._base_rows.get(_function_of(test), ())}
        after = {row.params for row in rows}
        if len(after) < len(before):
            return []
        return [row for row in rows if row.params not in before]

    def _match(self, test: TestResult) -> _Match:
        own = _function_of(test)
        old = definition_of(test, self._roles, old=True)
        if own in self._gate_rows:
            copies = self._copies(test, old) if old else None
            if copies is None:
                return _Match((own,), "the gate still runs it")
            return _Match((own, *copies.functions), f"the gate still runs it, and {copies.why}")
        if old is None:
            return self._namesake(test) or _Match((), "its code is unknown, and it has no namesake")
        match = self._copies(test, old) or self._regrouped(test, old) or self._lookalike(test, old)
        return match or _Match((), "no test has its code, holds its words or resembles it")

    def _copies(self, test: TestResult, old: Definition) -> _Match | None:
        """Return the new tests with the same code, or else all the tests that hold its words."""
        same = tuple(filter(self._is_new, self._by_form.get(old.form, ())))
        if same:
            return _Match(same, "a new test has the same code")
        tokens = self._renamed(old.tokens)
        likely = [
            *self._existing_by_token.may_have(_MIN_TOKENS_IN_EXISTING_TEST, tokens),
            *self._new_by_token.may_have(_MIN_TOKENS_IN_NEW_TEST, tokens),
        ]
        stand_ins = self._stand_ins(test, old, likely)
        holders = tuple(each for each in stand_ins if self._holds(each, old))
        if holders:
            return _Match(holders, "another test holds its words")
        return None

    def _regrouped(self, test: TestResult, old: Definition) -> _Match | None:
        """Return a new test in the same file with this one's title and all its assertions."""
        namesakes = self._new_by_title.get((test.file, _title(test.name)), ())
        for function in filterfalse(self._claimed.__contains__, namesakes):
            if old.assertions and self._has_assertions(function, old):
                why = "another group has a test with its title and assertions"
                return _Match((function,), why, claims=function)
        return None

    def _lookalike(self, test: TestResult, old: Definition) -> _Match | None:
        """Return the first new test that resembles this one and stands for no other."""
        likely = self._new_by_token.may_have(_MIN_SHARED_CALLS, self._renamed(source_calls(old)))
        for function in self._stand_ins(test, old, filterfalse(self._claimed.__contains__, likely)):
            if self._resembles(function, test, old):
                return _Match((function,), "a new test resembles it", claims=function)
        return None

    def _namesake(self, test: TestResult) -> _Match | None:
        """Return the first new test that has nearly this one's name, or its first lines."""
        for function in filterfalse(self._claimed.__contains__, self._new_functions):
            if _is_named_alike(function, test):
                return _Match((function,), "a new test is its namesake", claims=function)
            if self._begins_alike(function, test):
                return _Match((function,), "a new test has its first lines", claims=function)
        return None

    def _stand_ins(
        self, test: TestResult, old: Definition, among: Iterable[Function]
    ) -> Iterator[Function]:
        """Yield the other tests that call most of the same source, and may still assert."""
        calls = self._renamed(source_calls(old))
        for function in among:
            new = self._candidates[function]
            if function == _function_of(test):
                continue
            lost_its_assertions = old.assertions and not new.assertions
            # Any further call may be to a helper that asserts.
            if lost_its_assertions and source_calls(new) <= calls:
                continue
            if _share(calls, self._tokens_in_reach[function]) >= _MIN_SHARED_CALLS:
                yield function

    def _holds(self, function: Function, old: Definition) -> bool:
        """Return True if enough of an old test's tokens and literals are in this function."""
        reach = self._tokens_in_reach[function]
        tokens = _share(self._renamed(old.tokens), reach)
        literals = _share(old.literals, reach)
        if self._is_new(function):
            return tokens >= _MIN_TOKENS_IN_NEW_TEST and literals >= _MIN_LITERALS_IN_NEW_TEST
        if tokens < _MIN_TOKENS_IN_EXISTING_TEST or literals < _MIN_LITERALS_IN_EXISTING_TEST:
            return False
        return self._has_taken_words(function, old) or self._has_assertions(function, old)

    def _has_taken_words(self, function: Function, old: Definition) -> bool:
        """Return True if a test of the base lacked some of an old test's words until this change.

        Words that it had all along are no sign of a merge: `== 0` and `>= 0` have the same.
        """
        before = definition_of(self._gate_rows[function][0], self._roles, old=True)
        if before is None:
            return False  # which words it had is not known
        file, _ = function
        own = self._roles.old_outline(file) or Outline({})
        return not old.tokens <= before.tokens | own.helper_tokens(before)

    def _has_assertions(self, function: Function, old: Definition) -> bool:
        """Return True if a function makes each assertion of an old test, in the same spelling."""
        made = set(map(self._spelling, self._candidates[function].assertions))
        return made.issuperset(map(self._spelling, old.assertions))

    def _spelling(self, code: str) -> tuple[str, ...]:
        """Return the words and operators of some code in order, with the new names."""
        return tuple(self._renames.get(word, word) for word in re.findall(r"\w+|\S", code))

    def _resembles(self, function: Function, test: TestResult, old: Definition) -> bool:
        """Return True if a function is the old test with other values, or much like it."""
        new = self._candidates[function]
        before = self._renamed(old.tokens - old.literals)
        after = new.tokens - new.literals
        kept = _share(before, after)
        if min(kept, _share(after, before)) >= _MIN_SHARED_IDENTIFIERS:
            return True
        _, name = function
        kept_of_title = _share(_title_words(test.name), _title_words(name))
        return min(kept, kept_of_title) >= _MIN_SHARED_TITLE_AND_IDENTIFIERS

    def _begins_alike(self, function: Function, test: TestResult) -> bool:
        """Return True if the lines after the new name are those that came after the old one."""
        file, name = function
        if not file or not test.file:
            return False
        before = _words_after(test.name, self._roles.change.old_text(test.file))
        if not before:
            return False
        return before == _words_after(name, self._roles.change.new_text(file))

    @cached_property
    def _new_functions(self) -> list[Function]:
        return list(filter(self._is_new, self._gate_rows))

    def _is_new(self, function: Function) -> bool:
        """Return True if the base is known not to have had this test."""
        file, name = function
        if function in self._base_rows:
            return False
        if file not in self._roles.by_path:
            return self._knows_unchanged_files
        outline = self._roles.old_outline(file)
        return outline is None or name not in outline.tests

    @cached_property
    def _knows_unchanged_files(self) -> bool:
        """Return True if the base's results reach beyond the changed files."""
        return any(file not in self._roles.by_path for file, _ in self._base_rows)

    @cached_property
    def _candidates(self) -> dict[Function, Definition]:
        """Return the gate's tests that are new or in a changed file, where their code is known."""
        found = {}
        for function, rows in self._gate_rows.items():
            file, _ = function
            if file in self._roles.by_path or self._is_new(function):
                definition = definition_of(rows[0], self._roles, old=False)
                if definition:
                    found[function] = definition
        return found

    @cached_property
    def _by_form(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for function, definition in self._candidates.items():
            found.setdefault(definition.form, []).append(function)
        return found

    @cached_property
    def _new_by_title(self) -> dict[tuple[str, str], list[Function]]:
        found: dict[tuple[str, str], list[Function]] = {}
        for file, name in filter(self._is_new, self._candidates):
            found.setdefault((file, _title(name)), []).append((file, name))
        return found

    @cached_property
    def _tokens_in_reach(self) -> dict[Function, frozenset[str]]:
        """Return each candidate's tokens, with those of the constants and helpers that it names."""
        helpers = self._helpers()
        found = {}
        for (file, name), test in self._candidates.items():
            own = self._roles.new_outline(file) or Outline({})
            found[file, name] = test.tokens | own.helper_tokens(test) | helpers.helper_tokens(test)
        return found

    @cached_property
    def _new_by_token(self) -> WordIndex[Function]:
        new = filter(self._is_new, self._candidates)
        return WordIndex((function, self._tokens_in_reach[function]) for function in new)

    @cached_property
    def _existing_by_token(self) -> WordIndex[Function]:
        existing = filterfalse(self._is_new, self._candidates)
        return WordIndex((function, self._tokens_in_reach[function]) for function in existing)

    def _helpers(self) -> Outline:
        """Return the changed files that serve tests and define none, as one outline."""
        found: list[Statement] = []
        for path in self._roles.test_files(self._roles.by_path):
            if self._roles.is_test_module(path):
                continue
            outline = self._roles.new_outline(path)
            if outline:
                found += outline.statements
        return Outline({}, tuple(found))

    def _renamed(self, words: Iterable[str]) -> frozenset[str]:
        return frozenset(self._renames.get(word, word) for word in words)


def _function_of(test: TestResult) -> Function:
    return test.file, test.name


def _by_function(tests: Iterable[TestResult]) -> dict[Function, list[TestResult]]:
    found: dict[Function, list[TestResult]] = {}
    for test in tests:
        found.setdefault(_function_of(test), []).append(test)
    return found


def _title(name: str) -> str:
    """Return a test's name without the groups that it stands in."""
    return name.rpartition("::")[2]


def _title_words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z]+|\d+", _title(name).lower())) - {"test"}


def _is_named_alike(function: Function, test: TestResult) -> bool:
    """Return True for the same title anywhere, or nearly the same name in the same file."""
    file, name = function
    if _title(name) == _title(test.name):
        return True
    if file != test.file:
        return False
    return SequenceMatcher(None, name, test.name).ratio() >= _MIN_NAME_SIMILARITY


def _words_after(name: str, text: str) -> list[str]:
    """Return the words in the first few lines after a test's title, up to an empty line."""
    rest = text.partition(_title(name))[2]
    first_lines = "\n".join(rest.split("\n")[:_LINES_COMPARED])
    return first_lines.partition("\n\n")[0].split()


def _is_imported(path: str, by: Outline) -> bool:
    stem = path.rpartition("/")[2].partition(".")[0]
    return any(each.effect is Effect.IMPORT and stem in each.form for each in by.statements)


def _share(words: frozenset[str], among: frozenset[str]) -> float:
    """Return the fraction of `words` that are `among` the others. That of no words is 1."""
    if not words:
        return 1
    return len(words & among) / len(words)
