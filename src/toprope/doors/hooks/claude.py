"""Claude Code."""

from toprope.doors.hooks.protocol import Adapter


class Claude(Adapter):
    name = "claude"


ADAPTER = Claude()
