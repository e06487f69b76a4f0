from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.core.verdict import counted
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.workflows.setup.gc import collect_garbage


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max-mib",
        metavar="N",
        type=float,
        default=100,
        help="keep at most this much (default: 100)",
    )
    parser.add_argument(
        "--max-days", metavar="N", type=float, default=30, help="keep nothing older (default: 30)"
    )
    common.add_json(parser)


def run(args: Namespace) -> int:
    if not (args.max_mib >= 0 and args.max_days >= 0):
        raise Refusal("--max-mib and --max-days take a number from 0 up")
    done = collect_garbage(common.open_workspace(args), args.max_mib * MIB, args.max_days)
    if args.json:
        common.say_json(done)
    else:
        removed = f"{counted(done.removed_files, 'file')} ({done.removed_bytes / MIB:.1f} MiB)"
        kept = f"{done.kept_bytes / MIB:.1f} MiB"
        common.say(f"Removed {removed}. Kept {kept} of logs and caches, and every record.")
    return 0
