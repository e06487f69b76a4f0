"""Asking git. Nothing here writes in `.git`, and no inherited GIT_* variable has a say.

The one exception is `safe.directory`, which container jobs give through the environment.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from toprope.system.errors import Refusal
from toprope.system.process import capturing

OLDEST_GIT = (2, 25)
TIMEOUT_SECONDS = 300
_OWN_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_OWN_SETTINGS = (
    "-c",
    "core.fsmonitor=",
    "-c",
    "core.untrackedCache=false",
    "-c",
    "core.quotePath=false",
)
_SCRATCH_AUTHOR = {
    "GIT_AUTHOR_NAME": "toprope",
    "GIT_AUTHOR_EMAIL": "toprope",
    "GIT_COMMITTER_NAME": "toprope",
    "GIT_COMMITTER_EMAIL": "toprope",
}
_SHA256_LENGTH = 64
# What each command keeps in the git folder while it is unfinished. The first that exists names it.
_LEFT_BY = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}

# The inherited `safe.directory` as variables, once a repository of another owner has needed it.
_safe_directories: dict[str, str] = {}


class GitFailed(Refusal):
    """Git ran and said no."""


class Git:
    def __init__(self, root: Path, variables: Mapping[str, str] | None = None) -> None:
        self.root = root
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("GIT_")
        }
        self._env = inherited | _safe_directories | _OWN_VARIABLES | dict(variables or {})

    @classmethod
    def create(cls, folder: Path, *, like: str = "", bare: bool = False) -> "Git":
        """Make a scratch repository in a folder, with no template and an author of its own.

        `like` is the id of an object that it must be able to hold, which gives its object format.
        """
        arguments = ["init", "--quiet", "--template="]
        if bare:
            arguments.append("--bare")
        if len(like) == _SHA256_LENGTH:
            arguments.append("--object-format=sha256")
        git = cls(folder, _SCRATCH_AUTHOR)
        git.raw(*arguments)
        return git

    @classmethod
    def around(cls, folder: Path) -> "Git":
        """The repository whose work tree holds `folder`."""
        if not os.path.isdir(folder):
            raise Refusal(
                f"{folder} is not a folder",
                "name a folder of your repository with -C",
                "no-repository",
            )
        try:
            # A git that is too old does not know the second flag, and repeats it.
            answer = cls(folder).text("rev-parse", "--show-toplevel", "--show-object-format")
        except GitFailed as error:
            if "not a git repository" in error.message:
                raise Refusal(
                    f"{folder.absolute()} is not in a git repository", "git init", "no-repository"
                ) from error
            if "safe.directory" in error.message and _inherit_safe_directories():
                return cls.around(folder)
            cls(folder).require_version()
            raise Refusal(error.message, code="no-repository") from error
        except Refusal as error:
            raise Refusal(error.message, error.fix, "no-repository") from error
        root, _, object_format = answer.rpartition("\n")
        if object_format not in ("sha1", "sha256") or not root:
            cls(folder).require_version()
            raise Refusal(f"git finds no work tree at {folder.absolute()}", code="no-repository")
        return cls(Path(root))

    def require_version(self) -> None:
        version = self.maybe("--version") or "this git"
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
            oldest = ".".join(map(str, OLDEST_GIT))
            raise Refusal(
                f"{version} is too old", f"install git {oldest} or later", "no-repository"
            )

    def raw(self, *arguments: str, stdin: bytes = b"") -> bytes:
        with self.asking(*arguments, stdin=stdin) as answer:
            return answer()

    @contextmanager
    def asking(self, *arguments: str, stdin: bytes = b"") -> Iterator[Callable[[], bytes]]:
        """Let git work while the block does, and give a function that waits for its answer."""

        def answer() -> bytes:
            if (done := finished()).returncode:
                message = f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}"
                raise GitFailed(message, code="no-repository")
            return done.stdout

        with capturing(
            ["git", *_OWN_SETTINGS, *arguments], self.root, TIMEOUT_SECONDS, self._env, stdin
        ) as finished:
            yield answer

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.raw(*arguments)).removesuffix("\n")

    def maybe(self, *arguments: str) -> str | None:
        """The answer, or None where git says no."""
        try:
            return self.text(*arguments)
        except GitFailed:
            return None

    def fields(self, *arguments: str) -> list[str]:
        """The answer of a command that was given -z."""
        return os.fsdecode(self.raw(*arguments)).split("\0")[:-1]

    def commit(self, revision: str) -> str | None:
        if revision.startswith("-") or "\0" in revision:
            return None
        return self.maybe("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")

    @cached_property
    def git_dir(self) -> Path:
        """This work tree's own folder in the repository. The usual layouts need no call to git."""
        dot_git = self.root / ".git"
        if dot_git.is_dir():
            return dot_git
        if dot_git.is_file():  # a linked worktree or a submodule
            pointer = os.fsdecode(dot_git.read_bytes())
            return self.root / pointer.removeprefix("gitdir: ").rstrip("\r\n")
        return Path(self.text("rev-parse", "--absolute-git-dir"))

    def unfinished(self) -> str:
        """The git command that has stopped halfway in this work tree; empty if none has."""
        for name, command in _LEFT_BY.items():
            if (self.git_dir / name).exists():
                return command
        return ""

    def rebased_branch(self) -> str:
        """The ref that a rebase under way will move; empty if there is none."""
        for folder in ("rebase-merge", "rebase-apply"):
            head_name = self.git_dir / folder / "head-name"
            if head_name.exists():
                name = os.fsdecode(head_name.read_bytes()).removesuffix("\n")
                if name.startswith("refs/heads/"):
                    return name
        return ""

    def merging(self) -> str | None:
        """The commit that is being merged, while a merge waits to be committed."""
        if (self.git_dir / "MERGE_HEAD").exists():
            return self.commit("MERGE_HEAD")
        return None

    def ignores(self, path: str) -> bool:
        # Git will not answer for a path beyond a link, such as a linked .venv. Ask about the link.
        links = (
            str(folder)
            for folder in reversed(Path(path).parents[:-1])
            if (self.root / folder).is_symlink()
        )
        return self.maybe("check-ignore", "--quiet", "--", f"./{next(links, path)}") is not None

    def tree(self, commit: str) -> dict[str, str]:
        """Each path of a commit, with its entry: mode and object id."""
        listed = (
            line.partition("\t") for line in self.fields("ls-tree", "-rz", "--full-tree", commit)
        )
        return {path: f"{about[:6]} {about.rpartition(' ')[2]}" for about, _, path in listed}

    def file(self, commit: str, path: str) -> bytes | None:
        """A file's content in a commit, through symbolic links."""
        return None if "\n" in path else self.blobs([f"{commit}:{path}"])[0]

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """The content of each named object that is a file."""
        request = b"".join(os.fsencode(name) + b"\n" for name in names)
        reply, at = self.raw("cat-file", "--batch", "--follow-symlinks", stdin=request), 0
        found: list[bytes | None] = []
        for _ in names:
            end = reply.index(b"\n", at)
            *kind, size = reply[at:end].split(b" ")
            at = end + 1
            found.append(
                reply[at : at + int(size)] if size.isdigit() and kind[-1] == b"blob" else None
            )
            at += int(size) + 1 if size.isdigit() else 0
        return found


def _inherit_safe_directories() -> bool:
    """Take `safe.directory` from the inherited configuration. Return True if that is news."""
    if _safe_directories:
        return False
    given = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG")}
    listed = Git(Path("/"), given).maybe("config", "-z", "--get-all", "safe.directory") or ""
    for number, folder in enumerate(listed.split("\0")[:-1]):
        _safe_directories[f"GIT_CONFIG_KEY_{number}"] = "safe.directory"
        _safe_directories[f"GIT_CONFIG_VALUE_{number}"] = folder
        _safe_directories["GIT_CONFIG_COUNT"] = str(number + 1)
    return bool(_safe_directories)
