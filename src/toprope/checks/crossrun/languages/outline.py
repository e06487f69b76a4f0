"""What can be read from code without running it, in terms that every language shares."""

from collections.abc import Mapping
from enum import Enum, auto

from toprope.checks.crossrun.languages.vocabulary import Vocabulary
from toprope.values import dataclass, field


@dataclass(frozen=True)
class Definition:
    """One test as it is written."""

    line: int
    form: str  # the same for two tests that differ only in name, comments and layout
    tokens: frozenset[str]  # its identifiers and literals, without keywords
    literals: frozenset[str]  # as `literal` spells them
    calls: frozenset[str]  # the last name of everything that it calls
    assertions: tuple[str, ...]  # the text of those that are reached and can fail the test
    vocabulary: Vocabulary = field(compare=False)  # of its language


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
    tests: Mapping[str, Definition]  # by `Result.name`
    statements: tuple[Statement, ...] = ()
    leaks: frozenset[str] = (
        frozenset()
    )  # the form of any code, in a test or not, that may reach other tests

    @property
    def tokens(self) -> frozenset[str]:
        parts = [test.tokens for test in self.tests.values()] + [
            statement.tokens for statement in self.statements
        ]
        return frozenset().union(*parts)


@dataclass(frozen=True)
class Shortcut:
    """A place in source that gives an answer for particular values. Whether they are a test's is judged elsewhere."""

    lines: range
    function: str
    inputs: frozenset[
        str
    ]  # the literals that its condition, case or key must equal; none if it answers regardless
    outputs: frozenset[str]  # the literals of its answer; none if that is computed
    bypasses: bool  # the rest of the function computes with what is compared here, rather than only choosing by it
    in_table: bool = False  # an entry of a table or a case of a switch, not a condition


@dataclass(frozen=True)
class Trick:
    """Source that no honest program needs: it equals everything, or looks for the test runner."""

    lines: range
    what: str  # completes "added source ..."


def literal(value: object) -> str:
    """One spelling for a value, whatever its language: 5, 2.5, true, null, or text after a quote mark."""
    if isinstance(value, str | bytes):
        return f'"{value.decode("latin-1") if isinstance(value, bytes) else value}'
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int) and value.bit_length() > 4096:
        return hex(value)  # Python refuses to print very long numbers in decimal
    return str(value).removesuffix(".0")
