import os
import subprocess
import tomllib

import yaml

from tests.manual import CHECKOUT, blocks, commands
from tests.reports.hub import ACTION
from tests.repository import Repo, policy
from toprope.core.codec import decode
from toprope.core.policy.model import Policy
from toprope.reports.formats import FORMATS

PULL_REQUESTS = "docs/pull-requests.md"


def test_the_commands_for_reports_work_and_leave_the_results_fresh(repo):
    repo.begin(policy())
    assert [repo.run(*command).code for command in commands("docs/reports.md")] == [0] * 5
    assert repo.status().outcome == "ready"


def test_the_commands_for_pull_requests_work(repo):
    repo.begin(policy())
    # The second claims a fix, which a gate that runs no tests cannot show.
    assert [repo.run(*command).code for command in commands(PULL_REQUESTS)] == [0, 3]
    assert (repo.root / ".verification/reports/page.html").exists()


def test_the_manual_and_the_action_agree():
    page = (CHECKOUT / PULL_REQUESTS).read_text()
    assert all(f"| `{name}` |" in page for name in ACTION["inputs"] | ACTION["outputs"])
    assert all(
        format.file in ACTION["outputs"]["reports"]["description"] for format in FORMATS.values()
    )
    assert decode(
        Policy, tomllib.loads(*blocks(PULL_REQUESTS, "toml")), strict=True
    ).pull_request.lone_maintainer


def test_the_gitlab_job_gives_the_verdict_and_its_junit_file(repo, tmp_path):
    repo.begin(policy(rungs=["diff"])).append("verification.toml", "timeout_seconds = 60\n")
    clone = Repo(tmp_path / "build")
    clone.git("fetch", "-q", repo.root, repo.commit())
    clone.git("checkout", "-q", "FETCH_HEAD")
    job = yaml.safe_load(blocks(PULL_REQUESTS, "yaml")[-1])["toprope"]
    variables = {
        "CI_MERGE_REQUEST_PROJECT_URL": str(repo.root),
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    }
    script = ["sh", "-ec", "\n".join(job["script"])]
    done = subprocess.run(
        script,
        cwd=clone.root,
        env=os.environ | variables | {"GITLAB_CI": "true"},
        capture_output=True,
    )
    assert done.returncode == job["allow_failure"]["exit_codes"]
    assert "policy-changed" in (clone.root / job["artifacts"]["reports"]["junit"]).read_text()
