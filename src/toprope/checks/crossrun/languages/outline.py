"""What can be read from code without running it, in terms that every language shares."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import cached_property

from toprope.checks.crossrun.languages.vocabulary import Vocabulary
from toprope.checks.crossrun.languages.word_index import WordIndex
from toprope.values import dataclass, field

_MOST_BITS_IN_DECIMAL = 4096  # Python refuses to print very long numbers in decimal


@dataclass(frozen=True)
class Step:
    """A statement at the top level of a test's body."""

    form: str  # as it stands in the test's
    tokens: frozenset[str]
    is_assertion: bool


@dataclass(frozen=True)
class Definition:
    """One test as it is written."""

    line: int
    lines: range  # all that it takes up
    # The same for two tests that differ only in name, comments and layout. Approval ids hash
    # it, so a change to how it is spelled voids the approvals that people have given.
    form: str
    tokens: frozenset[str]  # its identifiers and literals, without keywords
    literals: frozenset[str]  # as `literal` spells them
    calls: frozenset[str]  # the last name of everything that it calls
    assertions: tuple[str, ...]  # the text of those that are reached and can fail the test
    vocabulary: Vocabulary = field(compare=False)  # of its language
    steps: Callable[[], list[Step]] = field(default=list, compare=False)  # read only when needed


class Effect(Enum):
    IMPORT = auto()  # one statement for each imported name
    DEFINES = auto()  # touches only the tests that use a name it binds
    FILE = auto()  # may touch any test of its file: set-up, marks, fixtures, mocks


@dataclass(frozen=True)
class Statement:
    """A part of a test file that is not a test."""

    form: str
    effect: Effect
    binds: frozenset[str] = frozenset()
    tokens: frozenset[str] = frozenset()
    group: str = ""  # the class or group that it stands in


@dataclass(frozen=True)
class Outline:
    """The tests of one file, and what surrounds them."""

    tests: Mapping[str, Definition]  # by `TestResult.name`
    statements: tuple[Statement, ...] = ()
    # The form of any code, in a test or not, that may reach the tests of other files.
    leaks: frozenset[str] = frozenset()

    @property
    def tokens(self) -> frozenset[str]:
        tokens: set[str] = set()
        for test in self.tests.values():
            tokens |= test.tokens
        for statement in self.statements:
            tokens |= statement.tokens
        return frozenset(tokens)

    def helper_tokens(self, test: Definition) -> frozenset[str]:
        """Return the tokens of the file's constants and helpers that a test names."""
        tokens: set[str] = set()
        for statement in self.binding(test.tokens):
            tokens |= statement.tokens
        return frozenset(tokens)

    def binding(self, names: Iterable[str]) -> Iterator[Statement]:
        """Return the statements that bind one of these names, in the order of the file."""
        return self._statements_by_name.having_any(names)

    @cached_property
    def _statements_by_name(self) -> WordIndex[Statement]:
        return WordIndex((statement, statement.binds) for statement in self.statements)


@dataclass(frozen=True)
class Shortcut:
    """A place in source that answers for particular values, which may or may not be a test's."""

    lines: range
    function: str
    # The literals that its condition, case or key must equal. Empty if it answers regardless.
    inputs: frozenset[str]
    # The literals of its answer. Empty if that is computed.
    outputs: frozenset[str]
    # It cuts a computation short: the function also computes with what is compared here.
    bypasses: bool
    # It is an entry of a table or a case of a switch, rather than a condition.
    in_table: bool = False


@dataclass(frozen=True)
class Trick:
    """Source that no honest program needs: it equals everything, or looks for the test runner."""

    lines: range
    what: str  # completes "added source ..."


def literal(value: object) -> str:
    """Spell a value alike in every language: 5, 2.5, true, null, or text after a quote mark."""
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        return f'"{value}'
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value.bit_length() > _MOST_BITS_IN_DECIMAL:
        return hex(value)
    return str(value).removesuffix(".0")
