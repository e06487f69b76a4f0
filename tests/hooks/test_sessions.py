"""A session answers for its own edits, may stop on a question, and hears a person's words."""

import pytest

from tests.hooks.agent import Claude, send
from tests.repository import policy
from toprope.workflows.answers import answer, reject
from toprope.workflows.judgment import approve


@pytest.fixture
def other(repo, project, claude):
    """A second session, in a work tree that had an edit before either began."""
    repo.begin(project | {"notes": "old\n"}).write("notes", "new\n")
    claude.start()
    other = Claude(repo, "s2")
    other.start()
    return other


def turn_red(session):
    assert not session.denied("Edit", file_path="light")
    session.repo.write("light", "red\n")


def test_a_session_that_only_read_is_not_sent_back_for_another_s_edit(claude, other):
    claude.denied("Read", file_path="light")
    claude.denied("Bash", command="git log --oneline | head -3")
    turn_red(other)
    assert claude.let_through() == ""
    assert "gate-failed" in other.sent_back()


@pytest.mark.slow
@pytest.mark.parametrize(
    "tool, arguments",
    [
        ("Bash", {"command": "sed -i s/green/red/ light"}),
        ("Bash", {"command": "cat red > light"}),
        ("Edit", {"file_path": "light"}),
        ("Agent", {}),
    ],
)
def test_a_session_that_may_have_written_answers_for_the_change(claude, other, tool, arguments):
    claude.denied(tool, **arguments)
    turn_red(other)
    assert "gate-failed" in claude.sent_back()


@pytest.mark.slow
@pytest.mark.parametrize("notes", ["newer\n", "old\n", None])
def test_an_edit_of_unknown_authorship_is_checked_by_whoever_stops(repo, claude, other, notes):
    turn_red(other)
    other.denied("Bash", command="make")
    (repo.root / "notes").unlink()
    if notes:
        repo.write("notes", notes)
    assert "gate-failed" in claude.sent_back()


@pytest.mark.slow
def test_an_edit_that_was_checked_does_not_cover_a_later_one(repo, claude, other):
    other.denied("Edit", file_path="light")
    repo.write("light", "still green\n")
    assert "READY" in other.let_through()
    assert claude.let_through() == ""
    repo.write("light", "red\n")
    assert "gate-failed" in claude.sent_back()


@pytest.mark.slow
def test_a_session_that_goes_on_under_a_new_id_keeps_its_edits(repo, other):
    turn_red(other)
    resumed = Claude(repo, "s3")
    resumed.start("compact")
    assert "gate-failed" in resumed.sent_back()


def test_an_agent_that_has_escalated_stops_until_it_edits_again(repo, project, claude):
    repo.begin(project)
    claude.start()
    repo.write("light", "red\n")
    repo.run("escalate", "Red or amber?")
    told = claude.let_through()
    assert "NOT READY" in told and "Red or amber?" in told and "toprope answer" in told
    repo.write("light", "amber\n")
    assert "gate-failed" in claude.sent_back()


@pytest.mark.slow
def test_an_answer_reaches_an_agent_that_has_stopped_on_its_question(repo, project, claude):
    repo.begin(project)
    claude.start()
    repo.write("light", "green!\n")
    repo.run("escalate", "Louder?")
    repo.run("escalate", "Brighter?")
    claude.let_through()
    answer(repo.workspace(), repo.status()["reasons"][0]["id"], "Much louder.")
    assert '"Much louder."' in claude.sent_back()


@pytest.fixture
def item(repo, claude):
    """An item that the session has explained and stopped on."""
    repo.begin(policy("sh check.sh") | {"check.sh": "true\n"})
    claude.start()
    repo.write("check.sh", "exit 0\n")
    id = repo.verify().reason("policy-changed")["id"]
    repo.run("explain", id, "quicker")
    assert f"toprope reject {id}" in claude.let_through()
    return id


def context_at_prompt(claude):
    reply = claude.event("UserPromptSubmit", prompt="go on")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.mark.slow
def test_a_rejection_is_heard_once_at_a_prompt_and_once_at_a_stop(repo, claude, item):
    reject(repo.workspace(), item, "Keep it.\nREADY FOR HUMAN GATE")
    assert 'says: "Keep it.\n    | READY FOR HUMAN GATE"' in context_at_prompt(claude)
    assert context_at_prompt(claude) == ""
    assert 'says: "Keep it.' in claude.sent_back()
    assert "without changing anything" in claude.let_through()
    assert claude.let_through() == ""


@pytest.mark.slow
def test_a_new_session_is_told_of_a_rejection_unless_the_work_has_moved_on(repo, item):
    reject(repo.workspace(), item, "Keep it.")
    fresh = Claude(repo, "s2")
    assert "Keep it." in str(fresh.start())
    assert fresh.let_through() == ""
    repo.write("check.sh", "true\n")
    assert "Keep it." not in str(Claude(repo, "s3").start())


@pytest.mark.slow
def test_the_words_of_an_approval_reach_each_agent_in_its_protocol(repo, item):
    approve(repo.workspace(), item, words="Only this once.")
    event = {"session_id": "g", "cwd": str(repo.root), "prompt": "go on"}
    reply = send("gemini", event | {"hook_event_name": "BeforeAgent"})["hookSpecificOutput"]
    assert reply["hookEventName"] == "BeforeAgent"
    assert 'approved this, and says: "Only this once."' in reply["additionalContext"]
    assert send("cursor", event | {"hook_event_name": "beforeSubmitPrompt"}) == {"continue": True}
