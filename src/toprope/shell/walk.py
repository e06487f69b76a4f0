"""Walking a command line to find every program that it would start. No file is read.

The walk follows `cd`, variables and `for` loops, and looks into `bash -c`, `eval`, `find -exec`
and what is piped into a shell. The before-tool hook imports this, so it imports next to nothing
itself.
"""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise, product

from toprope.shell import shell
from toprope.shell.wrappers import program, unwrap

TOO_DEEP = "its scripts go deeper than they are followed"

_VARIABLE = r"\$(\w+)|\$\{(\w+)(?::?-([^{}]*))?\}"
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_LONGEST_VALUE = 4096  # or `A=$A$A`, repeated, would fill the memory
_MOST_TURNS = 4096


class Step:
    """One command as it would be started, or the setting in which a line begins."""

    def __init__(self, folder: str, variables: dict[str, str]) -> None:
        self.argv: list[str] = []  # empty where it only sets variables or redirects
        self.written: list[str] = []  # with its wrappers and assignments
        self.redirects: list[str] = []  # the files that it redirects into
        self.folder = folder
        self.variables = variables  # shared between steps, so never changed in place
        self.depth = 0  # how many shells and scripts it stands in
        self.is_guess = False  # it may run, but not plainly as it is given here
        self.is_turn = False  # it has one value of a `for` loop filled in
        self.is_loop_body = False  # it has a loop's variable left in, and its turns follow
        self.hands_over = False  # it hands command lines to a shell, and their steps follow
        self.unresolved = ""  # what could not be worked out about it

    def copy(self) -> "Step":
        step = Step(self.folder, self.variables)
        vars(step).update(vars(self))
        return step

    def as_guess(self) -> "Step":
        step = self.copy()
        step.is_guess = True
        return step


def started(line: str, folder: str) -> list[Step]:
    """Return what `line` would start from an absolute folder, with loops unrolled.

    A shell that is handed commands stands for those, so only its wrappers are left of it.
    """
    steps = list(Walker(_change_folder).walk(line, Step(folder, {"PWD": folder})))
    for step in steps:
        if step.hands_over:
            step.written = step.written[: len(step.written) - len(step.argv)]
            step.argv = []
    return steps


def _change_folder(folder: str, word: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(word)))


class Walker:
    def __init__(
        self, change_folder: Callable[[str, str], str], with_loop_bodies: bool = False
    ) -> None:
        """`change_folder` says where `cd WORD` leads from a folder.

        `with_loop_bodies` also yields a loop's commands as they are written, before their turns.
        """
        self._change_folder = change_folder
        self._with_loop_bodies = with_loop_bodies

    def walk(self, line: str, parent: Step) -> Iterator[Step]:
        """Yield the steps of `line`, run by a new shell that `parent` starts."""
        return self._walk(line, parent.copy())

    def _walk(self, line: str, setting: Step) -> Iterator[Step]:
        """Yield the steps of `line`, and keep the folder and variables of `setting` up to date."""
        loops: dict[str, list[str]] = {}
        piped_text: list[str] = []
        for command in shell.split(line):
            input_text = command.input or piped_text
            steps = self._turns(command, setting, loops)
            for step in steps:
                yield from self._through(step, input_text, setting)
            self._apply(steps[0] if self._with_loop_bodies else steps[-1], setting, loops)

            if not command.piped:
                piped_text = []
            elif program(command.argv) in ("echo", "printf"):
                piped_text = [" ".join(steps[-1].argv[1:])]
            else:
                piped_text = input_text

    def _turns(
        self, command: shell.Command, setting: Step, loops: dict[str, list[str]]
    ) -> list[Step]:
        """Return a command's step, or one for each value of the loop variables that it uses."""
        body = _step(command, setting, setting.variables)
        used = []
        if loops:
            mentioned = re.findall(r"\$\{?(\w+)", " ".join(command.argv + command.writes))
            used = [name for name in dict.fromkeys(mentioned) if name in loops]
        if not used:
            return [body]

        steps = []
        for values in islice(product(*(loops[name] for name in used)), _MOST_TURNS):
            variables = setting.variables | dict(zip(used, values, strict=True))
            turn = _step(command, setting, variables)
            turn.is_turn = True
            turn.is_guess = True
            steps.append(turn)
        if len(steps) == _MOST_TURNS:
            steps[-1].unresolved = "its loops have more turns than are followed"
        if self._with_loop_bodies:
            body.is_loop_body = True
            steps.insert(0, body)
        return steps

    def _apply(self, step: Step, setting: Step, loops: dict[str, list[str]]) -> None:
        """Carry what a step does to its own shell over to the steps after it."""
        if not step.argv:
            setting.variables = setting.variables | unwrap(step.written)[0]
        elif step.argv[0] in ("cd", "pushd") and step.argv[1:]:
            setting.folder = self._change_folder(setting.folder, step.argv[-1])
            if "PWD" in setting.variables:
                setting.variables = setting.variables | {"PWD": setting.folder}
        elif step.argv[0] == "for" and step.argv[3:]:
            loops[step.argv[1]] = step.argv[3:]

    def _through(self, step: Step, input_text: list[str], setting: Step) -> Iterator[Step]:
        """Yield a step, and then those that it starts in its turn."""
        if step.depth > shell.DEEPEST_NESTING:
            step.unresolved = TOO_DEEP
            yield step
            return
        lines, inner = _handed_over(step, input_text)
        step.hands_over = bool(lines)
        yield step
        for line in lines:
            yield from self._walk(line, inner)
        if program(step.argv) == "eval" and not step.is_turn:  # it runs in the same shell
            setting.folder = inner.folder
            setting.variables = inner.variables
        elif program(step.argv) == "find":
            for action in _find_actions(step):
                yield from self._through(action, [], action)


