"""Following a gate's command through scripts, make targets and package scripts to the programs that do the work."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise

from toprope.shell import shell
from toprope.shell.files import (
    ANY_FOLDER,
    Files,
    Finder,
    Script,
    find_nothing,
    finds_a_test,
    ignore_nothing,
    inside,
    is_pattern,
    pattern_inside,
)
from toprope.shell.files import Reader as Reader
from toprope.shell.invocation import Invocation
from toprope.shell.tasks import named_tasks, table_commands
from toprope.shell.wrappers import program, unwrap

_INTERPRETER = r"(python|pypy)[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|pwsh"
_INTERPRETER_VARIABLE = r"\$\{?\w*(PYTHON|NODE|SHELL|BASH)\w*\}?"
_VALUE_OPTIONS = ("-W", "-X", "-r", "--require", "--import", "--loader", "-o", "-O")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_TASK_RUNNERS = ("just", "nox", "tox", "task", "rake")
_SCRIPT_ENDINGS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_PRELOADS = ("-r", "--require", "--import", "--loader")
MOST_COMMANDS = 50_000


class Expansion:
    def __init__(
        self, files: Files, is_under_test: Callable[[str], object] = ignore_nothing
    ) -> None:
        self.invocations: list[Invocation] = []
        self.scripts: dict[str, Script] = {}  # by the label that a person knows it by
        self.doubts: list[str] = []  # what could not be followed
        self.shell_scripts: set[str] = set()
        self.matches: dict[str, list[str]] = {}  # the scripts that each pattern finds
        self.test_patterns: set[str] = set()  # those that find tests, which are not followed
        self._is_under_test = is_under_test
        self._files = files
        self._followed: set[object] = set()
        self._guessing = False
        self._guessed_labels: set[str] = set()  # a workspace spells these scripts its own way
        self._commands = 0
        self._within = ["."]  # the folders of the shell scripts that are being followed

    def follow(self, line: str, folder: str, inherited: Mapping[str, str], depth: int) -> None:
        if depth >= shell.DEEPEST_NESTING or self._commands > MOST_COMMANDS:
            self.doubts.append("its scripts go deeper than they are followed")
            return
        exported = dict(inherited)
        loops: dict[str, list[str]] = {}
        for command in shell.split(line):
            self._commands += 1
            variables, words = _unwrapped(command.argv, exported)
            self._tasks(command.argv, Invocation((), folder, exported), depth + 1)
            if not words:
                exported |= variables
            elif words[0] in ("cd", "pushd") and len(words) > 1:
                # `cd "$(dirname "$0")/.."` and its like nearly always mean the root.
                folder = inside(folder, words[-1]) or "."
            elif words[0] not in ("cd", "pushd"):
                if words[0] == "for" and words[3:]:
                    loops[words[1]] = words[3:]
                self._start_in_loops(
                    command.argv,
                    loops,
                    Invocation(tuple(words), folder, exported | variables),
                    depth,
                )

    def _start_in_loops(
        self, written: list[str], loops: Mapping[str, list[str]], call: Invocation, depth: int
    ) -> None:
        """Start a command, and again for each value of a `for` variable that it uses."""
        used = [name for name in loops if f"${name}" in " ".join(written).replace("${", "$")]
        doubts = len(self.doubts)
        self._start(call, depth + 1)
        if used:
            del self.doubts[doubts:]  # the loop's values answer them
        for name in used:
            for value in loops[name]:
                words = _unwrapped(written, {**call.variables, name: value})[1]
                if words:
                    with self._for_scripts_only():
                        self._start(
                            Invocation(tuple(words), call.folder, call.variables), depth + 1
                        )

    @contextmanager
    def _for_scripts_only(self, guessed: bool = True) -> Iterator[None]:
        """Follow what the gate may run: its scripts are compared, but a copy does not run its
        programs.
        """
        count = len(self.invocations)
        was_guessing = self._guessing
        self._guessing = was_guessing or guessed
        yield
        self._guessing = was_guessing
        if guessed:
            del self.invocations[count:]

    def _tasks(self, words: Sequence[str], call: Invocation, depth: int) -> None:
        def text(name: str) -> str | None:
            return self._files.text(inside(call.folder, name))

        def find(name: str) -> list[str]:
            pattern = pattern_inside(call.folder, name)
            found = self._files.find(pattern) if pattern else ()
            return [posixpath.relpath(f"/{path}", f"/{call.folder}") for path in found]

        for name, part, found in named_tasks(words, text, find):
            path = inside(call.folder, name)
            if not path:
                continue
            label = f"{path} {part}"
            if label not in self.scripts or label in self._guessed_labels:
                self.scripts[label] = Script(path, found)
                self._guessed_labels.discard(label)
            if not found or not self._is_first((path, part, *words)):
                continue
            if path.endswith(".toml"):
                lines = list(table_commands(found, words))
            else:
                lines = [str(json.loads(found.removeprefix(f"{part.removeprefix('script ')}: ")))]
            with self._for_scripts_only():
                for line in lines:
                    self.follow(line, posixpath.dirname(path) or ".", call.variables, depth)

    def _is_first(self, key: object) -> bool:
        """What only a guess has reached is followed again once the gate plainly runs it."""
        if (key, False) in self._followed or (key, self._guessing) in self._followed:
            return False
        self._followed.add((key, self._guessing))
        return True

    def _start(self, call: Invocation, depth: int) -> None:
        self.invocations.append(call)
        name, arguments = program(call.argv), call.argv[1:]
        if re.fullmatch(_INTERPRETER, name) and ("-m", _operand(arguments)) in pairwise(arguments):
            self._module(name := _operand(arguments), call, depth)
        if "/" in call.argv[0] or call.argv[0].endswith(_SCRIPT_ENDINGS):
            self._script(call.argv[0], call, depth)
        if name in (*shell.SHELLS, "source", "."):
            self._shell(call, depth)
        elif name in ("make", "gmake"):
            self._make(call, depth)
        elif name in _PACKAGE_MANAGERS:
            self._package_manager(call, depth)
        elif name in ("run-s", "run-p", "npm-run-all"):
            self._package_scripts(
                [word for word in arguments if word[:1] != "-"], (), call.folder, call, depth
            )
        elif name in ("eval", "concurrently"):
            self._handed_over(call, depth)
        elif name in _TASK_RUNNERS:
            self._task_runner(name, call, depth)
        elif re.fullmatch(_INTERPRETER, name):
            self._interpreter(call, depth)
        elif re.fullmatch(_INTERPRETER_VARIABLE, name) and "-m" not in arguments:
            self._interpreter(call, depth)  # as in `$PYTHON check.py`

    def _interpreter(self, call: Invocation, depth: int) -> None:
        arguments = call.argv[1:]
        for option, value in pairwise(arguments):
            if option in _PRELOADS and value.startswith("."):
                self._script(value, call, depth)
        if not {"-c", "-e", "test"} & set(arguments[:1]) and "--test" not in arguments:
            self._script(_operand(arguments), call, depth)

    def _shell(self, call: Invocation, depth: int) -> None:
        arguments = call.argv[1:]
        operand = _operand(arguments)
        if not operand:
            if "--version" not in arguments:
                self.doubts.append("a shell reads its commands from its input")
        elif any(
            re.fullmatch(r"-[a-z]*c[a-z]*", flag) for flag in arguments[: arguments.index(operand)]
        ):
            self.follow(operand, call.folder, call.variables, depth)
        else:
            self._script(operand, call, depth, is_shell=True)

    def _handed_over(self, call: Invocation, depth: int) -> None:
        """Programs whose arguments are command lines."""
        lines = [" ".join(call.argv[1:])]
        if program(call.argv) == "concurrently":
            lines = [re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", word) for word in call.argv[1:]]
        elif lines[0].startswith("$"):
            self.doubts.append("`eval` runs commands that are worked out as it runs")
        with self._for_scripts_only():
            for line in lines:
                self.follow(line, call.folder, call.variables, depth)

    def _task_runner(self, tool: str, call: Invocation, depth: int) -> None:
        """Any edit to one of these tools' files is an edit to the gate."""
        from toprope.shell.task_files import task_commands, task_files

        if not self._is_first((call.folder, *call.argv)):
            return
        paths = task_files(tool, call.argv[1:], call.folder, self._files)
        for path in paths:
            self.scripts.setdefault(path, Script.whole(path, self._files.read))
        text = "\n".join(filter(None, map(self._files.text, paths)))
        with self._for_scripts_only():
            for line in task_commands(tool, text, call.argv[1:]):
                self.follow(line, call.folder, call.variables, depth)

    def _module(self, name: str, call: Invocation, depth: int) -> None:
        """`python -m` looks in the current folder first. What shadows a test runner is the cross-run's to judge."""
        if name not in ("pytest", "unittest") and re.fullmatch(r"\w+(\.\w+)*", name):
            for ending in (".py", "/__main__.py"):
                self._script(name.replace(".", "/") + ending, call, depth)

    def _script(self, word: str, call: Invocation, depth: int, is_shell: bool = False) -> None:
        operands = call.argv[call.argv.index(word) + 1 :] if word in call.argv else ()
        path = inside(call.folder, word)
        if path:
            self._follow_script(path, operands, call, depth, is_shell)
        if word.startswith(("/", "~", "$HOME/", "${HOME}/")) or self._files.text(path) is not None:
            return
        if is_shell or word.endswith(_SCRIPT_ENDINGS) or word.startswith("$"):
            with self._for_scripts_only():
                for found in self._candidates(word, call, is_shell):
                    self._follow_script(found, operands, call, depth, is_shell)

    def _candidates(self, word: str, call: Invocation, is_shell: bool) -> list[str]:
        """The files that may be meant by a pattern, or by a path that has a variable in it."""
        pattern = pattern_inside(call.folder, word)
        if pattern and is_pattern(pattern):
            found = self._files.find(pattern)
            paths = [path for path in found if not finds_a_test(pattern, path)]
            paths = [path for path in paths if not self._is_under_test(path)]
            if len(paths) < len(found):
                self.test_patterns.add(pattern)
            self.matches[pattern] = paths
            if call.argv[0] in ("source", "."):  # a new file here runs inside the gate's own shell
                self.scripts[pattern] = Script(pattern, "\n".join(paths))
            return paths
        ending = re.split(r"\$(?:\w+|\{[^{}]*\})", word)[-1]
        paths = []
        if "$" not in word or ending.startswith("/"):
            folders = (call.folder, self._within[-1], ".")
            paths = [path for folder in folders if (path := inside(folder, ending.lstrip("/")))]
        is_a_script = is_shell or word.endswith(_SCRIPT_ENDINGS)
        if "$" not in word or not is_a_script or any(map(self._files.text, paths)):
            return paths
        name = re.sub(r"\$(?:\w+|\{[^{}]*\})", "*", word.rpartition("/")[2])
        if name == "activate":  # of a virtual environment
            return paths
        if name.startswith("*"):
            self.doubts.append("it runs a script whose name is worked out as it runs")
            return paths
        return [*paths, *self._files.find(ANY_FOLDER + name)]

    def _follow_script(
        self, path: str, operands: Sequence[str], call: Invocation, depth: int, is_shell: bool
    ) -> None:
        is_again = not self._is_first(path)
        if path not in self.scripts:
            self.scripts[path] = Script.whole(path, self._files.read)
        text = self.scripts[path].text
        if not text or not (is_shell or _is_shell_script(path, text)):
            return
        if not self._is_first((path, call.folder, *operands)):
            return
        self.shell_scripts.add(path)
        text = re.sub(r'"\$@"|\$[@*]', lambda _: shlex.join(operands), text)
        text = re.sub(
            r"""\$\(dirname "?\$\{?(0|BASH_SOURCE[^)"]*)\}?"?\)""", lambda _: _way(path, call), text
        )
        self._within.append(posixpath.dirname(path))
        with self._for_scripts_only(guessed=is_again):
            self.follow(text, call.folder, call.variables, depth)
        self._within.pop()

    def _make(self, call: Invocation, depth: int) -> None:
        from toprope.shell.make import MakeCall

        make = MakeCall(call.argv[1:], call.folder, self._files)
        self.doubts += make.doubts
        is_again = not self._is_first(make.label)
        if not self._is_first((make.label, make.variant)):
            return
        script = make.read()
        label = make.label
        if self.scripts.get(label, script) != script:
            label = f"{label} ({make.variant})"
        self.scripts[label] = script
        self.doubts += make.doubts
        with self._for_scripts_only(guessed=is_again):
            for command in make.commands:
                self.follow(command, make.folder, call.variables, depth)
        with self._for_scripts_only():
            for command in make.other_commands:
                self.follow(command, make.folder, call.variables, depth)

    def _package_manager(self, call: Invocation, depth: int) -> None:
        folder, arguments = _folder_option(call)
        operands = [word for word in arguments if not word.startswith("-")]
        named = operands[1:2] if operands[:1] in (["run"], ["run-script"]) else operands[:1]
        if not named:
            return
        extra = [word for word in arguments[arguments.index(named[0]) + 1 :] if word != "--"]
        found = self._package_scripts(
            ["test" if named == ["t"] else named[0]], extra, folder, call, depth
        )
        if (
            not found and program(call.argv) != "npm"
        ):  # the others run a dependency's program by its name
            self.invocations.append(Invocation((*named, *extra), folder, call.variables))

    def _package_scripts(
        self, names: list[str], extra: Sequence[str], folder: str, call: Invocation, depth: int
    ) -> bool:
        path = inside(folder, "package.json") or "package.json"
        while folder != "." and self._files.text(path) is None:
            self.scripts.setdefault(
                path, Script(path, None)
            )  # one that is added here would be used
            folder = posixpath.dirname(folder) or "."
            path = inside(folder, "package.json") or "package.json"
        try:
            scripts = dict(json.loads(self._files.text(path) or "{}").get("scripts", {}))
        except (ValueError, AttributeError, TypeError, RecursionError):
            scripts = {}
        for name in names:
            label = f"{path} script {name}"
            if not self._is_first(label):
                continue
            pattern = re.sub(r"\$(\w+|\{[^{}]*\})", "*", name)
            own = [
                key for key in scripts if re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), key)
            ]
            steps = [
                step for key in own for step in (f"pre{key}", key, f"post{key}") if step in scripts
            ]
            text = "\n".join(f"{step}: {scripts[step]}" for step in steps)
            if label not in self.scripts:
                self.scripts[label] = Script(path, text or None)
                if self._guessing:
                    self._guessed_labels.add(label)
            for step in steps:
                self.follow(
                    f"{scripts[step]} {shlex.join(extra if step in own else ())}",
                    folder,
                    call.variables,
                    depth,
                )
        self._package_settings(folder)
        return any(name in scripts for name in names)

    def _package_settings(self, folder: str) -> None:
        """The settings of package managers that can turn every script into nothing."""
        for place in dict.fromkeys([folder, "."]):
            path = inside(place, ".npmrc") or ".npmrc"
            text = self._files.text(path) or ""
            lines = re.findall(r"(?m)^\s*(?:script-shell|node-options)\s*=.*", text)
            others = re.findall(
                r"""(?m)^\s*(?:["'](?:script-shell|node-options)|workspaces?(?![\w-])).*""", text
            )
            self.scripts[path] = Script(path, "\n".join(lines), "\n".join(others))
        for path in ("pnpm-workspace.yaml", ".yarnrc"):
            lines = re.findall(
                r"(?mi)^\W*(?:script-?shell|node-?options)\b.*", self._files.text(path) or ""
            )
            self.scripts[f"{path} script shell"] = Script(path, "\n".join(lines))


