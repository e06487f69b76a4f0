"""Writing a project's first policy."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from toprope.checks.crossrun.runners import toolchains
from toprope.checks.crossrun.runners.project import Guess
from toprope.store.base import Branches
from toprope.store.policy.parse import POLICY_FILE, read_policy
from toprope.store.snapshot import read_file
from toprope.system.errors import Refusal
from toprope.system.files import write_atomically
from toprope.system.git import Git
from toprope.workflows.setup.detect import guess_gates

_HEAD = """\
# What "done" means here. toprope reads this file from the base, \
so a change cannot set its own exam.

# These must pass by being run on the very state that is handed in.
required_gates = {required}

# These must be attested for that state (toprope attest). For example: ["diff", "fresh-review"]
judgment_rungs = []

[state]
survive_commit = true  # committing the same content keeps its results
"""


@dataclass(frozen=True)
class Initialised:
    path: Path
    gates: Sequence[Guess]
    default_branch: str  # where the policy has to be committed; empty if that is the current branch
    unignored: Sequence[str]  # environments that would be read as part of every state


def init(folder: Path, command: str = "") -> Initialised:
    git = Git.around(folder)
    path = git.root / POLICY_FILE
    if os.path.lexists(path):
        raise Refusal(
            f"{path} exists already, and init never overwrites it", "edit it, or: toprope verify"
        )
    if existing := read_policy(lambda name: read_file(git.root, name)):
        raise Refusal(f"{existing.path} holds a policy already", "edit it, or: toprope verify")
    gates = _gates(git.root, command)
    write_atomically(path, _text(gates).encode())
    branches = Branches(git)
    default_branch = ""
    if branches.default != branches.current:
        default_branch = branches.default
    return Initialised(path, gates, default_branch, _unignored_environments(git))


def policy_text(root: Path, command: str = "") -> str:
    """Return what `init` would write. A `command` runs the tests in place of those detected."""
    return _text(_gates(root, command))


def _unignored_environments(git: Git) -> list[str]:
    found = []
    for toolchain in toolchains():
        for folder in toolchain.environments:
            if git.fields("ls-files", "-z", "--others", "--exclude-standard", folder):
                found.append(folder)
    return found


def _gates(root: Path, command: str) -> list[Guess]:
    gates = guess_gates(root)
    if command.strip():
        checks = [gate for gate in gates if "tests" not in gate.name]
        return [*checks, Guess("tests", "", command)]
    if all(gate.off for gate in gates):
        kinds: list[str] = []
        for toolchain in toolchains():
            kinds += toolchain.project_kinds
        message = f"found no tests or checks in {root} ({', '.join(kinds)}, make or pre-commit)"
        raise Refusal(message, 'toprope init --command "what runs your tests"', "no-policy")
    return gates


def _text(gates: Sequence[Guess]) -> str:
    parts = [_HEAD.format(required=_toml([gate.name for gate in gates if not gate.off]))]
    for gate in gates:
        key = gate.name
        if not re.fullmatch(r"[A-Za-z0-9_-]+", key):
            key = _toml(key)
        lines = [f"[gates.local.{key}]", f"command = {_toml(gate.command)}"]
        if gate.outputs:
            lines.append(f"outputs = {_toml(gate.outputs)}  # what it may write")
        if gate.off:
            lines = [f"# {line}" for line in (f"Switched off: {gate.off}.", *lines)]
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def _toml(value: str | Sequence[str]) -> str:
    """Spell a string or a list of strings in TOML, on one line so that it can be commented out."""
    text = json.dumps(value, ensure_ascii=False)
    # JSON's spelling is TOML's too, but for one control character and lone surrogates.
    text = text.replace("\x7f", "\\u007f")
    return text.encode(errors="replace").decode()
