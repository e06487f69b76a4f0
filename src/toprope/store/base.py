"""Choosing the base: the commit whose policy and tests the change is held to."""

from toprope.core.advice import command
from toprope.core.state import BaseKind
from toprope.core.verdict import Code
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.values import dataclass

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
_DESCRIPTIONS = {
    BaseKind.NAMED: "--base",
    BaseKind.MERGE_BASE: "merge base with {branch}",
    BaseKind.PIN: "the pin",
    BaseKind.HEAD: "HEAD",
    BaseKind.NO_COMMITS: "no commits yet",
}
_FETCH_ALL = "git fetch origin '+refs/heads/*:refs/remotes/origin/*'"


@dataclass(frozen=True)
class Base:
    commit: str  # empty before the first commit
    kind: BaseKind
    branch: str = ""  # for a merge base: the other branch

    @property
    def chosen_from(self) -> str:
        """How the base was chosen, in words for a person."""
        return _DESCRIPTIONS[self.kind].format(branch=self.branch)


@dataclass(frozen=True)
class _Ref:
    commit: str
    upstream: str
    points_to: str
    is_current: bool


class Branches:
    """The current branch, the default one, and their upstreams."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._refs: dict[str, _Ref] = {}
        self._read("refs/heads/", "refs/remotes/*/HEAD", *_on_remotes(*USUAL_DEFAULT_BRANCHES))
        self.current = self._current_ref().removeprefix("refs/heads/")
        self._announced = self._announced_default()
        known = self._known_default()
        self.default = known or self.current
        self.default_is_known = bool(known)
        if self.default not in USUAL_DEFAULT_BRANCHES:
            self._read(*_on_remotes(self.default))

    def tips(self, name: str) -> list[str]:
        """Return the refs of the branch here and on the usual remotes."""
        refs = [ref for ref in (f"refs/heads/{name}", *_on_remotes(name)) if ref in self._refs]
        if name and _remote_branch_name(self._announced) == name:
            refs.append(self._announced)
        return refs

    def commit_of(self, branch: str) -> str | None:
        ref = self._refs.get(f"refs/heads/{branch}")
        if not ref:
            return None
        return ref.commit

    def head_among(self, tips: list[str]) -> str | None:
        """Return HEAD's commit if one of these refs is known to be at it."""
        heads = [ref.commit for ref in self._refs.values() if ref.is_current]
        for tip in tips:
            if tip in self._refs and self._refs[tip].commit in heads:
                return self._refs[tip].commit
        return None

    @property
    def upstream(self) -> str:
        ref = self._refs.get(f"refs/heads/{self.current}")
        if ref and ref.upstream:
            return ref.upstream
        for tip in self.tips(self.current):
            if tip.startswith("refs/remotes/"):
                return tip
        return ""

    def _read(self, *patterns: str) -> None:
        fields = "--format=%(refname):%(objectname):%(upstream):%(symref):%(HEAD)"
        for line in self._git.text("for-each-ref", fields, *patterns).split("\n"):
            if line:
                name, commit, upstream, points_to, mark = line.split(":")
                self._refs[name] = _Ref(commit, upstream, points_to, mark == "*")

    def _current_ref(self) -> str:
        for name, ref in self._refs.items():
            if ref.is_current:
                return name
        # A rebase detaches HEAD, and the branch's findings and claim must not fall away meanwhile.
        return self._git.maybe("symbolic-ref", "--quiet", "HEAD") or self._git.rebased_branch()

    def _announced_default(self) -> str:
        """Return the ref that a remote's HEAD points to, origin's for choice; empty if none."""
        for prefix in ("refs/remotes/origin/", "refs/remotes/"):
            for name, ref in self._refs.items():
                if name.startswith(prefix) and ref.points_to:
                    return ref.points_to
        return ""

    def _known_default(self) -> str:
        if self._announced:
            return _remote_branch_name(self._announced)
        for name in USUAL_DEFAULT_BRANCHES:
            if self.tips(name):
                return name
        return ""


def choose_base(git: Git, branches: Branches, named: str | None, pin: str) -> Base:
    if named is not None:
        commit = git.commit(named)
        if not commit:
            raise _no_base(git, f"the base {named!r} is not a commit in this repository")
        return Base(commit, BaseKind.NAMED)

    if not branches.default_is_known and _is_partial(git):
        # Taking the only branch for the default one would let it choose its own policy and tests.
        raise _no_base(git, "the default branch was not fetched", _FETCH_ALL)

    if branches.current != branches.default:
        commit = _merge_base(git, branches, branches.tips(branches.default))
        if commit:
            return Base(commit, BaseKind.MERGE_BASE, branches.default)
        if git.commit("HEAD"):
            raise _no_base(git, f"HEAD has no commit in common with {branches.default} here")
        return Base("", BaseKind.NO_COMMITS)

    if branches.upstream:
        commit = _merge_base(git, branches, [branches.upstream])
        if commit:
            return Base(commit, BaseKind.MERGE_BASE, branches.upstream.split("/", 2)[-1])
    if pin:
        return _pinned(git, pin)
    head = git.commit("HEAD")
    if head:
        return Base(head, BaseKind.HEAD)
    return Base("", BaseKind.NO_COMMITS)


def _pinned(git: Git, pin: str) -> Base:
    # After an amend or a reset the pin is no ancestor, and stands for what it shares with HEAD.
    commit = git.maybe("merge-base", "HEAD", pin) or git.commit(pin)
    if not commit:
        message = f"the pinned base {pin[:12]} is no longer in this repository"
        raise Refusal(message, command("start", "--move-pin"), Code.NO_BASE)
    return Base(commit, BaseKind.PIN)


def _merge_base(git: Git, branches: Branches, tips: list[str]) -> str | None:
    """Return the newest commit that the work tree shares with any of `tips`."""
    ours = branches.head_among(tips) or git.maybe("merge-base", "HEAD", *tips)
    if not ours:
        return None
    # During a merge, the work tree already holds the commit that is being merged.
    merging = git.merging()
    if merging:
        theirs = git.maybe("merge-base", merging, *tips)
        if theirs and git.maybe("merge-base", ours, theirs) == ours:
            return theirs
    return ours


def _on_remotes(*names: str) -> list[str]:
    refs = []
    for name in names:
        refs += [f"refs/remotes/origin/{name}", f"refs/remotes/upstream/{name}"]
    return refs


def _remote_branch_name(ref: str) -> str:
    """Return NAME of refs/remotes/REMOTE/NAME."""
    return ref.split("/", 3)[-1]


def _is_shallow(git: Git) -> bool:
    return git.maybe("rev-parse", "--is-shallow-repository") == "true"


def _is_partial(git: Git) -> bool:
    """Return True if the clone lacks some branches or some history."""
    refspecs = git.maybe("config", "--get-all", "remote.origin.fetch")
    if refspecs and "*" not in refspecs:
        return True
    return _is_shallow(git)


def _no_base(git: Git, message: str, fix: str = "") -> Refusal:
    if _is_shallow(git):
        fix = f"{_FETCH_ALL} --unshallow (in GitHub Actions: fetch-depth: 0)"
        return Refusal(f"{message}, and the clone is shallow", fix, Code.NO_BASE)
    return Refusal(message, fix or "name a branch, tag or commit with --base", Code.NO_BASE)
