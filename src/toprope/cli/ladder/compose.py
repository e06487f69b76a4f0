"""Join the Verification Ladder's records into its table and verdict."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from toprope.cli.ladder import shared
from toprope.cli.ladder.shared import RULE, labelled, one_line
from toprope.cli.progress import live_progress
from toprope.ladder.compose import Composite, compose
from toprope.ladder.formats import COMPLETE, EXIT_CODES
from toprope.system.json_file import write_object
from toprope.workflows.own_files import make_room


def configure(parser: ArgumentParser) -> None:
    shared.add_records(parser)
    shared.add_output(parser, "the composite as JSON")


def run(args: Namespace) -> int:
    checkout = shared.open_checkout(args)
    if args.output:
        make_room(checkout.workspace, args.output)
    with live_progress() as progress:
        composite = compose(checkout, args.records, progress)
    if args.output:
        write_object(args.output, composite.as_json())
    shared.show(map(one_line, _table(composite)))
    shared.tell(f"note: {note}" for note in composite.notes)
    return EXIT_CODES[composite.verdict]


def _table(found: Composite) -> Iterator[str]:
    state_id = found.state_id or "several states"
    title = f"VERIFICATION STATE: {found.head[:12]} + {state_id}"
    if found.v3:
        title += "  [evidence/3]"
    yield title
    yield ""
    yield from _rows(found)
    yield RULE

    executed = {line.gate for line in found.lines if line.executed}
    is_complete = found.verdict == COMPLETE
    yield labelled("BLOCKED REQUIRED GATES", sum(name not in executed for name in found.required))
    yield labelled("STALE EVIDENCE", 0 if found.match else len(found.files))
    yield labelled("STATE MATCH", found.match)
    if found.v3:
        yield labelled("EVIDENCE ADMISSIBLE", not found.faults)
        yield labelled("DEFINITION CHANGE", "PENDING" if found.definition_changed else "NONE")
    yield labelled("CLEAN CLIMB", is_complete and not (found.v3 and found.definition_changed))
    yield RULE

    yield labelled("READY FOR HUMAN GATE", is_complete)
    for finding in (*found.faults, *found.decisions):
        yield f"    - {finding}"
    if not found.match:
        mismatch = f"the evidence is for {state_id}; the checkout is {found.current_state_id}"
        if state_id == found.current_state_id:
            mismatch += ", with another index or other content"
        yield f"    - {mismatch}"


def _rows(found: Composite) -> Iterator[str]:
    def row(name: str, status: str, kind: str, authorities: str) -> str:
        mark = "*" if name in found.required else " "
        return f"  {mark} {name:<18} {status:<7} {kind:<12} {authorities}"

    for line in found.lines:
        yield row(line.gate, line.status, line.kind, ", ".join(line.authorities))
    listed = {line.gate for line in found.lines}
    for name in found.required:
        if name not in listed:
            yield row(name, "MISSING", "-", "no evidence")
