"""Rejecting, answering, withdrawing and overruling, and where an answer holds."""

import pytest

from tests import shop
from tests.repository import Repo, policy
from tests.reviewing import APART, PASS, changed, fail, review
from tests.terminal import on_terminal
from toprope.system.errors import Refusal
from toprope.workflows.answers import answer, overrule, reject, withdraw
from toprope.workflows.judgment import approve
from toprope.workflows.workspace import Workspace


@pytest.fixture
def item(repo):
    repo.begin(policy("sh check.sh") | {"check.sh": "true\n"}).write("check.sh", "exit 0\n")
    return repo.verify().reason("policy-changed")["id"]


def second_work_tree(repo):
    other = object.__new__(Repo)
    other.root = repo.root.parent / "other"
    repo.git("worktree", "add", "-qb", "other", str(other.root), "main")
    other.write("check.sh", "exit 0\n")
    return other


def escalated(repo):
    repo.begin(policy()).run("escalate", "Refuse heavy parcels?")
    return repo.verify().reason("escalated")["id"]


def test_a_rejection_is_the_agent_s_work_until_the_edit_is_altered_or_undone(repo, item):
    reject(repo.workspace(), item, "Keep the script.")
    verdict = repo.status()
    assert verdict.outcome == "not_ready"
    assert (
        'dev rejected this, and says: "Keep the script."' in verdict.reason("rejected")["message"]
    )
    assert repo.run("explain", item, "but it is quicker").code == 2

    repo.write("check.sh", "exit 00\n")
    earlier = repo.verify().reason("policy-changed")["earlier"]
    assert (earlier["kind"], earlier["words"]) == ("rejected", "Keep the script.")
    repo.write("check.sh", "true\n")
    assert repo.verify().outcome == "ready"


@pytest.mark.slow
def test_the_last_answer_rules(repo, item):
    approve(repo.workspace(), item)
    reject(repo.workspace(), item, "On second thought, no.")
    assert repo.status().codes == {"rejected"}
    approve(repo.workspace(), item)
    assert repo.status().outcome == "ready"
    withdraw(repo.workspace(), item[:6])
    assert repo.status().codes == {"policy-changed"}
    with pytest.raises(Refusal, match="no single approval"):
        withdraw(repo.workspace(), item)


@pytest.mark.slow
def test_a_withdrawn_policy_no_longer_rules(repo):
    repo.begin(policy("false")).write("verification.toml", policy("true")["verification.toml"])
    id = repo.status().reason("policy-changed")["id"]
    approve(repo.workspace(), id)
    assert repo.workspace().policy.gates.local["tests"].command == "true"
    withdraw(repo.workspace(), id)
    assert repo.workspace().policy.gates.local["tests"].command == "false"


@pytest.mark.slow
def test_a_lapsed_approval_says_what_changed(repo, item):
    approve(repo.workspace(), item)
    repo.write("check.sh", "exit 0\nrm x\n")
    verdict = repo.status()
    assert verdict.reason("policy-changed")["earlier"]["changed"] == ["the edit now adds `rm x`"]
    assert "approval-lapsed" in verdict.notices


def test_every_answer_holds_in_every_work_tree(repo, item):
    approve(repo.workspace(), item)
    other = second_work_tree(repo)
    assert other.verify().outcome == "ready"
    withdraw(other.workspace(), item)
    assert repo.status().codes == {"policy-changed"}
    reject(repo.workspace(), item, "No.")
    assert other.status().codes == {"rejected"}


@pytest.mark.slow
def test_shared_answers_are_sealed_and_only_read_by_a_verdict(repo, item, tmp_path):
    shared = repo.root / ".git/.verification/answers"
    assert not shared.parent.exists()
    reject(repo.workspace(), item, "No.")
    other = second_work_tree(repo)
    written = shared.parent.stat().st_ctime_ns, shared.stat().st_ctime_ns
    assert other.verify().codes == {"rejected"}
    assert (shared.parent.stat().st_ctime_ns, shared.stat().st_ctime_ns) == written
    assert Workspace(other.root, store=tmp_path / "scratch").answers == []

    shared.write_bytes(shared.read_bytes().replace(b'"rejection"', b'"approval"'))
    assert other.status().codes == {"policy-changed"}
    assert repo.status().codes == {"rejected"}


@pytest.mark.slow
def test_an_answer_that_cannot_be_shared_holds_here_and_says_so(repo, item):
    (repo.root / ".git/.verification").write_text("in the way")
    assert "this work tree only" in on_terminal(repo, "approve", item, answer="y").out
    assert repo.status().outcome == "ready"


@pytest.mark.slow
@pytest.mark.parametrize("acts_by", ["editing", "explaining"])
def test_an_answer_is_the_agent_s_work_until_it_has_acted(repo, acts_by):
    id = escalated(repo)
    repo.run("explain", id, "said before the answer")
    answer(repo.workspace(), id, "Charge double.")
    assert 'dev answered: "Charge double."' in repo.status().reason("rejected")["message"]
    if acts_by == "editing":
        repo.write("prices", "double\n")
    else:
        repo.run("explain", id, "It does so already.")
    verdict = repo.verify()
    (notice,) = (each["message"] for each in verdict["notices"] if each["code"] == "answered")
    assert verdict.outcome == "ready"
    assert "Charge double." in notice and "Refuse heavy parcels?" in notice


