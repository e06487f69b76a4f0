from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.cli import common
from toprope.workflows.setup.init import init


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--command", metavar="TEXT", default="", help="what runs the tests, in place of a guess"
    )


def run(args: Namespace) -> int:
    done = init(Path(args.folder), args.command)
    width = max(len(gate.name) for gate in done.gates)
    common.say_lines([f"Wrote {done.path}"])
    for gate in done.gates:
        line = f"  {gate.name:<{width}}  {gate.command}"
        if gate.off:
            line += f"  (switched off: {gate.off})"
        common.say_lines([line])
    where = f" on {done.default_branch}" if done.default_branch else ""
    steps = [
        *dict.fromkeys(gate.needs for gate in done.gates if gate.needs and not gate.off),
        *(f"add {name} to .gitignore" for name in done.unignored),
        f"read it, then commit it{where}: "
        f'git add {done.path.name} && git commit -m "Add a verification policy"',
        "toprope verify",
        "toprope install, so that your coding agents are held to it",
    ]
    common.say_lines(["Next:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))])
    return 0
