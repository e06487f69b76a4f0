"""Saying what is wrong with the set-up. No gate runs."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import dropwhile
from pathlib import Path

from toprope.checks.crossrun.scratch.protection import paths_to_protect, strongest_sandbox
from toprope.core.state import BaseKind
from toprope.core.verdict import counted
from toprope.shell import shell
from toprope.system.errors import Refusal
from toprope.system.isolation.sandbox import STRONGEST_VARIABLE, Protection
from toprope.system.process import capture, find_program, project_environment
from toprope.system.scratch import scratch_folder
from toprope.workflows.workspace import Workspace

_PYTHON = r"(.*/)?(python|pypy)[\d.]*"
_FIND_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
_ASK_SHELL_SECONDS = 60
_REFUSES = "a corner is refused any write to the work tree or behind its links"
_PROTECTIONS = {
    Protection.OVERLAY: "what a corner writes to the work tree or behind its links is thrown away",
    Protection.LANDLOCK: _REFUSES,
    Protection.SANDBOX_EXEC: _REFUSES,
    Protection.COPY: (
        "a corner gets copies of your data, less what is too large. Nothing stops it writing to"
        " installed packages, or to an absolute path"
    ),
}


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Check:
    level: Level
    subject: str
    message: str
    next: str = ""


def check_repository(folder: Path, base: str | None) -> tuple[Path | None, list[Check]]:
    """The repository's root if there is one, and what was found there."""
    try:
        workspace = Workspace(folder, base)
        workspace.git.require_version()
    except Refusal as refusal:
        return None, [Check(Level.PROBLEM, "git", refusal.message, refusal.fix)]
    checks = [
        Check(Level.OK, "git", f"{workspace.git.text('--version')}, repository {workspace.root}")
    ]
    parts = {
        "ledger": _ledger,
        "base": _base,
        "policy": _policy,
        "state": _state,
        "isolation": _isolation,
        "gates": _gates,
    }
    for subject, part in parts.items():
        try:
            checks += part(workspace)
        except Refusal as refusal:
            # Each part stands on those before it, and would only say the same again.
            if all(check.message != refusal.message for check in checks):
                checks.append(Check(Level.PROBLEM, subject, refusal.message, refusal.fix))
    return workspace.root, checks


def _ledger(workspace: Workspace) -> Iterator[Check]:
    store = workspace.store
    records = workspace.ledger.check()
    whole = f"{counted(records, 'record')}, chain and seals whole" if records else "no records yet"
    yield Check(Level.OK, "ledger", whole)
    if store.inner_key.exists():
        message = (
            f"the key is kept inside the repository ({store.inner_key}), "
            "where an agent can read it and forge seals"
        )
        fix = (
            f"where {store.outer_key.parent} can be written: "
            "remove it, then: toprope log --set-aside"
        )
        yield Check(Level.NOTE, "key", message, fix)
    elif store.outer_key.exists() and store.outer_key.is_relative_to(workspace.root):
        fix = "point XDG_STATE_HOME at a folder outside it"
        yield Check(
            Level.NOTE, "key", f"the key is kept inside the repository ({store.outer_key})", fix
        )
    elif store.outer_key.exists() and store.outer_key.stat().st_mode & 0o077:
        yield Check(
            Level.NOTE, "key", "other users can read the key", f"chmod 600 {store.outer_key}"
        )


def _base(workspace: Workspace) -> Iterator[Check]:
    base = workspace.base
    if not base.commit:
        yield Check(
            Level.NOTE,
            "base",
            "there are no commits yet, so there is no exam",
            "make a first commit",
        )
    elif base.kind is BaseKind.HEAD:
        message = "HEAD: with no upstream and no pin, each commit becomes the exam at once"
        yield Check(
            Level.NOTE, "base", message, "work on a branch, or pin it (the hooks do): toprope start"
        )
    else:
        yield Check(Level.OK, "base", f"{base.commit[:12]}, {base.chosen_from}")


