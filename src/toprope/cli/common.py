"""Options and answers that several commands share."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from toprope.cli.json_output import print_json
from toprope.core.codec import encode
from toprope.core.records import Claim
from toprope.core.verdict import Verdict
from toprope.reports.lines import as_entries
from toprope.reports.terminal import colour_wanted, render
from toprope.store.folder import FOLDER
from toprope.system.errors import Refusal
from toprope.system.output import printable
from toprope.workflows.failures import verdict_from_workflow
from toprope.workflows.workspace import Workspace


def add_base(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--base",
        metavar="REV",
        help="the commit that sets the exam (default: see the concepts page)",
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_claim(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--claim",
        type=Claim,
        choices=list(Claim),
        help="what the change is; a fix or feature needs a witness",
    )


def open_workspace(args: Namespace) -> Workspace:
    return Workspace(Path(args.folder), getattr(args, "base", None))


def say(text: str) -> None:
    """Print text whose line breaks are all toprope's own."""
    print(printable(text))


def say_lines(lines: Iterable[str]) -> None:
    """Print lines that may hold somebody else's words, and their line breaks."""
    print(as_entries(lines))


def say_json(value: object) -> None:
    print_json(encode(value))


def answer_with_verdict(args: Namespace, workflow: Callable[[], Verdict]) -> int:
    verdict = verdict_from_workflow(workflow)
    if args.json:
        say_json(verdict)
    else:
        print(render(verdict, sys.stdout.isatty(), colour_wanted(sys.stdout), _way_to_store(args)))
    return verdict.verdict.exit_code


def _way_to_store(args: Namespace) -> str:
    folder = Path(args.folder).absolute()
    return next(
        (os.path.relpath(f / FOLDER) for f in (folder, *folder.parents) if (f / FOLDER).is_dir()),
        FOLDER,
    )


def require_terminal() -> None:
    """Refuse to ask off a terminal. No flag skips this, because an agent could pass it."""
    if not sys.stdin.isatty():
        raise Refusal(
            "this is a person's decision, and standard input is not a terminal",
            "ask a person to run this command",
        )


def person_types(prompt: str) -> str | None:
    """Return a line from the terminal; None at the end of input."""
    require_terminal()
    try:
        return input(printable(prompt)).strip()
    except EOFError:
        return None


def person_agrees(question: str) -> bool:
    typed = person_types(f"{question} [y/N] ") or ""
    return typed.lower() in ("y", "yes")
