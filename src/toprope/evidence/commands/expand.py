"""Following a gate's command through scripts, make targets and package scripts to the programs that do the work."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from toprope.evidence.commands import shell
from toprope.evidence.commands.tasks import named_tasks
from toprope.evidence.commands.wrappers import program, unwrap
from toprope.values import dataclass

Reader = Callable[[str], bytes | None]

_INTERPRETER = r"(python|pypy)[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|pwsh"
_VALUE_OPTIONS = ("-W", "-X", "-r", "--require", "--import", "--loader", "-o", "-O")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
# Task runners whose files are not read further: any edit to one is an edit to the gate.
_TASK_FILES = {
    "just": ("justfile", "Justfile"),
    "nox": ("noxfile.py",),
    "tox": ("tox.ini", "tox.toml"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
}


@dataclass(frozen=True)
class Invocation:
    """A program that a gate starts."""

    words: tuple[str, ...]
    folder: str  # from the repository's root; "." for the root
    variables: Mapping[str, str]  # set on the way there


@dataclass(frozen=True)
class Script:
    path: str
    text: str | None  # the part of the file that matters; None where there is none

    @classmethod
    def whole(cls, path: str, read: Reader) -> "Script":
        data = read(path)
        return cls(path, None if data is None else data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))


class Expansion:
    def __init__(self, read: Reader) -> None:
        self.invocations: list[Invocation] = []
        self.scripts: dict[str, Script] = {}  # by the label that a person knows it by
        self._read = read

    def follow(self, line: str, folder: str, inherited: Mapping[str, str], depth: int) -> None:
        exported = dict(inherited)
        for command in shell.split(line) if depth < shell.DEEPEST_NESTING else ():
            variables, words = unwrap([part for word in command.words for part in _expanded(word, exported)])
            self._tasks(command.words, folder)
            if not words:
                exported |= variables
            elif words[0] in ("cd", "pushd"):
                # `cd "$(dirname "$0")/.."` and its like nearly always mean the root.
                folder = (_inside(folder, words[-1]) or ".") if len(words) > 1 else folder
            else:
                self._start(Invocation(tuple(words), folder, exported | variables), depth + 1)

    def _tasks(self, words: Sequence[str], folder: str) -> None:
        def text(name: str) -> str | None:
            return Script.whole(path, self._read).text if (path := _inside(folder, name)) else None

        for name, part, found in named_tasks(words, text):
            if path := _inside(folder, name):
                self.scripts.setdefault(f"{path} {part}", Script(path, found))

    def _start(self, call: Invocation, depth: int) -> None:
        self.invocations.append(call)
        name, arguments = program(call.words), call.words[1:]
        if re.fullmatch(_INTERPRETER, name) and ("-m", _operand(arguments)) in pairwise(arguments):
            self._module(name := _operand(arguments), call, depth)
        if "/" in call.words[0]:
            self._script(call.words[0], call, depth)
        if name in (*shell.SHELLS, "source", "."):
            if not (operand := _operand(arguments)):
                return
            if any(re.fullmatch(r"-[a-z]*c[a-z]*", flag) for flag in arguments[: arguments.index(operand)]):
                self.follow(operand, call.folder, call.variables, depth)
            else:
                self._script(operand, call, depth, is_shell=True)
        elif name in ("make", "gmake"):
            self._make(call, depth)
        elif name in _PACKAGE_MANAGERS:
            self._package_manager(call, depth)
        elif name in ("run-s", "run-p", "npm-run-all"):
            self._package_scripts([word for word in arguments if word[:1] != "-"], (), call.folder, call, depth)
        elif name in _TASK_FILES:
            for file in _TASK_FILES[name]:
                self._script(file, call, depth)
        elif re.fullmatch(_INTERPRETER, name) and not {"-c", "-e", "--test", "test"} & set(arguments[:1]):
            self._script("" if "--test" in arguments else _operand(arguments), call, depth)

    def _module(self, name: str, call: Invocation, depth: int) -> None:
        """`python -m` looks in the current folder first. What shadows a test runner is the cross-run's to judge."""
        if name not in ("pytest", "unittest") and re.fullmatch(r"\w+(\.\w+)*", name):
            for ending in (".py", "/__main__.py"):
                self._script(name.replace(".", "/") + ending, call, depth)

    def _script(self, word: str, call: Invocation, depth: int, is_shell: bool = False) -> None:
        if not (path := _inside(call.folder, word)) or path in self.scripts:
            return
        script = self.scripts[path] = Script.whole(path, self._read)
        if script.text and (is_shell or path.endswith(".sh") or re.match(r"#!.*\b(ba|z|da)?sh\b", script.text)):
            operands = call.words[call.words.index(word) + 1 :] if word in call.words else ()
            text = re.sub(r'"\$@"|\$[@*]', lambda _: shlex.join(operands), script.text)
            text = re.sub(r"""\$\(dirname "?\$\{?(0|BASH_SOURCE[^)"]*)\}?"?\)""", lambda _: _way(path, call), text)
            self.follow(text, call.folder, call.variables, depth)

    def _make(self, call: Invocation, depth: int) -> None:
        from toprope.evidence.commands.makefile import MAKEFILES, Makefile

        folder, arguments = _folder_option(call)
        names: Sequence[str] = MAKEFILES
        if "-f" in arguments[:-1]:
            names = [arguments.pop(arguments.index("-f") + 1)]
        targets = [word for word in arguments if word[:1] != "-" and "=" not in word and not word.isdigit()]
        label = " ".join(["make", *(["-C", folder] if folder != "." else []), *targets])
        if label in self.scripts:
            return
        files = [Script.whole(path, self._read) for name in names if (path := _inside(folder, name))]
        file = next((file for file in files if file.text is not None), None)
        if file is None or file.text is None:
            self.scripts[label] = Script(_inside(folder, "Makefile") or "Makefile", None)
            return
        included = (
            Script.whole(path, self._read) for n in Makefile(file.text).includes if (path := _inside(folder, n))
        )
        makefile = Makefile("\n".join([file.text, *(part.text for part in included if part.text and _is_rules(part))]))
        self.scripts[label] = Script(file.path, makefile.definition(targets))
        for recipe in makefile.recipes(targets):
            self.follow(recipe, folder, call.variables, depth)

    def _package_manager(self, call: Invocation, depth: int) -> None:
        folder, arguments = _folder_option(call)
        operands = [word for word in arguments if not word.startswith("-")]
        named = operands[1:2] if operands[:1] in (["run"], ["run-script"]) else operands[:1]
        if not named:
            return
        extra = [word for word in arguments[arguments.index(named[0]) + 1 :] if word != "--"]
        found = self._package_scripts(["test" if named == ["t"] else named[0]], extra, folder, call, depth)
        if not found and program(call.words) != "npm":  # the others run a dependency's program by its name
            self.invocations.append(Invocation((*named, *extra), folder, call.variables))

    def _package_scripts(
        self, names: list[str], extra: Sequence[str], folder: str, call: Invocation, depth: int
    ) -> bool:
        path = _inside(folder, "package.json") or "package.json"
        try:
            scripts = dict(json.loads(Script.whole(path, self._read).text or "{}").get("scripts", {}))
        except (ValueError, AttributeError, TypeError, RecursionError):
            scripts = {}
        for name in names:
            if (label := f"{path} script {name}") in self.scripts:
                continue
            own = [key for key in scripts if re.fullmatch(re.escape(name).replace(r"\*", ".*"), key)]
            steps = [step for key in own for step in (f"pre{key}", key, f"post{key}") if step in scripts]
            self.scripts[label] = Script(path, "\n".join(f"{step}: {scripts[step]}" for step in steps) or None)
            for step in steps:
                self.follow(
                    f"{scripts[step]} {shlex.join(extra if step in own else ())}", folder, call.variables, depth
                )
        if settings := _inside(folder, ".npmrc"):  # these two settings can turn every script into nothing
            text = Script.whole(settings, self._read).text or ""
            lines = re.findall(r"(?m)^\s*(?:script-shell|node-options)\s*=.*", text)
            self.scripts[settings] = Script(settings, "\n".join(lines))
        return any(name in scripts for name in names)


