"""Put this checkout under evidence/3, if these records qualify."""

from argparse import ArgumentParser, Namespace

from toprope.cli.ladder import shared
from toprope.cli.ladder.qualify import predicates
from toprope.ladder.qualify import PROMOTED, activate, qualify
from toprope.store.folder import FOLDER


def configure(parser: ArgumentParser) -> None:
    shared.add_records(parser)
    shared.add_output(
        parser, "the declaration (default: .verification/authority.json, the only one that is read)"
    )


def run(args: Namespace) -> int:
    checkout = shared.open_checkout(args)
    found, output = qualify(checkout, args.records), args.output or checkout.activation_path
    obstacles = activate(checkout, found, output)
    done = [
        f"  declaration {output}",
        f"  These records now have evidence/3 copies: toprope compose {FOLDER}/{PROMOTED}/*.json",
    ]
    rest = [shared.one_line(f"    - {obstacle}") for obstacle in obstacles] or done
    shared.show(
        [
            "M4 ACTIVATION",
            "",
            *predicates(found),
            f"  AUTHORITY SWITCH        {str(not obstacles).upper()}",
            *rest,
        ]
    )
    return 2 if obstacles else 0
