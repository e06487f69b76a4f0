"""Write the Verification Ladder's baseline: what the gates mean on the base. Nothing runs."""

from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.cli.ladder import shared
from toprope.ladder.baseline import ORIGINS, capture
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import baseline_path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--origin", choices=ORIGINS, default=ORIGINS[0], help="reconstructed needs a clean tree"
    )
    shared.add_output(parser, "it (default: .verification/shadow/baseline.v3.json)")
    common.add_base(parser)


def run(args: Namespace) -> int:
    checkout = Checkout(common.open_workspace(args))
    output = args.output or baseline_path(checkout.folder)
    gates = capture(checkout, args.origin, output)["governing"]["gates"]
    governed = (
        f"  governs  {name}  {gate['definition_sha256'][:19]}" for name, gate in gates.items()
    )
    shared.tell(
        [f"BASELINE ({args.origin})", f"  state    {checkout.position.worktree_state}", *governed]
    )
    shared.tell([f"  baseline {output}"])
    return 0
