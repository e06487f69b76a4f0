"""What has been found while a gate's command is followed through the repository's files."""

from collections.abc import Callable

from toprope.shell.files import Files, Script, ignore_nothing
from toprope.shell.invocation import Invocation
from toprope.shell.walk import Step


class Line:
    """A command line that a file holds, and that is still to be followed."""

    def __init__(self, text: str, folder: str, is_guess: bool = False, script: str = "") -> None:
        self.text = text
        self.folder = folder
        self.is_guess = is_guess  # the scripts of a guess are compared, but no copy runs it
        self.script = script  # the path of the shell script whose text this is


class Expansion:
    def __init__(
        self, files: Files, is_under_test: Callable[[str], object] = ignore_nothing
    ) -> None:
        """`is_under_test` knows the files that the policy declares to be tests or source."""
        self.files = files
        self.is_under_test = is_under_test
        self.invocations: list[Invocation] = []  # the programs that are plainly started
        self.scripts: dict[str, Script] = {}  # by the label that a person knows it by
        self.doubts: list[str] = []  # what could not be followed
        self.shell_scripts: set[str] = set()
        self.matches: dict[str, list[str]] = {}  # the scripts that each pattern finds
        self.test_patterns: set[str] = set()  # those that find tests, which are not followed
        self.guessed_labels: set[str] = set()  # a workspace spells these scripts its own way
        self.step_count = 0
        self._followed: set[tuple[object, bool]] = set()

    def add_invocation(self, argv: list[str], folder: str, step: Step) -> None:
        if not step.is_guess:
            self.invocations.append(Invocation(tuple(argv), folder, step.variables))

    def is_first(self, key: object, step: Step) -> bool:
        """Note that `step` reaches `key`, and return True if it is yet to be followed.

        What only a guess has reached is followed again once the gate plainly runs it.
        """
        if (key, False) in self._followed or (key, step.is_guess) in self._followed:
            return False
        self._followed.add((key, step.is_guess))
        return True