def expand(
    command: str,
    read: Reader,
    find: Finder = find_nothing,
    is_ignored: Callable[[str], bool] = ignore_nothing,
) -> Expansion:
    """Without `find`, files that are named only by a pattern are not read."""
    expansion = Expansion(Files(read, find, is_ignored))
    expansion.follow(command, ".", {}, 0)
    return expansion


def _is_shell_script(path: str, text: str) -> bool:
    if path.endswith((".sh", ".bash")) or re.match(r"#!.*\b(ba|z|da|k)?sh\b", text):
        return True
    # A shell runs a text file that names no interpreter itself.
    return "." not in posixpath.basename(path) and not text.startswith("#!") and "\0" not in text


def _unwrapped(
    words: Sequence[str], variables: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    return unwrap([part for word in words for part in _expanded(word, variables)])


def _expanded(word: str, variables: Mapping[str, str]) -> list[str]:
    """`word` with the variables that the script itself set, and the defaults in `${NAME:-default}`."""
    if "$" not in word:
        return [word]
    filled = re.sub(
        r"\$(\w+)|\$\{(\w+)(?::?-([^{}]*))?\}",
        lambda found: variables.get(
            found[1] or found[2], found[0] if found[3] is None else found[3]
        )[:4096],
        word,
    )
    return filled.split() if re.fullmatch(r"\$\w+|\$\{[^{}]*\}", word) else [filled]


def _way(script: str, call: Invocation) -> str:
    """The way from where a script is started to the folder that holds it."""
    return posixpath.relpath(posixpath.dirname(f"/{script}"), f"/{call.folder}")


def _operand(arguments: Sequence[str]) -> str:
    for before, word in zip(("", *arguments), arguments, strict=False):
        if (
            not word.startswith(("-", "+"))
            and before not in _VALUE_OPTIONS
            and not re.fullmatch(r"-[a-z]+o", before)
        ):
            return word
    return ""


def _folder_option(call: Invocation) -> tuple[str, list[str]]:
    """The folder that a tool is told to work in, and its other arguments."""
    arguments = [
        part
        for word in call.argv[1:]
        for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    for at, word in enumerate(arguments[:-1]):
        if word in _FOLDER_OPTIONS:
            return inside(call.folder, arguments[at + 1]) or call.folder, arguments[
                :at
            ] + arguments[at + 2 :]
    return call.folder, list(call.argv[1:])
