"""Names that the change renamed, so that the base's tests can be asked again in the new words."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.runners.conventions import Role

_ROUTINES = "def|class|fn|func|function|struct|enum|trait|type|interface|mod"
_NAME = r" +(?:\([^)]*\) *)?(\w+)"
ROUTINE, DEFINITION = (
    rf"\b(?:{_ROUTINES}){_NAME}",
    rf"\b(?:{_ROUTINES}|const|let|var|static){_NAME}",
)
_FIELD = r"(?m)(?:^|[\s(,.{])(\w+)(?= *(?::|=(?!=)|\([^()]*\) *\{))"
_PARAMETER = r"\b(?:def|function) +\w+\(([^)]*)\)"
_TOKEN = r"""(?x) "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | \w+ | \S """
_BEFORE_A_NAME = r"""(?x)
    \b(?: from | import (?:\ +[\w.]+)? ) \s* $
    | \b(?: patch(?:\.\w+)? | \w*attr | \w*[mM]ock(?:Module)? | spy(?:On)? | import\w* | require\w* )
      \( (?: [^()] | \([^()]*\) )* $
"""


def renames_in(roles: FileRoles) -> dict[str, str]:
    """Each word that an edit replaces by another, where the source stopped defining the one and began to the other."""
    change = roles.change
    source = roles.code
    old, new = ("\n".join(map(read, source)) for read in (change.old_text, change.new_text))
    # A field is only guessed from how it stands, so its new name must be new to the source altogether.
    kinds = [
        (_definitions(old) - _definitions(new), _definitions(new) - _definitions(old)),
        (_fields(old) - _fields(new), _fields(new) - set(re.findall(r"\w+", old))),
    ]
    before, after = (
        _parts(filter(roles.is_code, files)) for files in (change.tree, change.entries)
    )
    kinds.append((before - after, _parts(path for path in source if path not in change.tree)))
    edited = [
        path for path in roles.changed(Role.TESTS, Role.HARNESS) + source if roles.is_code(path)
    ]
    pairs = [
        pair
        for path in edited
        for pair in _replaced_words(change.old_text(path), change.new_text(path))
    ]
    return {
        was: now
        for was, now in reversed(pairs)
        if any(was in gone and now in come for gone, come in kinds)
    }


def renamed(text: str, renames: Mapping[str, str]) -> str:
    """`text` with the new names: in code, and in strings that name code, but not in what a test expects to read."""

    def line_renamed(line: str) -> str:
        def swap(token: re.Match[str]) -> str:
            is_text = token[0][0] in "\"'" and not _names_code(token)
            return (
                token[0]
                if is_text
                else re.sub(r"\w+", lambda word: renames.get(word[0], word[0]), token[0])
            )

        return re.sub(_TOKEN, swap, line)

    return "\n".join(map(line_renamed, text.split("\n"))) if renames else text


def _names_code(string: re.Match[str]) -> bool:
    """Whether a string is what an import loads, or what a mock replaces."""
    before = string.string[max(0, string.start() - 200) : string.start()]
    return " " not in string[0] and bool(re.search(_BEFORE_A_NAME, before))


def _definitions(text: str) -> set[str]:
    return set(re.findall(DEFINITION, text))


def _fields(text: str) -> set[str]:
    return {*re.findall(_FIELD, text), *re.findall(r"\w+", " ".join(re.findall(_PARAMETER, text)))}


def _parts(paths: Iterable[str]) -> set[str]:
    return {part for path in paths for part in re.sub(r"\.\w+$", "", path).split("/")}


def _replaced_words(old: str, new: str) -> Iterator[tuple[str, str]]:
    old_lines, new_lines = old.split("\n"), new.split("\n")
    for kind, a, b, c, d in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if kind == "replace" and b - a + d - c < 400:
            before, after = (
                re.findall(r"\w+|\S", "\n".join(lines))
                for lines in (old_lines[a:b], new_lines[c:d])
            )
            for step, e, f, g, h in SequenceMatcher(
                None, before, after, autojunk=False
            ).get_opcodes():
                if step == "replace" and f - e == h - g:
                    yield from zip(before[e:f], after[g:h], strict=True)
