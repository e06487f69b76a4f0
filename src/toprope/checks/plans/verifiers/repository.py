"""Verifiers that look at the work tree and at git."""

import re
from pathlib import Path
from shlex import quote

from pydantic import Field

from toprope.checks.plans.verifiers.contract import (
    Evidence,
    Expect,
    Failed,
    Inquiry,
    Result,
    Verifier,
    key,
    passed,
)
from toprope.core.globs import matcher
from toprope.core.plan import Grounds
from toprope.core.verdict import counted
from toprope.system.errors import Refusal
from toprope.system.files import MIB, read_text
from toprope.system.git import Git

LARGEST_FILE = 64 * MIB


class File(Evidence):
    path: str = key("the file, from the repository's root", "git status", "docs/glossary.md")


class WhichFile(Expect):
    min_lines: int = Field(
        1, ge=0, description="the fewest lines that are not blank; with 0, any file will do"
    )
    path: str = Field("", description="a pattern that the path must match")
    changed: bool = Field(False, description="whether the file must differ from the base's")


class Commit(Evidence):
    commit_sha: str = key(
        "a commit made during this plan", "git rev-parse HEAD", "9fceb02d0ae598e95dc970b74767f193"
    )


class WhichCommit(Expect):
    expected_subject_contains: str = Field("", description="text that its subject must hold")
    clean: bool = Field(
        False, description="whether it must hold all of the work, with nothing left uncommitted"
    )


def file_exists(evidence: File, expect: WhichFile, inquiry: Inquiry) -> Result:
    file = inquiry.file(evidence.path)
    path = file.relative_to(inquiry.root).as_posix()
    if expect.path and not matcher([expect.path])(path):
        raise Failed(f"the plan asks for a file that matches {expect.path}, and {path} does not")
    if expect.changed and path not in inquiry.changed_since(inquiry.case.state.base):
        raise Failed(f"{path} is as it was on the base, and the plan asks for a change to it")
    lines = len(lines_of(file)) if expect.min_lines else 0
    if lines < expect.min_lines:
        raise Failed(
            f"{path} has {counted(lines, 'line')} with text, "
            f"and the plan asks for {expect.min_lines}"
        )
    entry = inquiry.case.state.entry(path)  # an ignored file is no part of the state
    return passed(f"{path} exists", Grounds(path=path, entry=entry) if entry else None)


def git_commit(evidence: Commit, expect: WhichCommit, inquiry: Inquiry) -> Result:
    git, run, state = inquiry.git, inquiry.run, inquiry.case.state
    commit_it = f"commit your work, then: toprope plan step {quote(inquiry.step.step_id)}"
    if not (commit := git.commit(evidence.commit_sha[:200])):
        raise Failed(f"{evidence.commit_sha[:80]!r} is not a commit in this repository", commit_it)
    if git.maybe("merge-base", "--is-ancestor", commit, "HEAD") is None:
        raise Failed(f"commit {commit[:12]} is not on this branch", commit_it)
    older = list(run.older)
    # On the default branch the base moves with the work. Elsewhere, the base is somebody else's.
    if state.base and not run.on_default_branch:
        older.append(state.base)
    asked = "".join(f"^{tip}\n" for tip in older).encode()
    made = (
        git.raw("rev-list", "--ignore-missing", "--first-parent", "HEAD", "--stdin", stdin=asked)
        .decode()
        .split()
    )
    if commit not in made:
        raise Failed(
            f"commit {commit[:12]} was not made on this branch during this plan", commit_it
        )
    if run.older and _only_repeats(git, commit, run.older[0]):
        raise Failed(
            f"commit {commit[:12]} only rewrites work that was committed before this plan",
            commit_it,
        )
    subject = git.text("log", "--max-count=1", "--no-show-signature", "--format=%s", commit)
    if expect.expected_subject_contains not in subject:
        raise Failed(
            f"the subject {subject!r} does not hold {expect.expected_subject_contains!r}, "
            "as the plan asks"
        )
    if expect.clean and (left := inquiry.changed_since(commit)):
        raise Failed(
            f"{counted(len(left), 'file')} not in commit {commit[:12]}, such as {left[0]}",
            commit_it,
        )
    grounds = Grounds(content=state.content if expect.clean else "", commit=commit)
    return passed(f"commit {commit[:12]} was made during this plan: {subject}", grounds)


def find_commit(expect: WhichCommit, inquiry: Inquiry) -> str:
    head = inquiry.case.state.head
    if not head or head in inquiry.run.older:
        raise Failed("no commit was made during this plan", "commit your work")
    return head


def _only_repeats(git: Git, commit: str, began: str) -> bool:
    """Return True if `commit` only rewords, squashes or rebases what was there at `began`.

    A commit that was amended with new work is no repeat.
    """
    if not git.commit(began) or git.maybe("merge-base", "--is-ancestor", began, commit) is not None:
        return False
    marked = git.text("rev-list", "--cherry-mark", "--right-only", f"{began}...{commit}").split()
    old_tree, new_tree = git.text("rev-parse", f"{began}^{{tree}}", f"{commit}^{{tree}}").split()
    return f"={commit}" in marked or old_tree == new_tree


def lines_of(file: Path) -> list[str]:
    """The lines that are not blank."""
    try:
        return re.findall(r"(?m)^[^\S\n]*\S.*", read_text(file, LARGEST_FILE))
    except Refusal as error:
        raise Failed(error.message, error.fix) from error


VERIFIERS = (
    Verifier(
        "verify_file_exists",
        "A file with text in it is in the repository.",
        File,
        file_exists,
        WhichFile,
        edits=True,
    ),
    Verifier(
        "verify_git_commit",
        "A commit was made during this plan, on this branch.",
        Commit,
        git_commit,
        WhichCommit,
        find=find_commit,
    ),
)
