"""The Ladder's `run`: every local gate, in order, into one record."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from toprope.checks.crossrun.options import Options
from toprope.checks.gates.run import judge
from toprope.core.details import Execution
from toprope.core.policy.ci import REPOSITORY, RUNTIME
from toprope.core.policy.model import Gate, Gates, Policy
from toprope.core.records import Authority, Record, Status
from toprope.core.rules.claims import claim_of
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import Json
from toprope.ladder.position import position
from toprope.ladder.writing import Draft, Parts, Written, prepare, write
from toprope.system.errors import Refusal
from toprope.system.process import Finished
from toprope.values import replace
from toprope.workflows.execute import execute
from toprope.workflows.progress import Progress
from toprope.workflows.verify import exclusive

TAIL_CHARACTERS = 4000


def run(
    checkout: Checkout, custom: Mapping[str, str], output: Path | None, progress: Progress
) -> Written:
    """Run the gates and write their record.

    `custom` replaces the policy's list. A command that is not the policy's passes no gate.
    """
    workspace, declared = checkout.workspace, checkout.policy.gates.local
    gates = {
        name: _gate(declared.get(name), command) for name, command in custom.items()
    } or declared
    if not gates:
        raise Refusal("the policy has no [gates.local], so there is nothing to run here")
    prepare(checkout, output)
    policy = checkout.policy
    with suppress(Refusal):  # a faulty [shadow] that is not adopted only costs the shadow record
        policy = checkout.policy_3
    policy = replace(policy, gates=Gates(gates))
    with exclusive(workspace, progress):
        before = checkout.target_state(position(workspace.git))
        records = run_gates(checkout, policy, progress)
        after = checkout.target_state(position(workspace.git))
    rows = [_row(checkout, policy, record) for record in records]
    artifacts = [
        [{"path": one.path, "sha256": one.sha256 or None} for one in record.artifacts]
        for record in records
    ]
    rows_3 = [
        row | ({"artifacts": made} if made else {})
        for row, made in zip(rows, artifacts, strict=True)
    ]
    moved = sorted({path for record in records for path in record.read(Execution).moved})
    if not moved and before[REPOSITORY]["index_state"] == after[REPOSITORY]["index_state"]:
        before |= {
            REPOSITORY: after[REPOSITORY]
        }  # declared outputs and runners' caches are no drift
    chosen = {"gate_set": "custom" if custom else "policy"}
    drift_2, drift_3 = _drift(before, after, moved)
    parts = Parts(rows, chosen | drift_2), Parts(rows_3, chosen | drift_3)
    return write(
        checkout,
        Draft(Authority.LOCAL, before, workspace.branches.current or "HEAD", *parts),
        output,
    )


def run_gates(checkout: Checkout, policy: Policy, progress: Progress) -> list[Record]:
    """Run the local gates of `policy`. The caller holds the lock.

    Each gate that the work tree's policy defines in the same way gets its cross-run.
    """
    workspace, records = checkout.workspace, []
    depth = Options(claim=claim_of(workspace.context()))
    for name, gate in policy.gates.local.items():
        is_declared = gate is checkout.policy.gates.local.get(name)
        records.append(execute(workspace, policy, name, depth if is_declared else None, progress))
        workspace.refresh()
    return records


def _gate(declared: Gate | None, command: str) -> Gate:
    return declared if declared and declared.command == command else Gate(command, crossrun=False)


def _row(checkout: Checkout, policy: Policy, record: Record) -> Json:
    gate, ran = policy.gates.local[record.name], record.read(Execution)
    output = checkout.workspace.store.read_log(record.log) or ""
    status, problem = record.status, ran.problem
    if status is Status.DRIFT:  # the Ladder keeps the gate's own result, and blocks the record
        status, problem = judge(gate, Finished(ran.exit_code, ran.seconds, output))
    row = {"name": record.name, "kind": record.kind, "command": gate.command, "status": status}
    if status is Status.BLOCKED:
        return row | {"exit_code": None, "duration_s": ran.seconds, "reason": problem}
    return row | {
        "exit_code": ran.exit_code,
        "duration_s": ran.seconds,
        "output_tail": output[-TAIL_CHARACTERS:],
    }


def _drift(before: Json, after: Json, moved: list[str]) -> tuple[Json, Json]:
    """What evidence/2 and evidence/3 each say of it."""
    old, new = before[REPOSITORY], after[REPOSITORY]
    dimensions = [f"{REPOSITORY}.{key}" for key in old if old[key] != new[key]]
    if before.get(RUNTIME) != after.get(RUNTIME):
        dimensions.append(RUNTIME)
    drift, still = {"drift": True, "drift_paths": moved}, {"drift": False}
    v2 = drift | {"state_id_after": new["worktree_state"]}
    v3 = drift | {
        "target_state_after": after,
        "drift_dimensions": dimensions or [f"{REPOSITORY}.worktree_state"],
    }
    tree_moved = moved or old["worktree_state"] != new["worktree_state"]
    return (v2 if tree_moved else still), (v3 if moved or dimensions else still)
