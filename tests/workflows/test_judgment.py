"""Attestations, explanations, approvals, escalations, findings, and the next action."""

import pytest

from tests.repository import policy
from tests.terminal import on_terminal


def attest(repo, rung="diff", *more):
    return repo.run("attest", "--rung", rung, "--note", "read every hunk", *more)


def test_an_attestation_holds_for_its_content_alone(repo):
    repo.begin(policy("true", 'inputs = ["*.toml"]\n[state]\nsurvive_commit = true', ["diff"]))
    assert repo.verify().codes == {"rung-missing"}
    attest(repo)
    repo.commit()
    assert repo.status().outcome == "ready"
    repo.write("README.md", "")
    assert repo.status().reason("stale")["subject"] == "diff"
    attest(repo, "diff", "--fail")
    assert "read every hunk" in repo.status().reason("rung-missing")["message"]


def test_an_attestation_does_not_stand_in_for_a_run(repo):
    assert "only running it" in attest(repo.begin(policy("false")), "tests").err
    assert repo.status().codes == {"attested-not-executed"}
    assert repo.verify().codes == {"gate-failed"}


@pytest.mark.parametrize(
    "rung, note, said",
    [("dif", "x", "did you mean 'diff'"), ("diff", " ", "needs a note"), ("diff", None, "1 MiB")],
)
def test_a_bad_attestation_is_refused(repo, rung, note, said):
    done = repo.begin(policy(rungs=["diff"])).run(
        "attest", "--rung", rung, "--note", note or "x" * (2 << 20)
    )
    assert done.code == 2 and said in done.err


@pytest.fixture
def item(repo):
    repo.begin(policy("sh check.sh") | {"check.sh": "true\n"}).write("check.sh", "exit 0\n")
    return repo.verify().reason("policy-changed")["id"]


def test_an_explanation_reaches_the_person_and_settles_nothing(repo, item):
    assert repo.run("next", "--json").json["command"].startswith(f"toprope explain {item}")
    repo.run("explain", item[:5], "it is quicker")
    assert repo.status().reason("policy-changed")["explanation"] == "it is quicker"
    step = repo.run("next", "--json").json
    assert (step["command"], step["for_a_person"]) == (f"toprope approve {item}", True)
    refused = on_terminal(repo, "approve", item, answer="")
    assert "it is quicker" in refused.out and "+exit 0" in refused.out
    assert (refused.code, repo.status().outcome) == (1, "needs_human")


def test_an_approval_needs_a_terminal_and_holds_while_its_item_is_unchanged(repo, item):
    assert "not a terminal" in repo.spawn("approve", item, stdin="y\n").err
    assert on_terminal(repo, "approve", item, answer="y").code == 0
    repo.write("other", "")
    answer = repo.verify()
    assert (answer.outcome, answer.row(item)["kind"], answer.row(item)["source"]) == (
        "ready",
        "approval",
        "dev",
    )
    repo.write("check.sh", "exit  0\n")
    assert repo.verify().outcome == "needs_human"
    assert "no single item" in repo.run("approve", item).err


def test_an_escalation_waits_for_a_person_whatever_else_changes(repo):
    repo.begin(policy(), "main").run("escalate", "drop the old column?")
    repo.write("new", "")
    repo.git("switch", "-qc", "other")
    reason = repo.verify().reason("escalated")
    on_terminal(repo, "approve", reason["id"], answer="yes")
    assert repo.status().outcome == "ready"
    repo.git("branch", "-f", "main", repo.commit())
    assert [row["name"] for row in repo.verify()["rows"]] == ["tests"]


@pytest.fixture
def finding(repo):
    repo.begin(policy() | {"code": "0"})
    return repo.run(
        "finding", "add", "Off by one", "--path", "code", "--line", "1", "--json", "-C", "."
    ).json["id"]


def test_a_finding_stays_open_until_a_repair_and_returns_if_that_is_undone(repo, finding):
    assert "nothing has changed" in repo.run("finding", "resolve", finding).err
    repo.write("code", "1")
    assert repo.verify().codes == {"finding-open"}
    repo.run("finding", "resolve", finding)
    assert repo.status().outcome == "ready"
    repo.write("code", "0")
    assert repo.run("finding", "list").out == f"{finding} open code:1: Off by one\n"


def test_a_dismissed_finding_is_said_with_ready(repo, finding):
    repo.run("finding", "resolve", finding, "--reason", "it counts from zero")
    answer = repo.verify()
    assert answer.outcome == "ready" and "finding-dismissed" in answer.notices


def test_a_finding_that_outlasts_two_repairs_goes_to_a_person(repo, finding):
    for attempt in "12":
        assert "escalated" not in repo.status().codes
        repo.write("code", attempt)
        repo.run("finding", "resolve", finding)
        repo.run("finding", "add", "off  by one", "--path", "code")
    assert repo.verify().codes == {"escalated"}


def test_a_finding_follows_its_work_and_no_other(repo, finding):
    repo.commit()
    repo.git("switch", "-qc", "continued")
    assert "finding-open" in repo.status().codes
    repo.git("switch", "-qc", "unrelated", "main")
    assert "finding-open" not in repo.status().codes


def test_next_asks_for_repairs_then_runs_then_judgment(repo):
    def step():
        return repo.run("next", "--json").json

    repo.begin(policy("test -e wanted", rungs=["diff"]))
    assert (step()["code"], step()["command"]) == ("gate-missing", "toprope verify")
    repo.verify()
    assert step()["code"] == "gate-failed"
    repo.write("wanted", "")
    repo.verify()
    assert step()["command"].startswith("toprope attest --rung diff")
    attest(repo)
    assert repo.run("next").out.startswith("Stop and report")


def test_next_keeps_the_advice_on_drift(repo):
    repo.begin(policy("touch out")).verify()
    step = repo.run("next", "--json").json
    assert 'outputs = ["out"]' in step["action"] and step["command"] == "toprope verify"
