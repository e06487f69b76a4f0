"""Join the Verification Ladder's records into its table and verdict."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from toprope.cli.ladder import shared
from toprope.cli.ladder.shared import RULE, labelled, one_line
from toprope.cli.progress import live_progress
from toprope.ladder.compose import Composite, compose
from toprope.ladder.formats import EXIT_CODES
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
    def row(name: str, status: str, kind: str, authorities: str) -> str:
        return f"  {'*' if name in found.required else ' '} {name:<18} {status:<7} {kind:<12} {authorities}"

    lines = {line.gate: line for line in found.lines}
    state_id = found.state_id or "several states"
    yield f"VERIFICATION STATE: {found.head[:12]} + {state_id}{'  [evidence/3]' if found.v3 else ''}"
    yield ""
    yield from (
        row(line.gate, line.status, line.kind, ", ".join(line.authorities)) for line in found.lines
    )
    yield from (
        row(name, "MISSING", "-", "no evidence") for name in found.required if name not in lines
    )
    yield RULE
    yield labelled(
        "BLOCKED REQUIRED GATES",
        sum(not (name in lines and lines[name].executed) for name in found.required),
    )
    yield labelled("STALE EVIDENCE", 0 if found.match else len(found.files))
    yield labelled("STATE MATCH", found.match)
    if found.v3:
        yield labelled("EVIDENCE ADMISSIBLE", not found.faults)
        yield labelled("DEFINITION CHANGE", "PENDING" if found.definition_changed else "NONE")
    yield labelled("CLEAN CLIMB", found.ready and not (found.v3 and found.definition_changed))
    yield RULE
    yield labelled("READY FOR HUMAN GATE", found.ready)
    yield from (f"    - {finding}" for finding in (*found.faults, *found.decisions))
    if not found.match:
        same = ", with another index or other content" if state_id == found.current_state_id else ""
        yield f"    - the evidence is for {state_id}; the checkout is {found.current_state_id}{same}"
