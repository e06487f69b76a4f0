from argparse import SUPPRESS, ArgumentParser, Namespace

from toprope.cli import common
from toprope.core.codec import encode
from toprope.core.rules.findings import Finding
from toprope.workflows.findings import add_finding, list_findings, resolve_finding


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser(
        "add", help="record a fault; the same text or its id again says that a repair failed"
    )
    add.add_argument("summary", metavar="TEXT")
    add.add_argument("--path", default="", help="the file that it is in")
    add.add_argument("--line", type=int)
    resolve = actions.add_parser("resolve", help="close a finding, after a repair or with a reason")
    resolve.add_argument("id", metavar="ID")
    resolve.add_argument(
        "--reason", "--why", default="", metavar="TEXT", help="why it needs no change"
    )
    for action in (add, resolve, actions.add_parser("list", help="list this work's findings")):
        common.add_json(action)
        action.add_argument("-C", dest="folder", metavar="DIR", default=SUPPRESS, help=SUPPRESS)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    if args.action == "add":
        args.id = add_finding(workspace, args.summary, args.path, args.line)
    elif args.action == "resolve":
        resolve_finding(workspace, args.id, args.reason)
    findings = {
        id: one
        for id, one in list_findings(workspace).items()
        if args.action == "list" or id == args.id
    }
    if args.json:
        entries = [{"id": id} | encode(one) for id, one in findings.items()]
        common.say_json({"findings": entries} if args.action == "list" else entries[0])
    else:
        common.say_lines([_line(id, one) for id, one in findings.items()] or ["No findings."])
    return 0


def _line(id: str, finding: Finding) -> str:
    place = f"{finding.path}{f':{finding.line}' if finding.line else ''}: " if finding.path else ""
    repairs = f" (failed repairs: {finding.failed_repairs})" if finding.failed_repairs else ""
    return f"{id} {'open' if finding.open else 'resolved'} {place}{finding.summary}{repairs}"
