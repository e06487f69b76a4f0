"""The hooks, which start on every tool call and every turn."""

import json
from itertools import count

from bench import PYTHON, TOPROPE, Call, Ratio

POLICY = 'required_gates = ["tests"]\n[gates.local]\ntests = "true"\n'
SCOPE = {
    "plan": "p",
    "step": "s",
    "allowed_tools": ["Edit", "pytest", "git"],
    "allowed_paths": ["src/**"],
}


def hook(root, name, before=None, **fields):
    event = {"session_id": "s", "cwd": str(root), "hook_event_name": name} | fields
    return Call([TOPROPE, "hook", "claude"], root, json.dumps(event), before=before)


def measures(bench):
    files = {"verification.toml": POLICY} | {
        f"src/{n // 50}/{n}.py": f"n = {n}\n" for n in range(1000)
    }
    free, planned = (
        bench.repository("free", files),
        bench.repository("planned", {"verification.toml": POLICY}),
    )
    (planned / ".verification").mkdir()
    (planned / ".verification/scope.json").write_text(json.dumps(SCOPE))

    def before_tool(root, tool, **arguments):
        return hook(root, "PreToolUse", tool_name=tool, tool_input=arguments)

    command = "git diff --stat && pytest -q tests | tail -20"
    calls = {
        "before a command, no plan": (before_tool(free, "Bash", command=command), 2.5, 1.5),
        "before an edit, no plan": (before_tool(free, "Edit", file_path="src/a.py"), 2.5, 1.5),
        "before a command that names the ledger": (
            before_tool(free, "Bash", command="ls .verification"),
            4,
            None,
        ),
        "before a command, with a plan": (before_tool(planned, "Bash", command=command), 4, None),
        "before an edit, with a plan": (
            before_tool(planned, "Edit", file_path="src/a.py"),
            4,
            None,
        ),
    }
    python, *costs = bench.medians(Call(PYTHON, free), *(call for call, _, _ in calls.values()))
    for (what, (_, limit, aim)), cost in zip(calls.items(), costs, strict=True):
        yield Ratio(what, cost.ms, "python -c pass", python.ms, limit, aim)

    edits = count()

    def edit_and_verify():
        (free / "src/0/0.py").write_text(f"n = {next(edits)} + 1\n")
        bench.once(Call([TOPROPE, "verify"], free))

    bench.once(hook(free, "SessionStart", source="startup"))
    status = Call([TOPROPE, "status"], free, before=edit_and_verify)
    reference, verified, unchanged = bench.medians(
        status, hook(free, "Stop", edit_and_verify), hook(free, "Stop")
    )
    yield Ratio(
        "stop on a state that was just verified", verified.ms, "status", reference.ms, 1.25, 1
    )
    yield Ratio("stop with nothing changed", unchanged.ms, "status", reference.ms, 1.25, 1)
