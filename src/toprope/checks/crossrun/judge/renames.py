"""Names that the change renamed, so that the base's tests can be run again with the new names.

A rename is a guess, and only chooses what to run: the renamed test must still pass. A rename
that is missed reports an expectation as changed where only a name was.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.languages.vocabulary import Vocabulary
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.sequences import Matcher

# An edit of this size, old and new together, is a rewrite, and slow to compare by word.
_REWRITE_LINES = 400
_REWRITE_CHARACTERS = 40_000
# How far before a string to look for the import or mock that it belongs to.
_LOOK_BACK_CHARACTERS = 200

_Read = Callable[[str], str]  # gives the text of a file on one side of the change
_LostAndGained = tuple[set[str], set[str]]


def renames_in(roles: FileRoles) -> dict[str, str]:
    """Return the new name of each definition, field or module that the change renamed.

    An edit must replace the old word by the new one, and the source must have lost the first and
    gained the second. If edits replace a word in several ways, the first counts.
    """
    change = roles.change
    kinds = [_changed_definitions(roles), _changed_fields(roles), _changed_modules(roles)]
    test_files = filter(roles.is_code, roles.changed(Role.TESTS, Role.HARNESS))
    renames: dict[str, str] = {}
    for path in [*test_files, *roles.code]:
        for old, new in _replaced_words(change.old_text(path), change.new_text(path)):
            if any(old in lost and new in gained for lost, gained in kinds):
                renames.setdefault(old, new)
    return renames


def renamed(
    text: str, renames: Mapping[str, str], path: str = "", kept: Container[str] = ()
) -> str:
    """Return `text`, which is in the language of `path`, with the new names.

    Strings are left alone, since a test may expect to read them, unless they name code.
    No line that is in `kept` is changed.
    """
    if not renames:
        return text
    vocabulary = vocabulary_of(path)
    string_or_word = re.compile(rf"(?P<string>{vocabulary.string})|\w+")

    def rename_word(word: re.Match[str]) -> str:
        return renames.get(word[0], word[0])

    def rename_token(line_above: str, token: re.Match[str]) -> str:
        if token["string"] and not _names_code(token, line_above, vocabulary):
            return token[0]
        return re.sub(r"\w+", rename_word, token[0])

    lines = []
    for line_above, line in pairwise(["", *text.split("\n")]):
        if line in kept:
            lines.append(line)
        else:
            lines.append(string_or_word.sub(partial(rename_token, line_above), line))
    return "\n".join(lines)


def defined_names(paths: Iterable[str], read: _Read) -> set[str]:
    """Return the names that these files define, at any depth."""
    names: set[str] = set()
    for path in paths:
        names.update(re.findall(vocabulary_of(path).definition, read(path)))
    return names


def module_parts(path: str) -> list[str]:
    """Return the folders of a path, and its file's name without the suffix."""
    return re.sub(r"\.\w+$", "", path).split("/")


def _names_code(string: re.Match[str], line_above: str, vocabulary: Vocabulary) -> bool:
    """Return True if a string is what an import loads or a mock replaces, or lists parameters."""
    if " " in string[0].replace(", ", ","):
        return False
    start = max(0, string.start() - _LOOK_BACK_CHARACTERS)
    before = string.string[start : string.start()]
    if not before.strip() and line_above.endswith("("):
        before = line_above[-_LOOK_BACK_CHARACTERS:]
    return bool(re.search(vocabulary.before_code_string, before))


def _changed_definitions(roles: FileRoles) -> _LostAndGained:
    old = defined_names(roles.code, roles.change.old_text)
    new = defined_names(roles.code, roles.change.new_text)
    return old - new, new - old


def _changed_fields(roles: FileRoles) -> _LostAndGained:
    old = _field_names(roles.code, roles.change.old_text)
    new = _field_names(roles.code, roles.change.new_text)
    # A field is only guessed from its punctuation, so its new name must be a new word altogether.
    old_words = re.findall(r"\w+", "\n".join(map(roles.change.old_text, roles.code)))
    return old - new, new.difference(old_words)


def _changed_modules(roles: FileRoles) -> _LostAndGained:
    change = roles.change
    old = _module_names(filter(roles.is_code, change.tree))
    new = _module_names(filter(roles.is_code, change.entries))
    added = _module_names(path for path in roles.code if path not in change.tree)
    return old - new, added


def _field_names(paths: Iterable[str], read: _Read) -> set[str]:
    names: set[str] = set()
    for path in paths:
        for pattern in vocabulary_of(path).fields:
            captured = " ".join(re.findall(pattern, read(path)))
            names.update(re.findall(r"\w+", captured))
    return names


def _module_names(paths: Iterable[str]) -> set[str]:
    names: set[str] = set()
    for path in paths:
        names.update(module_parts(path))
    return names


def _replaced_words(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield each word that an edit replaces one for one, with the word that takes its place."""
    for old_lines, new_lines in _replacements(old.split("\n"), new.split("\n"), autojunk=True):
        if len(old_lines) + len(new_lines) >= _REWRITE_LINES:
            continue
        if sum(map(len, old_lines + new_lines)) >= _REWRITE_CHARACTERS:
            continue
        old_tokens = re.findall(r"\w+|\S", "\n".join(old_lines))
        new_tokens = re.findall(r"\w+|\S", "\n".join(new_lines))
        for before, after in _replacements(old_tokens, new_tokens, autojunk=False):
            if len(before) == len(after):
                yield from zip(before, after, strict=True)


def _replacements(
    old: list[str], new: list[str], autojunk: bool
) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each run of `old` that is replaced, with the run of `new` that replaces it."""
    opcodes = Matcher(old, new, autojunk).get_opcodes()
    for operation, old_start, old_end, new_start, new_end in opcodes:
        if operation == "replace":
            yield old[old_start:old_end], new[new_start:new_end]
