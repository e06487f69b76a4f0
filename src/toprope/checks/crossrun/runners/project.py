"""A project's folder as `init` looks at it, and the gates that it guesses from that."""

from dataclasses import dataclass
from pathlib import Path

from toprope.system.errors import Refusal
from toprope.system.files import MIB, read_text
from toprope.system.git import Git
from toprope.system.process import find_program


@dataclass(frozen=True)
class Guess:
    """A gate that `init` proposes."""

    name: str
    tool: str
    command: str
    outputs: tuple[str, ...] = ()
    off: str = ""  # why it is written only as a comment
    needs: str = ""  # what must be done before it can run here


@dataclass(frozen=True)
class Project:
    folder: Path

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

    def not_ignored(self, *outputs: str) -> tuple[str, ...]:
        """Return those of a gate's outputs that git does not ignore."""
        git = Git(self.folder)
        return tuple(name for name in outputs if not git.ignores(name.lstrip("/")))


def needs_install(program: str) -> str:
    """Return the `Guess.needs` of a gate that starts this program."""
    if find_program(program):
        return ""
    return f"install {program}"
