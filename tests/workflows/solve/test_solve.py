import json
import os
import select
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import jsonschema
import pytest

from tests.manual import CHECKOUT
from tests.model_server import KEY, Reply
from tests.repository import Repo, policy
from tests.reviewing import APART, PASS, SAME, VERIFIER, fail, scripted_agent, settings, solve

FIX = "echo new > app.txt"
TRUSTED = '[review]\nposture = "trusted"'

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("models")]


@pytest.fixture
def project(repo):
    return repo.begin(
        policy("grep -q new app.txt") | {"app.txt": "old\n", ".gitignore": "*.local\n"}
    )


def told(repo, turn):
    return (repo.root.parent / f"prompt{turn}").read_text()


def test_work_is_done_in_a_copy_and_delivered_as_a_patch(project):
    project.write("notes.txt", "the user's own, not committed\n")
    project.write("gone.txt", "to be removed\n")
    edits = (
        r"printf '\0\1' > 'a b.bin'; mkdir d; ln -s ../app.txt d/link;"
        " rm gone.txt; chmod +x notes.txt"
    )
    answer = solve(
        project,
        scripted_agent(project, f"test $TOPROPE_NESTED = 1 && {FIX}; {edits}; git commit -qam x"),
    )
    assert (answer.outcome, answer["rank"], answer["revisions"], answer["applied"]) == (
        "ready",
        "unverified",
        0,
        False,
    )
    assert answer["files"] == ["a b.bin", "app.txt", "d/link", "gone.txt", "notes.txt"]
    assert answer["usage"] == {"calls": 1}
    assert (project.root / "app.txt").read_text() == "old\n"
    assert project.git("rev-parse", "HEAD") == project.base
    assert "the task" in told(project, 0) and "gate-failed" in told(project, 0)
    project.git("apply", answer["patch"])
    assert project.verify()["state"] == answer["state"]


def test_a_refusal_goes_back_to_the_agent_and_apply_applies(project):
    answer = solve(project, scripted_agent(project, "echo wrong > app.txt", FIX), "--apply")
    assert (answer.outcome, answer["revisions"], answer["applied"]) == ("ready", 1, True)
    assert "was refused" in told(project, 1) and project.verify().outcome == "ready"


def test_when_the_revisions_run_out_the_work_comes_with_its_honest_verdict(project):
    answer = solve(project, scripted_agent(project, *["echo wrong >> app.txt"] * 4))
    assert (answer.codes, answer["stopped"], answer["rank"]) == (
        {"gate-failed"},
        "revisions",
        "failed",
    )
    assert Path(answer["patch"]).read_text().count("+wrong") == 3


def test_applying_refused_work_says_so_and_does_not_make_it_ready(repo):
    done = repo.begin(policy()).run(
        "solve", "a task", "--agent", FIX, "--claim", "fix", "--revisions", "0", "--apply"
    )
    assert done.code != 0 and "although the work is not READY" in done.out
    assert repo.verify().outcome != "ready"
    subprocess.run(done.out.rpartition("To undo that: ")[2], shell=True, cwd=repo.root, check=True)
    assert not repo.git("status", "--porcelain")


def test_the_claim_that_the_work_was_started_with_holds_in_the_copy(repo):
    assert repo.begin(policy()).run("start", "--claim", "fix").code == 0
    answer = solve(repo, FIX, "--revisions", "0")
    assert answer["claim"] == "fix" and answer.outcome != "ready"


def test_doing_nothing_is_not_ready_although_the_gates_pass(repo):
    assert solve(repo.begin(policy()), "true", "--revisions", "0").codes == {"no-witness"}


def test_what_solve_saw_of_an_attempt_stays_out_of_the_users_verdicts(repo):
    answer = solve(repo.begin(policy()), "true", "--revisions", "0", "--apply")
    assert answer.codes == {"no-witness"}
    assert repo.verify().outcome == "ready"


