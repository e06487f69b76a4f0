"""Reading a makefile and its includes into statements, with every branch of a conditional."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum

from toprope.shell.files import ANY_FOLDER, Files, is_pattern, pattern_inside
from toprope.shell.make.words import UNKNOWN, Words, outside_references, split_at

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
DEEPEST_INCLUDE = 32
MOST_INCLUDES = 10_000

_LIKE_A_MAKEFILE = ("*.mk", "*.mak", "*.make", "*.inc", "*[Mm]akefile*")
_MODIFIERS = r"(?:(?:export|override|private|unexport)\s+)*"
_DEFINE = rf"{_MODIFIERS}define\s+([^\s:+?!=]+)\s*([:+?!]*=)?"
_ASSIGNMENT = rf"{_MODIFIERS}([^\s:=]+?)\s*(:{{1,3}}=|[?+!]?=)\s*"
_CONDITIONAL = r"(ifn?eq|ifn?def|else|endif)(?![\w.-])(?!\s*[:?+!]*=)"


class Kind(Enum):
    ASSIGNMENT = "assignment"
    RULE = "rule"
    DIRECTIVE = "directive"


class Statement:
    def __init__(self, kind: Kind, text: str, path: str, branch: str) -> None:
        self.kind = kind
        self.text = text
        self.path = path
        self.branch = branch  # which branches of which conditionals it stands in
        self.left = ""  # a variable's name, or a rule's targets
        self.operator = ""  # a rule has one only if it sets a variable for its targets
        self.right = ""  # a variable's value, or a rule's prerequisites
        self.recipe: list[Statement] = []  # each has its command in `right`


class Makefile:
    def __init__(self, files: Files, folders: Sequence[str], given: Sequence[str]) -> None:
        """`folders` are searched for includes. `given` are the command line's assignments."""
        self.statements: list[Statement] = []
        self.values: dict[str, list[str]] = {"MAKE": ["make"], "CURDIR": ["."], "PWD": ["."]}
        self.paths: list[str] = []  # of every file that was looked for
        self.doubts: list[str] = []
        self._files = files
        self._folders = folders
        self._branches: list[tuple[int, int]] = []
        self._conditionals = 0
        self._recipe_prefix = "\t"
        for assignment in given:
            self._take(f"override {assignment}", "", None)

    def read(self, path: str, including: tuple[str, ...] = ()) -> None:
        if path in including:
            return
        if len(including) > DEEPEST_INCLUDE or len(self.paths) > MOST_INCLUDES:
            self.doubts.append("its makefiles include more files than are read")
            return
        self.paths.append(path)
        text = self._files.text(path) or ""
        lines = iter(re.sub(r"(?<!\\)((?:\\\\)*)\\\n", r"\1 ", text).split("\n"))
        rule = None
        for line in lines:
            if rule and line.startswith(self._recipe_prefix):
                self._add_command(rule, line, line[1:])
                continue
            line = split_at(line, r"(?<!\\)#")[0].strip()
            included = re.match(r"[-s]?include\s+(?![:?+!]*=)(.*)", line)
            if re.match(_CONDITIONAL, line):
                self._branch(line, path)
            elif re.match(_DEFINE, line):
                self._define(line, lines, path)
                rule = None
            elif included:
                self._add(Kind.DIRECTIVE, line, path)
                for found in self._included(included[1]):
                    self.read(found, (*including, path))
                rule = None
            elif line:
                rule = self._take(line, path, rule)

    def _take(self, line: str, path: str, rule: Statement | None) -> Statement | None:
        """Add an assignment, rule or directive, and return the rule that commands now belong to."""
        plain = outside_references(line)
        assigned = re.match(_ASSIGNMENT, plain)
        if assigned:
            name = line[assigned.start(1) : assigned.end(1)]
            self._assign(line, path, name, assigned[2], line[assigned.end() :])
            return None
        colon = re.search(r"&?::?", plain)
        if not colon or re.match(r"(vpath|export|unexport)\s", line):
            self._add(Kind.DIRECTIVE, line, path)
            return rule
        rule = self._add(Kind.RULE, line, path)
        rule.left = line[: colon.start()]
        rest = line[colon.end() :].strip()
        local = re.match(_ASSIGNMENT, outside_references(rest))
        if local and ";" not in local[0]:
            rule.operator = local[2]
            self.values.setdefault(local[1], []).append(rest[local.end() :])
            return rule
        rule.right, *commands = split_at(rest, ";")
        if commands:
            self._add_command(rule, "", ";".join(commands))
        return rule

    def _add(self, kind: Kind, text: str, path: str) -> Statement:
        statement = Statement(kind, text, path, self._branch_name())
        self.statements.append(statement)
        return statement

    def _add_command(self, rule: Statement, text: str, command: str) -> None:
        statement = Statement(Kind.RULE, text, rule.path, self._branch_name())
        statement.right = command
        rule.recipe.append(statement)

    def _assign(self, text: str, path: str, name: str, operator: str, value: str) -> None:
        statement = self._add(Kind.ASSIGNMENT, text, path)
        if operator == "!=":
            value = f"$(shell {value})"
        statement.left = name
        statement.operator = operator
        statement.right = value
        self.values.setdefault(name, []).append(value)
        if name == ".RECIPEPREFIX":
            self._recipe_prefix = value[:1] or "\t"

    def _define(self, opening: str, lines: Iterator[str], path: str) -> None:
        body = []
        depth = 1
        for line in lines:
            if not line.startswith(self._recipe_prefix):
                depth += bool(re.match(_DEFINE, line.strip()))
                depth -= bool(re.match(r"\s*endef(\s|#|$)", line))
            if not depth:
                break
            body.append(line)
        name, operator = re.findall(_DEFINE, opening)[0]
        self._assign("\n".join([opening, *body]), path, name, operator or "=", "\n".join(body))

    def _branch(self, line: str, path: str) -> None:
        self._add(Kind.DIRECTIVE, line, path)
        if line.startswith("if"):
            self._conditionals += 1
            self._branches.append((self._conditionals, 1))
        elif self._branches:
            number, branch = self._branches.pop()
            if line.startswith("else"):
                self._branches.append((number, branch + 1))

    def _branch_name(self) -> str:
        return ", ".join(
            f"conditional {number} branch {branch}" for number, branch in self._branches
        )

    def _included(self, text: str) -> list[str]:
        """Return the files that an include may mean, in any folder if its name is unknown."""
        paths: list[str] = []
        for word in Words(self.values, unset=UNKNOWN).of(text):
            if UNKNOWN in word:
                paths += self._anywhere(word, text)
                continue
            for folder in self._folders:
                pattern = pattern_inside(folder, word)
                if pattern and is_pattern(pattern):
                    paths += self._files.find(pattern)
                elif pattern:
                    paths.append(pattern)
        return list(dict.fromkeys(paths))

    def _anywhere(self, word: str, written: str) -> list[str]:
        name = word.rpartition("/")[2].replace(UNKNOWN, "*")
        names: Sequence[str] = [name]
        if not name.strip("*."):
            names = _LIKE_A_MAKEFILE
            self.doubts.append(
                f"`include {written}` may read a file that is not named like a makefile"
            )
        return [path for name in names for path in self._files.find(ANY_FOLDER + name)]
