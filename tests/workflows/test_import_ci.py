import json

import pytest

from tests import climb
from tests.climb import BOTH_PLACES, STEP, refused, succeed
from tests.github_server import WORKFLOW, Reply, job_object, run_object, serving
from toprope.core.records import Kind
from toprope.system import github as client
from toprope.values import replace
from toprope.workflows import import_ci

GREEN, RED = {STEP: "success"}, {STEP: "failure"}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(client, "RETRY_PAUSES", (0.001, 0.001))
    monkeypatch.setattr(import_ci, "FIRST_PAUSE_SECONDS", 0.001)


@pytest.fixture
def work(repo):
    return climb.begin(repo)


def wheel(repo):
    return repo.status().row("wheel")["status"]


def test_a_local_gate_a_ci_gate_and_rungs_reach_ready_and_an_edit_ends_it(work, github):
    assert "toprope import-ci --wait" in work.verify().reason("gate-missing")["next"]
    run = github.add_run(work.head)
    for number in range(120):
        github.add_job(run, f"other {number}", {})
    github.add_job(run, "build", GREEN)
    assert succeed(work, "import-ci").out.startswith("PASS wheel (ci run 1)")
    climb.attest_rungs(work)
    assert "READY FOR HUMAN GATE" in succeed(work, "status").out
    assert work.status().row("wheel")["kind"] == "ci-execution"
    assert "wheel runs only in CI, so it has no cross-run" in work.run("status").out
    work.write("a.txt", "three\n")
    assert work.status().codes == {"stale"}
    refused(work.run("import-ci"), 2, "a.txt changed since the last commit")


def test_a_ci_pass_does_not_survive_a_commit(repo):
    climb.begin(repo, climb.POLICY + "[state]\nsurvive_commit = true\n")
    succeed(repo, *climb.save(repo))
    repo.commit()
    assert wheel(repo) == "STALE"


def test_runs_of_another_head_workflow_repository_or_event_are_not_found(work, github):
    others = [
        {"head": work.base},
        {"path": "other.yml"},
        {"repository": "else/where"},
        {"event": "pull_request"},
    ]
    for fields in others:
        github.add_job(github.add_run(**{"head": work.head} | fields), "build", GREEN)
    refused(work.run("import-ci"), 2, "no run of", "merge commit")
    refused(work.run("import-ci", "--run-id", 1), 2, f"tested commit {work.base}")
    github.add_job(github.add_run(work.head), "build", GREEN, head_sha=work.base)
    refused(work.run("import-ci"), 2, f"job ran commit {work.base}")
    assert wheel(work) == "MISSING"


def test_the_newest_run_rules_and_an_older_green_one_cannot_be_brought_back(work, github):
    github.add_job(github.add_run(work.head), "build", GREEN)
    github.add_job(run := github.add_run(work.head), "build", RED)
    refused(work.run("import-ci"), 1, "FAIL wheel (ci run 2)")
    succeed(work, "import-ci", "--run-id", 1)
    succeed(work, *climb.save(work, run={"id": 2}))  # a saved file that contradicts GitHub
    assert "actions/runs/2" in work.status().reason("gate-failed")["excerpt"]
    run["run_attempt"] = 2
    github.add_job(run, "build", GREEN)
    answer = work.run("import-ci", "--json").json
    assert [row["source"] for row in answer["rows"] if row["name"] == "wheel"] == [
        "ci run 2, attempt 2"
    ]
    assert "earlier-failure" in {notice["code"] for notice in answer["notices"]}


def test_a_failure_on_one_branch_is_not_hidden_by_a_pass_on_another(work, github):
    github.add_job(github.add_run(work.head), "build", RED)
    github.add_job(github.add_run(work.head, head_branch="copy"), "build", GREEN)
    assert work.run("import-ci", "--output", climb.CI).code == 1
    assert (wheel(work), climb.read(work, climb.CI)["verdict"]) == ("FAIL", "FAIL")


@pytest.mark.parametrize(
    ("here", "in_ci", "expected"),
    [
        ("no-such-program", "success", "PASS"),
        ("false", "success", "FAIL"),
        ("true", "failure", "FAIL"),
        ("true", "skipped", "PASS"),
    ],
)
def test_ci_stands_in_for_what_cannot_run_here_and_hides_no_failure(repo, here, in_ci, expected):
    climb.begin(repo, BOTH_PLACES.replace("test ! -e ~/broken", here))
    repo.run(*climb.save(repo, GREEN | {"Unit": in_ci}))
    assert repo.verify().row("unit")["status"] == expected


def test_tests_that_passed_only_in_ci_still_need_their_cross_run(repo):
    climb.begin(repo, BOTH_PLACES.replace("test ! -e ~/broken", "python -m pytest"))
    succeed(repo, *climb.save(repo, GREEN | {"Unit": "success"}))
    assert "cross-run" in repo.status().reason("gate-missing")["message"]


def test_waiting_follows_a_run_from_before_it_is_listed(work, github):
    run = github.add_run(work.head, status="in_progress", conclusion=None)
    github.add_job(run, "build", {STEP: None})
    refused(work.run("import-ci"), 2, "has not finished", "import-ci --wait")
    refused(work.run("import-ci", "--wait", "--timeout", "0.01"), 2, "The time is up")
    listed = Reply({"workflow_runs": [run]})
    jobs = [
        Reply({"jobs": jobs})
        for jobs in ([], github.jobs, [job_object(run, "build", GREEN | {"Later": None})])
    ]
    limited = Reply({}, 429, {"Retry-After": 0})
    github.next_replies += [
        Reply({"workflow_runs": []}),
        listed,
        jobs[0],
        limited,
        listed,
        jobs[1],
        listed,
        jobs[2],
    ]
    assert succeed(work, "import-ci", "--wait").err.count("Waiting for") == 4
    assert wheel(work) == "PASS"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply({"message": "API rate limit exceeded"}, 403, {"Retry-After": 900}), "rate limit"),
        (Reply(b'{"jobs": [{"name": "bu'), "not whole JSON"),
        (Reply({"jobs": [7]}), "not a GitHub Actions job"),
        (Reply(b" " * (client.LARGEST_ANSWER + 1)), "limit of 8 MiB"),
    ],
)
def test_a_bad_answer_records_nothing(work, github, reply, words):
    github.add_job(github.add_run(work.head), "build", GREEN)
    github.route("GET", ".*/jobs", reply)
    refused(work.run("import-ci"), 2, words)
    assert wheel(work) == "MISSING"


