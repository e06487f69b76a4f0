"""`toprope hook AGENT`: one event on standard input, one JSON object on standard output, exit 0.

The before-tool hook starts for every tool call, so this module imports only what the interpreter
has loaded anyway. The rest is imported by the function that needs it.
"""

import os
import sys
import time

from toprope.hooks import wire
from toprope.hooks.protocol import BEFORE_TOOL, PROMPT, START, Adapter, Event

# Each is a module here, with a subclass of Adapter as ADAPTER.
AGENTS = ("claude", "codex", "gemini", "cursor", "copilot")


def answer(argv: list[str]) -> int:
    try:
        data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    except (OSError, AttributeError, KeyboardInterrupt):
        data = b""
    try:
        print(wire.dumps(reply(argv, data)), flush=True)
    except OSError:
        os._exit(0)  # nobody is listening, and Python would try the write again on its way out
    return 0


def reply(argv: list[str], data: bytes) -> dict[str, object]:
    """Return the answer to one event. On any fault the agent goes on, and the person is told."""
    adapter = Adapter()
    moment = ""
    began = time.time()
    try:
        if len(argv) != 1 or argv[0] not in AGENTS:
            raise ValueError(f"the hook's command must be: toprope hook {'|'.join(AGENTS)}")
        adapter = _adapter(argv[0])
        payload = wire.loads(data)
        adapter = _adapter(adapter.sender(payload))
        moment = adapter.moment(payload)
        event = adapter.read(payload, installed_for=argv[0])
        if not moment or adapter.is_nested() or adapter.leaves_to_another_hook(event):
            return adapter.carry_on(moment)
        return _respond(adapter, moment, event, began)
    except BaseException as error:
        return adapter.carry_on(moment, _fault(error))


def _fault(error: BaseException) -> str:
    from toprope.reports.lines import as_entries, refusal_lines
    from toprope.system.errors import Refusal

    if isinstance(error, Refusal):
        message = f"toprope: BLOCKED: the work is not verified, because {error.message}"
        return as_entries(refusal_lines(message, error.fix))
    cause = str(error) if isinstance(error, ValueError | OSError) else repr(error)
    message = f"toprope: the work is not verified, because the hook failed: {cause}"
    return as_entries(refusal_lines(message, "toprope doctor"))


def _adapter(name: str) -> Adapter:
    adapter: Adapter = __import__(f"{__name__}.{name}", fromlist=["ADAPTER"]).ADAPTER
    return adapter


def _respond(adapter: Adapter, moment: str, event: Event, began: float) -> dict[str, object]:
    if moment == BEFORE_TOOL:
        from toprope.hooks.guard import edits, refusal
        from toprope.hooks.tool_use import note_tool_use

        why = refusal(event)
        if why:
            return adapter.deny(f"toprope: {why}")
        note_tool_use(event, edits(event.tool))
        return adapter.carry_on(moment)
    from toprope.hooks import turns

    if moment == START:
        return turns.at_start(adapter, event)
    if moment == PROMPT:
        return turns.at_prompt(adapter, event)
    return turns.at_stop(adapter, event, began)
