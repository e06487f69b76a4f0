"""A project's folder as `init` looks at it, and what it proposes from that."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toprope.core.globs import matcher
from toprope.shell.invocation import Invocation
from toprope.system.errors import Refusal
from toprope.system.files import MIB, read_text
from toprope.system.git import Git
from toprope.system.process import find_program

_INSTALLED = ("node_modules", "site-packages", ".venv", "venv")


@dataclass(frozen=True)
class Guess:
    """A gate that `init` proposes."""

    name: str
    tool: str
    command: str
    outputs: tuple[str, ...] = ()
    off: str = ""  # why it is written only as a comment
    needs: str = ""  # what must be done before it can run here
    remark: str = ""  # what its reader should know
    incremental: bool = False


@dataclass(frozen=True)
class Preparation:
    """The commands that `init` proposes for `[environment]`."""

    setup: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # what must be done before they can run here


@dataclass(frozen=True)
class CiJob:
    """What a job of the project's CI does on Linux, for every push or pull request."""

    calls: tuple[Invocation, ...]
    python_versions: tuple[str, ...] = ()
    services: tuple[str, ...] = ()


@dataclass(frozen=True)
class Project:
    root: Path  # of the work tree
    place: str = "."  # the project's folder, from there
    ci: tuple[CiJob, ...] = ()
    may_set_up: bool = True  # gates may count on an environment that the setup has yet to make

    @property
    def folder(self) -> Path:
        return self.root / self.place

    @cached_property
    def files(self) -> list[str]:
        """The project's own files, from its folder."""
        listed = Git(self.folder).fields("ls-files", "-z", "-co", "--exclude-standard")
        is_installed = matcher(_INSTALLED)
        return sorted(path for path in listed if not is_installed(path))

    def find(self, *patterns: str) -> list[str]:
        """Return the project's own files that match patterns, which are written as in a policy."""
        return list(filter(matcher(patterns), self.files))

    def has(self, *patterns: str) -> bool:
        return any(any(self.folder.glob(pattern)) for pattern in patterns)

    def text(self, *names: str) -> str:
        """Return the text of these files. One that cannot be read is left out: this is a guess."""
        texts = []
        for name in names:
            path = self.folder / name
            if not path.is_file():
                continue
            try:
                texts.append(read_text(path, MIB))
            except Refusal:
                continue
        return "\n".join(texts).strip()

    def ignores(self, path: str) -> bool:
        return Git(self.folder).ignores(path)

    def not_ignored(self, *outputs: str) -> tuple[str, ...]:
        """Return those of a gate's outputs that git does not ignore."""
        return tuple(name for name in outputs if not self.ignores(name.lstrip("/")))


def needs_install(program: str) -> str:
    """Return the `Guess.needs` of a gate that starts this program."""
    if find_program(program):
        return ""
    return f"install {program}"
