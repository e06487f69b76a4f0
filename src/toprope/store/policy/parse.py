"""Reading a policy from a work tree or a commit."""

import re
from typing import Any

from toprope.core.codec import Mismatch, Where, decode
from toprope.core.policy.model import Policy
from toprope.shell.files import Parsed
from toprope.shell.files import Reader as Reader
from toprope.system.errors import Refusal
from toprope.system.files import MIB, decode_text
from toprope.values import dataclass

POLICY_FILE = "verification.toml"
PYPROJECT = "pyproject.toml"
LARGEST_POLICY = MIB
DEEPEST_POLICY = 64
MOST_PARSED = 32  # a cache of parsed texts starts afresh beyond this
_PASTING_FAULTS = {
    "[\u2018-\u201d]": "it has typographic quotes, and TOML needs plain ones",
    "[\u00a0\u200b\u202f]": "it has no-break or zero-width spaces, and TOML needs plain ones",
    "(?m)^```": "it has the ``` lines of a Markdown block",
    "(?m)^<<<<<<< ": "it has the markers of a merge conflict",
}


@dataclass(frozen=True)
class PolicyFile:
    path: str
    text: str
    table: dict[str, Any]  # as it was written; the Ladder's digests are taken of this
    policy: Policy


def read_policy(read: Reader, parsed: Parsed | None = None) -> PolicyFile | None:
    """Return the policy in verification.toml, or else [tool.verification] in pyproject.toml."""
    try:
        return _read_policy(read, {} if parsed is None else parsed)
    except Refusal as error:
        fix = error.fix or "correct the policy, then: toprope verify"
        raise Refusal(error.message, fix, "bad-policy") from error


def _read_policy(read: Reader, parsed: Parsed) -> PolicyFile | None:
    def table_of(text: str, path: str) -> dict[str, Any]:
        if text not in parsed:
            parsed[text] = _parse(text, path)
        return parsed[text]

    text = decode_text(read(POLICY_FILE) or b"", POLICY_FILE, LARGEST_POLICY)
    table = table_of(text, POLICY_FILE)
    if table:
        return _checked(POLICY_FILE, text, table, ())

    data = read(PYPROJECT) or b""
    if b"verification" not in data:
        return None
    text = decode_text(data, PYPROJECT, LARGEST_POLICY)
    tools = table_of(text, PYPROJECT).get("tool")
    if isinstance(tools, dict) and tools.get("verification"):
        return _checked(PYPROJECT, text, tools["verification"], ("tool", "verification"))
    return None


def _parse(text: str, path: str) -> dict[str, Any]:
    import tomllib  # `status` usually has the table in its cache

    too_deep = Refusal(f"{path} is nested deeper than the limit of {DEEPEST_POLICY} levels")
    # tomllib takes quadratic time over one very long dotted key.
    if re.search(rf"(?m)^[ \t\[]*(?:[\w\"'-]+[ \t]*\.[ \t]*){{{DEEPEST_POLICY}}}", text):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        hints = [hint for sign, hint in _PASTING_FAULTS.items() if re.search(sign, text)]
        raise Refusal("; ".join([f"{path} is not valid TOML: {error}", *hints])) from error
    except RecursionError as error:
        raise too_deep from error
    if _is_too_deep(table):
        raise too_deep
    return table


def _is_too_deep(table: dict[str, Any]) -> bool:
    level: list[Any] = [table]
    for _ in range(DEEPEST_POLICY):
        children: list[Any] = []
        for node in level:
            children += node.values() if isinstance(node, dict) else node
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def _checked(path: str, text: str, table: dict[str, Any], prefix: Where) -> PolicyFile:
    try:
        policy = decode(Policy, _with_gates_as_tables(table), strict=True)
        for fault in policy.faults():
            raise fault
    except Mismatch as error:
        line = _line_of((*prefix, *error.where), text)
        place = f"{path}, line {line}" if line else path
        raise Refusal(f"{place}: {error}") from error
    return PolicyFile(path, text, table, policy)


def _with_gates_as_tables(table: Any) -> object:
    """Return the policy's table with each `lint = "ruff check ."` spelled out as a table."""
    gates = table.get("gates") if isinstance(table, dict) else None
    if not isinstance(gates, dict) or not isinstance(gates.get("local"), dict):
        return table
    local = {
        name: {"command": gate} if isinstance(gate, str) else gate
        for name, gate in gates["local"].items()
    }
    return table | {"gates": gates | {"local": local}}


def _line_of(where: Where, text: str) -> int:
    """Return the first line that spells out the most of a key path. tomllib keeps no positions."""
    table: list[str] = []
    best_line = 0
    best_length = 0
    for number, line in enumerate(text.split("\n"), 1):
        found = re.match(r"\s*(\[+)?([^\[\]=#]+)[\]=]", line[:1000])
        if not found:
            continue
        is_heading, dotted = found.groups()
        key = [part.strip("\"'") for part in re.findall(r"\"[^\"]*\"|'[^']*'|[^\s.]+", dotted)]
        if is_heading:
            table = key
            spelled = tuple(table)
        else:
            spelled = (*table, *key)
        length = min(len(spelled), len(where))
        if spelled[:length] == where[:length] and length > best_length:
            best_line = number
            best_length = length
    return best_line
