import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
import uvicorn

from tests import reviewing
from tests.manual import CHECKOUT, commands
from tests.planning import DEADLOCK, HINT, Planner, runbook, step
from toprope.server.http import ROUTES, application


def client(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False, verify=False)


@pytest.fixture
def api(repo):
    server = uvicorn.Server(uvicorn.Config(application(repo.root, "sesame"), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        with client(url, "sesame") as connected:
            yield connected
        server.should_exit = True
        thread.join()


@contextmanager
def serving(repo, **variables):
    """The command itself, as the manual gives it."""
    (arguments,) = commands("docs/mcp-and-http.md")
    argv = [sys.executable, "-m", "toprope", *arguments]
    options = {
        "cwd": repo.root,
        "env": os.environ | variables,
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
    }
    with subprocess.Popen(argv, **options) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.kill()


def complete(api, run, id, **evidence):
    return api.post(f"/runs/{run}/steps/{id}/complete", json={"evidence": evidence})


def test_the_deadlock_ends_in_a_passed_step(repo, api):
    Planner(repo)
    declared = api.post("/plans/declare", json=DEADLOCK).json()
    assert (declared["hints"], declared["steps"]) == ([HINT], 1) and declared[
        "template_id"
    ].startswith("rb-declared-")
    run = declared["run"]["run_id"]
    first = complete(api, run, "s1", test_output_hash="abc")
    assert (first.status_code, first.json()["missing"], first.json()["hints"]) == (
        200,
        ["test_run_id"],
        [HINT],
    )
    second = complete(
        api, run, "s1", test_run_id=api.post("/verify").json()["rows"][0]["record"]
    ).json()
    assert (second["verification_result"]["status"], second["run"]["status"]) == (
        "pass",
        "completed",
    )
    assert api.get("/status").json() == repo.status()


def test_a_review_heeds_the_users_own_demand_for_independence(repo, api, models):
    reviewing.changed(repo)
    reviewing.settings(
        'worker = "openai/one"\nverifier = "openai/one"\nrequire_independent_verifier = true'
    )
    assert [reason["code"] for reason in api.post("/review").json()["reasons"]] == [
        "verifier-not-independent"
    ]
    assert not models.requests


def test_stepproofs_routes_and_statuses(repo, api):
    Planner(repo, runbook(step("s1", "file_exists", max_ring=1), step("s2", "git_commit")))
    assert "verify_ci_green" in api.get("/health").json()["verifier_methods"]
    assert api.get("/runbooks").json()["runbooks"][-1]["steps_count"] == 2
    assert (
        api.get("/runbooks/team").json()["steps"][0]["verifier"]
        in api.get("/verifiers").json()["verifiers"]
    )
    assert {
        api.get(path).status_code for path in ("/runbooks/x", "/runs/x", "/verifiers/x", "/plan")
    } == {404}
    assert api.post("/runs", json={}).status_code == 422
    assert (
        api.post("/runs", json={"template_id": "team", "environment": "local"}).status_code == 400
    )
    rejected = api.post("/plans/declare", json={"intent": "x", "steps": [step("s1", "nothing")]})
    assert (rejected.status_code, rejected.json()["detail"]["errors"][0]["step_id"]) == (422, "s1")

    run = api.post("/runs", json={"template_id": "team", "owner_id": "me"}).json()["run_id"]
    assert api.post("/runs", json={"template_id": "team"}).status_code == 409
    assert complete(api, run, "s2", commit_sha="HEAD").status_code == 409
    assert complete(api, run, "s1", path="nope").json()["verification_result"]["status"] == "fail"
    assert (
        api.post(f"/runs/{run}/heartbeat", json={"ttl_seconds": 900}).json()["ttl_seconds"] == 900
    )
    assert api.post("/policy/evaluate", json={}).json()["decision"] == "allow"
    for asked in (
        {"tool": "psql"},
        {"tool": "deploy_cli"},
        {"tool": "Bash"},
        {"tool": "Edit", "ring": 2},
    ):
        assert api.post("/policy/evaluate", json=asked).json()["decision"] == "deny"
    assert [one["status"] for one in api.get(f"/runs/{run}").json()["steps"]] == [
        "failed",
        "pending",
    ]

    assert (
        api.post(f"/runs/{run}/abandon", params={"reason": "enough"}).json()["reason"] == "enough"
    )
    assert api.post(f"/runs/{run}/abandon").json()["abandoned"] is False
    assert complete(api, run, "s1", path="app.py").status_code == 409
    assert [one["status"] for one in api.get("/runs").json()["runs"]] == ["abandoned"]
    actions = [
        event["action_type"] for event in api.get("/audit", params={"run_id": run}).json()["events"]
    ]
    assert actions[-1] == "run.start" and {"step.complete", "scope", "run.abandon"} < set(actions)


def test_token_host_and_size_are_checked_and_no_route_approves(repo, api):
    Planner(repo)
    for route in ROUTES.keys() - {"GET /health"}:
        assert (
            api.request(*route.split(), headers={"Authorization": "Bearer sesam"}).status_code
            == 401
        )
    assert api.get("/status", headers={"Host": "localhost.example.com"}).status_code == 400
    large = b" " * (8 * 2**20 + 1)
    assert {api.post("/verify", content=body).status_code for body in (large, iter([large]))} == {
        413
    }
    for body in (b"{", b'{"rung": NaN, "note": "\\ud800"}'):
        assert (
            api.post(
                "/attest", content=body, headers={"Content-Type": "application/json"}
            ).status_code
            == 422
        )

    paths = api.get("/openapi.json").json()["paths"]
    assert paths.keys() == {route.split()[1] for route in ROUTES} and not [
        path for path in paths if "approve" in path
    ]
    manual = (CHECKOUT / "docs/mcp-and-http.md").read_text()
    assert not [route for route in ROUTES if f"`{route}`" not in manual]


@pytest.mark.slow
def test_twenty_clients_lose_nothing_and_the_plan_survives_a_restart(repo):
    plan = Planner(repo)
    run = plan.declare(step("s1", "file_exists"), step("s2", "file_exists"))["plan_id"]
    with serving(repo) as printed, client(printed["url"], printed["token"]) as api:

        def send(n):
            if n % 5:
                return complete(api, run, "s1", path="nope", **{f"key{n}": n}).json()["status"]
            return repo.spawn(
                "plan", "step", "s1", "-e", "path=nope", "-e", f"key{n}=1", "--json"
            ).json["status"]

        with ThreadPoolExecutor(20) as pool:
            assert set(pool.map(send, range(20))) == {"failed"}
        complete(api, run, "s1", path="app.py")

    with serving(repo, TOPROPE_TOKEN="mine") as printed, client(printed["url"], "mine") as api:
        shown = api.get(f"/runs/{run}").json()
        assert (shown["steps"][0]["attempts"], len(shown["steps"][0]["evidence"])) == (21, 21)
        assert complete(api, run, "s2", path="app.py").json()["run"]["status"] == "completed"

        id = api.post("/escalate", json={"text": "drop the table?"}).json()["id"]
        assert api.get(printed["page"]).status_code == 200
        assert api.post(f"/page/mine/approve/{id}").status_code == 404
        assert (
            api.post(f"{printed['page']}/approve/{id}").status_code == 403
        )  # it was not started on a terminal
        assert api.post("/verify").json()["verdict"] == "needs_human"


def test_a_port_that_is_taken_is_a_clear_error(repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = repo.run("serve", "--port", taken.getsockname()[1])
    assert done.code == 2 and "--port 0" in done.err


@pytest.mark.parametrize("origin", ["https://example.com", "null", "http://127.0.0.1:1", ""])
def test_a_request_from_another_web_page_is_refused_even_with_the_token(repo, api, origin):
    Planner(repo)
    fault = {"summary": "a leak"}
    assert api.post("/findings", json=fault, headers={"Origin": origin}).status_code == 403
    assert api.get("/findings").json() == {"findings": []}
    own = str(api.base_url).rstrip("/")
    assert api.post("/findings", json=fault, headers={"Origin": own}).status_code == 200
