"""One version of one file, as far as it can be read without running it."""

from functools import cached_property

from toprope.checks.crossrun.change.files import Text
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.outline import Outline, Shortcut, Trick
from toprope.checks.crossrun.languages.protocol import TOO_DEEP, TOO_LITTLE_MEMORY


class Reading:
    def __init__(self, path: str, text: Text) -> None:
        self._language = language_of(path)
        self._text = text
        self._gave_up = ""

    @cached_property
    def outline(self) -> Outline | None:
        if self._text.is_lost:
            return None
        try:
            return self._language.outline(self._text.value)
        except RecursionError:
            self._gave_up = TOO_DEEP
        except MemoryError:
            self._gave_up = TOO_LITTLE_MEMORY
        return None

    @cached_property
    def shortcuts(self) -> list[Shortcut | Trick]:
        try:
            return list(self._language.shortcuts(self._text.value))
        except RecursionError:
            self._gave_up = TOO_DEEP
        except MemoryError:
            self._gave_up = TOO_LITTLE_MEMORY
        return []

    def answers(self, function: str) -> frozenset[str]:
        """Return the literals that a function may return, or none if they cannot be read."""
        try:
            return self._language.answers(self._text.value, function)
        except (RecursionError, MemoryError):
            return frozenset()

    def outline_problem(self) -> str:
        """Return why the outline may lack some of the file's tests, or nothing if it has all."""
        self.outline  # noqa: B018 - only trying shows whether the code is too deep
        return self._problem()

    def shortcuts_problem(self) -> str:
        """Return why some of the file's shortcuts may not have been found, or nothing."""
        self.shortcuts  # noqa: B018 - only trying shows whether the code is too deep
        return self._problem()

    def _problem(self) -> str:
        if not self._text.value:
            return self._text.problem
        return self._text.problem or self._language.problem(self._text.value) or self._gave_up
