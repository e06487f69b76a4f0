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
            elif line := line.partition("#")[0].strip():
                targets = self._read(line, targets)

    def _read(self, line: str, targets: list[str]) -> list[str]:
        """Take in a line that is no recipe, and return the targets that recipes now belong to."""
        if variable := re.fullmatch(_VARIABLE, line):
            name, operator, value = variable.groups()
            self._assignments.setdefault(name, []).append(line)
            self._values[name] = (
                f"{self._values.get(name, '')} {value}" if operator == "+=" else value
            )
            if line.startswith("export") or name in _ALWAYS_READ:
                self._directives.append(line)
            return []
        if rule := re.match(r"([^:=]+):", line):
            targets = self._substitute(rule[1]).split()
            for target in targets:
                self._rules.setdefault(target, []).append(line)
            return targets
        if included := re.match(r"[-s]?include\s+(.*)", line):
            self.includes += self._substitute(included[1]).split()
        self._directives.append(line)
        return targets

    def definition(self, targets: Sequence[str]) -> str:
        """The rules that making `targets` runs, the variables that they read, and what applies
        to every rule.
        """
        special = [
            target
            for target in self._rules
            if target.startswith(".") and target.isupper() and target != ".PHONY"
        ]
        lines = self._directives + [
            line for target in special + self._reached(targets) for line in self._rules[target]
        ]
        seen: set[str] = set()
        for line in lines:  # grows while it is read
            for name in re.findall(_REFERENCE, line):
                if name not in seen:
                    seen.add(name)
                    lines += self._assignments.get(name, [])
        return "\n".join(lines)

    def _reached(self, targets: Sequence[str]) -> list[str]:
        default = self._values.get(".DEFAULT_GOAL") or next(
            (t for t in self._rules if not t.startswith(".")), ""
        )
        reached: dict[str, None] = {}
        wanted = list(targets or [default])
        pattern_rules = [target for target in self._rules if "%" in target]
        for name in wanted:  # grows while it is read
            patterns = (
                t for t in pattern_rules if re.fullmatch(re.escape(t).replace("%", ".+", 1), name)
            )
            for target in [name] if name in self._rules else patterns:
                if target not in reached:
                    reached[target] = None
                    heads = (line for line in self._rules[target] if not line.startswith("\t"))
                    wanted += self._substitute(
                        " ".join(h.partition(":")[2].partition(";")[0] for h in heads)
                    ).split()
        return list(reached)

    def _substitute(self, text: str) -> str:
        for _ in range(_DEEPEST_VARIABLE):
            text = re.sub(
                r"\$[({]([\w.-]+)[)}]", lambda found: self._values.get(found[1], ""), text
            )[:_LONGEST_LINE]
        return text
