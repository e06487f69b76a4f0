import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from toprope.cli import common
from toprope.core.codec import encode
from toprope.core.records import Kind, Record
from toprope.core.verdict import counted
from toprope.system.errors import Refusal
from toprope.workflows.setup.gc import SetAside, is_sound, set_aside
from toprope.workflows.workspace import Workspace

_WIDEST_NAME = 30
_ASK_FIRST = "The ledger is not damaged. Set it aside all the same, with its results and approvals?"


def configure(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "id",
        metavar="ID",
        nargs="?",
        help="show this record and its output; its id's start will do",
    )
    what.add_argument("--check", action="store_true", help="check the whole chain and every seal")
    what.add_argument(
        "--set-aside",
        action="store_true",
        help="move a damaged ledger out of the way, and begin anew",
    )
    parser.add_argument(
        "-n",
        "--last",
        metavar="N",
        type=int,
        default=20,
        help="list this many (default: 20; 0: all)",
    )
    parser.add_argument(
        "--kind", type=Kind, choices=list(Kind), metavar="KIND", help=f"one of {', '.join(Kind)}"
    )
    parser.add_argument("--name", help="list only the records of this gate or rung")
    common.add_json(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    if args.check:
        return _check(workspace, args)
    if args.set_aside:
        return _set_aside(workspace, args)
    if args.id is not None:
        _show(workspace, args)
    else:
        records = workspace.ledger.records(args.kind, args.name, last=args.last or -1)
        _answer(args, {"records": records}, "\n".join(_table(records)) or "No records.")
    return 0


def _set_aside(workspace: Workspace, args: Namespace) -> int:
    is_intact = workspace.ledger.path.exists() and is_sound(workspace)
    if is_intact and not common.person_agrees(_ASK_FIRST):
        common.say("The ledger stays.")
        return 1
    done = set_aside(workspace)
    _answer(args, encode(done), "\n".join(_set_aside_lines(done)))
    return 0


def _answer(args: Namespace, data: object, text: str) -> None:
    if args.json:
        common.say_json(data)
    else:
        common.say(text)


def _set_aside_lines(done: SetAside) -> Iterator[str]:
    yield f"The old ledger is in {done.set_aside}."
    for record in done.carried:
        what = f"{record.kind} {record.name}"
        if record.kind is Kind.START:
            what = "the pin"
        if record.branch:
            what += f" on {record.branch}"
        if not record.sealed:
            what += " (unsealed)"
        yield f"Carried over: {' '.join(what.split())}"
    if not done.carried:
        yield "Nothing was carried over."
    if not all(record.sealed for record in done.carried):
        yield (
            "What is unsealed only makes a verdict stricter: "
            "findings are open again, and a pin has no task."
        )
    if done.dropped:
        kinds = [counted(number, f"{kind} record") for kind, number in done.dropped.items()]
        yield f"Dropped: {' '.join(', '.join(kinds).split())}."
    if done.problem:
        yield f"Findings, escalations or pins may be lost, because {done.problem}."
    yield "Next: toprope verify"


def _check(workspace: Workspace, args: Namespace) -> int:
    try:
        count = workspace.ledger.check()
    except Refusal as refusal:
        if args.json:
            common.say_json({"intact": False, "message": refusal.message, "next": refusal.fix})
        raise
    text = f"The chain and the seals of {counted(count, 'record')} hold."
    _answer(args, {"intact": True, "records": count}, text)
    return 0


def _show(workspace: Workspace, args: Namespace) -> None:
    record = workspace.ledger.find(args.id)
    if not record:
        raise Refusal(f"no single record has an id that starts with {args.id!r}", "toprope log")
    output = None
    if record.log:
        output = workspace.store.read_log(record.log)

    data = encode(record)
    envelope = {key: value for key, value in data.items() if key not in ("target", "detail")}
    lines = [_field(key, value) for key, value in (envelope | data["target"]).items()]
    for key, value in data["detail"].items():
        if not (key == "excerpt" and output):
            lines.append(_field(key, value))
    if record.log and output is None:
        lines += ["", "Its output is no longer kept, or was edited."]
    elif output:
        lines.append("")
        lines += [f"  | {line}" for line in output.rstrip().splitlines()]

    if output is not None:
        data["output"] = output
    _answer(args, data, "\n".join(lines).rstrip())


def _field(key: str, value: object) -> str:
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False)
    return f"{key}: {value}".replace("\n", "\n  | ")


def _table(records: list[Record]) -> Iterator[str]:
    rows = [_cells(record) for record in records]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, record in zip(rows, records, strict=True):
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        source = " ".join(record.source.split())
        yield "  ".join([*padded, source]).rstrip()


def _cells(record: Record) -> list[str]:
    name = " ".join(record.name.split())[:_WIDEST_NAME]
    state = record.target.state[7:15]
    return [record.id, record.at, record.kind, name, record.status or "-", state or "-"]
