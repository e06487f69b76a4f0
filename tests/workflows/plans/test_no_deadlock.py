"""For any plan keys and any built-in verifier, an agent that follows the replies gets there."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import shop
from tests.github_server import REPOSITORY
from tests.planning import Planner, runbook, step
from tests.repository import Repo, policy
from toprope.checks.plans.submission import accumulated, gap_in
from toprope.checks.plans.verifiers.registry import BUILT_IN
from toprope.core.plan import Source, Step

KNOWN_KEYS = sorted(
    {name for verifier in BUILT_IN.values() for name in verifier.evidence.model_fields}
)
KEYS = st.lists(
    st.sampled_from(KNOWN_KEYS) | st.text("ab_ é'", min_size=1, max_size=4), max_size=4, unique=True
)
FILES = {
    "docs/glossary.md": "belay\n",
    "out/pytest.txt": "=== 3 passed in 0.1s ===\n",
    "playtest.jsonl": '{"move": 1}\n',
    ".stepproof/round-1-done.txt": "done\n",
}


def world(repo, github, name, files):
    """Make a project in which the work of any step is done.

    Return the true value of each key that an example cannot give.
    """
    github.route("GET", "/health", {"ok": True})
    tables = f"""
        [ci]
        repository = "{REPOSITORY}"
        [plans]
        test_gates = ["tests"]
        databases.default.url = "sqlite:///{repo.root.parent}/app.db"
        services.default.health_url = "{github.url}/health"
    """
    with closing(sqlite3.connect(repo.root.parent / "app.db")) as database:
        database.executescript(
            "CREATE TABLE schema_migrations (version); INSERT INTO schema_migrations VALUES (42)"
        )
    witnessed = name in ("verify_witness", "verify_test_fails")
    plan = Planner(
        repo,
        shop.GREEN | FILES | files | policy("python -m pytest -q" if witnessed else "true", tables),
    )

    def true_values():
        shop.fix_with_test(repo)
        head = repo.commit()
        run = github.add_run(head)
        github.add_job(run, "test", {"Test": "success"})
        github.route("GET", ".*/pulls/7", {"state": "open", "head": {"ref": "work", "sha": head}})
        verdict = repo.verify()
        return dict.fromkeys(("test_run_id", "gate_run_id"), verdict.row("tests")["record"]) | {
            "test_id": "".join(verdict["witnesses"]),
            "commit_sha": head,
            "ci_run_id": run["id"],
            "branch_name": "work",
            "pr_url": f"https://github.com/{REPOSITORY}/pull/7",
        }

    return plan, true_values


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_following_the_replies_gets_there(name, github, tmp_path_factory):
    @settings(max_examples=3)
    @given(keys=KEYS, committed=st.booleans())
    def follow(keys, committed):
        written = step(
            "s1", name.removeprefix("verify_"), required_evidence=keys, on_fail="escalate_human"
        )
        plan, true_values = world(
            Repo(tmp_path_factory.mktemp("plan") / "tree"), github, name, runbook(written)
        )
        example = (plan.start() if committed else plan.declare(written))["current"]["verifier"][
            "example"
        ]
        values = example | true_values()

        reply = plan.submit("s1", **{key: values.get(key, "x") for key in keys[1:]})
        if reply["status"] == "incomplete":
            reply = plan.submit("s1", **{key: values.get(key, "x") for key in reply["missing"]})
        if "toprope approve" in reply["next"] and name == "verify_human_approval":
            plan.approve()
            reply = plan.submit("s1")
        assert reply["status"] == "passed", reply["message"]

    follow()


@settings(max_examples=300)
@given(
    verifier=st.sampled_from(list(BUILT_IN.values())),
    keys=KEYS,
    sent=KEYS,
    source=st.sampled_from(Source),
)
def test_one_reply_names_all_that_the_contract_lacks(verifier, keys, sent, source):
    written, evidence = (
        Step("s1", verifier.name, required_evidence=tuple(keys)),
        dict.fromkeys(sent, "x"),
    )
    gap = gap_in(evidence, evidence, written, source, verifier)
    evidence = accumulated(evidence, {key: verifier.example.get(key, "x") for key in gap.missing})
    assert not gap_in(evidence, {}, written, source, verifier).missing
    assert verifier.evidence.model_validate(evidence)
    assert evidence.keys() >= {*sent, *(keys if source is Source.TEMPLATE else ())}