def test_an_api_that_is_gone_records_nothing(work, monkeypatch):
    with serving(monkeypatch):
        pass
    refused(work.run("import-ci"), 2, "cannot reach GitHub")
    assert wheel(work) == "MISSING"


def test_saved_json_is_marked_and_never_counts_in_ci(work, monkeypatch):
    record = succeed(work, *climb.save(work)).json
    assert record["gates"] == [
        {"name": "wheel", "kind": "execution", "step": STEP, "status": "PASS"}
    ]
    assert set(record["source"]) == {"run_id", "event", "conclusion", "url"}
    assert work.status().row("wheel")["source"] == "ci run 1, from a file"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert "never counts in CI" in work.status().reason("inadmissible")["message"]
    refused(work.run(*climb.save(work)), 2, "never counts in CI")


def test_saved_json_counts_only_for_its_commit_with_a_clean_tree(work):
    work.write("a.txt", "three\n")
    assert "clean tree" in succeed(work, *climb.save(work)).err
    assert (
        "not HEAD"
        in succeed(
            work, *climb.save(work, run={"head_sha": work.base}), "--expect-head", work.base
        ).err
    )
    assert wheel(work) == "STALE"
    work.write("a.txt", "two\n")
    assert wheel(work) == "PASS"


def test_a_saved_list_of_jobs_must_be_whole_and_may_lie_in_the_tree(work):
    run = run_object(work.head)
    work.write("run.json", json.dumps(run).encode("utf-16"))
    for total, code in ((2, 2), (1, 0)):
        work.write(
            "jobs.json",
            json.dumps({"total_count": total, "jobs": [job_object(run, "build", GREEN)]}),
        )
        assert work.run("import-ci", "--run", "run.json", "--job", "jobs.json").code == code
    assert wheel(work) == "PASS"


def test_truncated_foreign_or_oversized_files_record_nothing(work):
    for name in ("run", "job"):
        for text in ('{"id": 1, "head_s', "[]", '{"message": "Not Found"}', " " * 2**23 + "{}"):
            args = climb.save(work)
            work.write(f"../{name}.json", text.encode())
            refused(work.run(*args, "--output", climb.CI), 2, f"{name}.json")
    assert (wheel(work), (work.root / climb.CI).exists()) == ("MISSING", False)


def test_a_step_that_was_skipped_blocks_and_no_steps_give_an_empty_record(work):
    done = work.run(*climb.save(work, {STEP: "skipped"}))
    assert (done.code, done.json["gates"][0]["reason"], wheel(work)) == (
        2,
        "step skipped",
        "BLOCKED",
    )
    work.write("verification.toml", 'judgment_rungs = ["diff"]')
    done = work.run(*climb.save(work))
    assert (done.code, done.json["gates"], done.json["verdict"]) == (2, [], "BLOCKED")


def test_a_record_of_a_repository_that_only_the_change_names_is_inadmissible(work):
    work.replace("verification.toml", "crag/belay", "my/fork")
    work.commit()
    succeed(work, *climb.save(work, run={"repository": {"full_name": "my/fork"}}))
    assert (
        "execution provenance: the run belongs to the repository my/fork"
        in work.status().reason("inadmissible")["message"]
    )


@pytest.mark.parametrize(("kind", "name"), [(Kind.EXECUTION, "unit"), (Kind.ATTESTATION, "diff")])
def test_a_record_from_another_verifier_contract_is_inadmissible(work, kind, name):
    climb.write_records(work)
    ledger = work.workspace().ledger
    ledger.append(replace(ledger.records(kind, name)[-1], id="", contract="toprope.evidence/0"))
    assert "verifier identity" in work.status().reason("inadmissible")["message"]


def test_editing_what_a_ci_gate_relies_on_goes_to_a_person(repo):
    steps = f"""
        jobs:
          build:
            steps:
              - uses: ./.github/actions/prepare
              - name: "{STEP}"  # the gate
                working-directory: ci
                run: |
                  echo building
                  sh build.sh
              - run: sh ci/deploy.sh
    """
    relied_on = [WORKFLOW, ".github/actions/prepare/action.yml", "ci/build.sh"]
    climb.begin(
        repo, files=dict.fromkeys([*relied_on, "ci/deploy.sh"], "true\n") | {WORKFLOW: steps}
    )
    for path in (*relied_on, "ci/deploy.sh"):
        repo.append(path, "# edited\n")
    assert {
        one["subject"] for one in repo.status()["reasons"] if one["code"] == "policy-changed"
    } == set(relied_on)


def test_a_job_imports_the_run_that_it_is_part_of(work, github, monkeypatch):
    run = github.add_run("f" * 40, event="pull_request", status="in_progress", conclusion=None)
    github.add_job(run, "build", GREEN)
    for name, value in {"ACTIONS": "true", "RUN_ID": "1", "SHA": work.head}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    assert import_ci.import_own_run(work.workspace(), []) == []
    import_ci.import_own_run(work.workspace(), ["wheel"])
    assert wheel(work) == "PASS"
