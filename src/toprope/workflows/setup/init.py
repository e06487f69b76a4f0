"""Writing a project's first policy."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from toprope.checks.crossrun.detection import detect_tools
from toprope.checks.crossrun.incremental.commands import why_no_test_is_carried
from toprope.checks.crossrun.runners import toolchains
from toprope.checks.crossrun.runners.project import Guess
from toprope.core.policy.model import Gate
from toprope.store.base import Branches
from toprope.store.policy.parse import POLICY_FILE, read_policy
from toprope.store.snapshot import read_file
from toprope.system.errors import Refusal
from toprope.system.files import write_atomically
from toprope.system.git import Git
from toprope.workflows.setup.detect import Proposal, propose_policy
from toprope.workflows.setup.programs import first_missing, has_packages

_HEAD = """\
# What "done" means here. toprope reads this file from the base, \
so a change cannot set its own exam.

# These must pass by being run on the very state that is handed in.
required_gates = {required}

# These must be attested for that state (toprope attest). For example: ["diff", "fresh-review"]
judgment_rungs = []
"""
_PROTECTED = """\
# A person decides on an edit to one of these files. Adding one is free.
protected = {patterns}
"""
_STATE = """\
[state]
survive_commit = true  # committing the same content keeps its results
"""


@dataclass(frozen=True)
class Initialised:
    path: Path
    proposal: Proposal
    default_branch: str  # where the policy has to be committed; empty if that is the current branch
    needs: Sequence[str]  # what must be done before the gates can run here


def init(folder: Path, command: str = "") -> Initialised:
    git = Git.around(folder)
    path = git.root / POLICY_FILE
    if os.path.lexists(path):
        raise Refusal(
            f"{path} exists already, and init never overwrites it", "edit it, or: toprope verify"
        )
    if existing := read_policy(lambda name: read_file(git.root, name)):
        raise Refusal(f"{existing.path} holds a policy already", "edit it, or: toprope verify")
    proposal = _with_tests(git.root, propose_policy(git.root), command)
    proposal = replace(proposal, gates=[_carrying_tests(git, gate) for gate in proposal.gates])
    write_atomically(path, _text(proposal).encode())
    branches = Branches(git)
    default_branch = ""
    if branches.default != branches.current:
        default_branch = branches.default
    return Initialised(path, proposal, default_branch, _needs(git, proposal))


def policy_text(root: Path, command: str = "") -> str:
    """Return what `init` would write if nothing could be installed.

    A `command` runs the tests in place of those detected.
    """
    proposal = replace(propose_policy(root, may_set_up=False), setup="")
    return _text(_with_tests(root, proposal, command))


def _carrying_tests(git: Git, guess: Guess) -> Guess:
    tools = detect_tools(Gate(guess.command), git)
    return replace(guess, incremental=not why_no_test_is_carried(tools))


def _needs(git: Git, proposal: Proposal) -> list[str]:
    needs = []
    for gate in proposal.gates:
        if gate.off:
            continue
        if gate.needs:
            needs.append(gate.needs)
            continue
        missing = first_missing(git, gate.command)
        if not missing:
            continue
        if not proposal.setup or not missing.is_local:
            needs.append(f"install {missing.name}")
        elif has_packages(git):
            needs.append(f"install what the gates need: {proposal.setup}")
    needs += proposal.needs
    for toolchain in toolchains():
        for folder in toolchain.environments:
            if git.fields("ls-files", "-z", "--others", "--exclude-standard", folder):
                needs.append(f"add {folder} to .gitignore")
    return list(dict.fromkeys(needs))


def _with_tests(root: Path, proposal: Proposal, command: str) -> Proposal:
    if command.strip():
        checks = [gate for gate in proposal.gates if "tests" not in gate.name]
        return replace(proposal, gates=[*checks, Guess("tests", "", command)])
    if all(gate.off for gate in proposal.gates):
        kinds: list[str] = []
        for toolchain in toolchains():
            kinds += toolchain.project_kinds
        message = f"found no tests or checks in {root} ({', '.join(kinds)}, make or pre-commit)"
        raise Refusal(message, 'toprope init --command "what runs your tests"', "no-policy")
    return proposal


def _text(proposal: Proposal) -> str:
    required = [gate.name for gate in proposal.gates if not gate.off]
    parts = [_HEAD.format(required=_toml(required))]
    if proposal.protected:
        parts.append(_PROTECTED.format(patterns=_toml(proposal.protected)))
    parts.append(_STATE)
    if proposal.setup or proposal.build:
        parts.append(_environment_text(proposal))
    parts += map(_gate_text, proposal.gates)
    return "\n".join(parts)


def _environment_text(proposal: Proposal) -> str:
    text = "[environment]\n"
    if proposal.setup:
        text += f"# Makes a new worktree able to run.\nsetup = {_toml(proposal.setup)}\n"
    if proposal.build:
        text += f"# Makes what the tests load from the source.\nbuild = {_toml(proposal.build)}\n"
    return text


def _gate_text(gate: Guess) -> str:
    key = gate.name
    if not re.fullmatch(r"[A-Za-z0-9_-]+", key):
        key = _toml(key)
    lines = [f"[gates.local.{key}]", f"command = {_toml(gate.command)}"]
    if gate.remark:
        lines.insert(1, f"# {_toml(gate.remark)[1:-1]}.")
    if gate.outputs:
        lines.append(f"outputs = {_toml(gate.outputs)}  # what it may write")
    if gate.incremental:
        lines.append("incremental = true  # a later turn runs only the tests that it can affect")
    if gate.off:
        lines = [f"# {line}" for line in (f"Switched off: {gate.off}.", *lines)]
    return "\n".join(lines) + "\n"


def _toml(value: str | Sequence[str]) -> str:
    """Spell a string or a list of strings in TOML, on one line so that it can be commented out."""
    text = json.dumps(value, ensure_ascii=False)
    # JSON's spelling is TOML's too, but for one control character and lone surrogates.
    text = text.replace("\x7f", "\\u007f")
    return text.encode(errors="replace").decode()
