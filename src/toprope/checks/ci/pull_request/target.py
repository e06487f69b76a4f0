"""The base of a pull request: its target branch, as far as the checkout holds it."""

import re
from functools import partial

from toprope.checks.ci.pull_request.event import Event
from toprope.core.verdict import Reason
from toprope.shell.files import ignore_nothing
from toprope.store.finders import commit_finder
from toprope.store.policy.load import load_exam
from toprope.store.policy.parse import read_policy
from toprope.system.errors import Refusal
from toprope.system.git import Git

_FETCH = "fetch the whole history (in GitHub Actions: fetch-depth: 0; in GitLab: GIT_DEPTH: 0)"


def base_for(git: Git, event: Event) -> str:
    pull, head = event.pull_request, git.commit("HEAD") or ""
    parents = _parents(git, head)
    if event.queued and head == event.queued.head_sha:
        return _present(git, event.queued.base_sha)
    if head == pull.head.sha and not event.queued:
        return fork_point(git, git.commit(f"refs/remotes/origin/{pull.base.ref}") or pull.base.sha)
    # GitHub's trial merge, which is checked out by default.
    if parents[1:] == [pull.head.sha] and not event.queued:
        return _present(git, parents[0])
    raise Refusal(
        f"the checkout ({head[:8]}) is neither the pull request's head ({pull.head.sha[:8]})"
        " nor its merge",
        "resolve any merge conflict, and use actions/checkout without a ref",
        "no-base",
    )


def base_of_tested(git: Git, event: Event, commit: str) -> str:
    """Fetch the commit that another job says it tested, and return its base.

    That job's word counts for nothing, so the commit must be the pull request's in all its content.
    """
    again = "run the change's job again, and use actions/checkout without a ref there"
    foreign = Refusal(
        f"the result is of neither this head ({event.head[:8]}) nor its merge", again, "no-base"
    )
    if not re.fullmatch(r"[0-9a-f]{40,64}", commit) or (event.queued and commit != event.head):
        raise foreign
    target = f"refs/remotes/origin/{event.pull_request.base.ref}"
    branch = f"+refs/heads/{event.pull_request.base.ref}:{target}"
    git.raw("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin", branch, commit)
    if event.queued:
        return _present(git, event.queued.base_sha)
    base = fork_point(git, target, commit)
    if commit == event.head:
        return base
    if _parents(git, commit) != [base, event.head]:
        raise foreign
    if git.maybe("merge-tree", "--write-tree", base, event.head) != git.text(
        "rev-parse", f"{commit}^{{tree}}"
    ):
        message = f"the tested merge ({commit[:8]}) is not what git makes of the target and head"
        fix = "merge the target into this branch; the deciding job needs git 2.38 or later"
        raise Refusal(message, fix, "no-base")
    return base


def fork_point(git: Git, target: str, head: str = "HEAD") -> str:
    """Where `head` left the target. A change may not pick an easier exam by leaving it long ago."""
    tip = _present(git, target)
    if not (base := git.maybe("merge-base", head, tip)):
        raise Refusal(
            f"HEAD has no commit in common with the target {target} here", _FETCH, "no-base"
        )
    if base != tip and _exam_differs(git, base, tip):
        message = (
            "the target's policy, or a script that it names, has changed since this branch left it"
        )
        raise Refusal(message, "merge the target into this branch, or rebase on it", "no-base")
    return base


def _parents(git: Git, commit: str) -> list[str]:
    # The commit itself names its parents even where a shallow clone lacks them.
    headers = (git.maybe("cat-file", "commit", commit) or "").partition("\n\n")[0].splitlines()
    return [line.removeprefix("parent ") for line in headers if line.startswith("parent ")]


def _present(git: Git, revision: str) -> str:
    if commit := git.commit(revision):
        return commit
    raise Refusal(f"the target {revision} is not in this checkout", _FETCH, "no-base")


def _exam_differs(git: Git, base: str, tip: str) -> bool:
    read_base, read_tip = partial(git.file, base), partial(git.file, tip)
    if read_policy(read_tip) is None:
        return False
    policies = load_exam(
        read_base, read_tip, ignore_nothing, None, commit_finder(git, base), commit_finder(git, tip)
    )
    said = [one for found in policies.script_edits.values() for one in found]
    return bool(policies.edit) or any(isinstance(one, Reason) for one in said)
