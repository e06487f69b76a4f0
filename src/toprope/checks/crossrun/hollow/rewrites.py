"""What the text of a rewritten test says about how much it still checks.

A few edits plainly check less. Others only raise a doubt, which a run with a fault must settle.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import edit_of, edited_definitions, remembered
from toprope.checks.crossrun.judge.matching import source_calls
from toprope.checks.crossrun.languages.outline import Definition, Outline
from toprope.checks.crossrun.results import TestResult

# The words by which styles of asserting equality differ.
_STYLE = (
    r"(?i)self|t|is|expect|require|should|to(Be)?"
    r"|(assert_?|to)?(deep|strict|dict|list)*(eq|equals?|true|ok)?"
)
_ONLY_EXISTS = (
    r"is not None|IsNotNone|toBeDefined|not\.toBe(Null|Undefined)|NotNil\("
    r"|(!==?|[nN]ot\w*Equal\(.*,|not\.to\w+\() *(undefined|null|None)\b"
)
_ONLY_THE_TYPE = r"(?i:isinstance|\btype(of)?\b|__class__)"
# An equality with a number or a text in it, and which is not about truth, existence or a type.
_EXACT = (
    r"""^(?=.*(==|[eE]qual\(|toBe\(|assert_eq!))(?=.*((?<![\w.])[1-9]|["'`]\w))"""
    rf"(?!.*(\b[tT]rue\b|{_ONLY_EXISTS}|{_ONLY_THE_TYPE}))"
)
_ONLY_TRUE = r"toBeTruthy|>=? 0\W*$|\|\| true\b|^assert [\w.]+\([^()]*\)$"
# Pairs of patterns: for a specific assertion, and for a vague one that may take its place.
_LOOSENINGS = (
    (_EXACT, rf"{_ONLY_EXISTS}|{_ONLY_TRUE}|^assert isinstance\([^=]*\)$"),
    (r"(throws|rejects)\(.*[)}], *[/{A-Z]", r"\.(throws|rejects)\((?!.*[)}], *\S)"),
    (r"raises\(.*match=|RaisesRegex", r"[rR]aises\([\w.]+\)( *:)?$"),
    (r"[rR]aises\((?!(Base)?Exception\b)", r"[rR]aises\((Base)?Exception\)( *:)?$"),
    (r"toThrow\w*\([^)]", r"toThrow\w*\(\)"),
    (r"called(_once)?_with\(|CalledWith\(", r"called(_once)?\(\)|\.called$|Called\(\)"),
)
_UNCONDITIONAL_XFAIL = (
    r"(?m)^\s*(@|pytestmark\b.*?)[\w.]*\bxfail\b(?!\((?!\s*(\)|True|reason|strict|raises)))"
)
_MOCKING = r"(?i:mock|patch|spy|stub|setattr|lambda)|^\s*(def|function) |[:=] *(async *)?\(.*=>"
_REPLACES_AN_ASSERTION = (
    r"""\b(assert\w*(\.\w+)?|expect) *=(?![=>])|["'](assert\w+|\w*[eE]qual)["'],"""
    r"|\b(def|function|macro_rules!) (assert|expect)|expect\.extend"
)


class Rewrite:
    """A test of the base that still holds, and the change's version of it."""

    def __init__(
        self, roles: FileRoles, test: TestResult, old: Definition, new: Definition
    ) -> None:
        self._roles = roles
        self.test = test
        self.old = old
        self.new = new
        self.gained = _only_in(_checks(new), _checks(old))

    @cached_property
    def lost(self) -> list[str]:
        """The old checks that neither the new version has, nor any other new test code."""
        lost = _only_in(_checks(self.old), _checks(self.new))
        return [check for check in lost if not self._has_moved(check)]

    @property
    def gained_a_bound(self) -> bool:
        """True if a new check is an inequality, which a value that is too small may meet."""
        return any(re.search(r" [<>]=? |Less|Greater", check) for check in self.gained)

    def plain_loss(self) -> str:
        """Say how the test checks less, if its text leaves no doubt."""
        if self._is_newly_expected_to_fail():
            return "is now expected to fail"
        # What it newly calls may be a helper that asserts.
        if not self.lost or source_calls(self.new) - source_calls(self.old):
            return ""
        # The assertions that remain mostly imply that a value exists.
        assertions = [each for each in self.old.assertions if not re.search(_ONLY_EXISTS, each)]
        if not self.gained and not set(self.lost).isdisjoint(map(_without_comment, assertions)):
            return "lost an assertion"
        for specific, vague in _LOOSENINGS:
            was_specific = any(re.search(specific, each) for each in self.lost)
            if was_specific and self.gained and all(re.search(vague, g) for g in self.gained):
                return "has a looser assertion"
        return ""

    def names_in_doubt(self) -> frozenset[str]:
        """Return what both versions call, if the new one may no longer notice a fault there."""
        shared = source_calls(self.old) & source_calls(self.new)
        mocked = shared & self._newly_mocked()
        if mocked:
            return mocked
        if self.lost or self._is_newly_guarded() or self._has_other_means_to_assert():
            return shared
        return frozenset()

    def _has_moved(self, check: str) -> bool:
        words = _essence(check)
        telling = words & _words([*self.old.literals, *self.old.calls]) or words
        for test, own in _new_test_code(self._roles):
            if test is not self.new and telling <= own:
                return True
        return False

    def _is_newly_expected_to_fail(self) -> bool:
        if self.test.file not in self._roles.by_path or "xfail" in self.old.tokens:
            return False
        if not _gains_an_xfail(self._roles, self.test.file):
            return False
        if "xfail" in self.new.tokens:
            return "param" not in self.new.tokens  # or the mark may be on a new row
        outline = self._roles.new_outline(self.test.file) or Outline({})
        groups = {"pytestmark", *self.test.name.split("::")}
        marked = [each for each in outline.statements if "xfail" in each.tokens]
        return any(each.binds & groups and self.test.name.startswith(each.group) for each in marked)

    def _is_newly_guarded(self) -> bool:
        """Return True if a test gained a branch or a handler, and no assertion."""
        guard = r"\b(?:If|Try|if|try)\b"
        has_more = len(re.findall(guard, self.new.form)) > len(re.findall(guard, self.old.form))
        return has_more and len(self.new.assertions) <= len(self.old.assertions)

    def _newly_mocked(self) -> set[str]:
        lines = _lines_added_around(self._roles, self.test.file, self.old != self.new)
        return _words(line for line in lines if re.search(_MOCKING, line))

    def _has_other_means_to_assert(self) -> bool:
        """Return True if an assertion that it calls is replaced, or a helper of its is edited."""
        lines = _lines_added_around(self._roles, self.test.file, self.old != self.new)
        replaced = _words(line for line in lines if re.search(_REPLACES_AN_ASSERTION, line))
        means = (self.old.calls - source_calls(self.old)) | ({"assert"} & self.old.tokens)
        return bool(replaced & means or self.old.calls & edited_helpers(self._roles))


@remembered
def edited_helpers(roles: FileRoles) -> set[str]:
    """Return the names of the edited or removed helpers of tests that asserted something."""
    names: set[str] = set()
    for path in roles.test_files(roles.by_path):
        for statement in edited_definitions(roles, path):
            if re.search(r"(?i)assert|expect|\b(Error|Fatal)f?\b", statement.form):
                names |= statement.binds
    return names


@remembered
def shared_code_may_weaken(roles: FileRoles) -> bool:
    """Return True if a change to helpers or harness may weaken tests in unchanged files."""
    lines = _lines_added_around(roles, "", False)
    patches = any(re.search(f"{_MOCKING}|{_REPLACES_AN_ASSERTION}", line) for line in lines)
    return patches or bool(edited_helpers(roles))


@remembered
def _lines_added_around(roles: FileRoles, file: str, is_edited: bool) -> list[str]:
    """Return the added lines of test code that may bear on an old test in this file."""
    lines: list[str] = []
    for path in filter(roles.is_code, roles.by_path):
        if path == file:
            bears = is_edited or edit_of(roles, path).shared
        else:
            is_shared = roles.test_files([path]) and not roles.is_test_module(path)
            bears = bool(is_shared) and edit_of(roles, path).shared
        if bears:
            lines += roles.change.added_lines(path).values()
    return lines


@remembered
def _gains_an_xfail(roles: FileRoles, path: str) -> bool:
    before = re.findall(_UNCONDITIONAL_XFAIL, roles.change.old_text(path))
    after = re.findall(_UNCONDITIONAL_XFAIL, roles.change.new_text(path))
    return len(after) > len(before)


@remembered
def _new_test_code(roles: FileRoles) -> list[tuple[Definition | None, set[str]]]:
    """Return the words of each new or edited test, helper and fixture, with its test if any."""
    found: list[tuple[Definition | None, set[str]]] = []
    for path in filter(roles.is_code, roles.by_path):
        if path in roles.source and path not in roles.files_with_results:
            continue
        old = roles.old_outline(path) or Outline({})
        new = roles.new_outline(path) or Outline({})
        shared = [_words(each.tokens) for each in set(new.statements) - set(old.statements)]
        found += [(None, words) for words in shared]
        for name in new.tests.keys() - edit_of(roles, path).untouched:
            found.append((new.tests[name], _words(new.tests[name].tokens)))
    return found


def _checks(test: Definition) -> list[str]:
    """Return a test's assertions, and the conditions under which a Go test reports an error."""
    assertions = list(map(_without_comment, test.assertions))
    return assertions + re.findall(r"\bif ([^{]*)\{ t \. (?:Error|Fatal|Fail)", test.form)


def _without_comment(assertion: str) -> str:
    return re.sub(r"\s+# .*", "", assertion)


def _only_in(checks: list[str], others: list[str]) -> list[str]:
    """Return the checks that the others do not have in any style."""
    known = set(map(_signature, others))
    return [check for check in checks if _signature(check) not in known]


def _signature(check: str) -> tuple[str, ...]:
    """Return a check's words and inequalities, less its style of asserting equality."""
    parts = re.findall(r"\w+|[<!]=?|(?<![=-])>=?|\|\|", check)
    return tuple(sorted(part for part in parts if not re.fullmatch(_STYLE, part)))


def _essence(check: str) -> set[str]:
    return _words(_signature(check))


def _words(texts: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts)))
