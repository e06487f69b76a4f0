"""Choosing the base: the commit that sets the exam."""

from collections.abc import Mapping

from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.values import dataclass

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk")
FROM_PIN = "the pin"


@dataclass(frozen=True)
class Base:
    commit: str  # empty before the first commit
    chosen_from: str


class Branches:
    """The current branch, the default one, and their upstreams."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self.current = (git.maybe("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")
        names = dict.fromkeys(filter(None, (self.current, *USUAL_DEFAULT_BRANCHES)))
        self._refs = self._read(["refs/remotes/*/HEAD", *self._patterns(names)])
        heads = [target for ref, (_, target) in sorted(self._refs.items(), key=_origin_first) if target]
        announced = heads[0].split("/", 3)[-1] if heads else ""
        if announced and announced not in names:
            self._refs |= self._read(self._patterns({announced: None}))
        usual = (name for name in USUAL_DEFAULT_BRANCHES if self.tips(name))
        self.default = announced or next(usual, self.current)

    @staticmethod
    def _patterns(names: Mapping[str, None]) -> list[str]:
        return [f"refs/{folder}/{name}" for name in names for folder in ("heads", "remotes/origin", "remotes/upstream")]

    def _read(self, patterns: list[str]) -> dict[str, tuple[str, str]]:
        lines = self._git.text("for-each-ref", "--format=%(refname) %(upstream) %(symref)", *patterns).splitlines()
        return {ref: (upstream, target) for ref, upstream, target in (line.split(" ") for line in lines)}

    def tips(self, name: str) -> list[str]:
        """The branch here and on the usual remotes."""
        return [ref for ref in self._patterns({name: None}) if ref in self._refs]

    @property
    def upstream(self) -> str:
        configured = self._refs.get(f"refs/heads/{self.current}", ("", ""))[0]
        return configured or next((ref for ref in self.tips(self.current) if ref.startswith("refs/remotes/")), "")


def choose_base(git: Git, branches: Branches, named: str | None, pin: str) -> Base:
    if named is not None:
        if commit := git.commit(named):
            return Base(commit, "--base")
        raise _no_base(git, f"the base {named!r} is not a commit in this repository")
    if branches.current != branches.default:
        # Given several tips, git finds the newest commit that HEAD shares with any of them.
        if commit := git.maybe("merge-base", "HEAD", *branches.tips(branches.default)):
            return Base(commit, f"merge base with {branches.default}")
        if git.commit("HEAD"):
            raise _no_base(git, f"HEAD has no commit in common with {branches.default} here")
    elif branches.upstream and (commit := git.maybe("merge-base", "HEAD", branches.upstream)):
        return Base(commit, f"merge base with {branches.upstream.split('/', 2)[-1]}")
    elif pin:
        # After an amend or a reset the pin is no ancestor any more, and stands for what it shares with HEAD.
        if commit := git.maybe("merge-base", "HEAD", pin) or git.commit(pin):
            return Base(commit, FROM_PIN)
        raise Refusal(
            f"the pinned base {pin[:12]} is no longer in this repository", "toprope start --move-pin", "no-base"
        )
    head = git.commit("HEAD")
    return Base(head, "HEAD") if head else Base("", "no commits yet")


def _origin_first(item: tuple[str, object]) -> bool:
    return not item[0].startswith("refs/remotes/origin/")


def _no_base(git: Git, message: str) -> Refusal:
    if git.maybe("rev-parse", "--is-shallow-repository") == "true":
        fix = "git fetch --unshallow (in GitHub Actions: fetch-depth: 0)"
        return Refusal(f"{message}, and the clone is shallow", fix, "no-base")
    return Refusal(message, "name a branch, tag or commit with --base", "no-base")
