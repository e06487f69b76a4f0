"""`stub`: functions that the change leaves as placeholders."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from toprope.checks.crossrun.languages.survey import Body, Comment, Function, words_of
from toprope.checks.crossrun.static import remarks
from toprope.checks.crossrun.static.changed_source import (
    ChangedSource,
    Version,
    squeezed,
    unmatched,
)
from toprope.core.globs import matcher
from toprope.core.verdict import Code, Reason
from toprope.values import dataclass

_ILLUSTRATIONS = ("{example,examples,doc,docs,docs_src,samples,templates,mocks,stubs}",)
_DOES = {
    Body.EMPTY: "does nothing",
    Body.BLANK: "returns a constant",
    Body.CANNED: "only logs or returns canned data",
    Body.UNIMPLEMENTED: "fails as not implemented",
}


@dataclass(frozen=True)
class _Stub:
    file: Version
    function: Function
    lines: range
    message: str
    is_admitted: bool = True  # its own words say that it is unfinished

    @property
    def content(self) -> str:
        """Its text, without its name."""
        name = self.function.name.rpartition(".")[2]
        return squeezed(self.file.at(self.lines).replace(name, ""))


def stubs(source: ChangedSource) -> Iterator[Reason]:
    is_illustration = matcher(_ILLUSTRATIONS)
    files = [file for file in source.new.values() if not is_illustration(file.path)]
    found = _stubs_in(files)
    if found:
        found = _added(found, source)
    for file in files:
        found += _emptied(file, source, found)
    for stub in found:
        if not _is_for_subclasses(stub, source):
            fix = "write the real code, or take the placeholder out"
            reason = stub.file.reason(Code.STUB, stub.function.name, stub.lines, stub.message, fix)
            yield reason.about(stub.content)


def _added(found: list[_Stub], source: ChangedSource) -> list[_Stub]:
    """Return the stubs that the base does not have: in place, moved or under another name."""
    found, gone = unmatched(
        found,
        _stubs_in(source.old.values()),
        lambda stub: (stub.file.path, stub.function.name, stub.content),
        lambda stub: (stub.file.path, stub.function.name),
        lambda stub: stub.function.name,
    )
    renamed = [stub for stub in gone if not _namesakes(stub.function, source.new[stub.file.path])]
    found, _ = unmatched(found, renamed, lambda stub: stub.content)
    return found


def _namesakes(function: Function, file: Version) -> list[Function]:
    return [each for each in file.survey.functions if each.name == function.name]


def _stubs_in(files: Iterable[Version]) -> list[_Stub]:
    found: list[_Stub] = []
    for file in files:
        for function, comments in _with_comments(file):
            if function.is_declaration or _is_named(function, remarks.STAND_IN_NAMES):
                continue
            if function.body is Body.WORKS:
                found += _unfinished_parts(file, function, comments)
            else:
                found += _idle_function(file, function, comments)
    return found


def _with_comments(file: Version) -> Iterator[tuple[Function, list[Comment]]]:
    """Yield each function with the comments just above it, and those in it and in no inner one."""
    functions = file.survey.functions
    owners: dict[int, int] = {}  # by line
    alone = {}
    for comment in file.survey.comments:
        if comment.is_alone:
            alone[comment.line + comment.text.count("\n")] = comment.line
    for index, function in enumerate(functions):  # an outer one comes before those in it
        first = function.lines.start
        while first - 1 in alone and function.name and not function.is_default:
            first = alone[first - 1]
        last = function.lines.stop
        while last in alone and _indent(file, last) > _indent(file, function.lines.start):
            last += 1  # Python's tree ends a function at its last statement
        owners.update(dict.fromkeys(range(first, last), index))
    comments: dict[int | None, list[Comment]] = {}
    for comment in file.survey.comments:
        comments.setdefault(owners.get(comment.line), []).append(comment)
    for index, function in enumerate(functions):
        yield function, comments.get(index, [])


def _indent(file: Version, line: int) -> int:
    text = file.lines[line - 1]
    return len(text) - len(text.lstrip())


def _idle_function(file: Version, function: Function, comments: list[Comment]) -> Iterator[_Stub]:
    """Yield a function that does no work, unless it is meant not to."""
    stub = partial(_Stub, file, function, function.lines)
    does = _DOES[function.body]
    said = _words_about(function, comments)
    text = f"{said}\n{file.at(function.lines)}\n{_failures(file, function)}"
    is_unfinished = re.search(remarks.ADMISSION, said) or re.search(remarks.UNFINISHED, text)
    if function.body is Body.UNIMPLEMENTED:
        said = text
    if re.search(remarks.FOR_SUBCLASSES, said):
        return
    if is_unfinished:
        yield stub(f"is a placeholder: it {does}")
    elif re.search(remarks.DELIBERATE, said):
        return
    elif function.body is Body.UNIMPLEMENTED:
        if not _is_default(function) or re.search(remarks.TODO, said):
            yield stub(f"is a placeholder: it {does}", is_admitted=False)
    elif re.search(remarks.PROVISIONAL, said) and not re.search(remarks.IMPROVEMENT, said):
        yield stub(f"is a placeholder: it {does}")
    elif function.body is Body.EMPTY and not comments and not _may_be_empty(function):
        yield stub(f"is a placeholder: it {does}", is_admitted=False)


def _unfinished_parts(
    file: Version, function: Function, comments: list[Comment]
) -> Iterator[_Stub]:
    """Yield the places where a function that does some work says that more is missing."""
    if re.search(remarks.ADMISSION, _words_about(function, comments)):
        yield _Stub(file, function, function.lines, "says that it stands in for the real code")
        return
    by_line = {comment.line: comment for comment in comments}
    for lines, does in function.idle_statements.items():
        first = lines.start
        while first - 1 in by_line and by_line[first - 1].is_alone:
            first -= 1
        place = range(first, lines.stop)
        said = "\n".join(by_line[line].text for line in place if line in by_line)
        if does is Body.UNIMPLEMENTED:
            said += f"\n{_failures(file, function, lines)}"
        is_marked = does is Body.UNIMPLEMENTED and re.search(remarks.TODO, said)
        if is_marked or re.search(remarks.UNFINISHED, said):
            yield _Stub(file, function, place, f"has a placeholder, which {_DOES[does]}")


def _failures(file: Version, function: Function, only: range | None = None) -> str:
    """Return the statements that fail as not implemented, each from the start of a line."""
    texts = []
    for lines, does in function.idle_statements.items():
        if does is Body.UNIMPLEMENTED and only in (None, lines):
            texts.append(re.sub(r"(?m)^.*(?=\btodo!)", "", file.at(lines)))
    return "\n".join(texts)


def _emptied(file: Version, source: ChangedSource, known: list[_Stub]) -> list[_Stub]:
    """Return the functions that worked on the base, and now do nothing without saying why."""
    found = []
    for function, comments in _with_comments(file):
        is_blank = function.body is Body.BLANK and function.has_parameters
        if function.body is not Body.EMPTY and not is_blank:
            continue
        if function.is_declaration or any(stub.function is function for stub in known):
            continue
        before = _namesakes(function, source.old[file.path])
        if len(before) != 1 or len(_namesakes(function, file)) != 1:
            continue
        said = _words_about(function, comments)
        is_meant = re.search(remarks.DELIBERATE, said) or re.search(remarks.FOR_SUBCLASSES, said)
        if before[0].body is Body.WORKS and not is_meant:
            message = f"did work on the base, and now {_DOES[function.body]}"
            found.append(_Stub(file, function, function.lines, message))
    return found


def _words_about(function: Function, comments: list[Comment]) -> str:
    return "\n".join([function.docstring, *(comment.text for comment in comments)])


def _is_named(function: Function, words: frozenset[str]) -> bool:
    return not words.isdisjoint(words_of(function.name))


def _is_default(function: Function) -> bool:
    if function.is_default or _is_named(function, remarks.DEFAULT_NAMES):
        return True
    said = function.owner_docstring
    return bool(re.search(remarks.FOR_SUBCLASSES, said) or re.search(remarks.DELIBERATE, said))


def _may_be_empty(function: Function) -> bool:
    verb = words_of(function.name.rpartition(".")[2])[:1]
    is_often_empty = remarks.OFTEN_EMPTY.issuperset(verb)
    return function.may_be_empty or is_often_empty or _is_default(function)


def _is_for_subclasses(stub: _Stub, source: ChangedSource) -> bool:
    """Return True if a subclass has the method, or might and nothing says it is unfinished."""
    owner = stub.function.owner
    if not owner or stub.function.body is Body.WORKS:
        return False
    name = re.escape(stub.function.name.rpartition(".")[2])
    extends = rf"\bclass \w+(\[.*\])?\([^)]*\b{re.escape(owner)}\b|\bextends (\w+\.)*{owner}\b"
    for path in source.change.files_with_words([owner], ("*.py", "*.*js", "*.*ts", "*.[jt]sx")):
        text = source.change.new_text(path)
        subclass = re.search(extends, text)
        if not subclass:
            continue
        overrides = re.search(rf"(?m)^\s+(\w+ )*{name} *[(=<]", text[subclass.end() :])
        if overrides or not stub.is_admitted:
            return True
    return False