@pytest.mark.slow
def test_a_dispute_takes_a_yes_or_a_no_and_a_no_leaves_the_test_standing(repo):
    repo.begin(shop.GREEN).replace("shop/post.py", "500", "450")
    repo.verify()
    repo.run("dispute", "test_light_parcel", "The README says 450.")
    id = repo.status().reason("disputed")["id"]
    with pytest.raises(Refusal, match="a yes or a no"):
        answer(repo.workspace(), id, "Hm.")
    reject(repo.workspace(), id, "The README is old.")
    repo.run("dispute", "test_light_parcel", "But the README!")
    assert "fix the code" in repo.status().reason("rejected")["next"]

    approve(repo.workspace(), id)
    repo.replace("tests/test_post.py", "500", "450")
    (edit,) = repo.verify()["approved"]
    withdraw(repo.workspace(), edit["id"])
    assert repo.status().codes == {"expectation-changed"}


@pytest.mark.slow
def test_a_disclosure_can_be_rejected(repo):
    repo.begin(shop.GREEN).append("shop/post.py", "def track():\n    raise NotImplementedError\n")
    id = repo.verify().reason("stub")["id"]
    repo.run("explain", id, "For later.")
    reject(repo.workspace(), id, "Write it now.")
    verdict = repo.status()
    assert verdict.codes == {"rejected"} and "disclosed" not in verdict


@pytest.mark.slow
def test_no_edit_and_no_outage_clears_a_failed_review(repo, models):
    models.script(fail())
    (finding,) = review(changed(repo, "required = false"), *APART)["reasons"][1:]
    repo.append("app.txt", "\n")
    repo.run("finding", "resolve", finding["subject"].split()[1])
    assert "off by one" in repo.verify().reason("stale")["message"]
    models.script("no verdict", "still none", "none")
    assert "off by one" in review(repo, *APART).reason("stale")["message"]
    models.script(PASS)
    assert review(repo, *APART).outcome == "ready"


@pytest.mark.slow
def test_an_overruled_review_and_its_findings_bar_nothing(repo, models):
    models.script(fail())
    id = review(changed(repo), *APART).reason("review-failed")["id"]
    with pytest.raises(Refusal):
        approve(repo.workspace(), id)
    assert on_terminal(repo, "overrule", "It is inclusive.", answer="y").code == 0
    verdict = repo.status()
    assert verdict.outcome == "ready" and verdict.row("review")["status"] == "FAIL"
    assert verdict["approved"][0]["answer"]["words"] == "It is inclusive."
    withdraw(repo.workspace(), id)
    assert repo.status().codes == {"review-failed", "finding-open"}

    repo.append("app.txt", "\n")
    overrule(repo.workspace(), "It is inclusive.")
    assert repo.verify().codes == {"stale"}  # a required review is still due for the new state


@pytest.mark.slow
def test_each_answer_needs_a_terminal_and_a_yes(repo, item):
    repo.run("escalate", "Why?")
    question = repo.status().reason("escalated")["id"]
    for words in (["reject", item, "No."], ["answer", question, "So."], ["withdraw", item]):
        before = repo.status()
        assert "not a terminal" in repo.spawn(*words, stdin="y\n").err
        assert on_terminal(repo, *words, answer="n").code == 1
        assert repo.status() == before
        assert on_terminal(repo, *words, answer="y").code == 0
        assert repo.status() != before
    assert "not a terminal" in repo.spawn("approve", stdin="a\n").err


def typing(monkeypatch, *lines):
    def next_line(prompt):
        for line in typed:
            return line
        raise EOFError

    typed = iter(lines)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", next_line)


@pytest.mark.slow
def test_approve_without_an_id_goes_through_all_open_items(repo, item, monkeypatch):
    for question in ("One?", "Two?", "Three?"):
        repo.run("escalate", question)
    typing(monkeypatch, "", "what", "a", "r", "Not so.", "s")
    done = repo.run("approve")
    assert "Item 4 of 4" in done.out and "+exit 0" in done.out
    assert done.code == 1 and "2 items left open" in done.out
    verdict = repo.status()
    assert [each["id"] for each in verdict["approved"]] == [item]
    assert "Not so." in verdict.reason("rejected")["message"]


@pytest.mark.slow
def test_an_edit_too_long_for_its_item_is_shown_whole(repo, item, monkeypatch):
    repo.write("check.sh", "true\n" + ": padding\n" * 300 + "exit 0\n")
    repo.write("notes", "no part of it\n")
    typing(monkeypatch, "q")
    shown = repo.run("approve").out
    assert "+exit 0" in shown and "no part of it" not in shown


def test_status_says_when_a_verify_is_running(repo):
    repo.begin(policy()).verify()
    with repo.workspace().store.running():
        assert repo.status()["verifying"] and "A verify is running" in repo.run("status").out
    assert "verifying" not in repo.status()
