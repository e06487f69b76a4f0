"""Holding a job's files to the commit that it is to check."""

import os
import shutil
from pathlib import Path

from toprope.core.advice import sentence
from toprope.core.globs import matcher
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, join_truncated
from toprope.store.changes import changed_paths
from toprope.store.snapshot import LINK, Snapshot
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.workflows.workspace import Workspace

_CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "GITLAB_CI")


def uncommitted(workspace: Workspace) -> tuple[tuple[Reason, ...], tuple[Notice, ...]]:
    """Return what is to be said of the files that the gates saw and the commit does not have.

    On a user's own machine an edit is work in progress. In CI it means that other code was tested.
    """
    paths = workspace.changed_since(workspace.state.head)
    reasons: tuple[Reason, ...] = ()
    if paths and any(os.environ.get(name) for name in _CI_VARIABLES):
        is_output = matcher(workspace.policy.outputs)
        edited = [path for path in _edited(workspace.snapshot) if not is_output(path)]
        if edited:
            message = (
                f"the job changed files of the commit before testing: {join_truncated(edited)}"
            )
            fix = "commit what the set-up steps write, or have them leave these files alone"
            reasons = (Reason(Code.GATE_BLOCKED, "checkout", message).advised(sentence(fix)),)
            paths = sorted(set(paths) - set(edited))
    if not paths:
        return reasons, ()
    message = (
        "files that are not in the commit were verified with it;"
        f" ignore what set-up steps write: {join_truncated(paths)}"
    )
    return reasons, (Notice(NoticeCode.UNCOMMITTED, message),)


def _edited(snapshot: Snapshot) -> list[str]:
    """Return the files of the commit, and of its submodules, that are no longer as committed."""
    git = Git(snapshot.root)
    tree = git.tree(snapshot.head)
    edited = []
    for path in changed_paths(git, snapshot, tree):
        inner = snapshot.nested.get(path)
        if inner and tree.get(path, "").endswith(f" {inner.head}"):
            edited += [f"{path}/{name}" for name in _edited(inner)]
        elif path in tree:
            edited.append(path)
    return edited


def require_no_credentials(git: Git) -> None:
    """Refuse a checkout in which actions/checkout has left the job's token."""
    if git.maybe("config", "--local", "--includes", "--get-regexp", r"^http\..*\.extraheader$"):
        message = "the checkout holds a token, which the change's code could read"
        raise Refusal(message, "give actions/checkout persist-credentials: false")


def copy_to_read(source: Git, commit: str, base: str, folder: Path) -> None:
    """Check out a commit in an empty folder, for a job that holds secrets. No hook runs."""
    Git.create(folder, like=commit)
    objects = source.root / source.text("rev-parse", "--git-path", "objects")
    (folder / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    shallow = source.root / source.text("rev-parse", "--git-path", "shallow")
    if shallow.exists():
        shutil.copy(shallow, folder / ".git")
    (folder / ".git/HEAD").write_text(f"{commit}\n")
    copy = Git(folder, {"GIT_LFS_SKIP_SMUDGE": "1"})
    copy.raw("read-tree", "--reset", "-u", commit)

    # Through a link that leads out, a change could have the job's environment shown as a diff.
    outward = []
    for path, entry in copy.tree(commit).items() - copy.tree(base).items():
        link = folder / path
        if entry.startswith(LINK) and not Path(os.path.realpath(link)).is_relative_to(folder):
            outward.append(link)
    for link in outward:
        link.unlink()
        link.symlink_to("outside the repository")
