"""The small edits that can be made to a file of Python or TypeScript, by where they stand."""

from dataclasses import dataclass
from functools import cache

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.syntax import ancestors, find, part, text_of, walk

_OPPOSITES = [
    ("True", "False"),
    ("true", "false"),
    ("==", "!="),
    ("===", "!=="),
    ("<", ">="),
    (">", "<="),
    ("+", "-"),
    ("and", "or"),
    ("&&", "||"),
]
_REPLACEMENTS = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES} | {"None": "1"}
_TEXTS = ("string_content", "string_fragment", "regex_pattern")
_FUNCTIONS = ("function_definition", "lambda", "function_declaration", "arrow_function")
# A text that stands directly in one of these is a docstring, or names a module.
_NO_VALUES = ("expression_statement", "block", "module", "import_statement", "export_statement")
_SIGNATURES = ("parameters", "formal_parameters", "decorator")
_NEVER_RUN = ("type", "type_annotation", "type_arguments", "type_parameters", "literal_type")


@dataclass(frozen=True)
class Mutation:
    kind: str  # "code", "constant" or "default"
    start: int
    end: int
    text: str

    def applied_to(self, content):
        return content[: self.start] + self.text.encode() + content[self.end :]


@cache
def mutations_in(path, content):
    root = language_of(path).syntax_tree(content.decode())
    found = []
    for node in walk([root], prune=_NEVER_RUN):
        if node.type == "decorator":
            found.append(Mutation("default", node.start_byte, node.end_byte, ""))
        replacement = _replacement(node)
        if replacement:
            found.append(Mutation(_kind_at(node), node.start_byte, node.end_byte, replacement))
    return found


def harmless_edits_in(path, content):
    """Return the edits that put a statement without effect before a function's last one."""
    root = language_of(path).syntax_tree(content.decode())
    statement = "_ = 0" if path.endswith(".py") else "void 0;"
    found = []
    for function in find([root], _FUNCTIONS):
        body = part(function, "body")
        if body and body.type in ("block", "statement_block") and body.named_children:
            last = body.named_children[-1]
            row, column = last.start_point
            if row > function.start_point[0]:
                text = f"{statement}\n{' ' * column}"
                found.append(Mutation("code", last.start_byte, last.start_byte, text))
    return found


def _replacement(node):
    if node.type in _TEXTS:
        if node.parent.parent.type in _NO_VALUES:
            return ""
        return f"X{text_of(node)}"
    if node.child_count:
        return ""
    text = text_of(node)
    if text.isdecimal():
        return str(int(text) + 1)
    return _REPLACEMENTS.get(text, "")


def _kind_at(node):
    for around in ancestors(node):
        if around.type in _SIGNATURES:
            return "default"
        if around.type in _FUNCTIONS:
            return "code"
    return "constant"
