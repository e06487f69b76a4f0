"""Reading YAML or JSON within limits, keeping the line of every value.

A YAML scalar stays the text that was written, so that `version: 1.10` and `step_id: no` mean what
they say. The field that it is meant for gives it its type.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from toprope.system.errors import Refusal
from toprope.system.files import MIB

LARGEST_DOCUMENT = MIB
DEEPEST_DOCUMENT = 64

Place = tuple[str | int, ...]
_TOO_DEEP = f"this is nested deeper than the limit of {DEEPEST_DOCUMENT} levels"
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = r"!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq)"
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True)
class Document:
    data: Any
    name: str = ""  # empty for one that came in a request
    lines: Mapping[Place, int] = field(default_factory=dict)

    def at(self, place: Place) -> str:
        """How a message about this place begins."""
        line = next(
            (self.lines[place[:n]] for n in range(len(place), -1, -1) if place[:n] in self.lines),
            None,
        )
        return f"{self.name}{f', line {line}' if line else ''}: " if self.name else ""


def parse(text: str, name: str) -> Document:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        if name.endswith(".json") and isinstance(error, json.JSONDecodeError):
            raise Refusal(
                f"{name}, line {error.lineno}: this is not valid JSON: {error.msg}"
            ) from error
        return _Reader(text, name).read()
    # JSON is YAML, but for its tabs and escapes, on which no line depends.
    return Document(data, name, _Reader(re.sub(r"\t|\\u|[^\n -~]", "  ", text), name).read().lines)


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self._events: Iterator[Any] = yaml.parse(text, _Loader)
        self._lines: dict[Place, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}  # each value, and its size when spelled out
        self._size = 0

    def read(self) -> Document:
        values = []
        try:
            for event in self._events:
                if isinstance(event, yaml.NodeEvent):
                    values.append(self._value(event, ()))
                if len(values) > 1 and values.pop() is not None:
                    raise self._fault(event, "a second document begins, and a file holds only one")
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            written = [*self._text.split("\n"), ""][line]
            tab = "; indent with spaces, not tabs" if re.match(r" *\t", written) else ""
            within = (
                f" ({error.context}, line {error.context_mark.line + 1})"
                if error.context_mark
                else ""
            )
            where = f"{self._name}, line {line + 1}"
            message = f"{where}: this is not valid YAML: {error.problem}{within}{tab}"
            deep = "nesting depth" in str(
                error
            )  # the scanner's own limit, which it can meet while it looks ahead
            raise Refusal(
                f"{self._name}, line {line + 1}: {_TOO_DEEP}" if deep else message
            ) from error
        except yaml.reader.ReaderError as error:
            line = self._text.count("\n", 0, self._text.find(chr(error.character))) + 1
            raise Refusal(
                f"{self._name}, line {line}: YAML does not allow a control character"
            ) from error
        return Document(values[0] if values else None, self._name, self._lines)

    def _value(self, event: Any, place: Place) -> Any:
        self._lines.setdefault(place, _line(event))
        if len(place) > DEEPEST_DOCUMENT:
            raise self._fault(event, _TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag and not re.fullmatch(_PLAIN_TAGS, event.tag):
            raise self._fault(event, f"the tag {event.tag} is not allowed")
        before = self._size
        value: Any
        self._size += 1
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*place, at)) for at, item in enumerate(self._within())]
        else:
            value = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - before)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._fault(
                event, f"the alias *{event.anchor} names nothing that is complete before it"
            )
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > LARGEST_DOCUMENT:
            raise self._fault(
                event, f"aliases expand this beyond the limit of {LARGEST_DOCUMENT // MIB} MiB"
            )
        return value

    def _mapping(self, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for event in self._within():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._fault(event, "a key must be plain text")
            if event.value in own:
                raise self._fault(event, f"the key {event.value!r} is given twice")
            self._size += len(event.value)
            self._lines[(*place, event.value)] = _line(event)
            own[event.value] = self._value(next(self._events), (*place, event.value))
        merged = own.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise Refusal(
                    f"{self._name}, line {self._lines[(*place, '<<')]}: << merges only mappings"
                )
            own = other | own
        return own

    def _within(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _fault(self, event: Any, cause: str) -> Refusal:
        return Refusal(f"{self._name}, line {_line(event)}: {cause}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
