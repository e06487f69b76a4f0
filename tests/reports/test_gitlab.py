"""The manual's GitLab jobs, against a loopback stand-in for GitLab's API."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.github_server import NOT_FOUND, TOKEN, serving
from tests.manual import blocks
from tests.reports.test_pull_request import edit_the_policy
from tests.repository import Repo
from toprope.checks.ci.pull_request.gitlab import read_approvals
from toprope.system.github import GitHubFailed

PUSHED, BEFORE, AFTER = (f"2026-05-01T{hour}:00:00.000+02:00" for hour in (12, 11, 13))
HEAD = "a" * 40
USERS = ["author", "developer", "reporter", "stranger", "project_1_bot"]
ACCESS = {"author": 40, "developer": 30, "reporter": 20, "project_1_bot": 40}


def user(name):
    return {"id": USERS.index(name), "username": name}


def member(request, id):
    name = USERS[int(id)]
    return {"access_level": ACCESS[name]} if name in ACCESS else NOT_FOUND


class MergeRequest:
    def __init__(self, server):
        self.server = server
        self.fields = {"author": user("author"), "target_branch": "main", "description": None}
        self.versions = [
            {"id": 2, "head_commit_sha": HEAD, "created_at": PUSHED},
            {"id": 1, "head_commit_sha": "b" * 40, "created_at": "2026-01-01T00:00:00Z"},
        ]
        self.approved_by, self.reviewers = [], []
        path = "/projects/1/merge_requests/7"
        server.route("GET", path, self.fields)
        server.route("GET", f"{path}/versions", self.versions)
        server.route("GET", f"{path}/approvals", {"approved_by": self.approved_by})
        server.route("GET", f"{path}/reviewers", self.reviewers)
        server.route("GET", r"/projects/1/members/all/(\d+)", member)
        server.route("GET", r"/users/(\d+)", self._user)

    def _user(self, request, id):
        return user(USERS[int(id)]) | {"bot": USERS[int(id)].endswith("bot")}

    def approve(self, name, at=AFTER):
        self.approved_by.append({"user": user(name), "approved_at": at})


@pytest.fixture
def merge_request(monkeypatch):
    with serving() as server:
        variables = {
            "GITLAB_CI": "true",
            "CI_API_V4_URL": server.url,
            "CI_COMMIT_SHA": HEAD,
            "CI_MERGE_REQUEST_PROJECT_ID": "1",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "TOPROPE_GITLAB_TOKEN": TOKEN,
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield MergeRequest(server)


@pytest.mark.parametrize(
    "name, at, lone, objection",
    [
        ("developer", AFTER, False, ""),
        ("developer", BEFORE, False, "approved before the last push"),
        ("developer", None, False, "may have approved before"),
        ("reporter", AFTER, False, "has no write access"),
        ("stranger", AFTER, False, "has no write access"),
        ("project_1_bot", AFTER, False, "is not a person"),
        ("author", AFTER, False, "is the author"),
        ("author", AFTER, True, ""),
    ],
)
def test_whose_approval_counts(merge_request, name, at, lone, objection):
    merge_request.approve(name, at)
    (approval,) = read_approvals(lone).approvals
    assert approval.objection.startswith(objection)
    assert approval.clears("any") == (not objection)


def test_only_a_member_who_may_push_can_request_changes(merge_request):
    for name in ("developer", "stranger"):
        merge_request.reviewers.append({"user": user(name), "state": "requested_changes"})
    assert [request.login for request in read_approvals(False).requests] == ["developer"]


@pytest.mark.parametrize("name", ["CI_COMMIT_SHA", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"])
def test_an_outdated_pipeline_takes_no_approval(merge_request, monkeypatch, name):
    merge_request.approve("developer")
    monkeypatch.setenv(name, "b" * 40)
    with pytest.raises(GitHubFailed, match="another head or target"):
        read_approvals(False)


def run_job(repo, job, artifacts_from=None):
    """Run a job in a fresh clone, and return its exit code and the clone's folder."""
    clone = Repo(repo.root.parent / f"build {len(os.listdir(repo.root.parent))}")
    clone.git("remote", "add", "origin", repo.root)
    clone.git("fetch", "-q", "origin", "work")
    clone.git("checkout", "-q", "FETCH_HEAD")
    if artifacts_from:
        shutil.copytree(artifacts_from / ".verification", clone.root / ".verification")
    variables = os.environ | {"CI_MERGE_REQUEST_PROJECT_URL": str(repo.root)}
    if "environment" not in job:
        del variables["TOPROPE_GITLAB_TOKEN"]
    done = subprocess.run(["sh", "-ec", "\n".join(job["script"])], cwd=clone.root, env=variables)
    return done.returncode, clone.root


@pytest.mark.slow
def test_the_manuals_jobs_fail_until_a_person_approves(repo, merge_request, monkeypatch):
    edit_the_policy(repo)
    head = merge_request.versions[0]["head_commit_sha"] = repo.git("rev-parse", "HEAD")
    monkeypatch.setenv("CI_COMMIT_SHA", head)
    id = repo.verify().reason("policy-changed")["id"]
    merge_request.fields["description"] = f'toprope explain {id} "the import is slow"'
    jobs = yaml.safe_load(blocks("docs/pull-requests.md", "yaml")[-1])
    code, first = run_job(repo, jobs["toprope-run"])
    assert (code, merge_request.server.requests) == (0, [])

    decide = jobs["toprope-decide"]
    code, folder = run_job(repo, decide, first)
    assert (code, "allow_failure" in decide) == (3, False)
    reports = {kind: folder / path for kind, path in decide["artifacts"]["reports"].items()}
    assert "policy-changed" in reports["junit"].read_text()
    (entry,) = json.loads(reports["codequality"].read_text())
    assert entry["location"] == {"path": "verification.toml", "lines": {"begin": 5}}
    assert (entry["check_name"], entry["severity"]) == ("policy-changed", "major")
    assert entry["fingerprint"] and "the import is slow" in entry["description"]
    merge_request.approve("developer")
    assert run_job(repo, decide, first)[0] == 0


@pytest.mark.slow
def test_the_earlier_job_works_and_reads_the_description(repo, merge_request, monkeypatch):
    edit_the_policy(repo)
    monkeypatch.setenv("CI_MERGE_REQUEST_DESCRIPTION", "toprope verify --claim refactor")
    monkeypatch.setenv("CI_MERGE_REQUEST_DESCRIPTION_IS_TRUNCATED", "true")
    job = yaml.safe_load((Path(__file__).parent / "earlier/gitlab-ci.yml").read_text())["toprope"]
    code, folder = run_job(repo, job)
    assert code == job["allow_failure"]["exit_codes"]
    assert "policy-changed" in (folder / job["artifacts"]["reports"]["junit"]).read_text()
    verdict = json.loads((folder / ".verification/reports/verdict.json").read_text())
    assert verdict["claim"] == "refactor"
    assert "only the start of the description" in str(verdict["notices"])