def test_an_agent_that_cannot_start_is_not_tried_again(project):
    answer = solve(project, "no-such-agent")
    assert (answer["stopped"], answer["revisions"]) == ("error", 0) and "not found" in answer[
        "problem"
    ]


def test_a_file_that_the_patch_would_not_carry_earns_no_pass(repo):
    repo.begin(policy("test -e pass.local -o -e hidden") | {".gitignore": "*.local\n"})
    answer = solve(repo, "touch pass.local seen; rm -rf .git", "--revisions", "0")
    assert answer.codes == {"gate-failed"} and answer["files"] == ["seen"]


def test_an_edit_that_no_patch_can_carry_is_not_passed_over(repo):
    Repo(repo.root / "vendor").begin({"lib.txt": "old\n"}, branch="main")
    answer = solve(repo.begin(policy()), f"{FIX}; echo new > vendor/lib.txt", "--revisions", "0")
    assert answer.reason("drift")["subject"] == "vendor"


def test_the_copy_runs_its_own_source_despite_an_absolute_path(repo, monkeypatch):
    repo.begin(
        policy("python -c 'import app; assert app.fixed'") | {"src/app.py": "fixed = False\n"}
    )
    monkeypatch.setenv("PYTHONPATH", str(repo.root / "src"))
    assert solve(repo, "echo 'fixed = True' > src/app.py", "--revisions", "0").outcome == "ready"
    assert os.environ["PYTHONPATH"] == str(repo.root / "src")


def test_a_gate_may_name_a_program_in_the_borrowed_environment(repo):
    repo.begin(policy(".venv/bin/check") | {".gitignore": ".venv/\n"})
    repo.write(".venv/pyvenv.cfg", "")
    repo.write(".venv/bin/check", "#!/bin/sh\ngrep -q new app.txt\n")
    (repo.root / ".venv/bin/check").chmod(0o755)
    answer = solve(repo, FIX)
    assert (answer.outcome, answer["files"]) == ("ready", ["app.txt"])


def test_an_item_for_a_person_is_sent_back_once_and_then_handed_over(project):
    edit = f"{FIX}; echo 'timeout_seconds = 5' >> verification.toml"
    answer = solve(project, scripted_agent(project, edit, "echo The task needs it."), "--apply")
    assert (answer.outcome, answer["stopped"], answer["revisions"]) == ("needs_human", "person", 1)
    assert project.verify().reason("policy-changed")["explanation"] == "The task needs it."


def test_a_broken_policy_is_the_agents_to_repair(project):
    agent = scripted_agent(
        project, f"{FIX}; echo '[' >> verification.toml", "git checkout verification.toml"
    )
    assert solve(project, agent).outcome == "ready" and "bad-policy" in told(project, 1)


def test_the_agent_attests_in_its_own_copy(repo):
    repo.begin(policy(rungs=["diff"]))
    agent = scripted_agent(repo, FIX, "toprope attest --rung diff --note 'read it'")
    assert solve(repo, agent).row("diff")["status"] == "PASS" and "rung-missing" in told(repo, 1)


@pytest.mark.parametrize(
    "table, roles, codes",
    [
        (TRUSTED, SAME, {"verifier-not-independent", "witness-not-independent"}),
        (TRUSTED, (*APART, "--witness", "openai/GPT-4o-2024-08-06"), {"witness-not-independent"}),
        ("[review]\nrequire_independent_verifier = true", SAME[:2], {"verifier-not-independent"}),
        ("[review]\nrequire_independent_witness = true", SAME[:2], {"witness-not-independent"}),
    ],
)
def test_without_independence_no_stage_begins(repo, models, table, roles, codes):
    repo.begin(policy("touch ../ran", table))
    done = repo.run("solve", "a task", "--agent", scripted_agent(repo, FIX), *roles, "--events")
    assert (done.code, done.json["type"]) == (2, "finished") and not models.requests
    assert {reason["code"] for reason in done.json["result"]["reasons"]} == codes
    assert (
        not (repo.root.parent / "prompt0").exists()
        and not (repo.root / ".verification" / "patches").exists()
    )


