"""Writing down the current step's scope where the before-tool hook can read it quickly."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from shlex import quote

from toprope.checks.plans.actions import EDIT_TOOLS, SHELL_TOOLS, UNKNOWN
from toprope.checks.plans.scope import NOTES_FILE, SCOPE_FILE, Scope
from toprope.core.plan import Event, Run
from toprope.core.policy.plans import PlanPolicy
from toprope.core.records import Kind
from toprope.core.rules.plans import current_step, ruling_run, runs_of
from toprope.system.files import write_atomically
from toprope.system.output import masked
from toprope.workflows.plans.runs import by_the_clock, note, plans_locked, settle
from toprope.workflows.workspace import Workspace

MOST_NOTES_AT_ONCE = 200

# Names that runbooks use for kinds of tools. `[plans.tools]` adds to them and replaces them.
TOOL_GROUPS: dict[str, tuple[str, ...]] = {
    "editor": EDIT_TOOLS,
    "ci_cli": ("gh run", "gh workflow", "gh pr checks", "glab ci"),
    "deploy_cli": ("kubectl", "helm", "terraform", "fly", "flyctl", "railway", "vercel", "heroku"),
    "http_probe": ("curl", "wget", "WebFetch"),
    "log_reader": ("journalctl", "kubectl logs", "docker logs"),
}


def sync_scope(workspace: Workspace) -> None:
    """Write or remove the scope file, from the ledger and the policy."""
    if (
        workspace.policy.plans.required
        or (workspace.root / SCOPE_FILE).exists()
        or _has_runs(workspace)
    ):
        with changing_plans(workspace):
            pass


@contextmanager
def changing_plans(workspace: Workspace) -> Iterator[Run | None]:
    """Lock the plans, and yield the run that the work is held to. Rewrite scope.json on exit."""
    with plans_locked(workspace):
        _take_in_notes(workspace)
        try:
            yield settle(workspace)
        finally:
            _write_scope(workspace, ruling_run(runs_of(workspace.context())))


def current_step_line(workspace: Workspace) -> str:
    """Return where the plan stands, for an agent that is starting or has lost its context.

    The line is empty if there is no plan and none is required.
    """
    run = None
    if _has_runs(workspace):
        run = ruling_run([by_the_clock(one) for one in runs_of(workspace.context())])
    if not run or not (step := current_step(workspace.context(), run)):
        required = workspace.policy.plans.required and not (run and run.is_open)
        return (
            "The policy requires a plan before any change: toprope plan --help" if required else ""
        )
    place = f"step {step.step_id} ({run.steps.index(step) + 1} of {len(run.steps)})"
    tools = f" Tools: {', '.join(step.allowed_tools)}." if step.allowed_tools else ""
    description = " ".join(step.description.split()).rstrip(".")
    return (
        f"Plan {run.runbook.name!r} is at {place}: {description}.{tools} "
        "What it needs: toprope plan show. "
        f"To finish it: toprope plan step {quote(step.step_id)}"
    )


def _write_scope(workspace: Workspace, run: Run | None) -> None:
    scope, path = scope_of(workspace.policy.plans, run), workspace.root / SCOPE_FILE
    if scope.step or scope.required:
        write_atomically(path, json.dumps(vars(scope)).encode(), durable=False)
    else:
        path.unlink(missing_ok=True)


def scope_of(policy: PlanPolicy, run: Run | None) -> Scope:
    step = run.open_step if run and run.is_open else None
    if not run or not step:
        return Scope(required=policy.required, shadow=policy.shadow)
    return Scope(
        plan=run.id,
        step=step.step_id,
        environment=run.environment,
        allowed_tools=spelled_out(step.allowed_tools, policy),
        denied_tools=spelled_out(step.denied_tools, policy),
        allowed_paths=list(step.allowed_paths),
        denied_paths=list(step.denied_paths),
        max_ring=UNKNOWN if step.max_ring is None else step.max_ring,
        shadow=policy.shadow or run.runbook.shadow,
        required=policy.required,
        suspended_at=run.heartbeat.suspends_at if run.heartbeat else 0,
        ends_at=run.heartbeat.abandons_at if run.heartbeat else 0,
    )


def spelled_out(names: Iterable[str], policy: PlanPolicy) -> list[str]:
    """Return the names with each group replaced by its tools.

    `bash` is taken for `Bash`, so that a denial does not come to nothing for its case.
    """
    groups = (
        {tool.lower(): (tool,) for tool in (*SHELL_TOOLS, *EDIT_TOOLS)}
        | TOOL_GROUPS
        | dict(policy.tools)
    )
    return [tool for name in map(str.strip, names) for tool in groups.get(name, (name,))]


def _has_runs(workspace: Workspace) -> bool:
    return bool(workspace.ledger.records(Kind.PLAN, last=1))


def _take_in_notes(workspace: Workspace) -> None:
    """Move what the hook noted into the ledger, which the hook has no time to open."""
    taken = workspace.root / f"{NOTES_FILE}.taken"
    try:
        (workspace.root / NOTES_FILE).replace(taken)
    except FileNotFoundError:
        return
    for line in list(dict.fromkeys(taken.read_bytes().splitlines()))[-MOST_NOTES_AT_ONCE:]:
        with suppress(ValueError, LookupError, TypeError):
            seen = json.loads(line)
            decision = "shadow" if seen["shadow"] else "deny"
            plan, step, why, call = (
                masked(str(seen[key])) for key in ("plan", "step", "why", "call")
            )
            note(workspace, Event("scope", plan, step, decision, why, call))
    taken.unlink()
