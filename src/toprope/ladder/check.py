"""The Ladder's `check`: whether one record still describes this work tree."""

from pathlib import Path

from toprope.core.admissibility import DOUBT
from toprope.core.policy.ci import RUNTIME
from toprope.core.records import Status
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import STALE, Evidence, load, refuse_shadow, verdict_of
from toprope.ladder.to_records import UNSEEN_CHANGE, Reader
from toprope.workflows.own_files import keep_out


def check(checkout: Checkout, path: Path) -> tuple[Evidence, str, str]:
    """The record, its verdict now, and why that is not the stored one."""
    refuse_shadow(file := load(path))
    keep_out(checkout.workspace, path)
    now = checkout.target_state(checkout.position)
    if not file.is_at(checkout.position):
        return (
            file,
            STALE,
            f"the repository is now {checkout.position.worktree_state}, or its index differs",
        )
    if RUNTIME in file.target_state and file.target_state[RUNTIME] != now.get(RUNTIME):
        return file, STALE, "the runtime facts changed"
    entries = []
    if checkout.policy_file:
        entries = Reader(checkout).entries(file)
    for entry in entries:
        if entry.moved:
            return file, STALE, UNSEEN_CHANGE
        doubt = entry.record.detail.get(DOUBT)
        if file.verdict is Status.PASS and doubt:
            return file, Status.BLOCKED, f"{entry.row.name}: {doubt}"
    by_rows = verdict_of((row.status for row in file.gates), file.drift)
    if file.verdict is Status.PASS and by_rows is not Status.PASS:
        return file, by_rows, "the stored verdict is PASS, which its rows do not bear out"
    return file, str(file.verdict), ""
