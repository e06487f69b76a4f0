"""Whether the base fails a gate in the same way, for gates whose failures no test runner names.

This never touches the verdict. It only keeps an agent from being sent back again for what it did not break.
"""

import re
from collections import Counter

from toprope.checks.gates.run import run_gate
from toprope.evidence.codec import digest
from toprope.evidence.details import Execution
from toprope.evidence.records import Record
from toprope.workflows.copies import checked_out
from toprope.workflows.workspace import Workspace


def fails_on_base_too(workspace: Workspace, failure: Record) -> bool:
    """It does if it exits alike there, and says all that it says here."""
    output, run = workspace.store.read_log(failure.log), failure.read(Execution)
    if output is None or not workspace.base.commit or not workspace.policy.gates.local[failure.name].crossrun:
        return False
    exit_code, _, base_output = _on_base(workspace, failure).partition("\n")
    return exit_code == str(run.exit_code) and _said(output) <= _said(base_output)


def _on_base(workspace: Workspace, failure: Record) -> str:
    """The exit code, and on the following lines the output."""
    name = f"sessions/on-base-{digest(failure.name)[-16:]}"
    key = f"{workspace.base.commit} {failure.definition}\n"
    if (kept := (workspace.store.recall(name) or b"").decode()).startswith(key):
        return kept.removeprefix(key)
    gate = workspace.policy.gates.local[failure.name]
    with checked_out(workspace.git, workspace.base.commit) as copy:
        finished = run_gate(gate, copy.root, copy.env)
        result = f"{finished.exit_code}\n{finished.output.replace(str(copy.root), str(workspace.root))}"
    workspace.store.remember(name, (key + result).encode(errors="replace"))
    return result


def _said(output: str) -> Counter[str]:
    """Line numbers, counts and times move with any edit."""
    return Counter(re.sub(r"[\d\s]+", " ", line) for line in output.splitlines() if line.strip())
