from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.cli.progress import live_progress
from toprope.core.decide import is_disclosable
from toprope.core.details import Start
from toprope.core.records import Status
from toprope.workflows.start import move_pin, start


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--task", metavar="TEXT", default="", help="what was asked for; a reviewer reads it"
    )
    common.add_claim(parser)
    parser.add_argument(
        "--move-pin",
        action="store_true",
        help="accept all commits up to HEAD (a person, on a terminal)",
    )


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    if args.move_pin:
        if not common.person_agrees("Accept every commit up to HEAD as the base, verified or not?"):
            common.say("The pin stays.")
            return 1
        move_pin(workspace)
    with live_progress() as progress:
        pinned = start(workspace, args.task, args.claim, progress).read(Start)
    base = workspace.base
    common.say(
        f"Base: {base.commit[:12] or 'none'} ({base.chosen_from}). Claim: {pinned.claim or 'none'}."
    )
    if pinned.lowered_from:
        for reason in filter(is_disclosable, workspace.verdict().reasons):
            common.say(
                f'That is lower than {pinned.lowered_from}. Say why: toprope explain {reason.id} "why"'
            )
    if workspace.changed_since(base.commit):
        common.say(
            "The work tree already differs from the base; those changes are part of this work."
        )
    else:
        blocked = [row.name for row in workspace.verdict().rows if row.status is Status.BLOCKED]
        lists = (("Already failing", pinned.failing), ("Could not run", blocked))
        said = [f"{title}: {', '.join(names)}." for title, names in lists if names]
        common.say_lines([" ".join(said) or "No gate fails on the base."])
    common.say("When you are done: toprope verify")
    return 0
