"""Codex, which edits files through one tool that takes a patch."""

from toprope.hooks.protocol import Adapter, Event, patched_files, text


class Codex(Adapter):
    name = "codex"

    def translate(self, event: Event, payload: dict[str, object]) -> None:
        if event.tool == "apply_patch":
            event.tool = "Edit"
            event.paths = patched_files(text(event.arguments, "command"))


ADAPTER = Codex()
