"""Choosing the base: the commit that sets the exam."""

from toprope.core.state import FROM_HEAD
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.values import dataclass

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
FROM_PIN, FROM_MERGE = "the pin", "merge base with"
_FETCH_ALL = "git fetch origin '+refs/heads/*:refs/remotes/origin/*'"


@dataclass(frozen=True)
class Base:
    commit: str  # empty before the first commit
    chosen_from: str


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
        checked_out = next((name for name, ref in self._refs.items() if ref.is_current), None)
        # A rebase detaches HEAD, and the branch's findings and claim must not fall away meanwhile.
        current = (
            checked_out or git.maybe("symbolic-ref", "--quiet", "HEAD") or git.rebased_branch()
        )
        self.current = current.removeprefix("refs/heads/")
        origin_first = sorted(
            self._refs, key=lambda name: not name.startswith("refs/remotes/origin/")
        )
        heads = (
            self._refs[name].points_to for name in origin_first if name.startswith("refs/remotes/")
        )
        self._announced = next(filter(None, heads), "")
        usual = (name for name in USUAL_DEFAULT_BRANCHES if self.tips(name))
        known = self._announced.split("/", 3)[-1] or next(usual, "")
        self.default, self.default_is_known = known or self.current, bool(known)
        if self.default not in USUAL_DEFAULT_BRANCHES:
            self._read(*_on_remotes(self.default))

    def _read(self, *patterns: str) -> None:
        listed = self._git.text(
            "for-each-ref",
            "--format=%(refname):%(objectname):%(upstream):%(symref):%(HEAD)",
            *patterns,
        )
        for name, commit, upstream, points_to, mark in (
            line.split(":") for line in listed.split("\n") if line
        ):
            self._refs[name] = _Ref(commit, upstream, points_to, mark == "*")

    def tips(self, name: str) -> list[str]:
        """The branch here and on the usual remotes."""
        announced = [self._announced] if self._announced.split("/", 3)[-1] == name != "" else []
        return [
            ref for ref in (f"refs/heads/{name}", *_on_remotes(name)) if ref in self._refs
        ] + announced

    def commit_of(self, branch: str) -> str | None:
        ref = self._refs.get(f"refs/heads/{branch}")
        return ref.commit if ref else None

    @property
    def upstream(self) -> str:
        ref = self._refs.get(f"refs/heads/{self.current}")
        return (ref and ref.upstream) or next(
            (r for r in self.tips(self.current) if r.startswith("refs/remotes/")), ""
        )


def choose_base(git: Git, branches: Branches, named: str | None, pin: str) -> Base:
    if named is not None:
        if commit := git.commit(named):
            return Base(commit, "--base")
        raise _no_base(git, f"the base {named!r} is not a commit in this repository")
    if not branches.default_is_known and _is_partial(git):
        # Taking the only branch there is for the default one would let it set its own exam.
        raise _no_base(git, "the default branch was not fetched", _FETCH_ALL)
    if branches.current != branches.default:
        if commit := _shared(git, branches.tips(branches.default)):
            return Base(commit, f"{FROM_MERGE} {branches.default}")
        if git.commit("HEAD"):
            raise _no_base(git, f"HEAD has no commit in common with {branches.default} here")
    elif branches.upstream and (commit := _shared(git, [branches.upstream])):
        return Base(commit, f"{FROM_MERGE} {branches.upstream.split('/', 2)[-1]}")
    elif pin:
        # After an amend or a reset the pin is no ancestor any more, and stands for what it shares with HEAD.
        if commit := git.maybe("merge-base", "HEAD", pin) or git.commit(pin):
            return Base(commit, FROM_PIN)
        raise Refusal(
            f"the pinned base {pin[:12]} is no longer in this repository",
            "toprope start --move-pin",
            "no-base",
        )
    head = git.commit("HEAD")
    return Base(head, FROM_HEAD) if head else Base("", "no commits yet")


def _shared(git: Git, tips: list[str]) -> str | None:
    """The newest commit that the work tree shares with any of `tips`. What is being merged is already in it."""
    ours = git.maybe("merge-base", "HEAD", *tips)
    theirs = ours and (merging := git.merging()) and git.maybe("merge-base", merging, *tips)
    return theirs if ours and theirs and git.maybe("merge-base", ours, theirs) == ours else ours


def _on_remotes(*names: str) -> list[str]:
    return [f"refs/remotes/{remote}/{name}" for name in names for remote in ("origin", "upstream")]


def _is_shallow(git: Git) -> bool:
    return git.maybe("rev-parse", "--is-shallow-repository") == "true"


def _is_partial(git: Git) -> bool:
    return "*" not in (
        git.maybe("config", "--get-all", "remote.origin.fetch") or "*"
    ) or _is_shallow(git)


def _no_base(git: Git, message: str, fix: str = "") -> Refusal:
    if _is_shallow(git):
        fix = f"{_FETCH_ALL} --unshallow (in GitHub Actions: fetch-depth: 0)"
        return Refusal(f"{message}, and the clone is shallow", fix, "no-base")
    return Refusal(message, fix or "name a branch, tag or commit with --base", "no-base")
