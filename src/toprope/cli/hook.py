"""Only `toprope hook --help` comes here. Events go straight to `toprope.hooks`, which is faster."""

from argparse import ArgumentParser, Namespace

from toprope.hooks import AGENTS, answer


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "agent", nargs="*", metavar="AGENT", help=f"whose protocol to speak: {', '.join(AGENTS)}"
    )
    parser.epilog = (
        "Reads one event as JSON on standard input, answers in JSON, and always exits 0. "
        "`toprope install` has the agent call it at session start, before each tool and at stop."
    )


def run(args: Namespace) -> int:
    return answer(args.agent)
