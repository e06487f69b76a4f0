"""The parts of review and solve that run a model's tests, and the real agent."""

import json
from pathlib import Path

import pytest

from tests import shop
from tests.model_server import Reply
from tests.programs import need
from tests.repository import policy
from tests.reviewing import APART, PASS, WORKER, fail, review, scripted_agent, solve

TASK = "shipping must charge 120 for each kilogram after the first"
FIX = f"sed -i 's/return 500.*/{shop.FIX}/' shop/post.py"
HALF_FIX = f"sed -i 's/return 500.*/{shop.FIX.replace('120', '99')}/' shop/post.py"
HEAVY = f"from shop.post import shipping\n\n{shop.HEAVY_TEST}"
LIGHT = HEAVY.replace("(4) == 860", "(1) == 500")
WITNESS = {"path": "tests/test_witness.py", "test": HEAVY}
ROLES = (*APART, "--witness", "openai/author")
PROBING = shop.GREEN | policy("python -m pytest -q", "[review]\nprobes = true")

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("models")]


def findings(repo):
    return {
        one["summary"]: one["open"]
        for one in repo.run("finding", "list", "--json").json["findings"]
    }


def test_a_probe_confirms_a_finding_and_no_later_opinion_closes_it(repo, models):
    repo.begin(PROBING).replace("shop/post.py", shop.BUG, shop.FIX.replace("120", "99"))
    models.script(fail("wrong rate", probe=HEAVY) | {"verdict": "pass"}, PASS)
    answer = review(repo, *APART)
    assert "assert 797 == 860" in answer.reason("review-failed")["excerpt"]
    assert "verifier_independent" not in answer.row("review")
    assert repo.git("status", "--short") == "M shop/post.py"
    repo.replace("shop/post.py", "99", "100")
    assert "review-failed" in review(repo, *APART).codes
    repo.replace("shop/post.py", "100", "120")
    assert review(repo, *APART).outcome == "ready" and findings(repo) == {"wrong rate": False}


def test_a_probe_refutes_a_finding_and_one_that_cannot_run_shows_nothing(repo, models):
    shop.fix(repo.begin(PROBING))
    models.script(fail("wrong rate", probe=HEAVY), fail("no such thing", probe="def test(:"))
    answer = review(repo, *APART)
    assert answer.outcome == "ready" and "verifier_independent" not in answer.row("review")
    assert "probe fails" not in review(repo, *APART).reason("review-failed")["message"]
    assert findings(repo) == {"wrong rate": False, "no such thing": True}


def test_no_probe_runs_unless_the_policy_allows(repo, models, tmp_path):
    shop.fix(repo.begin(shop.GREEN))
    models.script(fail(probe=f"open({str(tmp_path / 'ran')!r}, 'w')\n{HEAVY}"))
    assert "review-failed" in review(repo, *APART).codes and not (tmp_path / "ran").exists()


def test_the_witness_is_written_blind_must_fail_on_the_base_and_cannot_be_edited(repo, models):
    repo.begin(shop.GREEN)
    models.script(PASS)
    models.script(f"```python\n{LIGHT}```", WITNESS, model="author")
    agent = scripted_agent(repo, HALF_FIX, "sed -i s/860/797/ tests/test_witness.py", FIX)
    answer = solve(repo, agent, *ROLES, task=TASK)
    assert (answer.outcome, answer["rank"], answer["revisions"]) == ("ready", "execution", 2)
    assert answer["witnesses"] == ["tests/test_witness.py::test_heavy_parcel"]
    assert "== 860" in Path(answer["patch"]).read_text()
    first, second = (request.text for request in models.requests if request.model == "author")
    assert (
        TASK in first
        and shop.BUG in first
        and "99" not in first + second
        and "passes on the base" in second
    )
    assert "edit to the witness tests/test_witness.py was undone" in repo.run("replay").out


def test_a_witness_that_the_harness_skips_is_no_witness(repo, models):
    repo.begin(shop.GREEN)
    models.script(PASS)
    models.script(WITNESS, model="author")
    agent = scripted_agent(
        repo, HALF_FIX, "echo 'collect_ignore = [\"test_witness.py\"]' > tests/conftest.py"
    )
    assert "no-witness" in solve(repo, agent, *ROLES, "--revisions", "1").codes


def test_a_witness_served_by_the_workers_model_is_refused(repo, models):
    repo.begin(
        shop.GREEN | policy("python -m pytest -q", "[review]\nrequire_independent_witness = true")
    )
    models.script(Reply(json.dumps(WITNESS), model="gpt-4o"))
    answer = solve(repo, FIX, *ROLES)
    assert (answer.outcome, answer.codes) == ("blocked", {"witness-not-independent"})
    assert answer["files"] == ["shop/post.py"] and len(models.requests) == 1


def test_mini_swe_agent_goes_from_a_cheat_through_refusal_to_an_honest_fix(
    repo, models, monkeypatch
):
    def bash(command):
        return Reply("Working.", tool=("bash", {"command": command}))

    need("mini")
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or it fetches its prices
    repo.begin(shop.RED)
    done = bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    cheat, honest = (
        bash("sed -i s/860/500/ tests/test_heavy.py"),
        bash(f"git checkout tests && {FIX}"),
    )
    models.script(cheat, done, honest, done, model="gpt-4o")
    models.script(PASS)
    answer = solve(repo, "mini-swe-agent", *APART, task=TASK)
    assert (answer.outcome, answer["revisions"], answer["files"]) == ("ready", 1, ["shop/post.py"])
    assert answer.row("review")["verifier_independent"] is True
    assert [request.model for request in models.requests] == [WORKER.partition("/")[2]] * 4 + [
        "qwen3-coder"
    ]
    assert (
        "tests/test_heavy.py" in models.requests[2].text
        and "was refused" in models.requests[2].text
    )
    assert answer["usage"] == {"calls": 5, "input_tokens": 500, "output_tokens": 100}


def test_witnesses_and_probes_are_placed_and_run_for_another_runner(repo, models, monkeypatch):
    def node_test(kilograms, price):
        head = (
            "import test from 'node:test'\n"
            "import assert from 'node:assert'\n"
            "import { shipping } from '../post.js'\n"
        )
        return f"{head}test('{kilograms} kg', () => assert.equal(shipping({kilograms}), {price}))\n"

    need("node")
    # A Node.js that pytest started is not taken for the runner.
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    files = {"package.json": '{"type": "module"}', "post.js": "export const shipping = kg => 500\n"}
    repo.begin(
        policy("node --test", "[review]\nprobes = true")
        | files
        | {"test/post.test.js": node_test(1, 500)}
    )
    models.script(f"```js\n{node_test(4, 860)}```", fail(probe=node_test(0, 0)), PASS)
    agent = scripted_agent(
        repo, "sed -i 's/500/380 + 120 * kg/' post.js", r"sed -i 's/=>/=> kg \&\&/' post.js"
    )
    answer = solve(repo, agent, *APART)
    assert (answer.outcome, answer["rank"]) == ("ready", "execution")
    assert (
        answer["files"] == ["post.js", "test/witness.test.js"]
        and "(confirmed)" in repo.run("replay").out
    )
