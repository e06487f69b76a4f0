"""What the cross-run asks of a language. Each default knows nothing, which costs time but accuses nobody."""

from collections.abc import Iterable, Mapping

from toprope.checks.crossrun.languages.outline import Outline, Shortcut, Trick

# Begins the name of what `blend` puts in the place of a documented item that the source does not have.
ORPHAN = "toprope_doc__"

NO_PARSER = "toprope has no parser for that language"
TOO_DEEP = "it is nested too deeply"
TOO_LITTLE_MEMORY = "there was too little memory to parse it"


class Language:
    def problem(self, text: str) -> str:
        """Why some of a file cannot be parsed; empty if all of it can."""
        return NO_PARSER

    def outline(self, text: str) -> Outline | None:
        """The tests in a file and what surrounds them; None if it cannot be parsed."""
        return None

    def shortcuts(self, text: str) -> Iterable[Shortcut | Trick]:
        """Candidates for `special-cased` in a source file, less its inline tests."""
        return ()

    def answers(self, text: str, function: str) -> frozenset[str]:
        """The literals that a function may return: all that it names, less thresholds, factors and errors."""
        return frozenset()

    def inline_tests(self, text: str) -> str:
        """The part of a source file that is tests, in a form that comments and layout do not change."""
        return ""

    def merge_inline_tests(self, source: str, tests: str) -> str:
        """The first version of a source file with the inline tests of the second."""
        return source

    def make_imports_optional(self, text: str, imports_of: str = "") -> str:
        """A test file that still loads where a name it imports is gone, so that only the tests that use it fail.

        A name that `imports_of`, another version of the file, imports from elsewhere is then sought there too.
        """
        return text

    def stub(self, text: str, marks: Mapping[tuple[int, int], str], is_test_file: bool) -> str:
        """A file in which the test code at each line and column, which does not compile, fails with that mark."""
        return text

    def is_private(self, name: str, source: str) -> bool:
        """Whether a `Result.missing` was no part of the interface. `source` is the base's changed source."""
        return any(
            part.startswith("_") and not part.endswith("__")
            for part in name.replace("/", ".").split(".")
        )


class MissingGrammar(Language):
    """Stands in for a language whose parser is not installed."""

    def __init__(self, module: str | None) -> None:
        self._module = module

    def problem(self, text: str) -> str:
        return (
            f"its parser, {self._module}, cannot be imported; install toprope with its dependencies"
        )
