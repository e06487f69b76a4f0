"""One start of make: what defines it, and the commands that it may run."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from toprope.shell.expansion import Expansion, Line
from toprope.shell.files import Files, Script, inside
from toprope.shell.make.context import Context
from toprope.shell.make.makefile import MAKEFILES, Makefile
from toprope.shell.make.reach import Reach
from toprope.shell.make.summary import Summary
from toprope.shell.make.words import UNKNOWN
from toprope.shell.walk import Step

_OPTIONS = {"--directory": "-C", "--file": "-f", "--makefile": "-f", "--include-dir": "-I"}
_DEEPEST_VARIABLE = 16
_LONGEST_LINE = 1 << 16
_MOST_VALUES = 16


def follow_make(expansion: Expansion, step: Step) -> Iterator[Line]:
    """Record what defines a start of make, and yield the commands that it may run."""
    make = MakeCall(step.argv[1:], step.folder, expansion.files)
    expansion.doubts += make.doubts
    is_again = not expansion.is_first(make.label, step)
    if not expansion.is_first((make.label, make.variant), step):
        return
    script = make.read()
    label = make.label
    if expansion.scripts.get(label, script) != script:
        label = f"{label} ({make.variant})"
    expansion.scripts[label] = script
    expansion.doubts += make.doubts
    for command in make.commands:
        yield Line(command, make.folder, is_guess=is_again)
    for command in make.other_commands:
        yield Line(command, make.folder, is_guess=True)


class MakeCall:
    def __init__(self, arguments: Sequence[str], folder: str, files: Files) -> None:
        self.doubts: list[str] = []
        self._files = files
        self._options: dict[str, list[str]] = {"-C": [], "-f": [], "-I": []}
        operands = self._take_options(arguments)
        self._given = [word for word in operands if "=" in word]
        self._goals = [word for word in operands if "=" not in word and not word.isdigit()]
        self.folder = folder
        for word in self._options["-C"]:
            self.folder = inside(self.folder, word) or self.folder
        for word in self._options["-C"] + self._options["-f"]:
            if "$" in word:
                self.doubts.append(
                    "it starts make with a folder or makefile that is worked out as it runs"
                )
        self.label = " ".join(["make", *self._goals])
        if self.folder != ".":
            self.label = " ".join(["make", "-C", self.folder, *self._goals])
        # Two starts with one label may still read different files.
        self.variant = " ".join([*self._options["-f"], *self._options["-I"], *self._given])
        self.commands: list[str] = []
        self.other_commands: list[str] = []  # with the other values that their variables may have

    def _take_options(self, arguments: Sequence[str]) -> list[str]:
        operands = []
        words = iter(arguments)
        for word in words:
            option, _, value = word.partition("=")
            short = re.fullmatch(r"-[BdeikLnpqrRsStw]*([CfI])(.*)", word)
            if option in _OPTIONS:
                self._options[_OPTIONS[option]].append(value or next(words, ""))
            elif short:
                self._options[f"-{short[1]}"].append(short[2] or next(words, ""))
            elif not word.startswith("-"):
                operands.append(word)
        return operands

    def read(self) -> Script:
        """Return what defines this start, and fill in the commands and the doubts."""
        named = [inside(self.folder, name) for name in self._options["-f"] or MAKEFILES]
        paths = [path for path in named if path and self._files.text(path) is not None]
        if not paths:
            return Script(inside(self.folder, "Makefile") or "Makefile", None)
        if not self._options["-f"]:
            paths = paths[:1]
        searched = [inside(self.folder, name) or self.folder for name in self._options["-I"]]
        makefile = Makefile(self._files, [self.folder, *searched], self._given)
        for path in paths:
            makefile.read(path)

        goals = [UNKNOWN if "$" in goal else goal for goal in self._goals]
        own = [posixpath.relpath(f"/{path}", f"/{self.folder}") for path in makefile.paths]
        reach = Reach(makefile, goals, [name for name in own if not name.endswith(".d")])
        summarised = self._summarised(paths[0])
        summary = Summary("\n".join(filter(None, map(self._files.text, summarised))))
        text = summary.definition(self._goals)
        context = Context(makefile, reach, self._files, self.folder)
        lines = list(context.lines(text, summarised))
        if not goals and not all(f"\n{goal}:" in f"\n{text}" for goal in reach.goals):
            lines.append(f"# the default goal is {' or '.join(reach.goals)}")
        self.doubts += makefile.doubts + context.doubts
        self._list_commands(makefile, reach)
        return Script(paths[0], text, "\n".join(lines), (*makefile.paths, *context.found_targets))

    def _summarised(self, path: str) -> list[str]:
        """Return the makefile and the files that it plainly includes. The context has the rest."""
        paths = [path]
        for name in Summary(self._files.text(path) or "").includes:
            included = inside(self.folder, name)
            if included and not re.search(r"\.d$|(^|/)\.env|local", included):
                paths.append(included)
        return paths

    def _list_commands(self, makefile: Makefile, reach: Reach) -> None:
        usual = {"MAKE": "make", "CURDIR": "."}
        for name, statements in reach.assignments.items():
            for statement in statements:
                if statement.operator == "+=":
                    usual[name] = f"{usual.get(name, '')} {statement.right}"
                else:
                    usual[name] = statement.right
        self.commands = list(_commands(reach, usual))
        most = max(map(len, makefile.values.values()))
        for turn in range(min(most, _MOST_VALUES)):
            chosen = {name: values[turn % len(values)] for name, values in makefile.values.items()}
            self.other_commands += _commands(reach, chosen, with_automatic=True)
        others = dict.fromkeys(self.other_commands)
        self.other_commands = [command for command in others if command not in self.commands]


def _commands(
    reach: Reach, values: Mapping[str, str], with_automatic: bool = False
) -> Iterator[str]:
    for target, names in reach.targets.items():
        made = names if "%" in target else [target]
        for rule in reach.rules[target]:
            for command in rule.recipe:
                line = _filled(command.right, values)
                if not with_automatic:
                    yield _for_the_shell(line)
                    continue
                needed = _filled(rule.right, values).split() or [""]
                for name in made:
                    yield _for_the_shell(_with_automatic(line, target, name, needed))


def _with_automatic(line: str, target: str, name: str, needed: list[str]) -> str:
    """Return `line` with `$@`, `$<`, `$^` and `$*` as they are when `target` makes `name`."""
    found = re.fullmatch(re.escape(target).replace("%", "(.*)", 1), name)
    stem = "".join(found.groups()) if found else ""
    automatic = {"@": name, "<": needed[0], "^": " ".join(needed), "*": stem}
    for sign, value in automatic.items():
        line = line.replace(f"${sign}", value.replace("%", stem))
    return line


def _filled(text: str, values: Mapping[str, str]) -> str:
    for _ in range(_DEEPEST_VARIABLE):
        before = text
        text = re.sub(r"\$[({]call\s+([\w.-]+)[^(){}]*[)}]", r"$(\1)", text)
        text = re.sub(r"(?<!\$)\$[({]([\w.-]+)[)}]", lambda found: values.get(found[1], ""), text)
        text = text[:_LONGEST_LINE]
        if text == before:
            break
    return text


def _for_the_shell(line: str) -> str:
    return re.sub(r"(?m)^[\t @+-]+", "", line).replace("$$", "$")
