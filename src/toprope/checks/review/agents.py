"""Running a coding agent without a person: the presets, and any other command."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from toprope.checks.review import agent_reports
from toprope.checks.review.answers import ModelReply
from toprope.checks.review.confinement import confine_codex, confine_gemini
from toprope.core.reviews import Usage
from toprope.system.isolation.sandbox import Sandbox, run_shell_in
from toprope.system.output import HeadAndTail, printable
from toprope.system.scratch import scratch_folder

LARGEST_REPORT = 64 * 1024 * 1024
LONGEST_PROBLEM = 300
_PLACEHOLDERS = {
    "prompt": "PROMPT",
    "task": "PROMPT",
    "prompt_file": "PROMPT_FILE",
    "model": "MODEL",
}


@dataclass(frozen=True)
class Agent:
    """A shell command that gets its prompt on standard input."""

    work: str  # it may edit and run things
    judge: str = ""  # it may only answer
    read: Callable[[str], ModelReply] = ModelReply
    model_flag: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    keeps_provider: bool = False  # it wants `provider/model`, not the model alone
    confine: Callable[[Path], list[str]] | None = None  # more options for `judge`, in this folder


@dataclass(frozen=True)
class Turn:
    answer: ModelReply
    log: str


_CLAUDE = Agent(
    "claude -p --output-format json --permission-mode acceptEdits",
    # Even with no tools, it would attach any file that the prompt names as @path.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS=1 "
    'claude -p --output-format json --safe-mode --tools "" --no-session-persistence',
    agent_reports.read_claude,
    "--model",
)
_CODEX = Agent(
    "codex exec --json --sandbox workspace-write --ephemeral",
    # With no place to execute in, the tools that no flag removes cannot reach a file.
    "CODEX_EXEC_SERVER_URL=none "
    "codex exec --json --sandbox read-only --ephemeral --skip-git-repo-check",
    agent_reports.read_codex,
    "-m",
    confine=confine_codex,
)
_GEMINI = Agent(
    "gemini -o json --skip-trust --approval-mode auto_edit",
    # The variable, unlike --skip-trust, acts before the folder's settings are read.
    "GEMINI_CLI_TRUST_WORKSPACE=true "
    "gemini -o json --skip-trust --extensions none --allowed-mcp-server-names none",
    agent_reports.read_gemini,
    "-m",
    confine=confine_gemini,
)
_MINI = Agent(
    'mini --agent-class default --task "$TOPROPE_PROMPT" --output "$TOPROPE_REPORT"',
    read=agent_reports.read_mini,
    model_flag="--model",
    # Otherwise it asks questions on its first run, and stops at a model of unknown price.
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
    agent: Agent,
    command: str,
    model: str,
    prompt: str,
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    sandbox: Sandbox | None = None,
) -> Turn:
    """One turn of one of the agent's two commands."""
    if agent.model_flag and model:
        command += (
            f" {agent.model_flag} {shlex.quote(model if agent.keeps_provider else _bare(model))}"
        )
    with scratch_folder() as scratch:
        asked, printed, report = scratch / "prompt", scratch / "printed", scratch / "report"
        asked.write_text(prompt, encoding="utf-8", errors="replace")
        printed.touch()
        own = {"NESTED": "1", "PROMPT_FILE": str(asked), "REPORT": str(report), "MODEL": model}
        if re.search(r"TOPROPE_PROMPT\b", command):  # a variable cannot hold a prompt of any length
            own["PROMPT"] = prompt.replace("\0", "")
        variables = {
            **agent.variables,
            **env,
            **{f"TOPROPE_{name}": value for name, value in own.items()},
            "GEMINI_CLI_TOPROPE_NESTED": "1",  # in GitHub Actions, its hooks get none of the above
        }
        script = f"exec <{shlex.quote(str(asked))} >{shlex.quote(str(printed))}\n{command}"
        if sandbox:
            sandbox = replace(sandbox, writable=(*sandbox.writable, str(scratch)))
        finished = run_shell_in(sandbox, script, folder, timeout, variables)
        log = _kept(printed) + finished.output
        answer = ModelReply(problem="its report is unreadable")
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            answer = agent.read(
                b"".join(_chunks(report if report.exists() else printed)).decode(errors="replace")
            )
    if finished.exit_code != 0:
        last = "".join(printable(log).strip().splitlines()[-1:])
        ending = (
            f"did not finish in {timeout:g} seconds"
            if finished.exit_code is None
            else f"exit {finished.exit_code}"
        )
        cause = answer.problem if answer.usage != Usage(1) or answer.text else ""
        answer = replace(
            answer, problem=": ".join(filter(None, (ending, (cause or last)[-LONGEST_PROBLEM:])))
        )
    return Turn(answer, log)


def _bare(model: str) -> str:
    provider, _, name = model.partition("/")
    return (
        name if name and provider.lower() in (*PRESETS, "openai", "anthropic", "google") else model
    )


def _kept(path: Path) -> str:
    output = HeadAndTail()
    for chunk in _chunks(path, os.path.getsize(path)):
        output.add(chunk)
    return output.text()


def _chunks(path: Path, limit: int = LARGEST_REPORT) -> Iterator[bytes]:
    with path.open("rb") as file:
        while file.tell() < limit and (chunk := file.read(1 << 16)):
            yield chunk
