"""The command line. A command is a module with `configure(parser)` and `run(args) -> exit code`, and a line below."""

import argparse
import io
import os
import sys
from importlib import import_module

from toprope.system.errors import Refusal
from toprope.system.output import printable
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
        "explain": "give the agent's account of an item that needs a person",
        "approve": "accept such an item (a person, on a terminal)",
        "finding": "add, resolve or list findings",
        "escalate": "hand a decision to a person",
    },
    "Setting up": {
        "demo": "see a refusal and a READY in a temporary repository",
        "init": "write a verification.toml for this project",
        "install": "set up hooks, the MCP server and the skill for your agents",
        "uninstall": "undo install",
        "doctor": "say what is wrong with the set-up",
    },
    "More evidence": {
        "import-ci": "take a GitHub Actions run as evidence",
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


def run(argv: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        exit_code = _dispatch(argv)
        sys.stdout.flush()
    except Refusal as refusal:
        return _refuse(str(refusal))
    except ModuleNotFoundError as error:
        return _refuse(_missing_package(error))
    except KeyboardInterrupt:
        _refuse("interrupted; every finished result is in the ledger")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on its way out
        return REFUSED
    except OSError as error:
        return _refuse(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}")
    except Exception as error:
        if os.environ.get("TOPROPE_DEBUG"):
            raise
        # Python's own exit code for a crash is 1, which would read as NOT READY.
        return _refuse(
            f"internal error, nothing is verified: {error!r}\nNext: run it with TOPROPE_DEBUG=1 and report it"
        )
    return exit_code


def _dispatch(argv: list[str]) -> int:
    folder = "."
    while argv and argv[0].partition("=")[0] in ("-C", "--repo") and (len(argv) > 1 or "=" in argv[0]):
        folder, argv = (argv[0].partition("=")[2], argv[1:]) if "=" in argv[0] else (argv[1], argv[2:])
    name = argv[0] if argv else "--help"
    if name in ("-h", "--help", "help", "--version"):
        print(f"toprope {__version__}" if name == "--version" else _overview())
        return 0 if argv else REFUSED
    summaries = {command: summary for group in COMMANDS.values() for command, summary in group.items()}
    if name not in summaries and name not in LADDER_COMMANDS:
        from toprope.evidence.codec import did_you_mean

        raise Refusal(f"there is no command {name!r}{did_you_mean(name, summaries)}", "toprope --help")
    command = import_module(f"{__name__}{'.ladder' * (name in LADDER_COMMANDS)}.{name.replace('-', '_')}")
    # With a width given, argparse does not import shutil to ask the terminal.
    parser = argparse.ArgumentParser(
        f"toprope {name}",
        description=summaries.get(name, command.__doc__),
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
    )
    parser.add_argument("-C", dest="folder", metavar="DIR", default=folder, help="work in the repository around DIR")
    command.configure(parser)
    return int(command.run(parser.parse_args(argv[1:])))


def _overview() -> str:
    lines = ['toprope decides whether a coding agent\'s "done" is backed by evidence.', ""]
    lines.append("usage: toprope [-C DIR] COMMAND [--help]")
    for title, commands in COMMANDS.items():
        lines += ["", title, *(f"  {name:<14}{summary}" for name, summary in commands.items())]
    return "\n".join([*lines, "", "Exit codes: 0 ready, 1 not ready, 2 blocked or refused, 3 needs a person."])


def _missing_package(error: ModuleNotFoundError) -> str:
    package = (error.name or "").partition(".")[0]
    extras = {"openai": "models", "anthropic": "models", "fastapi": "serve", "uvicorn": "serve", "psycopg": "postgres"}
    extra = (extras | {"dask": "dask", "distributed": "dask"}).get(package)
    fix = f"install toprope again with its [{extra}] extra" if extra else "install toprope again without --no-deps"
    return f"this command needs the module {error.name}, which is not installed\nNext: {fix}"


def _refuse(message: str) -> int:
    print(f"toprope: {printable(message)}", file=sys.stderr)
    return REFUSED
