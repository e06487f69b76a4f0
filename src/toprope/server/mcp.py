"""The MCP server."""

import asyncio
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic_core import to_jsonable_python

from toprope.checks.plans.validate import Rejected
from toprope.server import operations as ops
from toprope.server import plan_operations as plans
from toprope.server.jobs import Jobs
from toprope.system.errors import Refusal
from toprope.version import __version__
from toprope.workflows.failures import refusal_for

Operation = Callable[..., object]

STILL_WORKING_SECONDS = 5
INSTRUCTIONS = (
    'toprope decides whether your "done" is backed by evidence. '
    "Call verify before you say that work is done, and do what each reason's `next` says. "
    "Fix hollow work such as a stub; if it is intended, call explain, and it is then `disclosed`. "
    "Report what is disclosed, and take numbers of tests from `counts`. "
    "If a test contradicts the task or the docs, call dispute, and do not bend the code. "
    "To work step by step, call verifiers, then plan_declare or plan_start, then "
    "plan_step for each step. Only a person approves: on needs_human, call explain and stop."
)
STEPPROOF_AGENT = "claude-code-worker"

READING: dict[str, Operation] = {
    "status": ops.status,
    "next": ops.next_step,
    "findings": ops.findings,
    "verifiers": plans.verifiers,
    "plan_show": plans.plan_show,
    "stepproof_run_status": plans.run_status,
    "stepproof_runbook_list": plans.runbook_list,
    "stepproof_runbook_get": plans.runbook_get,
    "stepproof_which_runbook": plans.which_runbook,
}
WRITING: dict[str, Operation] = {
    "verify": ops.verify,
    "review": ops.review,
    "attest": ops.attest,
    "explain": ops.explain,
    "dispute": ops.dispute,
    "escalate": ops.escalate,
    "finding_add": ops.finding_add,
    "finding_resolve": ops.finding_resolve,
    "plan_declare": plans.declare,
    "plan_start": plans.plan_start,
    "plan_step": plans.plan_step,
    "plan_amend": plans.plan_amend,
    "plan_abandon": plans.plan_abandon,
    "stepproof_keep_me_honest": plans.declare,
    "stepproof_run_start": plans.run_start,
    "stepproof_step_complete": plans.step_complete,
    "stepproof_heartbeat": plans.heartbeat,
    "stepproof_policy_evaluate": plans.policy_evaluate,
}


def server(folder: Path, jobs: Jobs | None = None, everyday: bool = False) -> MCPServer:
    """Return the server. `everyday` cuts the list of tools, which an agent reads every turn."""
    jobs = jobs or Jobs()
    made = MCPServer("toprope", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    for name, operation in (WRITING | READING).items():
        if everyday and name.startswith("stepproof_"):
            continue
        description = " ".join((operation.__doc__ or "").split())
        hints = ToolAnnotations(read_only_hint=name in READING, destructive_hint=False)
        made.add_tool(
            _tool(name, operation, folder, jobs),
            name,
            description=description,
            annotations=hints,
            structured_output=not everyday,
        )
    return made


def _tool(name: str, operation: Operation, folder: Path, jobs: Jobs) -> Callable[..., Any]:
    async def tool(context: Context, **arguments: object) -> CallToolResult:
        try:
            work = partial(operation, **arguments)
            return _result(await _with_progress(context, work, folder, jobs))
        except plans.OutOfTurn as refusal:
            return _result(refusal.reply, is_error=True)
        except Refusal as refusal:
            if isinstance(refusal, Rejected) and operation is plans.declare:
                return _result(
                    {"status": "rejected", "message": refusal.message, "errors": refusal.faults}
                )
            raise ToolError(str(refusal)) from refusal
        except OSError as error:
            raise ToolError(str(refusal_for(error))) from error

    signature = inspect.signature(operation)
    _, *own = signature.parameters.values()
    if name.startswith("stepproof_"):
        own = [
            one.replace(default=STEPPROOF_AGENT) if one.name == "agent_id" else one for one in own
        ]
    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=Context)
    gives = (
        ops.Json if operation is plans.declare else signature.return_annotation
    )  # a rejection is a result too
    described = signature.replace(
        parameters=[*own, context], return_annotation=Annotated[CallToolResult, gives]
    )
    tool.__name__ = name
    vars(tool)["__signature__"] = described
    return tool


async def _with_progress(
    context: Context,
    work: Callable[[ops.Call], object],
    folder: Path,
    jobs: Jobs,
) -> object:
    """Do the work in a thread, and report its progress to the client.

    Progress is also sent while nothing changes, so that the client keeps waiting.
    """
    loop = asyncio.get_running_loop()
    news = asyncio.Queue[str | None]()

    def progress(label: str, result: str | None) -> None:
        if result is None:
            result = "running"
        loop.call_soon_threadsafe(news.put_nowait, f"{label}: {result or 'done'}")

    working = asyncio.ensure_future(jobs.run(partial(work, ops.Call(folder, progress))))
    working.add_done_callback(lambda _: news.put_nowait(None))
    latest: str | None = "working"
    try:
        for number in count(1):
            with suppress(TimeoutError):
                async with asyncio.timeout(STILL_WORKING_SECONDS):
                    latest = await news.get()
            if latest is None:
                break
            await context.report_progress(number, message=latest)
        return await working
    finally:
        working.cancel()  # if the client cancelled the request or left, this ends the gate


def _result(reply: object, is_error: bool = False) -> CallToolResult:
    # Go through text: a path that is not UTF-8 would stop the SDK from writing any answer.
    text = (
        json.dumps(reply, default=to_jsonable_python, ensure_ascii=False, separators=(",", ":"))
        .encode(errors="replace")
        .decode()
    )
    content: Any = [TextContent(type="text", text=text)]
    return CallToolResult(content=content, structured_content=json.loads(text), is_error=is_error)
