"""Facts about a public surface: how they are drawn from JSON, stored and compared.

A fact is a word about a subject, such as `--json` about `toprope status`. It is a promise, which
may never be lost. A fact that starts with `!` is a demand on the user, such as a required
argument, which may never be added.
"""

import json
import shlex
from collections import defaultdict
from types import NoneType

WIDTH = 100
TYPES = {
    str: "str",
    bool: "bool",
    int: "number",
    float: "number",
    list: "list",
    dict: "object",
    NoneType: "null",
}
# Programs branch on these fields, so their values are facts too.
KEYWORDS = {
    *("schema", "contract", "verdict", "status", "kind", "authority", "claim", "outcome", "stop"),
    *("decision", "permission", "permissionDecision", "hookEventName"),
}
# These hold the user's own data or a JSON Schema. Their keys are not fields of toprope's.
FREE_FORM = {"evidence", "expect", "example", "obtain", "evidence_schema"}


class Facts(defaultdict):
    """The set of facts about each subject."""

    def __init__(self):
        super().__init__(set)

    def add_shape(self, subject, value):
        """Add the fields of a JSON object and their types.

        A nested object is a subject of its own, named for its key, so that it is listed once.
        """
        for key, item in value.items():
            if key in KEYWORDS and isinstance(item, str):
                self[subject].add(f"{key}={item}")
                continue
            self[subject].add(f"{key}:{TYPES[type(item)]}")
            if key in FREE_FORM:
                continue
            if isinstance(item, dict):
                self.add_shape(f".{key}", item)
            elif isinstance(item, list):
                self._add_elements(subject, key, item)

    def _add_elements(self, subject, key, elements):
        for element in elements:
            if isinstance(element, dict):
                self.add_shape(f".{key}", element)
            else:
                self[subject].add(f"{key}[]:{TYPES[type(element)]}")

    def add_input(self, subject, name, schema, required):
        """Add the values that an argument accepts, from its JSON Schema."""
        if required:
            self[subject].add(f"!{name}")
        for option in schema.get("anyOf", [schema]):
            if "enum" in option:
                self[subject].update(f"{name}={choice}" for choice in option["enum"])
            elif option.get("type") == "array":
                self.add_input(subject, f"{name}[]", option.get("items", {}), required=False)
            else:
                self[subject].add(f"{name}:{option.get('type', 'any')}")
            for limit in ("minimum", "maximum", "minLength", "maxLength"):
                if limit in option:
                    self[subject].add(f"!{name}.{limit}={option[limit]}")
        if schema.get("default"):
            self[subject].add(f"{name}.default={schema['default']}")

    def add_inputs(self, subject, schema):
        """Add each property of an object's JSON Schema as an argument."""
        for name, inner in schema.get("properties", {}).items():
            self.add_input(subject, name, inner, name in schema.get("required", ()))


def breaks(released, present):
    """Return a line for each promise that is lost and each demand that is new."""
    found = []
    for subject, facts in released.items():
        if subject not in present:
            found.append(f"{subject}: is gone")
            continue
        added = present[subject] - facts
        for fact in sorted(facts - present[subject]):
            if not fact.startswith("!"):
                found.append(f"{subject}: lost {fact} (new here: {sorted(added)})")
        for fact in sorted(added):
            if fact.startswith("!"):
                found.append(f"{subject}: now demands {fact[1:]}")
    return found


def write_facts(path, facts):
    """Write a line for each subject, continued on indented lines."""
    lines = []
    for subject in sorted(facts):
        lines.append(f"{subject} |")
        for fact in sorted(facts[subject]):
            if set(fact) & set(" '\"\\"):
                fact = json.dumps(fact, ensure_ascii=False)
            if len(lines[-1]) + len(fact) >= WIDTH:
                lines.append("   ")
            lines[-1] += f" {fact}"
    path.write_text("\n".join(lines) + "\n")


def read_facts(path):
    facts = Facts()
    for line in path.read_text().replace("\n    ", " ").splitlines():
        subject, _, words = line.partition(" |")
        facts[subject].update(shlex.split(words))
    return facts
