import re
import sys
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from tests import reviewing
from tests.repository import policy
from tests.workflows.spec import taxes
from toprope.core.records import Kind
from toprope.server.live_page import Verb, add_page

NO = {"words": "Keep the timeout."}


@pytest.fixture
def waiting(repo):
    """A change that edits its policy, so that one item waits for a person."""
    repo.begin(policy())
    repo.append("verification.toml", "timeout_seconds = 60\n")
    return repo.verify().reason("policy-changed")["id"]


def served(repo, monkeypatch, terminal=True):
    app = FastAPI()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: terminal))
        return TestClient(app), add_page(app, repo.root)


def test_a_person_approves_with_the_pages_secret(repo, waiting, monkeypatch):
    client, path = served(repo, monkeypatch)
    assert f"{path}/approve/{waiting}" in client.get(path).text
    assert "Ready for human gate" in client.post(f"{path}/approve/{waiting}").text
    assert repo.status().row(waiting)["source"] == "dev"


@pytest.mark.parametrize("secret", ["wrong", "é"])
def test_another_secret_opens_nothing(repo, waiting, monkeypatch, secret):
    client, path = served(repo, monkeypatch)
    replies = [client.get(f"/page/{secret}{rest}") for rest in ("", "/pulse")]
    replies += [client.post(f"/page/{secret}/{verb}/{waiting}", data=NO) for verb in Verb]
    assert {reply.status_code for reply in replies} == {404}
    assert all(path not in reply.text for reply in [*replies, client.get("/openapi.json")])
    assert repo.status().outcome == "needs_human"


def test_a_server_that_no_person_started_takes_no_answer(repo, waiting, monkeypatch):
    client, path = served(repo, monkeypatch, terminal=False)
    assert "<form" not in client.get(path).text
    assert {client.post(f"{path}/{verb}/{waiting}", data=NO).status_code for verb in Verb} == {403}
    assert repo.status().outcome == "needs_human"


def test_only_the_item_that_was_shown_is_approved(repo, waiting, monkeypatch):
    client, path = served(repo, monkeypatch)
    assert client.post(f"{path}/approve/{waiting[0]}").status_code == 409
    assert client.get(f"{path}/approve/{waiting}").status_code == 405
    assert client.post(f"{path}/approve/{waiting}", data={"seen": "another"}).status_code == 409
    repo.replace("verification.toml", "60", "61")
    reply = client.post(f"{path}/approve/{waiting}")
    assert reply.status_code == 409
    assert "Nothing was approved" in reply.text
    assert "policy-changed" in repo.status().codes


def test_a_form_sent_twice_counts_once_and_may_be_sent_again_later(repo, waiting, monkeypatch):
    client, path = served(repo, monkeypatch)
    for verb in ("approve", "approve", "withdraw", "withdraw", "approve"):
        assert client.post(f"{path}/{verb}/{waiting}", follow_redirects=False).status_code == 303
    assert len(repo.workspace().ledger.records(Kind.APPROVAL)) == 2


def test_a_rejection_needs_words(repo, waiting, monkeypatch):
    client, path = served(repo, monkeypatch)
    reply = client.post(f"{path}/reject/{waiting}", data={"words": " "})
    assert "Nothing was rejected: say what the agent is to do instead." in reply.text
    assert repo.status().outcome == "needs_human"


@pytest.mark.slow
def test_a_person_overrules_the_review_that_was_shown(repo, models, monkeypatch):
    reviewing.changed(repo).verify()
    repo.run("escalate", "Which total?")
    models.script(reviewing.fail())
    verdict = reviewing.review(repo, *reviewing.APART)
    client, path = served(repo, monkeypatch)
    overrule = f"{path}/overrule/{verdict.reason('review-failed')['id']}"
    assert overrule in client.get(path).text
    other = verdict.reason("escalated")["id"]
    assert client.post(f"{path}/overrule/{other}", data=NO).status_code == 409
    assert "Overruled by" in client.post(overrule, data=NO).text
    assert repo.status().outcome == "needs_human"


@pytest.mark.slow
def test_a_failed_spec_test_comes_first_and_its_dispute_is_answered(repo, models, monkeypatch):
    taxes.implement(repo.begin(taxes.FILES), taxes.WRONG)
    taxes.write_spec(repo, models)
    repo.run("escalate", "Which rate?")
    repo.verify()
    client, path = served(repo, monkeypatch)
    assert re.findall(r'<section id="(\w+)"', client.get(path).text)[:2] == ["spec", "decisions"]
    repo.run("dispute", taxes.HALF_UP, "Banks round to even.")
    id = repo.status().reason("disputed")["id"]
    assert "Rejected by" in client.post(f"{path}/reject/{id}", data=NO).text
    client.post(f"{path}/withdraw/{id}")
    client.post(f"{path}/approve/{id}", data=NO)
    assert list(repo.status().codes) == ["escalated"]


def test_the_pulse_moves_with_the_files_and_the_ledger_only(repo, waiting, monkeypatch):
    client, path = served(repo, monkeypatch)
    pulses = [client.get(f"{path}/pulse").text]
    client.get(path)
    assert client.get(f"{path}/pulse").text == pulses[0]
    repo.run("explain", waiting, "the suite is quick now")
    pulses.append(client.get(f"{path}/pulse").text)
    repo.write("notes.txt", "new")
    pulses.append(client.get(f"{path}/pulse").text)
    assert len(set(pulses)) == 3


def test_without_a_policy_the_page_says_so(repo, monkeypatch):
    client, path = served(repo, monkeypatch)
    assert "toprope init" in client.get(path).text
