from argparse import ArgumentParser, Namespace

from toprope.doors.cli import common
from toprope.workflows.judgment import attest


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--rung", metavar="NAME", required=True, help="one of the policy's judgment_rungs")
    parser.add_argument("--note", metavar="TEXT", required=True, help="what you checked, and what you saw")
    parser.add_argument("--fail", action="store_true", help="the change does not pass this rung")
    common.add_base(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    record = attest(workspace, args.rung, args.note, args.fail)
    common.say(f"Attested {record.name}: {record.status} (record {record.id}).")
    if record.name in workspace.policy.gate_names:
        common.say(f"{record.name} is a gate, and only running it can pass it. Next: toprope verify")
    return 0
