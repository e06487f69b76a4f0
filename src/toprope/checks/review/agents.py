"""Running a coding agent without a person: the presets, and any other command."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from toprope.checks.review.answers import Answer, amount, count
from toprope.evidence.reviews import Usage, total
from toprope.system.output import HeadAndTail, printable
from toprope.system.process import run_shell
from toprope.system.scratch import scratch_folder

LARGEST_REPORT = 64 * 1024 * 1024
LONGEST_PROBLEM = 300
_PLACEHOLDERS = {"prompt": "PROMPT", "task": "PROMPT", "prompt_file": "PROMPT_FILE", "model": "MODEL"}


@dataclass(frozen=True)
class Agent:
    """A shell command that gets its prompt on standard input."""

    work: str  # it may edit and run things
    judge: str = ""  # it may only answer
    read: Callable[[str], Answer] = Answer
    model_flag: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    keeps_provider: bool = False  # it wants `provider/model`, not the model alone


@dataclass(frozen=True)
class Turn:
    answer: Answer
    exit_code: int | None
    log: str


def _read_claude(report: str) -> Answer:
    result = json.loads(report)
    result = result[-1] if isinstance(result, list) else result  # with `verbose` set, every message is listed
    used = result.get("usage") or {}
    sent = [count(used.get(f"{kind}input_tokens")) for kind in ("", "cache_creation_", "cache_read_")]
    tokens = None if sent[0] is None else sum(filter(None, sent))
    usage = Usage(1, tokens, count(used.get("output_tokens")), amount(result.get("total_cost_usd")))
    text = str(result.get("result") or "")
    problem = (text or str(result.get("subtype"))) if result.get("is_error") else ""
    return Answer(text, tuple(result.get("modelUsage") or ()), usage, problem)


def _read_codex(report: str) -> Answer:
    events = [json.loads(line) for line in report.split("\n") if line.startswith("{")]
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    said = [item["text"] for item in items if item["type"] == "agent_message"]
    if events[-1]["type"] != "turn.completed":
        return Answer(problem=str(events[-1].get("error", {}).get("message", "the turn did not complete")))
    used = events[-1].get("usage") or {}
    return Answer("".join(said[-1:]), usage=Usage(1, count(used.get("input_tokens")), count(used.get("output_tokens"))))


def _read_gemini(report: str) -> Answer:
    result = json.loads(report[report.index("{") :])
    models = (result.get("stats") or {}).get("models") or {}
    usages = []
    for tokens in (model.get("tokens") or {} for model in models.values()):
        sent, whole = count(tokens.get("prompt")), count(tokens.get("total"))
        usages.append(Usage(1, sent, None if sent is None or whole is None else whole - sent))
    problem = str(result["error"].get("message", "it failed")) if result.get("error") else ""
    return Answer(str(result.get("response") or ""), tuple(models), total(usages or [Usage(1)]), problem)


def _read_mini(report: str) -> Answer:
    trajectory = json.loads(report)
    calls = [message for message in trajectory["messages"] if isinstance(_reply(message), dict)]
    usages = []
    for call in calls:
        used = _reply(call).get("usage") or {}
        cost = amount(call["extra"].get("cost")) or None  # it writes 0 where it knows no price
        usages.append(Usage(1, count(used.get("prompt_tokens")), count(used.get("completion_tokens")), cost))
    names = dict.fromkeys([trajectory["info"]["config"]["model"]["model_name"], *(_reply(c)["model"] for c in calls)])
    ending = trajectory["info"]["exit_status"]
    text = trajectory["info"]["submission"].strip() or "".join(call.get("content") or "" for call in calls[-1:])
    problem = "" if ending == "Submitted" else f"it stopped with {ending or 'no status'}"
    return Answer(text, tuple(filter(None, names)), total(usages or [Usage(1)]), problem)


def _reply(message: dict[str, Any]) -> Any:
    return (message.get("extra") or {}).get("response")


_CLAUDE = Agent(
    "claude -p --output-format json --permission-mode acceptEdits",
    'claude -p --output-format json --safe-mode --tools ""',
    _read_claude,
    "--model",
)
_CODEX = Agent(
    "codex exec --json --sandbox workspace-write --ephemeral",
    "codex exec --json --sandbox read-only --ephemeral --skip-git-repo-check",
    _read_codex,
    "-m",
)
_GEMINI = Agent(
    "gemini -o json --skip-trust --approval-mode auto_edit", "gemini -o json --skip-trust", _read_gemini, "-m"
)
_MINI = Agent(
    'mini --agent-class default --task "$TOPROPE_PROMPT" --output "$TOPROPE_REPORT"',
    read=_read_mini,
    model_flag="--model",
    # Otherwise it asks questions on its first run, and stops at a model whose price it does not know.
    variables={"MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors"},
    keeps_provider=True,
)
PRESETS = {
    **dict.fromkeys(("claude", "claude-code"), _CLAUDE),
    "codex": _CODEX,
    **dict.fromkeys(("gemini", "gemini-cli"), _GEMINI),
    **dict.fromkeys(("mini-swe-agent", "mini"), _MINI),
}


def agent_for(command: str) -> Agent:
    """The preset of that name; or the command itself."""
    if preset := PRESETS.get(command.strip()):
        return preset
    # A placeholder becomes a variable, so that the shell never reads the prompt as code.
    pattern = rf"""(["']?)(?<!\$)\{{({"|".join(_PLACEHOLDERS)})\}}\1"""
    command = re.sub(pattern, lambda found: f'"$TOPROPE_{_PLACEHOLDERS[found[2]]}"', command)
    return Agent(command, command)


def run_agent(
    agent: Agent, command: str, model: str, prompt: str, folder: Path, env: Mapping[str, str], timeout: float
) -> Turn:
    """One turn of one of the agent's two commands."""
    if agent.model_flag and model:
        command += f" {agent.model_flag} {shlex.quote(model if agent.keeps_provider else _bare(model))}"
    with scratch_folder() as scratch:
        asked, printed, report = scratch / "prompt", scratch / "printed", scratch / "report"
        asked.write_text(prompt, errors="replace")
        printed.touch()
        own = {"NESTED": "1", "PROMPT_FILE": str(asked), "REPORT": str(report), "MODEL": model}
        if re.search(r"TOPROPE_PROMPT\b", command):  # a variable cannot hold a prompt of any length
            own["PROMPT"] = prompt.replace("\0", "")
        variables = {**agent.variables, **env, **{f"TOPROPE_{name}": value for name, value in own.items()}}
        script = f"exec <{shlex.quote(str(asked))} >{shlex.quote(str(printed))}\n{command}"
        finished = run_shell(script, folder, timeout, variables)
        log = _kept(printed) + finished.output
        answer = Answer(problem="its report is unreadable")
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            answer = agent.read(b"".join(_chunks(report if report.exists() else printed)).decode(errors="replace"))
    if finished.exit_code != 0:
        last = "".join(printable(log).strip().splitlines()[-1:])
        ending = (
            f"did not finish in {timeout:g} seconds" if finished.exit_code is None else f"exit {finished.exit_code}"
        )
        cause = answer.problem if answer.usage != Usage(1) or answer.text else ""
        answer = replace(answer, problem=": ".join(filter(None, (ending, (cause or last)[-LONGEST_PROBLEM:]))))
    return Turn(answer, finished.exit_code, log)


def _bare(model: str) -> str:
    provider, _, name = model.partition("/")
    return name if name and provider.lower() in (*PRESETS, "openai", "anthropic", "google") else model


def _kept(path: Path) -> str:
    output = HeadAndTail()
    for chunk in _chunks(path, os.path.getsize(path)):
        output.add(chunk)
    return output.text()


def _chunks(path: Path, limit: int = LARGEST_REPORT) -> Iterator[bytes]:
    with path.open("rb") as file:
        while file.tell() < limit and (chunk := file.read(1 << 16)):
            yield chunk
