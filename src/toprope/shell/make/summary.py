"""The lines of a makefile that plainly define some targets.

Approval ids are digests of this text, so it must stay as it is. `context` compares all that
it leaves out.
"""

import re
from collections.abc import Sequence

_VARIABLE = r"(?:(?:export|override)\s+)*([\w.-]+)\s*(:{1,3}=|[?+!]?=)\s*(.*)"
_REFERENCE = r"\$[({]([\w.-]+)"
_ALWAYS_READ = ("SHELL", "MAKEFLAGS", "PATH", ".SHELLFLAGS", ".DEFAULT_GOAL", ".RECIPEPREFIX")
_DEEPEST_VARIABLE = 8
_LONGEST_LINE = 1 << 16


class Summary:
    def __init__(self, text: str) -> None:
        self.includes: list[str] = []
        self._values = {"MAKE": "make", "CURDIR": "."}
        self._assignments: dict[str, list[str]] = {}
        self._rules: dict[str, list[str]] = {}  # each line of each rule for a target
        self._directives: list[str] = []
        targets: list[str] = []
        for line in text.replace("\\\n", " ").split("\n"):
            if line.startswith("\t") and targets:
                for target in targets:
                    self._rules[target].append(line)
                continue
            statement = line.partition("#")[0].strip()
            if statement:
                targets = self._read(statement, targets)

    def _read(self, line: str, targets: list[str]) -> list[str]:
        """Take in a line that is no recipe, and return the targets that recipes now belong to."""
        variable = re.fullmatch(_VARIABLE, line)
        if variable:
            name, operator, value = variable.groups()
            self._assignments.setdefault(name, []).append(line)
            if operator == "+=":
                value = f"{self._values.get(name, '')} {value}"
            self._values[name] = value
            if line.startswith("export") or name in _ALWAYS_READ:
                self._directives.append(line)
            return []
        rule = re.match(r"([^:=]+):", line)
        if rule:
            targets = self._substitute(rule[1]).split()
            for target in targets:
                self._rules.setdefault(target, []).append(line)
            return targets
        included = re.match(r"[-s]?include\s+(.*)", line)
        if included:
            self.includes += self._substitute(included[1]).split()
        self._directives.append(line)
        return targets

    def definition(self, targets: Sequence[str]) -> str:
        """Return the rules that `targets` run, their variables, and what applies to every rule."""
        special = [
            target
            for target in self._rules
            if target.startswith(".") and target.isupper() and target != ".PHONY"
        ]
        lines = list(self._directives)
        for target in special + self._reached(targets):
            lines += self._rules[target]
        seen: set[str] = set()
        for line in lines:  # grows while it is read
            for name in re.findall(_REFERENCE, line):
                if name not in seen:
                    seen.add(name)
                    lines += self._assignments.get(name, [])
        return "\n".join(lines)

    def _reached(self, targets: Sequence[str]) -> list[str]:
        reached: dict[str, None] = {}
        wanted = list(targets or [self._default_goal()])
        pattern_rules = [target for target in self._rules if "%" in target]
        for name in wanted:  # grows while it is read
            fitting = [name]
            if name not in self._rules:
                fitting = [pattern for pattern in pattern_rules if _fits(pattern, name)]
            for target in fitting:
                if target not in reached:
                    reached[target] = None
                    wanted += self._prerequisites(target)
        return list(reached)

    def _default_goal(self) -> str:
        ordinary = (target for target in self._rules if not target.startswith("."))
        return self._values.get(".DEFAULT_GOAL") or next(ordinary, "")

    def _prerequisites(self, target: str) -> list[str]:
        heads = [line for line in self._rules[target] if not line.startswith("\t")]
        listed = [head.partition(":")[2].partition(";")[0] for head in heads]
        return self._substitute(" ".join(listed)).split()

    def _substitute(self, text: str) -> str:
        for _ in range(_DEEPEST_VARIABLE):
            text = re.sub(r"\$[({]([\w.-]+)[)}]", lambda name: self._values.get(name[1], ""), text)
            text = text[:_LONGEST_LINE]
        return text


def _fits(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(re.escape(pattern).replace("%", ".+", 1), name))
