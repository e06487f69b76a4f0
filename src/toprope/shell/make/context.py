"""All that decides what some goals do beyond their summary. For a plain makefile it is empty."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from toprope.shell.files import Files, inside, is_pattern
from toprope.shell.make.makefile import Kind, Makefile, Statement
from toprope.shell.make.reach import ALWAYS_READ, Reach
from toprope.shell.make.words import outside_references

_FUNCTION = r"\$[({](?!addprefix|addsuffix|patsubst)[a-z-]+\s"
_NAMED_AS_A_CHECK = r"[\w-]*(test|check|lint|types|mypy|verify)[\w-]*"
_WRITES_ITS_TARGET = r"(\btouch\b[^;&]*|-o\s*|>\s*)(\$@|{})"


class Context:
    def __init__(self, makefile: Makefile, reach: Reach, files: Files, folder: str) -> None:
        self.doubts: list[str] = []
        self.found_targets: list[str] = []  # the files and folders that make takes for a target
        self._makefile = makefile
        self._reach = reach
        self._files = files
        self._folder = folder

    def lines(self, summary: str, summarised: Collection[str]) -> Iterator[str]:
        """`summarised` are the files that the summary was made from."""
        known = set(summary.split("\n"))
        reach = self._reach
        yield from _group(reach.directives, known, summarised)
        for target in sorted(reach.targets):
            yield from _group(reach.rules[target], known, summarised)
            yield from self._up_to_date(target)
        for name in sorted(reach.variables):
            yield from _group(self._compared(name), known, summarised)
        yield from self._set_too_late()

    def _compared(self, name: str) -> list[Statement]:
        """Return a variable's assignments, less those in an ignored .env file of secrets."""
        kept = []
        for statement in self._reach.assignments[name]:
            is_env_file = re.search(r"(^|/)\.env", statement.path)
            is_own = is_env_file and self._files.is_ignored(statement.path)
            if is_own and not self._chooses_a_program(name):
                self.doubts.append(f"make reads variables from {statement.path}, which git ignores")
            elif statement.path:  # the command line is compared where it is written
                kept.append(statement)
        return kept

    def _chooses_a_program(self, name: str) -> bool:
        openings = []
        for target in self._reach.targets:
            for rule in self._reach.rules[target]:
                for command in rule.recipe:
                    openings += re.findall(r"(?:^|[;&|])[\s@+-]*(\$\S+)", command.right)
        return bool(re.fullmatch(ALWAYS_READ, name)) or name in self._reach.read_by(openings)

    def _set_too_late(self) -> Iterator[str]:
        """Yield a note for each line that make expands before a variable's last assignment."""
        reach = self._reach
        used = set(reach.directives)
        for target in reach.targets:
            used.update(reach.rules[target])
        for name in reach.variables:
            used.update(one for one in reach.assignments[name] if one.operator not in ("=", "?="))
        place = {statement: at for at, statement in enumerate(self._makefile.statements)}
        for statement in sorted(used, key=lambda one: (one.text, place[one])):
            for name in sorted(reach.read_by([statement.text])):
                later = [one for one in self._compared(name) if place[one] > place[statement]]
                if later:
                    yield f"# {len(later)} of the assignments to {name} follow: {statement.text}"

    def _up_to_date(self, target: str) -> Iterator[str]:
        """Yield a note if make may skip a target's recipe, because it exists and is not phony."""
        path = inside(self._folder, target)
        rules = self._reach.rules[target]
        commands = [command.right for rule in rules for command in rule.recipe]
        if not path or is_pattern(path) or not commands or target in self._phony:
            return
        if not self._files.find(path):
            return
        needed = self._reach.words.of(" ".join(rule.right for rule in rules if not rule.branch))
        if "|" not in needed and self._phony.intersection(needed):
            return
        is_a_check = re.fullmatch(_NAMED_AS_A_CHECK, target) or (
            target in self._reach.goals and not needed
        )
        writes_it = re.search(_WRITES_ITS_TARGET.format(re.escape(target)), "\n".join(commands))
        if (writes_it or not is_a_check) and self._files.is_ignored(path):
            return  # a build product
        self.found_targets.append(path)
        yield f"# {path} exists and is not .PHONY, so make may skip its recipe"
        doubtful = [
            rule for rule in self._reach.rules.get(".PHONY", ()) if rule.branch or "$" in rule.text
        ]
        for name in sorted(self._reach.read_by([rule.text for rule in doubtful])):
            doubtful += self._compared(name)
        yield from _group(doubtful, (), ())

    @cached_property
    def _phony(self) -> set[str]:
        """The targets that are phony whatever the conditionals come to."""
        names: set[str] = set()
        for rule in self._reach.rules.get(".PHONY", ()):
            if rule.branch:
                continue
            names.update(outside_references(rule.right).split())
            if "$" in rule.right and self._is_plain_list(rule):
                names.update(self._reach.words.of(rule.right))
        return names

    def _is_plain_list(self, rule: Statement) -> bool:
        """Return True if a rule's variables were only set once, or added to, before it."""
        before = set(self._makefile.statements[: self._makefile.statements.index(rule)])
        texts = [rule.right]
        for name in self._reach.read_by(texts):
            first, *others = self._reach.assignments[name]
            if any(one.operator != "+=" for one in others):
                return False
            if any(one.branch or one not in before for one in (first, *others)):
                return False
            texts += [one.right for one in (first, *others)]
        return not re.search(_FUNCTION, " ".join(texts))


def _group(
    statements: Sequence[Statement], known: Collection[str], summarised: Collection[str]
) -> list[str]:
    """Return the lines of the statements about one name, or none if the summary has them all.

    A line that the summary has is only a placeholder here.
    """
    lines = []
    adds_something = len({statement.path for statement in statements}) > 1
    for statement in statements:
        has_head = statement.path in summarised and statement.text in known
        for line in (statement, *statement.recipe):
            text = line.text
            if not text:  # a command after a semicolon, which the rule's own line has
                continue
            if has_head and text in known:
                text = f"# a line of {statement.path}"
            else:
                adds_something = True
            is_directive = statement.kind is Kind.DIRECTIVE
            is_conditional = is_directive and line.text.startswith(("if", "else", "endif"))
            if line.branch and not is_conditional:
                text += f"  # {line.branch}"
                adds_something = True
            lines.append(text)
    if not adds_something:
        return []
    return lines
