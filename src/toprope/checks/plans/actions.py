"""What a tool call would do: which programs it starts, which files it writes, and its ring.

Ring 0 reads, ring 1 can be undone, ring 2 cannot, and ring 3 deploys or is not known. The
before-tool hook imports this, so it imports next to nothing itself.
"""

import os
import re

from toprope.shell.walk import Step, started
from toprope.shell.wrappers import plain_argv, program
from toprope.shell.writes import files_written, written_by

SHELL_TOOLS = ("Bash", "PowerShell")
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
READ, REVERSIBLE, IRREVERSIBLE, UNKNOWN = range(4)

_OWN_TOOL = r"mcp__(plugin_toprope_)?(toprope|stepproof)__|mcp__.*__stepproof_"
_READING_MCP_TOOL = r"__(get|list|read|search|fetch|find|view|describe)(_|$)|_read$"


def _names(text: str) -> frozenset[str]:
    return frozenset(name.strip() for name in text.split(","))


# A command is looked up by its first three words, then two, then one.
_RINGS = {
    READ: _names(
        """ls, cat, echo, printf, pwd, cd, pushd, popd, head, tail, wc, grep, egrep, rg, find, tree,
        file, stat, du, df, which, type, diff, cmp, sort, uniq, cut, tr, nl, jq, sed, date, true,
        false, test, [, [[, :, set, sleep, for, basename, dirname, realpath, readlink, whoami,
        uname, ps, sha256sum, exit, read, tee,
        git status, git diff, git log, git show, git blame, git grep, git rev-parse, git ls-files,
        git describe, git merge-base, git rev-list, git stash list, gh pr view, gh pr list,
        gh pr diff, gh pr checks, gh run view, gh run list, gh run watch, gh issue view,
        gh issue list"""
    ),
    REVERSIBLE: _names(
        """git, mkdir, touch, cp, mv, rm, rmdir, ln, chmod, truncate, patch, pip, pip3, uv, poetry,
        npm, pnpm, yarn, cargo, go, mvn, gradle, pytest, unittest, tox, nox, jest, vitest, ruff,
        mypy, black, eslint, prettier, tsc, venv, make test, make check, make lint, make build,
        gh pr create, gh pr edit, gh pr comment"""
    ),
    IRREVERSIBLE: _names(
        """psql, pg_dump, pg_restore, mysql, sqlite3, mongosh, redis-cli, alembic, flyway, dbmate,
        git push, git clean, git reset --hard, gh pr merge, gh pr close"""
    ),
    UNKNOWN: _names(
        """npm publish, pnpm publish, yarn publish, cargo publish, uv publish, poetry publish,
        mvn deploy, gradle publish, npm run deploy, pnpm deploy, yarn deploy"""
    ),
}


class Action:
    """One thing that a call does. Its paths are absolute, with links followed."""

    def __init__(self, ring: int, writes: list[str], own: bool) -> None:
        self.ring = ring
        if any("/migrations/" in path and path.endswith(".sql") for path in writes):
            self.ring = max(ring, IRREVERSIBLE)
        elif writes:
            self.ring = max(ring, REVERSIBLE)
        self.reads_only = ring == READ  # but for `writes`
        self.writes = writes
        self.own = own  # a call of toprope
        self.forms: list[list[str]] = []  # the ways in which a rule may spell its command
        self.redirects: list[str] = []  # what it writes although its program is not known to
        self.wipes: list[str] = []


def actions(root: str, tool: str, command: str, paths: list[str]) -> list[Action]:
    if tool in SHELL_TOOLS:
        return [_command_action(step) for step in started(command, root)]
    writes = []
    if tool in EDIT_TOOLS:
        writes = [_absolute(root, path) for path in paths]
    own = tool.startswith("mcp__") and bool(re.match(_OWN_TOOL, tool))
    ring = READ if own or writes else _tool_ring(tool)
    return [Action(ring, writes, own)]


def _tool_ring(tool: str) -> int:
    if tool in EDIT_TOOLS:
        return REVERSIBLE
    # An agent's other tools read, or start a helper whose calls come here in their turn.
    if not tool.startswith("mcp__") or re.search(_READING_MCP_TOOL, tool):
        return READ
    if "merge" in tool:
        return IRREVERSIBLE
    if tool.endswith("create_pull_request"):
        return REVERSIBLE
    return UNKNOWN


def _command_action(step: Step) -> Action:
    def files(paths: list[str]) -> list[str]:
        return [_absolute(step.folder, path) for path in paths if not path.startswith("/dev/")]

    words = plain_argv(step.argv)
    own = words[:1] == ["toprope"]
    ring = READ if own or not words else _command_ring(words)
    action = Action(ring, files(files_written(step)), own)
    action.forms = [[program(form), *form[1:]] for form in (words, step.argv, step.written) if form]
    action.redirects = action.writes if action.reads_only else files(step.redirects)
    if words[:1] == ["rm"] and any(map(_is_recursive_flag, words)):
        action.wipes = files(written_by(words))
    return action


def _is_recursive_flag(word: str) -> bool:
    return bool(re.fullmatch(r"-\w*[rR]\w*|--recursive", word))


def _command_ring(words: list[str]) -> int:
    if words[0] == "find" and "-delete" in words:
        return REVERSIBLE
    for length in (3, 2, 1):
        opening = " ".join(words[:length])
        for ring, names in _RINGS.items():
            if opening in names:
                return ring
    return UNKNOWN


def _absolute(folder: str, path: str) -> str:
    expanded = os.path.expanduser(os.path.expandvars(path.replace("\0", "")))
    return os.path.realpath(os.path.join(folder, expanded))
