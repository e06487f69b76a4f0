"""Whether a tool call is within the current step's scope. This is a guard rail, not a sandbox.

The before-tool hook calls this on every tool call, so it reads one small file, and imports a module
only in the function that needs it.
"""

import json
import os
import time

from toprope.checks.plans.actions import (
    EDIT_TOOLS,
    IRREVERSIBLE,
    READ,
    SHELL_TOOLS,
    UNKNOWN,
    Action,
    actions,
)

SCOPE_FILE = ".verification/scope.json"
NOTES_FILE = ".verification/scope-notes.jsonl"
LONGEST_NOTED_CALL = 300

_SAMPLE_ENV_FILES = (".env.sample", ".env.example", ".env.template")
_NO_PLAN = (
    "The policy requires a plan before any change. "
    "Next: toprope plan declare - (with the plan on standard input), or: toprope plan start RUNBOOK"
)


class Scope:
    """The current step's limits, as `workflows.plans.scope` writes them down.

    With no `step`, the policy requires a plan and none is active.
    """

    def __init__(self, **fields: object) -> None:
        self.plan = self.step = self.environment = ""
        self.allowed_tools: list[str] = []
        self.denied_tools: list[str] = []
        self.allowed_paths: list[str] = []
        self.denied_paths: list[str] = []
        self.max_ring = UNKNOWN
        self.shadow = self.required = False
        self.suspended_at = self.ends_at = 0.0  # by the heartbeat
        vars(self).update(fields)


def refusal(root: str, tool: str, command: str, paths: list[str]) -> str:
    """Why the call is out of scope, or "" if it may go ahead. Tools have Claude Code's names."""
    try:
        with open(os.path.join(root, SCOPE_FILE), "rb") as file:
            scope = Scope(**json.loads(file.read()))
    except (OSError, ValueError, TypeError):
        return ""
    if not (why := why_out_of_scope(scope, root, tool, command, paths)):
        return ""
    call = f"{tool} {command or ' '.join(paths)}"[:LONGEST_NOTED_CALL].strip()
    note = {
        "plan": scope.plan,
        "step": scope.step,
        "call": call,
        "why": why,
        "shadow": scope.shadow,
    }
    try:
        with open(os.path.join(root, NOTES_FILE), "ab", buffering=0) as notes:
            notes.write(json.dumps(note).encode() + b"\n")
    except OSError:
        pass  # a full disk changes no answer
    return "" if scope.shadow else why


def why_out_of_scope(
    scope: Scope, root: str, tool: str, command: str, paths: list[str], least_ring: int = READ
) -> str:
    root, now = os.path.realpath(root), time.time()
    todo = actions(root, tool, command, paths) or [Action(READ, [], own=False)]
    for action in todo:
        if least_ring > action.ring and not action.own:
            action.ring, action.reads_only = least_ring, False
    if any(action.own for action in todo):
        # A command that only reads may accompany toprope, as in `cd x && toprope verify | tail`.
        programs = [name for name in scope.denied_tools if name != tool]
        todo = [
            a
            for a in todo
            if a.ring != READ or (not a.own and any(_covers(name, tool, a) for name in programs))
        ]
    changes = any(action.ring != READ and not _only_scratch(action, root) for action in todo)
    if not scope.step or 0 < scope.ends_at <= now:
        return _NO_PLAN if scope.required and changes else ""
    if 0 < scope.suspended_at <= now and changes:
        return (
            f"Plan {scope.plan} is suspended: its heartbeat ran out. Next: toprope plan heartbeat"
        )
    for action in todo:
        if (
            why := _by_tool(scope, root, tool, action)
            or _by_ring(scope, action)
            or _by_path(scope, root, action)
        ):
            return f"Step {scope.step} {why}. Next: finish the step; to see how: toprope plan show"
    return ""


