"""The Action's own scripts, run as a runner runs them."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from tests import shop
from tests.github_server import TOKEN, Reply
from tests.manual import CHECKOUT, blocks
from tests.programs import need
from tests.reports.runner import ACTION, jobs_started, preinstall, run_job
from tests.reports.test_pull_request import WITH_CI, change, edit_the_policy, move_main
from tests.repository import policy
from toprope.reports.formats import FORMATS

pytestmark = pytest.mark.slow

WORKFLOWS = [text for text in blocks("docs/pull-requests.md", "yaml") if "\njobs:" in text]
RUN, DECIDE = map(yaml.safe_load, WORKFLOWS)
EARLIER = {
    name: (Path(__file__).parent / f"earlier/{name}.yml").read_text()
    for name in ("one-job", "with-ci-gate")
}


@pytest.fixture
def installed(pull):
    preinstall(pull)
    return pull


def bend_a_test(repo, files=shop.GREEN):
    repo.begin(files)
    repo.replace("shop/post.py", shop.BUG, "return 450")
    repo.replace("tests/test_post.py", "== 500", "== 450")
    repo.commit()
    return move_main(repo, {"other.txt": "theirs"})


def test_with_the_manuals_workflows_an_approval_passes_a_bent_test(repo, installed, home):
    note = """
        import os
        with open(os.path.expanduser("~/starts"), "a") as file:
            file.write(".")
    """
    tip = bend_a_test(repo, shop.GREEN | {"conftest.py": note})
    ended = {"action": "completed", "workflow_run": installed.start_run()}
    first = run_job(installed, RUN["jobs"]["run"], installed.trial_merge())
    assert (first.code, installed.github.requests) == (0, []), first.log
    assert first.annotations("warning")[0].properties["file"] == "tests/test_post.py"
    starts = (home / "starts").read_text()

    def decide():
        assert DECIDE[True]["workflow_run"]["workflows"] == [RUN["name"]]
        assert jobs_started(DECIDE, "workflow_run", ended) == ["decide"]
        return run_job(installed, DECIDE["jobs"]["decide"], tip, name="workflow_run", payload=ended)

    job = decide()
    assert (job.code, job.outputs["verdict"], installed.status()) == (0, "needs_human", "failure")
    assert "`assert shipping(1) == 500` | `assert shipping(1) == 450`" in job.summary
    installed.review("writer")
    ended["workflow_run"] = installed.start_run(event="pull_request_review")
    assert (decide().outputs["base"], installed.status()) == (tip, "success")
    assert (home / "starts").read_text() == starts


def test_the_job_that_runs_the_change_has_no_token_to_find(repo, installed):
    places = '<(env) .git/config "/proc/$TOPROPE_STARTED_BY/environ"'
    change(repo, policy(f'grep -qsF "$(cat wanted)" {places} && touch ~/found') | {"wanted": TOKEN})
    installed.start_run()
    assert run_job(installed, RUN["jobs"]["run"], installed.trial_merge()).code == 0
    assert not (Path.home() / "found").exists()
    installed.run_action(installed.trial_merge())
    assert (Path.home() / "found").exists()  # in one job, as the manual warns


@pytest.mark.parametrize(
    "name, payload, jobs",
    [
        ("pull_request", {"action": "synchronize"}, ["run"]),
        ("pull_request", {"action": "edited", "changes": {"base": {"ref": "old"}}}, ["run"]),
        ("pull_request", {"action": "edited", "changes": {"body": {"from": "old"}}}, ["heard"]),
        ("pull_request", {"action": "edited", "changes": {"title": {"from": "old"}}}, []),
        ("merge_group", {"action": "checks_requested"}, ["run"]),
        ("pull_request_review", {"review": {"state": "approved"}}, ["heard"]),
        ("pull_request_review", {"review": {"state": "dismissed"}}, ["heard"]),
        ("pull_request_review", {"review": {"state": "changes_requested"}}, ["heard"]),
        ("pull_request_review", {"review": {"state": "commented", "body": "Why?"}}, []),
        ("pull_request_review", {"review": {"state": "commented", "body": None}}, []),
        (
            "pull_request_review",
            {"review": {"state": "commented", "body": "toprope approve 12"}},
            ["heard"],
        ),
    ],
)
def test_each_event_starts_only_what_it_needs(name, payload, jobs):
    assert jobs_started(RUN, name, payload) == jobs
    conclusion = "success" if jobs else "skipped"
    ended = {"action": "completed", "workflow_run": {"conclusion": conclusion}}
    assert bool(jobs_started(DECIDE, "workflow_run", ended)) == bool(jobs)


def test_the_earlier_workflow_with_a_ci_gate_works(repo, installed):
    change(repo, WITH_CI)
    installed.github.add_job(installed.start_run(), "build", {"Build the image": "success"})
    steps = yaml.safe_load(EARLIER["with-ci-gate"])["jobs"]["toprope"]
    job = run_job(installed, steps, installed.trial_merge())
    assert (job.code, job.verdict.row("image")["kind"]) == (0, "ci-execution"), job.log


def test_in_the_earlier_workflow_a_bent_test_waits_for_a_review(repo, installed):
    tip, merge = bend_a_test(repo), installed.trial_merge()
    steps = yaml.safe_load(EARLIER["one-job"])["jobs"]["toprope"]
    # It has no permission to read runs.
    installed.github.route("GET", ".*/actions/runs", Reply({"message": "Not accessible"}, 403))
    job = run_job(installed, steps, merge)
    assert (job.code, job.outputs["verdict"], job.outputs["base"]) == (3, "needs_human", tip), (
        job.log
    )
    assert job.annotations("warning")[0].properties["file"] == "tests/test_post.py"
    assert "`assert shipping(1) == 500` | `assert shipping(1) == 450`" in job.summary
    assert set(os.listdir(job.outputs["reports"])) == {
        "verdict.json",
        "code-quality.json",
        *(one.file for one in FORMATS.values()),
    }
    installed.review("writer")
    assert (
        run_job(installed, steps, merge, name="pull_request_review").outputs["verdict"] == "ready"
    )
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
    "inputs, said",
    [
        ({"full": "yes"}, "true or false"),
        ({"claim": "fix; true"}, "--claim"),
        ({"job": "all"}, "run, decide"),
    ],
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
    # actionlint reads only an action's metadata, so it also gets the steps as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})
    for number, text in enumerate([*WORKFLOWS, *EARLIER.values(), steps]):
        repo.write(f".github/workflows/{number}.yml", text.replace("OWNER/toprope@VERSION", "./"))
    done = subprocess.run([need("actionlint")], cwd=repo.root, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("", 0)


def test_the_action_pins_all_that_it_brings():
    for step in ACTION["runs"]["steps"]:
        assert "run" in step or re.fullmatch(r".+@[0-9a-f]{40}", step["uses"])
    constraints = (CHECKOUT / "scripts/action-constraints.txt").read_text()
    pinned = dict(re.findall(r"(?m)^(.+)==(.+)$", constraints))
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    needed = project["dependencies"] + project["optional-dependencies"]["models"]
    for requirement in map(Requirement, needed):
        assert pinned[requirement.name] in requirement.specifier
