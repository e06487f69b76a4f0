"""The rules and variables of a makefile that making some goals may use. In doubt, one counts."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from toprope.shell.make.makefile import Kind, Makefile, Statement
from toprope.shell.make.words import Words, outside_references

# Variables that make reads itself, or that reach a recipe through the environment.
ALWAYS_READ = (
    r"SHELL|(GNU)?MAKEFLAGS|MFLAGS|MAKE(FILES|OVERRIDES|CMDGOALS)?|[VG]?PATH|\.[A-Z_]+"
    r"|BASH_ENV|PYTEST_ADDOPTS|NODE_OPTIONS"
)
# And those that its built-in rules read.
_BUILT_IN = r"CC|CXX|AR|(C|CXX|CPP|LD)FLAGS|LDLIBS|(COMPILE|LINK)\.\w+"
_SPECIAL_TARGET = r"\.[A-Z_]+|\.\w{1,3}\.\w{1,3}|\.(c|cc|cpp|o|sh)"
_REFERENCE = r"\$[({](?:(?:call|value|origin|flavor)\s+)?([^\s$(){}:,]+)|\$\$?(\w+)"
_NAMING = r"(?:else\s+)?(?:ifn?def|export|unexport|(?:override\s+)?undefine)\s(.*)"
_EVALUATES = r"\$[({](eval|file|guile)\s"


class Reach:
    def __init__(self, makefile: Makefile, goals: Sequence[str], makefiles: Sequence[str]) -> None:
        self.words = Words(makefile.values)
        self.rules: dict[str, list[Statement]] = {}  # by target as it is written, all of them
        self.assignments: dict[str, list[Statement]] = {}
        self.directives: list[Statement] = []
        for statement in makefile.statements:
            self._file(statement)
        self.goals = list(goals) or self._default_goals(makefile)
        self.targets: dict[str, list[str]] = {}  # those reached, each with the names that it makes
        self.variables: set[str] = set()
        self._needed: set[str] = set()
        self._open = [target for target in self.rules if re.search("[%*?]", target)]

        # Make first brings its makefiles up to date.
        special = [target for target in self.rules if re.fullmatch(_SPECIAL_TARGET, target)]
        self._reach([*self.goals, *makefiles, *(name for name in special if name != ".PHONY")])
        evaluated = [one for one in makefile.statements if re.search(_EVALUATES, one.text)]
        self.directives += [one for one in evaluated if one.kind is not Kind.DIRECTIVE]
        self._reach(self._named_by(evaluated))
        self._find_variables()

    def _file(self, statement: Statement) -> None:
        if statement.kind is Kind.DIRECTIVE:
            self.directives.append(statement)
        elif statement.kind is Kind.ASSIGNMENT:
            for name in self.words.of(statement.left):
                self.assignments.setdefault(name, []).append(statement)
        elif not _is_dependency_list(statement):
            for target in self.words.of(statement.left):
                self.rules.setdefault(target.removeprefix("./"), []).append(statement)

    def _default_goals(self, makefile: Makefile) -> list[str]:
        goals = self.words.of(" ".join(makefile.values.get(".DEFAULT_GOAL", ())))
        if goals and not any(one.branch for one in self.assignments.get(".DEFAULT_GOAL", ())):
            return goals
        for rule in makefile.statements:
            if rule.kind is not Kind.RULE or rule.operator or _is_dependency_list(rule):
                continue
            names = [
                name for name in self.words.of(rule.left) if not re.search(r"^\.[^/]*$|%", name)
            ]
            goals += names[:1]
            if names and not rule.branch:
                break
        return goals

    def _reach(self, names: Sequence[str]) -> None:
        waiting = [name for name in dict.fromkeys(names) if name not in self._needed]
        self._needed.update(waiting)
        for name in waiting:  # grows while it is read
            for target in self._targets_for(name.removeprefix("./")):
                self.targets.setdefault(target, []).append(name)
                if len(self.targets[target]) > 1:
                    continue
                for needed in self._prerequisites(target):
                    if needed not in self._needed:
                        self._needed.add(needed)
                        waiting.append(needed)

    def _targets_for(self, name: str) -> list[str]:
        if re.search("[*?]", name):
            fitting = [target for target in self.rules if fnmatchcase(target, name)]
            fitting += [target for target in self._open if _may_overlap(target, name)]
            return [target for target in dict.fromkeys(fitting) if target != ".PHONY"]
        targets = []
        if name in self.rules:
            targets.append(name)
        for target in self._open:
            pattern = target.replace("%", "*")
            if fnmatchcase(name, pattern) or fnmatchcase(name.rpartition("/")[2], pattern):
                targets.append(target)
        return targets

    def _prerequisites(self, target: str) -> Iterator[str]:
        for rule in self.rules[target]:
            # A static pattern rule has its pattern before a second colon.
            colon = outside_references(rule.right).find(":")
            listed = rule.right[colon + 1 :].replace("|", " ").replace("$$", "$")
            for word in self.words.of(listed):
                yield word.replace("%", "*")

    def _named_by(self, evaluated: Sequence[Statement]) -> list[str]:
        """Return each word that goes into `eval`: the rules that it makes may need any."""
        texts = [statement.text for statement in evaluated]
        for name in self.read_by(texts):
            texts += [statement.text for statement in self.assignments[name]]
        return re.findall(r"[\w./-]+", " ".join(texts))

    def _find_variables(self) -> None:
        texts = [statement.text for statement in self.directives]
        for target in self.targets:
            for rule in self.rules[target]:
                texts += [rule.text, *(command.text for command in rule.recipe)]
        exports_all = "export" in texts or ".EXPORT_ALL_VARIABLES" in self.rules
        always = ALWAYS_READ
        if any(name.endswith((".o", ".c", ".cc", ".cpp")) for name in self._needed):
            always += f"|{_BUILT_IN}"
        for name, statements in self.assignments.items():
            exported = any(re.match(r"(override\s+)?export\s", one.text) for one in statements)
            if exports_all or exported or "*" in name or re.fullmatch(always, name):
                self.variables.add(name)
                texts += [statement.text for statement in statements]
        self.variables |= self.read_by(texts)

    def read_by(self, texts: Sequence[str]) -> set[str]:
        """Return the assigned variables that these lines read, directly or through others."""
        found: set[str] = set()
        waiting = list(texts)
        for text in waiting:  # grows while it is read
            for name in self._references(text):
                if name in self.assignments and name not in found:
                    found.add(name)
                    waiting += [statement.text for statement in self.assignments[name]]
        return found

    def _references(self, text: str) -> Iterator[str]:
        for enclosed, bare in re.findall(_REFERENCE, text):
            yield from (enclosed, bare, bare[:1])
        for listed in re.findall(f"^{_NAMING}", text):
            yield from self.words.of(listed)
        # A computed name, as in $($(KIND)_FLAGS), may be any that fits its fixed parts.
        for found in re.finditer(r"\$[({](?:(?:call|value)\s+)?([\w.-]*)(?=\$)", text):
            ending = re.match(r"\$+([\w.-]*)[)}]", outside_references(text[found.end() :]))
            pattern = f"{found[1]}*{ending[1] if ending else ''}"
            yield from (name for name in self.assignments if fnmatchcase(name, pattern))


def _may_overlap(target: str, name: str) -> bool:
    """Return True if some name could fit both patterns, going by how they end."""
    first, second = (re.split(r"[%*?]", pattern)[-1] for pattern in (target, name))
    return first.endswith(second) or second.endswith(first)


def _is_dependency_list(rule: Statement) -> bool:
    """Return True if a compiler wrote this rule, only to add headers to an object file."""
    if not rule.path.endswith((".d", ".dep", ".Po", ".Plo")) or rule.recipe or rule.operator:
        return False
    return not re.match(r"\.[A-Z_]+\b", rule.left) and "$" not in rule.text and "." in rule.left
