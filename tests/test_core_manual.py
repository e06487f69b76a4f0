"""The pages on concepts, the policy and the commands say what the program does."""

import json
import re
from contextlib import chdir

from tests import manual
from tests.repository import policy
from toprope.cli import COMMANDS
from toprope.core.codec import decode
from toprope.core.decide import OUTCOMES
from toprope.core.policy.model import CrossRunPolicy, Gate, Policy, StatePolicy
from toprope.core.verdict import Verdict
from toprope.store.policy.parse import read_policy
from toprope.values import fields_of

COMMANDS_PAGE = "docs/commands.md"


def page(name):
    return (manual.CHECKOUT / name).read_text()


def test_the_commands_and_the_python_example_run(repo, capsys):
    repo.begin(policy(rungs=["diff"]))
    assert [repo.run(*command).code for command in manual.commands(COMMANDS_PAGE)] == [
        0,
        1,
        1,
        0,
        0,
        0,
        0,
        0,
    ]
    with chdir(repo.root):
        exec(*manual.blocks(COMMANDS_PAGE, "python"))
    assert capsys.readouterr().out == "0\n"


def test_the_examples_of_a_policy_and_a_verdict_are_valid():
    (text,) = manual.blocks("docs/policy.md", "toml")
    assert read_policy({"verification.toml": text.encode()}.get).policy.gate_names == [
        "lint",
        "tests",
        "image",
    ]
    assert (
        decode(Verdict, json.loads(*manual.blocks(COMMANDS_PAGE, "json")), strict=True).verdict
        == "not_ready"
    )


def test_every_command_and_key_is_listed():
    commands = [name for group in COMMANDS.values() for name in group]
    keys = [key for kind in (Policy, Gate, StatePolicy, CrossRunPolicy) for key in fields_of(kind)]
    for name, words in ((COMMANDS_PAGE, commands), ("docs/policy.md", keys)):
        assert [
            word for word in words if not re.search(rf"(?m)^\|[^|]*`\[?{word}\b", page(name))
        ] == []


def test_the_table_of_verdicts_is_the_one_that_decides():
    rows = re.findall(r"(?m)^\| `(\w+)` \| (\d) \|.*\|(.*)\|$", page("docs/concepts.md"))
    shown = [
        (outcome, int(exit_code), set(re.findall("`(.*?)`", codes)))
        for outcome, exit_code, codes in rows
    ]
    assert shown[:-1] == [(outcome, outcome.exit_code, set(codes)) for outcome, codes in OUTCOMES]
