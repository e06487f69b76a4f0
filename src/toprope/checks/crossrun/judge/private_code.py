"""Whether a test that is gone tested nothing but private code that is gone too."""

import re
from functools import cached_property

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.selection import base_text
from toprope.checks.crossrun.judge.matching import source_calls, whereabouts
from toprope.checks.crossrun.judge.renames import DEFINITION, ROUTINE
from toprope.checks.crossrun.judge.weakened import GONE, WeakenedTest
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.outline import Definition, Effect, Statement
from toprope.checks.crossrun.results import TestOutcome
from toprope.checks.crossrun.runners.conventions import Role

# What a test can use by its name alone.
_GLOBALS = (
    r"(?m)^(?:(?:export|default|pub|pub\(\w+\)|public|abstract|final|async|unsafe|const) +)*"
    r"(?:def|class|fn|func|function|struct|enum|trait|type|interface|const|let|var|static)"
    r"[ *]+(\w+)\b(?! *= *require\()",
    r"(?m)^(\w+) *(?::[^=\n]+)?=",
    r"\bexports\.(\w+) *=",
)
_CONSTANT = r"\b([A-Z]\w*) *(?::[^=\n]+)?=(?!=)"
# What a test can call on a value.
_METHODS = (
    ROUTINE,
    r"\b(\w+) *\([^()]*\) *(?:(?::|throws )[^{;\n]+)?\{",
    r"\b(\w+) *[:=] *(?:async +)?(?:function\b|\([^()]*\) *=>|\w+ *=>)",
)
# A test that starts a program may run any of the source.
_STARTS_A_PROGRAM = {
    *("subprocess", "runpy", "Popen", "check_output", "system", "Command", "ProcessBuilder"),
    *("exec", "execSync", "execFile", "execFileSync", "spawn", "spawnSync"),
}


class PrivateCode:
    def __init__(self, roles: FileRoles) -> None:
        self._roles = roles
        self._change = roles.change

    def explains(self, bent: WeakenedTest) -> bool:
        """Whether a test passed on the base, and used no source but private code that is gone."""
        test = bent.test
        if not (self._roles.code and test.missing):
            return False
        if bent.now != GONE or bent.on_base is not TestOutcome.PASSED:
            return False
        lost = test.missing.rpartition(".")[2]
        if lost in self._still_defined or not self._is_private(test.missing):
            return False
        path, definition = whereabouts(test, self._roles, old=True)
        if definition is None:
            return False
        names, calls = self._used_by(definition, path, lost)
        if names & _STARTS_A_PROGRAM or names & self._globals or calls & self._methods:
            return False
        if any(not self._is_private(name) for name in calls & self._relative_imports(path)):
            return False
        return not self._lost_public_code(names, test.missing)

    def _used_by(self, test: Definition, path: str, lost: str) -> tuple[set[str], set[str]]:
        """The names that a test uses and those that it may call, also through its helpers."""
        text = base_text(self._roles, path)
        names = set(test.tokens - test.literals)
        calls = set(source_calls(test))
        unread = self._statements(path) + self._shared_statements
        while True:
            used = [each for each in unread if _is_used(each, names)]
            if not used:
                break
            unread = [each for each in unread if not _is_used(each, names)]
            for statement in used:
                names |= statement.tokens
                calls |= statement.tokens

        for original, alias in re.findall(r"\b(\w+) +as +(\w+)", text):
            if alias in names:
                names.add(original)
        # A local variable, or the class before the lost name, is no use of the source's namesake.
        local = re.findall(r"(?m)^[ \t]+(?:(?:let|const|var|mut) +)*(\w+) *:?= ", text)
        owners = re.findall(rf"\b(\w+)(?:\.|::){re.escape(lost)}\b", text)
        members = re.findall(r"(?:\.|::)(\w+)", text)
        names -= (set(local) - set(members) | set(owners)) - calls
        return names, calls

    def _lost_public_code(self, names: set[str], missing: str) -> bool:
        """Whether any of these names was public, and not merely a part of the missing module."""
        for path in self._roles.code:
            parts = re.sub(r"\.\w+$", "", path).split("/")
            is_deleted = path not in self._change.entries
            if is_deleted and any(
                part in parts and self._is_private(part) for part in re.split(r"\W", missing)
            ):
                continue
            defined = _defined(_GLOBALS, self._change.old_text(path))
            if not all(map(self._is_private, names & defined)):
                return True
        return False

    def _relative_imports(self, path: str) -> set[str]:
        """What a test file takes from the project's modules, under names of its own choosing."""
        found: set[str] = set()
        for statement in self._statements(path):
            if statement.effect is Effect.IMPORT and "./" in statement.form:
                found |= statement.binds
        return found

    def _statements(self, path: str) -> list[Statement]:
        outline = self._roles.old_outline(path)
        if outline is None:
            return []
        return list(outline.statements)

    @cached_property
    def _shared_statements(self) -> list[Statement]:
        """The base's fixtures and helpers. In a compiled package any test file may hold some."""
        roles = self._roles
        paths = roles.test_files(self._change.tree)
        if not roles.runner.builds_all:
            paths = [path for path in paths if not roles.is_test_module(path)]
        self._change.prefetch_old(paths)
        found = []
        for path in paths:
            found += [each for each in self._statements(path) if each.binds]
        return found

    def _is_private(self, name: str) -> bool:
        return language_of(self._roles.code[0]).is_private(name, self._old_code)

    @cached_property
    def _old_code(self) -> str:
        return "\n".join(map(self._change.old_text, self._roles.code))

    @cached_property
    def _still_defined(self) -> set[str]:
        return _defined((DEFINITION,), "\n".join(map(self._change.new_text, self._roles.code)))

    @cached_property
    def _remaining_code(self) -> str:
        """All the source that the change has, whether it changed or not."""
        roles = self._roles
        paths = filter(roles.is_code, self._change.entries)
        source = [path for path in paths if roles.role(path) is Role.SOURCE]
        return "\n".join(map(self._change.new_text, source))

    @cached_property
    def _globals(self) -> set[str]:
        return _defined((*_GLOBALS, _CONSTANT), self._remaining_code)

    @cached_property
    def _methods(self) -> set[str]:
        return _defined(_METHODS, self._remaining_code)


def _is_used(statement: Statement, names: set[str]) -> bool:
    """Whether a test names a helper or fixture, or something that this set-up prepares."""
    if statement.effect is Effect.IMPORT:
        return False
    if statement.effect is Effect.FILE and statement.tokens & names:
        return True
    return bool(statement.binds & names)


def _defined(patterns: tuple[str, ...], text: str) -> set[str]:
    found = set()
    for pattern in patterns:
        found.update(re.findall(pattern, text))
    return found