def _policy(workspace: Workspace) -> Iterator[Check]:
    policy = workspace.policy
    edit = workspace.policies.edit
    gates = counted(len(policy.required_gates), "gate")
    rungs = counted(len(policy.judgment_rungs), "rung")
    yield Check(Level.OK, "policy", f"requires {gates} and {rungs}")
    if edit and not any(reason.id == edit.id for reason in workspace.verdict().approved):
        branch = workspace.branches.default or "the default branch"
        fix = f"commit it on {branch}, or: toprope approve {edit.id}"
        yield Check(Level.NOTE, "policy", f"{edit.message}. Until then no verdict is READY", fix)


def _state(workspace: Workspace) -> Iterator[Check]:
    yield Check(
        Level.OK, "state", f"{counted(len(workspace.snapshot.entries), 'file')} can be read"
    )


def _isolation(workspace: Workspace) -> Iterator[Check]:
    with scratch_folder() as folder:
        in_place = (workspace.root, folder / "copy")
        protection = strongest_sandbox(
            paths_to_protect(workspace.git), folder, (), in_place
        ).protection
    message = f"{protection}: {_PROTECTIONS[protection]}"
    if protection is Protection.COPY:
        fix = "allow user namespaces, or use Linux 6.2 or later with Landlock"
        if os.environ.get(STRONGEST_VARIABLE) == protection:
            fix = f"unset {STRONGEST_VARIABLE}"
        yield Check(Level.NOTE, "isolation", message, fix)
    else:
        yield Check(Level.OK, "isolation", message)


def _gates(workspace: Workspace) -> Iterator[Check]:
    policy = workspace.policy
    if not find_program("bash"):
        yield Check(
            Level.NOTE,
            "gates",
            "there is no bash, so a gate with a pipe is BLOCKED",
            "install bash",
        )
    for name in policy.gate_names:
        subject = f"gate {name}"
        if name in policy.gates.local:
            level = (
                Level.PROBLEM
                if name in policy.required_gates and name not in policy.ci_steps
                else Level.NOTE
            )
            missing = _missing(workspace.root, policy.gates.local[name].command)
            fix = "install it, or activate the project's environment before you start the agent"
            found = Check(Level.OK, subject, "installed")
            yield Check(level, subject, f"{missing} is not installed", fix) if missing else found
        elif name in policy.ci_steps:
            yield Check(Level.OK, subject, "runs in CI")
        else:
            yield Check(
                Level.PROBLEM,
                subject,
                "is required and not defined",
                "add it under [gates.local] or [ci_steps]",
            )


def _missing(root: Path, command: str) -> str:
    """Return the first program that the gate's own line starts and that is not there.

    A line that prepares its environment, or has a fallback, is judged by its first program alone.
    """
    commands = shell.split(command)
    prepares = re.search(
        r"\|\||PATH=|(^|[;&]\s*)(source|\.|cd|if|for|case|while)\s|\binstall\b|\(\)", command
    )
    if prepares:
        commands = commands[:1]
    for one in commands:
        words = list(dropwhile(lambda word: re.match(r"\w+=", word), one.argv))
        if not words or "$" in words[0] or "PATH=" in command or words[0] in ("for", "case"):
            continue
        if not _succeeds(
            root, [find_program("bash") or "/bin/sh", "-c", 'command -v -- "$1"', "sh", words[0]]
        ):
            return words[0]
        if re.fullmatch(_PYTHON, words[0]) and words[1:2] == ["-m"] and words[2:]:
            module = words[2].partition(".")[0]
            if not _succeeds(root, [words[0], "-c", _FIND_MODULE, module]):
                return f"the module {module} of {words[0]}"
    return ""


def _succeeds(root: Path, argv: list[str]) -> bool:
    return capture(argv, root, _ASK_SHELL_SECONDS, project_environment()).returncode == 0
