import re
import subprocess
import sys
import zipfile

import pytest
import yaml

from tests import manual, shop
from tests.repository import policy
from toprope.cli import COMMANDS

SKILL = "src/toprope/skill/SKILL.md"
TEXT = (manual.CHECKOUT / SKILL).read_text()


def test_it_has_the_agent_skills_format_and_is_short():
    front = yaml.safe_load(TEXT.split("---\n")[1])
    assert front["name"] == "toprope" and 0 < len(front["description"]) <= 1024
    assert front.keys() <= {"name", "description", "license", "compatibility"}
    assert len(TEXT.split()) < 800


def test_the_commands_that_it_names_in_passing_exist():
    named = set(re.findall(r"`toprope ([\w-]+)", TEXT))
    assert named and named <= {name for group in COMMANDS.values() for name in group}


def test_every_command_that_it_shows_runs_in_its_order(repo):
    repo.begin(shop.GREEN | policy("python -m pytest -q", rungs=["diff"]))
    said, id = {}, ""
    for command in manual.commands(SKILL):
        if command[0] == "verify":
            shop.fix_with_test(repo)
        if command[:2] == ["finding", "resolve"]:
            repo.replace("shop/post.py", "(kilograms - 1)", "max(kilograms - 1, 0)")
            id = said["finding"].split()[0]
        if command[0] == "explain":
            repo.append("verification.toml", "timeout_seconds = 500")
            id = repo.status().reason("policy-changed")["id"]
        done = repo.run(*(id if word == "ID" else word for word in command))
        assert done.code in ((0, 1) if command[0] in ("next", "verify", "status") else (0,)), (
            done.err
        )
        said[command[0]] = done.out
    assert "PASS tests" in said["verify"] and "resolved" in said["finding"]
    assert (
        "STALE diff" in said["status"]
        and "escalated" in said["status"]
        and "The agent says" in said["status"]
    )


@pytest.mark.slow
def test_the_wheel_has_it(tmp_path):
    argv = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    ]
    subprocess.run(argv, cwd=manual.CHECKOUT, check=True, capture_output=True)
    assert (
        zipfile.ZipFile(next(tmp_path.glob("*.whl"))).read("toprope/skill/SKILL.md").decode()
        == TEXT
    )
