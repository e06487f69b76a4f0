from argparse import ArgumentParser, Namespace

from toprope.cli import asking, common
from toprope.core.verdict import Code, Reason, counted
from toprope.reports.terminal import HEADLINES
from toprope.workflows.answers import reject
from toprope.workflows.judgment import approve, item, open_items
from toprope.workflows.workspace import Workspace

_APPROVE, _REJECT, _SKIP, _QUIT = "approve", "reject", "skip", "quit"
_CHOICES = {"a": _APPROVE, "r": _REJECT, "s": _SKIP, "q": _QUIT}
_CHOICES |= {word: word for word in _CHOICES.values()}
_CHOICES |= {"y": _APPROVE, "yes": _APPROVE, "reply": _REJECT}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id",
        metavar="ID",
        nargs="?",
        help="the id of a reason that needs a person (default: go through all of them)",
    )
    parser.add_argument("text", metavar="TEXT", nargs="?", default="", help="words for the agent")
    common.add_base(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    if args.id is None:
        return _walk_through(workspace)
    reason = item(workspace, args.id)
    if not asking.agrees_to(workspace, reason, "Approve?"):
        common.say(f'Not approved. To send it back: toprope reject {reason.id} "your words"')
        return 1
    record = approve(workspace, reason.id, words=args.text)
    message = f"Approved {reason.id}. It holds while this item is unchanged. Next: toprope verify"
    asking.confirm(workspace, record, message)
    return 0


def _walk_through(workspace: Workspace) -> int:
    """Ask about each open item. Return 1 if any is left without an answer."""
    common.require_terminal()
    asked: set[str] = set()
    while True:
        # An answer can settle other items, and the agent may be editing meanwhile.
        workspace.refresh()
        verdict = workspace.verdict()
        waiting = [reason for reason in open_items(verdict) if reason.id not in asked]
        if not waiting:
            break
        reason = waiting[0]
        asked.add(reason.id)
        common.say(f"\nItem {len(asked)} of {len(asked) + len(waiting) - 1}")
        common.say(f"{asking.shown(workspace, reason)}\n")
        choice = _choice(reason)
        if choice == _QUIT:
            break
        _carry_out(workspace, reason, choice)

    left = open_items(verdict)
    summary = "Nothing waits for a person."
    if left:
        summary = f"{counted(len(left), 'item')} left open."
    common.say(f"{summary} The verdict is {HEADLINES[verdict.verdict]}: toprope status")
    return int(bool(left))


def _choice(reason: Reason) -> str:
    prompt = "[a]pprove, [r]eject with words, [s]kip, [q]uit? "
    if reason.code is Code.ESCALATED:
        prompt = "[a]pprove as it stands, [r]eply with words, [s]kip, [q]uit? "
    while True:
        typed = common.person_types(prompt)
        if typed is None:
            return _QUIT
        if typed.lower() in _CHOICES:
            return _CHOICES[typed.lower()]


def _carry_out(workspace: Workspace, reason: Reason, choice: str) -> None:
    if choice == _APPROVE:
        asking.confirm(workspace, approve(workspace, reason.id), f"Approved {reason.id}.")
    elif choice == _REJECT:
        words = common.person_types("Your words for the agent (none to skip): ")
        if words:
            record = reject(workspace, reason.id, words)
            asking.confirm(workspace, record, f"Sent {reason.id} back. {asking.AGENT_HEARS}")
