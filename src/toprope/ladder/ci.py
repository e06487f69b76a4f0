"""An imported run as the Ladder's record."""

from pathlib import Path

from toprope.checks.ci.results import Reading
from toprope.core.policy.ci import REPOSITORY
from toprope.core.provenance import CiSource
from toprope.core.records import Authority, Kind, Status
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import Json
from toprope.ladder.position import Position
from toprope.ladder.writing import Draft, Parts, Written, write
from toprope.values import fields_of


def write_reading(checkout: Checkout, reading: Reading, output: Path | None) -> Written:
    run = reading.run
    steps = checkout.workspace.policy.ci_steps
    rows = []
    for gate, result in reading.results.items():
        row = {"name": gate, "kind": Kind.EXECUTION, "step": steps[gate], "status": result.status}
        if result.status is Status.BLOCKED:
            row["reason"] = f"step {result.conclusion or 'absent'}"
        rows.append(row)
    source = {
        "run_id": run.id,
        "event": run.event,
        "conclusion": run.conclusion,
        "url": run.html_url,
    }
    parts = Parts(rows, {"source": source}), Parts(rows, {"source": source_3(reading.source)})
    target = {REPOSITORY: dict(vars(Position.clean(run.head_sha)))}
    return write(checkout, Draft(Authority.CI, target, run.head_branch or "", *parts), output)


def source_3(source: CiSource) -> Json:
    names = list(fields_of(CiSource) or ())
    chain = {name: getattr(source, name) for name in names[: names.index("steps")]}
    return chain | {"steps": [dict(vars(step)) for step in source.steps]}
