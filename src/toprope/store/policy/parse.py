"""Reading a policy from a work tree or a commit."""

import re
from collections.abc import Callable
from typing import Any

from toprope.core.codec import Mismatch, Where, decode
from toprope.core.policy.model import Policy
from toprope.system.errors import Refusal
from toprope.system.files import MIB, decode_text
from toprope.values import dataclass

POLICY_FILE = "verification.toml"
PYPROJECT = "pyproject.toml"
LARGEST_POLICY = MIB
DEEPEST_POLICY = 64
_PASTING_FAULTS = {
    "[\u2018-\u201d]": "it has typographic quotes, and TOML needs plain ones",
    "[\u00a0\u200b\u202f]": "it has no-break or zero-width spaces, and TOML needs plain ones",
    "(?m)^```": "it has the ``` lines of a Markdown block",
    "(?m)^<<<<<<< ": "it has the markers of a merge conflict",
}

Reader = Callable[[str], bytes | None]  # a path from the repository's root to that file's content
Parsed = dict[
    str, dict[str, Any]
]  # the tables of texts met before, which spare loading the parser; it is added to


@dataclass(frozen=True)
class PolicyFile:
    path: str
    text: str
    table: dict[str, Any]  # as it was written; the Ladder's digests are taken of this
    policy: Policy


def read_policy(read: Reader, parsed: Parsed | None = None) -> PolicyFile | None:
    """The policy in verification.toml or, failing that, under `[tool.verification]` in pyproject.toml."""
    tables = {} if parsed is None else parsed

    def parse(text: str, path: str) -> dict[str, Any]:
        return tables[text] if text in tables else tables.setdefault(text, _parse(text, path))

    try:
        text = decode_text(read(POLICY_FILE) or b"", POLICY_FILE, LARGEST_POLICY)
        if table := parse(text, POLICY_FILE):
            return _checked(POLICY_FILE, text, table, ())
        if b"verification" not in (data := read(PYPROJECT) or b""):
            return None
        text = decode_text(data, PYPROJECT, LARGEST_POLICY)
        tools = parse(text, PYPROJECT).get("tool")
        if isinstance(tools, dict) and (table := tools.get("verification", {})):
            return _checked(PYPROJECT, text, table, ("tool", "verification"))
    except Refusal as error:
        raise Refusal(
            error.message, error.fix or "correct the policy, then: toprope verify", "bad-policy"
        ) from error
    return None


def _parse(text: str, path: str) -> dict[str, Any]:
    import tomllib

    too_deep = Refusal(f"{path} is nested deeper than the limit of {DEEPEST_POLICY} levels")
    # tomllib takes quadratic time over one very long dotted key.
    if re.search(rf"(?m)^[ \t\[]*(?:[\w\"'-]+[ \t]*\.[ \t]*){{{DEEPEST_POLICY}}}", text):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        hint = "".join(
            f"; {said}" for sign, said in _PASTING_FAULTS.items() if re.search(sign, text)
        )
        raise Refusal(f"{path} is not valid TOML: {error}{hint}") from error
    except RecursionError as error:
        raise too_deep from error
    level: list[Any] = [table]
    for _ in range(DEEPEST_POLICY):
        children = (
            child for node in level for child in (node.values() if isinstance(node, dict) else node)
        )
        level = [child for child in children if isinstance(child, dict | list)]
    if level:
        raise too_deep
    return table


def _checked(path: str, text: str, table: dict[str, Any], prefix: Where) -> PolicyFile:
    try:
        policy = decode(Policy, _with_gates_as_tables(table), strict=True)
        for fault in policy.faults():
            raise fault
    except Mismatch as error:
        line = _line_of((*prefix, *error.where), text)
        raise Refusal(f"{path}{f', line {line}' if line else ''}: {error}") from error
    return PolicyFile(path, text, table, policy)


def _with_gates_as_tables(table: Any) -> object:
    """`lint = "ruff check ."` is short for a table with only a command."""
    gates = table.get("gates") if isinstance(table, dict) else None
    if not isinstance(gates, dict) or not isinstance(gates.get("local"), dict):
        return table
    local = {
        name: {"command": gate} if isinstance(gate, str) else gate
        for name, gate in gates["local"].items()
    }
    return table | {"gates": gates | {"local": local}}


def _line_of(where: Where, text: str) -> int:
    """The first line that spells out the most of a key path. tomllib keeps no positions."""
    table: list[str] = []
    best = best_length = 0
    for number, line in enumerate(text.split("\n"), 1):
        if not (found := re.match(r"\s*(\[+)?([^\[\]=#]+)[\]=]", line[:1000])):
            continue
        key = [part.strip("\"'") for part in re.findall(r"\"[^\"]*\"|'[^']*'|[^\s.]+", found[2])]
        if found[1]:
            table = key
        spelled = tuple(key if found[1] else table + key)
        length = min(len(spelled), len(where))
        if spelled[:length] == where[:length] and length > best_length:
            best, best_length = number, length
    return best
