"""Answering the commands about plans. With --json that is always one object on standard output."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import TypeVar

from pydantic_core import to_jsonable_python

from toprope.checks.plans.validate import Rejected
from toprope.cli import common
from toprope.cli.json_output import print_json
from toprope.system.errors import Refusal
from toprope.workflows.failures import refusal_for

T = TypeVar("T")


def answer(args: Namespace, workflow: Callable[[], T], as_text: Callable[[T], Iterable[str]]) -> T:
    try:
        reply = workflow()
    except Refusal as refusal:
        if args.json:
            common.say_json(_refused(refusal))
        raise
    except OSError as error:
        if args.json:
            common.say_json(_refused(refusal_for(error)))
        raise
    if args.json:
        print_json(to_jsonable_python(reply))
    else:
        common.say_lines(as_text(reply))
    return reply


def _refused(refusal: Refusal) -> dict[str, object]:
    said = {"message": refusal.message, "next": refusal.fix, "missing": [], "hints": []}
    if isinstance(refusal, Rejected):
        return {"status": "rejected", **said, "errors": refusal.faults}
    return {"status": "blocked", **said}
