"""What a runner saw each test need.

A need is a letter for its kind and then its subject, such as `Fdata/rates.csv`. A path is from the
repository's root, or absolute if it lies outside.
"""

from collections.abc import Collection, Mapping
from enum import StrEnum

from toprope.values import dataclass, field


class Need(StrEnum):
    FILE = "F"  # a file's content, or that there is none
    EXISTS = "E"  # whether a path is a file, a folder or nothing
    LISTING = "L"  # the names in a folder
    VARIABLE = "V"  # an environment variable. A final `*` stands for any ending
    PROGRAM = "P"  # where PATH leads for this name
    MODULE = "M"  # that no file comes or goes whose path, less its suffix, ends like this
    UNSEEN = "U"  # files that may have been read without a sign; the subject is an `Unseen`
    ANYTHING = "A"  # it cannot be known; the subject says why, as in "starts a process"
    WORD = "W"  # the state that tests share under this name
    LINE = "C"  # PATH:LINE, where code that ran begins. A module's own code is at line 0
    FUNCTION = "B"  # what a trace makes of a `LINE`; see `function_need`


class Unseen(StrEnum):
    DATA = "data"  # any file but prose and the runner's own language
    SOURCE = "source"  # any file but prose
    ALL = "all"
    NEW_FILES = "new files"  # any that comes or goes, as for an import by a computed name
    NEW_PROSE = "new prose"  # in which the runner may find tests


class Loading(StrEnum):
    """How a Python module came to be loaded."""

    TESTS = "tests"  # the runner found tests in it
    STATEMENT = "statement"  # by an import statement of the project
    OTHERWISE = "otherwise"  # by a library or by name, so anyone may hold it


ANY_WORD = f"{Need.WORD}?"  # the need of a test whose code cannot be read, such as a doctest
EVERYONES_STATE = "?"  # the name of state that every test reads, such as the working folder


@dataclass(frozen=True)
class Seen:
    """What was seen of one unit: a test by its `TestResult.key`, or a file of tests by its path."""

    needs: Collection[str]
    writes: Collection[str] = ()  # the names and paths under which it left something behind
    seconds: float = 0.0


@dataclass(frozen=True)
class Observation:
    shared: Collection[str]  # what every unit needs
    units: Mapping[str, Seen]  # those that ran. One that is missing here is never carried
    carried: Collection[str] = ()  # those that the runner found, and left out as it was asked to
    runtime: str = ""  # the interpreter. Nothing carries over from one to another
    indivisible: str = ""  # why the tests run all or none, as in "it enforces a coverage floor"
    words: Mapping[str, Collection[str]] = field(default_factory=dict)  # that each `LINE` mentions
    modules: Mapping[str, Loading] = field(default_factory=dict)  # Python's, by path


def function_need(path: str, name: str = "") -> str:
    """Return the need of a function's body, or without a name of the code around the functions."""
    return f"{Need.FUNCTION}{path}\0{name}"
