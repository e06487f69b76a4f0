"""A folder as the detectors see it, and what they make of it."""

from dataclasses import dataclass
from pathlib import Path

from toprope.system.errors import Refusal
from toprope.system.files import MIB, read_text
from toprope.system.git import Git


@dataclass(frozen=True)
class Guess:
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
        """What these files say. One that cannot be read says nothing, for this is only a guess."""
        texts = []
        for name in names:
            try:
                texts.append(
                    read_text(self.folder / name, MIB) if (self.folder / name).is_file() else ""
                )
            except Refusal:
                continue
        return "\n".join(texts).strip()

    def not_ignored(self, *outputs: str) -> tuple[str, ...]:
        git = Git(self.folder)
        return tuple(name for name in outputs if not git.ignores(name.lstrip("/")))
