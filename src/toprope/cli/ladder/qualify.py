"""Say whether every evidence/3 predicate has been seen to hold in these records."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from toprope.cli.ladder import shared
from toprope.ladder.qualify import Qualification, Standing, qualify
from toprope.system.json_file import write_object
from toprope.workflows.own_files import make_room


def configure(parser: ArgumentParser) -> None:
    shared.add_records(parser)
    shared.add_output(parser, "the qualification as JSON")


def run(args: Namespace) -> int:
    checkout = shared.open_checkout(args)
    if args.output:
        make_room(checkout.workspace, args.output)
    found = qualify(checkout, args.records)
    if args.output:
        write_object(args.output, found.as_json())
    unpaired = (shared.one_line(f"  unpaired {name}: {reason}") for name, reason in found.unpaired)
    shared.show(
        [
            "M3 QUALIFICATION",
            "",
            *unpaired,
            *predicates(found),
            shared.labelled("M3 QUALIFIED", found.qualified),
        ]
    )
    if found.qualified:
        return 0
    if any(one.state is Standing.DISAGREEMENT for one in found.predicates):
        return 1
    return 2


def predicates(found: Qualification) -> Iterator[str]:
    for one in found.predicates:
        yield f"  {one.state:<15} {one.predicate}"
        if one.state is not Standing.QUALIFIED:
            why = one.detail or f"no record shows that {one.enforces}"
            yield shared.one_line(f"{'':<20}{f'{one.gate}: ' if one.gate else ''}{why}")
    yield shared.RULE
