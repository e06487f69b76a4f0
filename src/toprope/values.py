"""Frozen dataclasses that cost nothing to define, for the modules that load on every agent turn.

The standard decorator compiles six methods for each class and imports `inspect`, which together
took a third of `toprope status`. These classes share their methods instead. To `dataclasses` and
pydantic they are dataclasses like any other: the description that those read is made when it is
first asked for, and only then is `dataclasses` imported. Fields are not inherited.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

__all__ = ["NO_DEFAULT", "Field", "dataclass", "field", "fields_of", "replace"]

NO_DEFAULT: Any = object()


class Field:
    type: Any  # set by the class that has it

    def __init__(
        self, *, default: Any = NO_DEFAULT, default_factory: Any = None, compare: bool = True
    ) -> None:
        self.default = default
        self.default_factory = default_factory
        self.compare = compare

    @property
    def is_required(self) -> bool:
        return self.default is NO_DEFAULT and not self.default_factory


@cache
def fields_of(kind: type) -> dict[str, Field] | None:
    """The fields of a dataclass of either make; None for any other class."""
    if hasattr(kind, "_fields_by_name"):
        return dict(kind._fields_by_name)
    if not hasattr(kind, "__dataclass_fields__"):
        return None
    from dataclasses import MISSING, fields

    found = {}
    for standard in fields(kind):
        one = Field()
        one.type = standard.type
        if standard.default is not MISSING:
            one.default = standard.default
        if standard.default_factory is not MISSING:
            one.default_factory = standard.default_factory
        found[standard.name] = one
    return found


class _Shared:
    """What is copied into each class."""

    _fields_by_name: dict[str, Field]

    def __init__(self, /, *given: object, **named: object) -> None:
        fields = self._fields_by_name
        values = vars(self)
        values.update(zip(fields, given, strict=False), **named)
        if len(values) != len(given) + len(named) or not named.keys() <= fields.keys():
            raise TypeError(
                f"{type(self).__name__} takes each of {', '.join(fields)} once, and nothing else"
            )
        for name in fields.keys() - values.keys():
            one = fields[name]
            if one.is_required:
                raise TypeError(f"{type(self).__name__} needs the argument {name!r}")
            values[name] = one.default_factory() if one.default_factory else one.default
        if hasattr(self, "__post_init__"):
            self.__post_init__()

    def _compared(self) -> tuple[object, ...]:
        return tuple(
            [getattr(self, name) for name, one in self._fields_by_name.items() if one.compare]
        )

    def __eq__(self, other: Any) -> Any:
        if type(other) is not type(self):
            return NotImplemented
        return self._compared() == other._compared()

    def __hash__(self) -> int:
        return hash(self._compared())

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._fields_by_name)
        return f"{type(self).__name__}({fields})"

    def __setattr__(self, name: str, value: object = None) -> None:
        from dataclasses import FrozenInstanceError

        raise FrozenInstanceError(f"cannot change the field {name!r}")

    __delattr__ = __setattr__


class _Described:
    """An attribute that the standard decorator sets, taken from a standard twin of the class."""

    def __init__(self, attribute: str) -> None:
        self._attribute = attribute

    def __get__(self, instance: object, kind: Any) -> object:
        import dataclasses

        def standard(one: Field) -> object:
            options: dict[str, Any] = {"compare": one.compare}
            if one.default_factory:
                options["default_factory"] = one.default_factory
            elif one.default is not NO_DEFAULT:
                options["default"] = one.default
            return dataclasses.field(**options)

        described = [(name, one.type, standard(one)) for name, one in kind._fields_by_name.items()]
        twin = dataclasses.make_dataclass(kind.__name__, described, frozen=True)
        value = getattr(twin, self._attribute)
        setattr(kind, self._attribute, value)
        return value


def _dataclass(*, frozen: bool) -> Callable[[type], type]:
    assert frozen

    def make(kind: type) -> type:
        fields = {}
        for name, annotation in kind.__annotations__.items():
            default = vars(kind).get(name, NO_DEFAULT)
            one = fields[name] = default if isinstance(default, Field) else Field(default=default)
            one.type = annotation
            if one is default:
                delattr(kind, name)
        for name, method in vars(_Shared).items():
            if callable(method) and name not in vars(kind):
                setattr(kind, name, method)
        added = {
            "__dataclass_fields__": _Described("__dataclass_fields__"),
            "__dataclass_params__": _Described("__dataclass_params__"),
            "__match_args__": tuple(fields),
            "_fields_by_name": fields,
        }
        for name, value in added.items():
            setattr(kind, name, value)
        return kind

    return make


def _replace(value: Any, /, **changes: object) -> Any:
    kind: type = type(value)
    return kind(**{name: getattr(value, name) for name in fields_of(kind) or ()} | changes)


if TYPE_CHECKING:
    from dataclasses import dataclass, field, replace
else:
    dataclass, field, replace = _dataclass, Field, _replace
