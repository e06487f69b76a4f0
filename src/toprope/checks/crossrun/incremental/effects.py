"""Whether a statement at the top of a Python module may change something outside that module.

The answer is yes unless the statement is known to do no more than bind names.
"""

import ast
import builtins
import re

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Calls, decorators and base classes that only make a value, by their last name.
_ONLY_MAKE_A_VALUE = re.compile(
    r"bool|bytes|dict|float|frozenset|int|len|list|max|min|object|range|set|sorted|str|tuple|zip"
    r"|property|setter|deleter|cached_property|staticmethod|classmethod|abstractmethod"
    r"|cache|lru_cache|partial|wraps|total_ordering|(async)?contextmanager|dataclass|field"
    r"|overload|override|final|runtime_checkable|TypeVar|ParamSpec|NewType|NamedTuple|TypedDict"
    r"|Generic|Protocol|ABC|(Int|Str)?(Enum|Flag)|auto|unique|namedtuple|defaultdict|OrderedDict"
    r"|compile|getLogger|Decimal|Fraction|date|datetime|timedelta|Path|resolve|R?Lock"
    r"|abspath|dirname|join|split|format|getenv|importorskip|fixture|param"
)


def has_effect(statement: ast.AST, holds_tests: bool) -> bool:
    """Return True if running the statement may do more than bind names in its module."""
    if _is_only_for_a_script(statement):
        return False
    if isinstance(statement, ast.AugAssign | ast.With | ast.Raise):
        return True
    if isinstance(statement, ast.Attribute | ast.Subscript) and type(statement.ctx) is not ast.Load:
        return True
    if isinstance(statement, ast.Call) and not _only_makes_a_value(statement.func):
        return True

    children = list(ast.iter_child_nodes(statement))
    if isinstance(statement, Function | ast.ClassDef):
        is_class = isinstance(statement, ast.ClassDef)
        if holds_tests and not is_class and statement.name.startswith("test"):
            return False  # what decorates a test concerns that test
        if holds_tests and isinstance(statement, ast.ClassDef):
            children = list(statement.body)
        elif not all(map(_only_makes_a_value, _called_by(statement))):
            return True
    return any(has_effect(child, holds_tests) for child in children)


def _called_by(definition: Function | ast.ClassDef) -> list[ast.expr]:
    """Return what is handed a new function or class, and so might keep it."""
    called = list(definition.decorator_list)
    if isinstance(definition, ast.ClassDef):
        called += definition.bases
        called += [keyword.value for keyword in definition.keywords]
    return called


def _only_makes_a_value(called: ast.expr) -> bool:
    while isinstance(called, ast.Call | ast.Subscript):
        called = called.func if isinstance(called, ast.Call) else called.value
    *owners, name = ast.unparse(called).split(".")
    if "mark" in owners or _ONLY_MAKE_A_VALUE.fullmatch(name):
        return True
    builtin = getattr(builtins, name, None)
    return isinstance(builtin, type) and issubclass(builtin, BaseException)


def _is_only_for_a_script(statement: ast.AST) -> bool:
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return ast.unparse(statement.test) == "__name__ == '__main__'"