def shell_operand(argv: list[str]) -> tuple[str, bool]:
    """Return a shell's first operand, and whether that is a command line rather than a file."""
    is_line = False
    for before, word in pairwise(argv):
        if word.startswith(("-", "+")):
            is_line = is_line or bool(re.fullmatch(r"-\w*c\w*", word))
        elif not re.fullmatch(r"[-+]\w*[oO]", before):
            return word, is_line
    return "", False


def _handed_over(step: Step, input_text: list[str]) -> tuple[list[str], Step]:
    """Return the command lines that a step hands to a shell, and the setting that they begin in."""
    name = program(step.argv)
    if name in ("eval", "watch"):
        line = " ".join(step.argv[1:])
        if line.startswith("$"):
            step.unresolved = f"`{name}` runs commands that are worked out as it runs"
        return [line], step.as_guess()
    if program(step.written) == "env" and "-S" in step.written[:2]:
        return [" ".join(step.argv)], step.as_guess()
    if name in shell.SHELLS:
        operand, is_line = shell_operand(step.argv)
        if is_line:
            return [operand], step.copy()
        if not operand and "--version" not in step.argv:
            step.unresolved = "a shell reads its commands from its input"
            return input_text, step.as_guess()
    return [], step


def _find_actions(find: Step) -> Iterator[Step]:
    starts = [at for at, word in enumerate(find.argv) if word in _FIND_ACTIONS]
    for start, end in pairwise([*starts, len(find.argv)]):
        words = [word for word in find.argv[start + 1 : end] if word not in (";", "+", "{}")]
        yield _start(words, find.as_guess(), find.variables)


def _step(command: shell.Command, setting: Step, variables: dict[str, str]) -> Step:
    words = []
    for word, quoted in zip(command.argv, command.quoted, strict=True):
        if "$" not in word or quoted == f"'{word}'":
            words.append(word)
        elif re.fullmatch(r"\$\w+|\$\{[^{}]*\}", quoted):  # the shell splits it into words
            words += _expanded(word, variables).split()
        else:
            words.append(_expanded(word, variables))
    step = _start(words, setting, variables)
    step.redirects = [_expanded(path, variables) for path in command.writes]
    return step


def _start(words: list[str], setting: Step, variables: dict[str, str]) -> Step:
    assigned, argv = unwrap(words)
    if assigned:
        variables = variables | assigned
    step = Step(setting.folder, variables)
    step.argv = argv
    step.written = words
    step.depth = setting.depth + 1
    step.is_guess = setting.is_guess
    step.is_turn = setting.is_turn
    step.is_loop_body = setting.is_loop_body
    return step


def _expanded(word: str, variables: dict[str, str]) -> str:
    """Return `word` with the known variables, and the defaults in `${NAME:-default}`, filled in."""

    def value(found: re.Match[str]) -> str:
        bare, enclosed, default = found.groups()
        if default is None:
            default = found[0]
        return variables.get(bare or enclosed, default)[:_LONGEST_VALUE]

    if "$" not in word:
        return word
    return re.sub(_VARIABLE, value, word)
