from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.cli import common
from toprope.cli.ladder import shared
from toprope.core.policy.ci import JUDGED_EXECUTION
from toprope.core.policy.declared import declaration
from toprope.ladder.attest import attest
from toprope.ladder.checkout import Checkout

_UNCOUNTED = "Written down, but there is no policy, so no verdict counts it. Next: toprope init"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rung", metavar="NAME", required=True, help="one of the policy's judgment_rungs"
    )
    parser.add_argument(
        "--note", metavar="TEXT", required=True, help="what you checked, and what you saw"
    )
    parser.add_argument("--fail", action="store_true", help="the change does not pass this rung")
    common.add_base(parser)
    ladder = parser.add_argument_group("for the Verification Ladder's records")
    ladder.add_argument(
        "--execution", metavar="RECORD", type=Path, help="the run whose artifacts were judged"
    )
    ladder.add_argument(
        "--output", metavar="FILE", type=Path, help="default: .verification/attestations.json"
    )


def run(args: Namespace) -> int:
    checkout = Checkout(common.open_workspace(args))
    record, written = attest(checkout, args.rung, args.note, args.fail, args.execution, args.output)
    lines = [
        f"Attested {record.name}: {record.status} (record {record.id})." if record else _UNCOUNTED
    ]
    is_gate = checkout.policy_file and args.rung in checkout.policy.gate_names
    if is_gate and declaration(checkout.policy, args.rung).evidence_mode != JUDGED_EXECUTION:
        lines.append(
            f"{args.rung} is a gate, and only running it can pass it. Next: toprope verify"
        )
    shared.tell([*lines, *(f"Note: {warning}" for warning in written.warnings)])
    return 0
