"""Codex, which edits files through one tool that takes a patch."""

from toprope.hooks.protocol import Adapter, Event, text

_NAMES_A_FILE = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Codex(Adapter):
    name = "codex"

    def translate(self, event: Event, payload: dict[str, object]) -> None:
        if event.tool == "apply_patch":
            lines = (line.strip() for line in text(event.arguments, "command").split("\n"))
            event.tool = "Edit"
            event.paths = [
                line.partition(": ")[2] for line in lines if line.startswith(_NAMES_A_FILE)
            ]


ADAPTER = Codex()
