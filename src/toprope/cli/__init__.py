"""The command line.

A command is a module with `configure(parser)` and `run(args) -> exit code`, and a line below.
"""

import argparse
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from toprope.cli import json_output
from toprope.reports.lines import as_entries, one_entry, refusal_lines
from toprope.system import debug_log
from toprope.system.errors import Refusal
from toprope.version import __version__

REFUSED = 2
INTERRUPTED = 130

# The module of a command has its name, with an underscore for a hyphen.
COMMANDS = {
    "Every day": {
        "verify": "run the gates that hold no passing result, and give the verdict",
        "status": "give the verdict from the ledger; run nothing",
        "next": "say the one next action and its command",
        "start": "pin the base, task and claim for this branch",
        "attest": "record a judgment for this state",
        "explain": "give the agent's account of hollow work, or of an item for a person",
        "dispute": "say that a test is wrong, rather than bend the code to it",
        "finding": "add, resolve or list findings",
        "escalate": "hand a decision to a person",
    },
    "A person's answers, on a terminal": {
        "approve": "accept an item that needs a person, or go through all of them",
        "reject": "send an item back to the agent, with your words",
        "answer": "answer an escalation",
        "withdraw": "take back an approval or a rejection",
        "overrule": "set a model's failed review aside",
    },
    "Setting up": {
        "demo": "see two refusals and a READY in a temporary repository",
        "init": "write a verification.toml for this project",
        "install": "set up hooks, the MCP server and the skill for your agents",
        "uninstall": "undo install",
        "doctor": "say what is wrong with the set-up",
    },
    "More evidence": {
        "import-ci": "take a GitHub Actions run as evidence",
        "spec": "have tests written from the task and the docs, without sight of the change",
        "review": "get a review from a model independent of the worker",
        "solve": "drive an agent through implement, verify, review and repair",
        "plan": "declare a plan or start a runbook, and verify it step by step",
        "runbooks": "list, show or check runbooks",
        "verifiers": "say what evidence each step verifier needs",
    },
    "Reading back": {
        "log": "list records, show one, or check the ledger",
        "report": "write the verdict as Markdown, HTML, SARIF or JUnit",
        "replay": "narrate a run from the ledger",
        "calibrate": "compare verdicts with what came after",
        "audit": "cross-run each commit of a range against its parent",
        "gc": "bound logs and caches",
    },
    "For programs": {
        "hook": "answer a coding agent's hook event",
        "mcp": "serve the Model Context Protocol on standard input and output",
        "serve": "serve the HTTP API and the live page on loopback",
        "pull-request": "verify a pull request afresh, in GitHub Actions or another CI",
    },
}
# The Verification Ladder's own commands, in `ladder/`. A new user has no need to see them.
LADDER_COMMANDS = ("run", "check", "compose", "baseline", "compare", "qualify", "activate")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(one_entry(message))  # it may repeat an argument