def test_a_failed_review_is_repaired_and_the_run_reads_back(project, models):
    models.script(fail("it lacks a second line"), PASS)
    agent = scripted_agent(project, f"{FIX}; echo $OPENAI_API_KEY", "echo second >> app.txt")
    done = project.run("solve", "a task", "--agent", agent, *APART, "--events", "--apply")
    events = [json.loads(line) for line in done.out.splitlines()]
    validator = jsonschema.Draft202012Validator(
        json.loads((CHECKOUT / "docs/wire/event.schema.json").read_text())
    )
    for event in events:
        validator.validate(event)
    stages = [event["stage"] for event in events if event["type"] == "stage-started"]
    assert stages == [
        "baseline",
        "implement",
        "witness",
        "verify",
        "review",
        "repair",
        "witness",
        "verify",
        "review",
    ]
    assert (done.code, events[-1]["verdict"], events[-1]["delivery"]["rank"]) == (
        0,
        "ready",
        "model",
    )
    assert "it lacks a second line" in told(project, 1)
    assert project.verify().row("review")["verifier_independent"] is True
    story = project.run("replay", events[0]["run"]).out
    assert f"review FAIL by {VERIFIER}: independent" in story and "PASS tests (execution)" in story
    assert not any(
        KEY.encode() in path.read_bytes() for path in project.root.rglob("*") if path.is_file()
    )


def test_a_review_outage_is_no_pass_and_no_work_for_the_agent(project, models):
    models.script(Reply(status=500))
    answer = solve(project, FIX, *APART)
    assert (answer.outcome, answer["revisions"], answer["files"]) == ("blocked", 0, ["app.txt"])


def test_the_budget_is_checked_before_the_agent_and_the_reviewer(project, models):
    assert solve(project, FIX, "--budget", "0")["files"] == []
    answer = solve(project, FIX, *APART, "--budget", "5")
    assert (answer.outcome, answer["stopped"], answer["files"]) == (
        "blocked",
        "budget",
        ["app.txt"],
    )
    assert "unknown" in answer["problem"] and not models.requests


def test_a_patch_that_no_longer_applies_is_kept(project, tmp_path):
    pause = tmp_path / "pause"
    os.mkfifo(pause)

    def edit_while_the_agent_waits():
        with pause.open("w"):
            project.write("app.txt", "mine\n")

    threading.Thread(target=edit_while_the_agent_waits, daemon=True).start()
    settings({"worker": {"command": f"{FIX}; cat {shlex.quote(str(pause))}"}}, "settings.json")
    done = project.run("solve", "a task", "--apply", "--output", "../work.patch")
    assert done.code == 2 and "was not applied" in done.out and "verify: the gates pass" in done.err
    assert (project.root / "app.txt").read_text() == "mine\n"
    assert "+new" in (project.root / "../work.patch").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_agent_and_delivers_its_work(project, tmp_path, number):
    os.mkfifo(alive := tmp_path / "alive")
    agent = f"{FIX}; exec sleep 600 > {shlex.quote(str(alive))}"
    argv = [
        sys.executable,
        "-m",
        "toprope",
        "solve",
        "a task",
        "--agent",
        agent,
        "--json",
        "--apply",
    ]
    with (
        subprocess.Popen(argv, cwd=project.root, stdout=subprocess.PIPE) as process,
        alive.open() as pipe,
    ):
        process.send_signal(number)
        answer = json.loads(process.communicate(timeout=120)[0])
        # The pipe ends once the agent is gone.
        assert select.select([pipe], [], [], 60)[0] and pipe.read() == ""
    assert (process.returncode, answer["verdict"], answer["stopped"]) == (
        130,
        "not_ready",
        "interrupted",
    )
    assert "+new" in Path(answer["patch"]).read_text() and not answer["applied"]
    assert answer["usage"] == {"calls": 1}
