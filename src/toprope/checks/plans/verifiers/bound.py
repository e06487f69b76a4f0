"""A verifier that the policy binds to a command.

The evidence reaches the command as data, never as part of its command line.
"""

import json
import re
from dataclasses import replace
from functools import partial

from toprope.checks.plans.verifiers.contract import (
    Evidence,
    Expect,
    Failed,
    Inquiry,
    Result,
    Verifier,
    passed,
)
from toprope.core.plan import Grounds
from toprope.core.verdict import RowKind, join_truncated
from toprope.shell.expand import expand
from toprope.shell.files import Script
from toprope.store.finders import commit_finder, work_tree_finder
from toprope.store.folder import FOLDER
from toprope.store.snapshot import read_file
from toprope.system.errors import Refusal
from toprope.system.output import masked, printable
from toprope.system.process import NOT_FOUND, project_environment, run_shell
from toprope.system.scratch import scratch_folder

TIMEOUT_SECONDS = 1800
LONGEST_VARIABLE = 4096
SHOWN_LINES = 8


def bind(name: str, command: str, known: Verifier | None) -> Verifier:
    """A name that is already known keeps its evidence and what a step may expect of it."""
    description = f"Runs the policy's command, which must exit with 0: {masked(command)}"
    verifier = known or Verifier(name, description, Evidence, partial(_run, command, False))
    check = partial(_run, command, verifier.edits)
    return replace(verifier, description=description, check=check, find=None, runs_gates=False)


def _run(
    command: str, about_code: bool, evidence: Evidence, expect: Expect, inquiry: Inquiry
) -> Result:
    if waiting := _edited_scripts(command, inquiry):
        return waiting
    sent = {**inquiry.run.standing(inquiry.step).evidence, **evidence.model_dump(mode="json")}
    with scratch_folder() as folder:
        (folder / "evidence.json").write_text(json.dumps(sent))
        variables = _variables("EVIDENCE", sent) | _variables(
            "EXPECT", expect.model_dump(mode="json")
        )
        variables |= {
            "STEP_EVIDENCE": str(folder / "evidence.json"),
            "STEP_ENVIRONMENT": inquiry.run.environment,
        }
        timeout = inquiry.step.timeout_seconds or TIMEOUT_SECONDS
        finished = run_shell(command, inquiry.root, timeout, project_environment() | variables)
    log = f"{FOLDER}/{inquiry.ledger.store.keep_log(finished.output)}"
    tail = "".join(
        f"\n  | {line[:200]}"
        for line in printable(finished.output).strip().splitlines()[-SHOWN_LINES:]
    )
    shown = f"`{masked(command)}`"
    if finished.exit_code is None:
        raise Refusal(f"{shown} did not finish in {timeout} seconds{tail}")
    if finished.exit_code == NOT_FOUND:
        raise Refusal(
            f"{shown} could not run{tail}", "install what it needs, then submit this step again"
        )
    if finished.exit_code:
        raise Failed(f"{shown} failed (exit {finished.exit_code}; whole log: {log}){tail}")
    return passed(
        f"{shown} passed",
        Grounds(RowKind.EXECUTION, inquiry.case.state.content if about_code else ""),
    )


def _edited_scripts(command: str, inquiry: Inquiry) -> Result | None:
    """Ask a person about the command's scripts, if the change edits them.

    A change does not set its own exam, so an edited script runs only once a person agrees.
    """
    git = inquiry.git
    before = expand(command, inquiry.read_base, commit_finder(git, inquiry.case.state.base)).scripts
    read_now = partial(read_file, inquiry.root)
    after = expand(command, read_now, work_tree_finder(git), git.ignores).scripts
    edited = {}
    for label, script in after.items():
        old = before.get(label, Script(script.path, None))
        if script.content == old.content:
            continue
        # An ignored makefile can take the place of one that the base has.
        if old.text is None and git.ignores(script.path):
            continue
        edited[label] = script.text if script.context == old.context else script.content
    return (
        inquiry.ask(
            f"the change edits {join_truncated(list(edited))}, which verifies this step", edited
        )
        if edited
        else None
    )


def _variables(prefix: str, values: dict[str, object]) -> dict[str, str]:
    """Each value that fits in a variable. The file has them all."""
    texts = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
    }
    return {
        f"{prefix}_{name.upper()}": text
        for name, text in list(texts.items())[:100]
        if re.fullmatch(r"\w{1,100}", name, re.ASCII)
        and len(text) <= LONGEST_VARIABLE
        and text.isprintable()
    }
