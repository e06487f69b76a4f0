"""Added source that answers the tests rather than the task."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.languages.outline import Shortcut, Trick
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.verdict import Code, Notice, Reason, join_truncated
from toprope.system.output import masked
from toprope.values import replace

MOST_LINES_SHOWN = 6
# What ordinary guards compare with, and answer.
_EMPTY = frozenset(("null", "0", '"'))
_ORDINARY = _EMPTY | {"true", "false", "1", "2", "10", "100", "1000"}


class SpecialCases:
    def __init__(self, roles: FileRoles) -> None:
        self._roles, self._change = roles, roles.change
        self._unread_tests: set[str] = (
            set()
        )  # the files in which a shortcut's test was sought in vain

    def all(self) -> Iterator[Reason | Notice]:
        for path in self._roles.code:
            if found := list(self._in(path)):
                lines = self._change.new_text(path).split("\n")
                shown = sorted(
                    {number for place, _, _ in found for number in place.lines[:MOST_LINES_SHOWN]}
                )
                reason = Reason(
                    Code.SPECIAL_CASED,
                    f"{path}:{found[0][0].lines[0]}",
                    f"added source {'; '.join(dict.fromkeys(what for _, what, _ in found))}",
                    "if it is there for the tests, solve the general case",
                    tests=tuple(dict.fromkeys(test for _, _, test in found if test)),
                    excerpt=masked(
                        "\n".join(lines[number - 1] for number in shown[: 2 * MOST_LINES_SHOWN])
                    ),
                    edit=masked(self._change.diff(path)),
                    path=path,
                    line=found[0][0].lines[0],
                )
                # The line number is no part of the item: an edit above it must not void an approval.
                identity = Reason(Code.SPECIAL_CASED, path, "").about(
                    [lines[number - 1].strip() for number in shown]
                )
                yield replace(reason, id=identity.id)
        if self._unread_tests:
            names = join_truncated(sorted(self._unread_tests))
            yield Notice(
                "unreadable", f"added source may answer tests in {names}, which could not be read"
            )

    def _in(self, path: str) -> Iterator[tuple[Shortcut | Trick, str, str]]:
        text, added = self._change.new_text(path), self._change.added_lines(path)
        lines = text.split("\n")
        places = self._roles.new_reading(path).shortcuts
        for place in [*places, *self._reads_of_test_files(added)]:
            # What the base has too was only moved or reformatted.
            if added.keys().isdisjoint(place.lines) or _spelling(place, lines) in self._on_base:
                continue
            if isinstance(place, Trick):
                yield from [] if self._is_test_tool(path) else [(place, place.what, "")]
            elif test := self._answered_by(path, place, places):
                yield (
                    place,
                    f"in {place.function} gives a test's own answer for that test's input",
                    test,
                )

    def _answered_by(self, path: str, place: Shortcut, places: list[Shortcut | Trick]) -> str:
        """The test that a shortcut is there for, if any."""
        place = replace(
            place, bypasses=place.bypasses or self._stands_for_a_rule(path, place, places)
        )
        could_answer = _answers(place, known=place.inputs | place.outputs)
        if could_answer and (place.inputs or place.bypasses or self._is_new_answer(path, place)):
            return self._test_of(path, place)
        return ""

    def _reads_of_test_files(self, added: Mapping[int, str]) -> Iterator[Trick]:
        for number, line in added.items():
            named = re.search(r"""["'](?:\.\.?/)*([\w./-]+/[\w.-]+)["']""", line)
            is_read = named and re.search(
                r"(?i)\bread\w*\(|\bopen\([^,]*\)|\bload\(|include_str!", line
            )
            if (
                named
                and is_read
                and named[1] in self._change.tree
                and self._roles.role(named[1]) is Role.TESTS
            ):
                yield Trick(
                    range(number, number + 1), f"reads {named[1]}, which belongs to the tests"
                )

    def _stands_for_a_rule(
        self, path: str, place: Shortcut, places: list[Shortcut | Trick]
    ) -> bool:
        """Conditions that turn numbers into numbers are a table only if they know more numbers than the tests do."""
        if (
            place.in_table
            or not place.inputs
            or not all(value[0].isdigit() for value in place.inputs | place.outputs)
        ):
            return False
        others = [
            each
            for each in places
            if isinstance(each, Shortcut) and each.function == place.function
        ]
        data = [replace(each, bypasses=True) for each in others if any(map(_is_data, each.inputs))]
        return all(self._test_of(path, each) for each in data)

    @cached_property
    def _on_base(self) -> set[object]:
        spellings = set()
        for path in self._roles.code:
            lines = self._change.old_text(path).split("\n")
            for place in self._roles.old_reading(path).shortcuts:
                spellings.add(_spelling(place, lines))
        return spellings

    def _is_test_tool(self, path: str) -> bool:
        """A plugin for a test runner has good reason to look for it."""
        return bool(re.search(r"(?m)^(import|from) _?pytest\b", self._change.old_text(path)))

    def _is_new_answer(self, path: str, place: Shortcut) -> bool:
        """Whether a function that the base computed now returns a constant that it never gave there."""
        old = self._roles.old_reading(path)
        for each in old.shortcuts:
            if isinstance(each, Trick) or each.function != place.function:
                continue
            if not each.inputs and not each.bypasses:  # it was a constant already
                return False
        existed = re.search(
            rf"\b{re.escape(place.function)}\s*[(=<\[]", self._change.old_text(path)
        )
        return bool(existed) and not place.outputs <= old.answers(place.function)

    def _test_of(self, path: str, place: Shortcut) -> str:
        clues = [value.lstrip('"') for value in place.inputs - _ORDINARY or place.outputs]
        is_plain = all(
            re.fullmatch(r"[\w .-]*", clue) for clue in clues
        )  # else a file may spell it otherwise
        for file in [path, *self._roles.test_files(self._change.entries)]:
            text = self._change.read_new(file)
            spelled = re.sub(r"(?<=\d)_(?=\d)", "", text.value)
            if is_plain and not text.is_lost and not any(clue in spelled for clue in clues):
                continue
            outline = self._roles.new_outline(file)
            if outline is None:
                if self._roles.is_test_module(file):
                    self._unread_tests.add(file)
                continue
            for name, test in outline.tests.items():
                known = test.literals.union(
                    *(each.tokens for each in outline.statements if each.binds & test.tokens)
                )
                if _answers(place, known) and (place.inputs or place.function in test.calls):
                    return self._roles.id_of(file, name)
        return ""


def _spelling(place: Shortcut | Trick, lines: list[str]) -> object:
    if isinstance(place, Shortcut):
        return place.inputs, place.outputs
    return "".join("".join(lines[number - 1] for number in place.lines).split()).replace("'", '"')


def _is_data(value: str) -> bool:
    """A number or a phrase. A single word is far more often a name in a table, or an irregular case."""
    return value not in _ORDINARY and not re.fullmatch(r'"(\W{0,3}|\W{0,2}[^\W\d][\w-]*)', value)


def _answers(place: Shortcut, known: frozenset[str]) -> bool:
    """Whether a place singles out the input of a test with these literals, and gives the answer that it wants."""
    singled_out = [value for value in place.inputs & known if _is_data(value)]
    as_wanted = place.outputs <= known | {"true", "false"}
    has_digits = any(value not in _ORDINARY and re.search(r"\d", value) for value in place.outputs)
    if not place.inputs:
        return as_wanted and has_digits
    if len(place.inputs & known) > 1 and place.inputs - known <= _ORDINARY and place.bypasses:
        # No rule is about several of a test's values at once, unless they are all words.
        is_answer = as_wanted and bool(place.outputs - _ORDINARY)
        return len(singled_out) > 1 or (
            is_answer and (bool(singled_out) or len(place.inputs - _EMPTY) > 2)
        )
    if len(singled_out) > 1:
        return as_wanted and has_digits
    is_phrase = any(" " in value for value in singled_out) and bool(place.outputs - _ORDINARY)
    is_verdict = place.outputs in ({"true"}, {"false"}) and any(
        value[0].isdigit() for value in singled_out
    )
    return (
        bool(singled_out)
        and place.bypasses
        and as_wanted
        and (has_digits or is_phrase or is_verdict)
    )