def _by_tool(scope: Scope, root: str, tool: str, action: Action) -> str:
    called = action.forms[0][0] if action.forms else tool
    if not action.own and (
        denied := [name for name in scope.denied_tools if _covers(name, tool, action)]
    ):
        return f"denies {denied[0]}"
    writes_here = tool in SHELL_TOOLS and any(_inside(root, path) for path in action.writes)
    if writes_here and "Write" in scope.denied_tools:
        return "denies Write, and this command writes a file"
    allowed = scope.allowed_tools
    only = f"it allows: {', '.join(allowed)}"
    if not allowed or (tool in SHELL_TOOLS and "Bash" in allowed):
        return ""
    named = any(_covers(name, tool, action) for name in allowed)
    if tool not in SHELL_TOOLS:
        harmless = action.ring == READ and not tool.startswith("mcp__")
        return "" if harmless or named else f"does not allow {tool}; {only}"
    # A step that may read or run anything may also run read-only commands, as in `git log | head`.
    may_read = any(
        name == "Read" or name.startswith("Bash(") or _is_program(name) for name in allowed
    )
    if action.own or named or (may_read and action.reads_only):
        redirects = any(_inside(root, path) for path in action.redirects)
        may_edit = any(name in EDIT_TOOLS for name in allowed)
        return f"does not allow writing files; {only}" if redirects and not may_edit else ""
    return f"does not allow {called}; {only}"


def _by_ring(scope: Scope, action: Action) -> str:
    ring = (
        UNKNOWN
        if action.ring == IRREVERSIBLE and scope.environment == "production"
        else action.ring
    )
    if ring <= scope.max_ring or action.own:
        return ""
    return f"allows actions up to ring {scope.max_ring}, and this one is in ring {ring}"


def _by_path(scope: Scope, root: str, action: Action) -> str:
    for path in action.wipes:
        if not _inside(root, path) and not _is_scratch(root, path):
            return f"does not allow removing {path}, which is not within the repository"
    for path in action.writes:
        name, shown = (
            os.path.basename(path),
            os.path.relpath(path, root) if _inside(root, path) else path,
        )
        secret = (name == ".env" or name.startswith(".env.")) and name not in _SAMPLE_ENV_FILES
        if secret and shown not in scope.allowed_paths:
            return f"does not allow writing {shown}, which holds secrets"
        if _is_scratch(root, path):
            continue
        if _matches(scope.denied_paths, shown):
            return f"denies writing {shown}"
        if scope.allowed_paths and not (
            _inside(root, path) and _matches(scope.allowed_paths, shown)
        ):
            return f"does not allow writing {shown}; it allows: {', '.join(scope.allowed_paths)}"
    return ""


def _covers(name: str, tool: str, action: Action) -> bool:
    """Return True if an entry of a tool list applies to this action.

    An entry looks like `Edit`, `mcp__db__*`, `git push` or `Bash(git push:*)`.
    """
    if name == tool or (name, tool) in (("Edit", "MultiEdit"), ("Bash", "PowerShell")):
        return True
    if tool not in SHELL_TOOLS:
        return _is_like(name, tool) or (name.startswith("mcp__") and tool.startswith(f"{name}__"))
    if name.startswith("Bash(") and name.endswith(")"):
        name = name[5:-1].removesuffix(":*").removesuffix(" *")
    wanted = name.split()
    wanted[:1] = map(os.path.basename, wanted[:1])
    return any(
        len(form) >= len(wanted) > 0 and all(map(_is_like, wanted, form)) for form in action.forms
    )


def _is_like(pattern: str, word: str) -> bool:
    if "*" not in pattern:
        return pattern == word
    from fnmatch import fnmatchcase

    return fnmatchcase(word, pattern)


def _is_program(name: str) -> bool:
    return not name[:1].isupper() and not name.startswith("mcp__")


def _matches(patterns: list[str], path: str) -> bool:
    if not patterns:
        return False
    from toprope.core.globs import matcher

    return bool(matcher(patterns)(path))


def _inside(folder: str, path: str) -> bool:
    return path.startswith(folder.rstrip("/") + "/")


def _is_scratch(root: str, path: str) -> bool:
    """Return True for a file directly in the temporary folder.

    Such a file is a draft of a plan, or some output, and no part of any project.
    """
    temporary = os.path.realpath(os.environ.get("TMPDIR") or "/tmp")
    return (
        os.path.dirname(path) == temporary
        and not _inside(path, root + "/")
        and not _inside(root, path)
    )


def _only_scratch(action: Action, root: str) -> bool:
    return action.reads_only and all(_is_scratch(root, path) for path in action.writes)
