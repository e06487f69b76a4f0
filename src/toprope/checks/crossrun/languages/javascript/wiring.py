"""How a JavaScript test reaches the source. Its keywords are the keys of an object of options."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.edits import Edit
from toprope.checks.crossrun.languages.javascript.language import LANGUAGE
from toprope.checks.crossrun.languages.javascript.syntax import DECLARATIONS
from toprope.checks.crossrun.languages.syntax import find, part, parts_of, text_of
from toprope.checks.crossrun.languages.wiring import Keywords, Wiring

_LOADS = r"""(require|await import)\(["'][^"']+["']\)"""


class JavaScriptWiring(Wiring):
    patchers = r"(\w+\.)*(spyOn|spy|stub|mock\.method|replaceProperty)"
    checks_signatures = False

    def keywords(self, old: Node, new: Node) -> Keywords | None:
        before = list(map(text_of, _patterns(old)))
        after = _patterns(new)
        if not after or after[-1].type != "object_pattern":
            return None
        first = len(after) - 1
        keys = {text_of(part(each, "key", "left") or each) for each in parts_of(after[-1])}
        names = before[first:]
        if names and before[:first] == list(map(text_of, after[:first])) and set(names) <= keys:
            return Keywords(first, tuple(names))
        return None

    def named(self, arguments: list[Node], names: tuple[str, ...]) -> Iterator[Edit]:
        if not arguments or len(arguments) > len(names):
            return
        opening = "{ "
        for argument, name in zip(arguments, names, strict=False):
            key = "" if text_of(argument) == name else f"{name}: "
            yield argument.start_byte, argument.start_byte, opening + key
            opening = ""
        yield arguments[-1].end_byte, arguments[-1].end_byte, " }"

    def local_imports(self, root: Node, names: Collection[str]) -> Iterator[Edit]:
        for statement in find([root], DECLARATIONS):
            declarator, *others = parts_of(statement)
            pattern = part(declarator, "name")
            load = text_of(part(declarator, "value"))
            if statement.parent == root or others or not re.fullmatch(_LOADS, load):
                continue
            if pattern and pattern.type == "object_pattern":
                imported = map(text_of, parts_of(pattern))
                kept = [f"const {{ {name} }} = {load};" for name in imported if name not in names]
                yield statement.start_byte, statement.end_byte, " ".join(kept)


def _patterns(function: Node) -> list[Node]:
    """Return a function's parameters, without their types and defaults."""
    parameters = parts_of(part(function, "parameters"))
    return [part(each, "pattern", "left") or each for each in parameters]


WIRING = JavaScriptWiring(LANGUAGE.syntax)
