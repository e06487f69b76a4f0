"""`attest`: into the ledger, and into the Ladder's file of attestations."""

from pathlib import Path

from toprope.core.policy.ci import EVIDENCE_2, EVIDENCE_3
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.verdict import Code
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import Evidence, Json, load, shadow_path, timestamp
from toprope.ladder.writing import Draft, Parts, Written, prepare, write
from toprope.system.errors import Refusal
from toprope.system.files import locked
from toprope.workflows import judgment


def attest(
    checkout: Checkout,
    rung: str,
    note: str,
    failed: bool,
    execution: Path | None,
    output: Path | None,
) -> tuple[Record | None, Written]:
    """The ledger's record, which takes a policy, and the file."""
    output = output or checkout.folder / "attestations.json"
    prepare(checkout, output)
    note = judgment.clean_note(note, "an attestation needs a note that says what you checked")
    binding = _binding(execution, rung) if execution else {}
    checkout.workspace.store.prepare()
    (lock := checkout.folder / "attestations.lock").touch()
    with locked(lock):
        earlier = _earlier(output)
        if checkout.activation:
            kept_2, kept_3 = [], _kept(checkout, earlier, EVIDENCE_3, rung)
        else:
            kept_2 = _kept(checkout, earlier, EVIDENCE_2, rung)
            kept_3 = _kept(checkout, _shadow(output), EVIDENCE_3, rung) if kept_2 else []
        record = _into_ledger(checkout, rung, note, failed)
        status = Status.FAIL if failed else Status.PASS
        row = {
            "name": rung,
            "kind": Kind.ATTESTATION,
            "status": status,
            "note": note,
            "at": timestamp(),
        }
        branch = checkout.workspace.branches.current or "HEAD"
        target = checkout.target_state(checkout.position)
        parts = Parts([row], kept=kept_2), Parts([row | binding], kept=kept_3)
        return record, write(checkout, Draft(Authority.AGENT, target, branch, *parts), output)


def _into_ledger(checkout: Checkout, rung: str, note: str, failed: bool) -> Record | None:
    try:
        return judgment.attest(checkout.workspace, rung, note, failed)
    except Refusal as error:
        if error.code != Code.NO_POLICY:
            raise
        return None


def _earlier(path: Path) -> Evidence | None:
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        earlier = load(path)
        if earlier.authority is not Authority.AGENT:
            raise Refusal(f"{path} is a record of executions, not of attestations")
    except Refusal as error:
        raise Refusal(
            error.message, "move that file away, or name another with --output"
        ) from error
    return earlier


def _shadow(path: Path) -> Evidence | None:
    try:
        return _earlier(shadow_path(path))
    except Refusal:
        return None


def _kept(checkout: Checkout, earlier: Evidence | None, schema: str, rung: str) -> list[Json]:
    """Return the other rungs' rows as they were written, if they are about this state."""
    if (
        not earlier
        or earlier.schema != schema
        or earlier.position.worktree_state != checkout.position.worktree_state
    ):
        return []
    return [dict(row.written) for row in earlier.gates if row.name != rung]


def _binding(path: Path, name: str) -> Json:
    record = load(path)
    for row in (record if record.v3 else load(shadow_path(path))).gates:
        if row.name == name and row.kind is Kind.EXECUTION:
            return {
                "execution_ref": row.record_id,
                "artifact_refs": [artifact.sha256 for artifact in row.artifacts],
            }
    return {}