def run(argv: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = argparse.Namespace(json=False)
    json_output.begin()
    try:
        exit_code = _dispatch(argv, args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        _complain(Refusal("interrupted; every finished result is in the ledger"))
        return INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return REFUSED
    except Exception as error:
        # Python's own exit code for a crash is 1, which would read as NOT READY.
        _refuse(_as_refusal(error), args)
        return REFUSED
    return exit_code


def _dispatch(argv: list[str], args: argparse.Namespace) -> int:
    folder, verbose, argv = _leading_options(argv)
    name = argv[0] if argv else "--help"
    if name == "--version":
        print(f"toprope {__version__}")
        return 0
    if name in ("-h", "--help", "help"):
        print(_overview())
        return 0 if argv else REFUSED
    summaries: dict[str, str] = {}
    for group in COMMANDS.values():
        summaries |= group
    command = _module_of(name, summaries)
    # With a width given, argparse does not import shutil to ask the terminal.
    parser = _Parser(
        f"toprope {name}",
        description=summaries.get(name, command.__doc__),
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
    )
    parser.add_argument(
        "-C", dest="folder", metavar="DIR", default=folder, help="work in the repository around DIR"
    )
    parser.add_argument(
        "-v", dest="verbose", action="store_true", help="print a debug log on standard error"
    )
    command.configure(parser)
    parser.parse_args(argv[1:], args)
    if not (verbose or args.verbose):
        return int(command.run(args))
    with debug_log.printed():
        return int(command.run(args))


def _leading_options(argv: list[str]) -> tuple[str, bool, list[str]]:
    """Return the folder and the -v that stand before the command, and the words that are left."""
    folder = "."
    verbose = False
    while argv:
        option, has_value, value = argv[0].partition("=")
        if argv[0] == "-v":
            verbose = True
            argv = argv[1:]
        elif option in ("-C", "--repo") and has_value:
            folder = value
            argv = argv[1:]
        elif option in ("-C", "--repo") and len(argv) > 1:
            folder = argv[1]
            argv = argv[2:]
        else:
            break
    return folder, verbose, argv


def _module_of(name: str, summaries: dict[str, str]) -> ModuleType:
    if name in LADDER_COMMANDS:
        return import_module(f"{__name__}.ladder.{name}")
    if name in summaries:
        return import_module(f"{__name__}.{name.replace('-', '_')}")
    # Imported here to keep start-up fast.
    from toprope.core.codec import did_you_mean

    raise Refusal(f"there is no command {name!r}{did_you_mean(name, summaries)}", "toprope --help")


def _overview() -> str:
    lines = ['toprope decides whether a coding agent\'s "done" is backed by evidence.', ""]
    lines.append("usage: toprope [-C DIR] [-v] COMMAND [--help]")
    for title, commands in COMMANDS.items():
        lines += ["", title, *(f"  {name:<14}{summary}" for name, summary in commands.items())]
    return "\n".join(
        [*lines, "", "Exit codes: 0 ready, 1 not ready, 2 blocked or refused, 3 needs a person."]
    )


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, ModuleNotFoundError):
        return _missing_package(error)
    if isinstance(error, OSError):
        # Imported here to keep start-up fast.
        from toprope.workflows.failures import refusal_for

        return refusal_for(error)
    if os.environ.get("TOPROPE_DEBUG"):
        raise error
    message = f"internal error, nothing is verified: {error!r}"
    return Refusal(message, "run it with TOPROPE_DEBUG=1 and report it")


def _missing_package(error: ModuleNotFoundError) -> Refusal:
    package = (error.name or "").partition(".")[0]
    extras = {
        "openai": "models",
        "anthropic": "models",
        "fastapi": "serve",
        "uvicorn": "serve",
        "psycopg": "postgres",
    }
    extra = (extras | {"dask": "dask", "distributed": "dask"}).get(package)
    fix = (
        f"install toprope again with its [{extra}] extra"
        if extra
        else "install toprope again without --no-deps"
    )
    return Refusal(f"this command needs the module {error.name}, which is not installed", fix)


def _refuse(refusal: Refusal, args: argparse.Namespace) -> None:
    """Say why the command failed. With --json, standard output gets one object all the same."""
    # Imported here to keep start-up fast.
    from toprope.core.codec import encode
    from toprope.workflows.failures import blocked_by

    _complain(refusal)
    try:
        if args.json and not json_output.was_printed():
            json_output.print_json(encode(blocked_by(refusal)))
        sys.stdout.flush()
    except OSError:
        _drop_output()


def _complain(refusal: Refusal) -> None:
    lines = refusal_lines(f"toprope: {refusal.message}", refusal.fix)
    with suppress(OSError):  # standard error may be a file on the disk that is full
        print(as_entries(lines), file=sys.stderr)


def _drop_output() -> None:
    """Give up on standard output, or Python tries it again on its way out and complains."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