def expand(command: str, read: Reader) -> Expansion:
    expansion = Expansion(read)
    expansion.follow(command, ".", {}, 0)
    return expansion


def _expanded(word: str, variables: Mapping[str, str]) -> list[str]:
    """`word` with the variables that the script itself set, and the defaults in `${NAME:-default}`."""
    if "$" not in word:
        return [word]
    filled = re.sub(
        r"\$(\w+)|\$\{(\w+)(?::?-([^{}]*))?\}",
        lambda found: variables.get(found[1] or found[2], found[0] if found[3] is None else found[3])[:4096],
        word,
    )
    return filled.split() if re.fullmatch(r"\$\w+|\$\{[^{}]*\}", word) else [filled]


def _inside(folder: str, word: str) -> str | None:
    """The repository's path that `word` names from `folder`."""
    path = posixpath.normpath(posixpath.join(folder, word))
    return None if not word or re.search(r"^(/|~|\.\.(/|$))|[$*\0\n]", path) else path


def _way(script: str, call: Invocation) -> str:
    """The way from where a script is started to the folder that holds it."""
    return posixpath.relpath(posixpath.dirname(f"/{script}"), f"/{call.folder}")


def _operand(arguments: Sequence[str]) -> str:
    for before, word in zip(("", *arguments), arguments, strict=False):
        if not word.startswith(("-", "+")) and before not in _VALUE_OPTIONS and not re.fullmatch(r"-[a-z]+o", before):
            return word
    return ""


def _folder_option(call: Invocation) -> tuple[str, list[str]]:
    """The folder that a tool is told to work in, and its other arguments."""
    arguments = [part for word in call.words[1:] for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    for at, word in enumerate(arguments[:-1]):
        if word in _FOLDER_OPTIONS:
            return _inside(call.folder, arguments[at + 1]) or call.folder, arguments[:at] + arguments[at + 2 :]
    return call.folder, list(call.words[1:])


def _is_rules(included: Script) -> bool:
    """Makefiles also include local settings and generated dependency lists, which the base never has."""
    return not re.search(r"\.d$|(^|/)\.env|local", included.path)
