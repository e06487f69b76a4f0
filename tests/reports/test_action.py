"""The Action's own scripts, run as a runner runs them."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests import shop
from tests.github_server import TOKEN
from tests.manual import CHECKOUT, blocks
from tests.programs import need
from tests.reports.hub import ACTION
from tests.reports.test_pull_request import change, edit_the_policy, move_main
from tests.repository import policy
from toprope.reports.formats import FORMATS

pytestmark = pytest.mark.slow


@pytest.fixture
def installed(pull):
    """The runner has installed toprope before, so that the first step has nothing to download."""
    folder = pull.temp / "toprope-environment"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (folder / "bin/python").chmod(0o755)
    (folder / "installed").write_text(
        f"{pull.repo.git('hash-object', CHECKOUT / 'pyproject.toml')} {CHECKOUT}\n"
    )
    return pull


def test_a_bent_test_waits_for_a_review(repo, installed):
    repo.begin(shop.GREEN)
    repo.replace("shop/post.py", shop.BUG, "return 450")
    repo.replace("tests/test_post.py", "== 500", "== 450")
    repo.commit()
    tip = move_main(repo, {"other.txt": "theirs"})
    job = installed.run_action(merge := installed.trial_merge())
    assert (job.code, job.outputs["verdict"], job.outputs["base"]) == (3, "needs_human", tip), (
        job.log
    )
    assert job.annotations("warning")[0].properties["file"] == "tests/test_post.py"
    assert "`assert shipping(1) == 500` | `assert shipping(1) == 450`" in job.summary
    assert set(os.listdir(job.outputs["reports"])) == {
        "verdict.json",
        *(one.file for one in FORMATS.values()),
    }
    installed.review("writer")
    assert installed.run_action(merge, name="pull_request_review").outputs["verdict"] == "ready"
    assert {request.headers["authorization"] for request in installed.github.requests} == {
        f"Bearer {TOKEN}"
    }


def test_a_claim_without_a_witness_fails(repo, installed):
    repo.begin(shop.GREEN)
    shop.fix(repo)
    job = installed.run_action(repo.commit(), {"claim": "fix", "full": "false"})
    assert (job.code, job.verdict.codes) == (1, {"no-witness"}), job.log


def test_a_shallow_checkout_of_the_head_finds_its_base(repo, installed):
    change(repo)
    repo.commit("a second commit")
    move_main(repo, {"other.txt": "theirs"})
    job = installed.run_action(installed.head)
    assert (job.code, job.outputs["base"]) == (0, repo.base), job.log


def test_in_the_merge_queue_the_pull_requests_review_holds(repo, installed):
    edit_the_policy(repo)
    tip, queued = move_main(repo, {"other.txt": "theirs"}), installed.trial_merge()
    installed.review("writer")
    group = {
        "head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{tip}",
        "head_sha": queued,
        "base_sha": tip,
    }
    job = installed.run_action(queued, name="merge_group", payload={"merge_group": group})
    assert (job.code, job.outputs["base"], len(job.verdict["approved"])) == (0, tip, 1), job.log


def test_the_change_gets_neither_the_token_nor_toprope_s_place(repo, installed, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ".")
    gate = f'test "$PYTHONPATH" = . && ! env | grep -F {TOKEN} && echo the gate ran; exit 1'
    change(
        repo, policy(gate) | {"toprope/__init__.py": "", "toprope/__main__.py": "print('READY')"}
    )
    job = installed.run_action(installed.trial_merge())
    assert (job.code, job.verdict.reason("gate-failed")["excerpt"]) == (1, "the gate ran")


@pytest.mark.parametrize(
    "inputs, said", [({"full": "yes"}, "true or false"), ({"claim": "fix; true"}, "--claim")]
)
def test_a_wrong_input_is_named(repo, installed, inputs, said):
    change(repo)
    job = installed.run_action(installed.trial_merge(), inputs)
    assert (job.code, said in job.log) == (2, True)


@pytest.mark.optin
def test_a_fresh_runner_installs_toprope(repo, pull, monkeypatch):
    monkeypatch.setenv(
        "PATH",
        os.environ["PATH"].replace(
            str(Path(sys.executable).parent), str(Path(sys.base_prefix, "bin"))
        ),
    )
    change(repo, policy() | {"venv.py": "raise SystemExit(9)", "pip.py": "raise SystemExit(9)"})
    job = pull.run_action(pull.trial_merge())
    assert job.outputs["verdict"] == "ready", job.log


def test_actionlint_accepts_the_action_its_steps_and_the_manuals_workflows(repo):
    need("shellcheck")  # actionlint checks the scripts with it
    shutil.copy(CHECKOUT / "action.yml", repo.root)
    workflows = [text for text in blocks("docs/pull-requests.md", "yaml") if "\njobs:" in text]
    # actionlint reads only an action's metadata, so it also gets the steps as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})
    for number, text in enumerate([*workflows, steps]):
        repo.write(f".github/workflows/{number}.yml", text.replace("OWNER/toprope@VERSION", "./"))
    done = subprocess.run([need("actionlint")], cwd=repo.root, capture_output=True, text=True)
    assert (len(workflows), done.stdout, done.returncode) == (2, "", 0)
