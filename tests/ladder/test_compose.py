"""Under evidence/2."""

import shutil

import pytest

from tests import climb, shop
from tests.climb import (
    ATTESTATIONS,
    CI,
    LOCAL,
    RECORDS,
    STEP,
    edit,
    figures,
    read,
    refused,
    succeed,
)
from toprope.workflows.judgment import approve

TABLE = """
    diff               PASS    attestation  agent
    task               PASS    attestation  agent
  * unit               PASS    execution    local
  * wheel              PASS    execution    ci run 1
  --------------------------------------------------------------
  BLOCKED REQUIRED GATES   0
  STALE EVIDENCE           0
  STATE MATCH              TRUE
  CLEAN CLIMB              TRUE
  --------------------------------------------------------------
  READY FOR HUMAN GATE     TRUE
"""


def test_the_table_and_the_composite(v2):
    state = read(v2, LOCAL)["repository"]["state_id"]
    done = succeed(v2, "compose", *RECORDS, "--output", ".verification/composite.json")
    assert done.out == f"VERIFICATION STATE: {v2.head[:12]} + {state}\n{TABLE}"
    composite = read(v2, ".verification/composite.json")
    assert (composite["schema"], composite["verdict"]) == (
        "verification.ladder.composite/2",
        "COMPLETE",
    )
    assert composite["state"] == {
        "head": v2.head,
        "state_id": state,
        "current_state_id": state,
        "match": True,
    }
    assert composite["rows"][-1] == {
        "gate": "wheel",
        "status": "PASS",
        "kind": "execution",
        "authorities": ["ci run 1"],
    }
    succeed(v2, "compose", *v2.root.glob(".verification/*.json"))
    assert v2.status().outcome == "ready"


def test_what_is_missing_is_named(v2):
    done = v2.run("compose", LOCAL)
    refused(
        done, 1, "  * wheel              MISSING -            no evidence", "- wheel: no evidence"
    )
    assert "- task: not attested for this state" in done.out
    assert figures(done)["BLOCKED REQUIRED GATES"] == "1"


def test_an_edit_stales_every_record(v2):
    v2.write("a.txt", "three\n")
    done = v2.run("compose", *RECORDS)
    assert (done.code, figures(done)["STALE EVIDENCE"], figures(done)["STATE MATCH"]) == (
        2,
        "3",
        "FALSE",
    )
    assert v2.run("check", LOCAL).out.startswith("STALE")
    succeed(v2, "run", "--output", LOCAL)
    done = v2.run("compose", *RECORDS)
    assert (done.code, done.out, "different states" in done.err) == (2, "", True)


def test_an_edit_that_the_ladders_id_misses_stales_them_too(v2):
    v2.git("update-index", "--assume-unchanged", "a.txt")
    v2.write("a.txt", "three\n")
    refused(v2.run("compose", *RECORDS), 2, "does not show")
    refused(v2.run("check", LOCAL), 2, "STALE")


def test_a_required_gate_that_is_only_attested_counts_as_blocked(v2):
    succeed(v2, "attest", "--rung", "wheel", "--note", "it builds")
    done = v2.run("compose", LOCAL, ATTESTATIONS)
    refused(done, 1, "wheel: attested, never executed")
    assert figures(done)["BLOCKED REQUIRED GATES"] == "1"
    succeed(v2, "compose", *RECORDS)


@pytest.mark.parametrize(
    ("name", "rule"), [("unit", "definition"), ("wheel", "permitted authority"), ("diff", "kind")]
)
def test_a_substituted_command_passes_nothing(v2, name, rule):
    succeed(v2, "run", "--gate", f"{name}=true", "--output", ".verification/custom.json")
    refused(
        v2.run("compose", *RECORDS, ".verification/custom.json"),
        1,
        f"{name}: inadmissible by the rule of {rule}",
    )
    assert v2.status().outcome == "ready"  # it takes nothing from the real result either


def test_a_substitute_is_not_made_good_by_editing_its_record(repo):
    climb.begin(repo)
    succeed(repo, "run", "--gate", "unit=true", "--output", LOCAL)
    edit(repo, LOCAL, lambda record: record["gates"][0].update(command="test ! -e ~/broken"))
    refused(repo.run("compose", LOCAL), 1, "rule of definition")
    assert "definition" in repo.status().reason("inadmissible")["message"]


def test_a_local_failure_is_not_hidden_by_a_pass_in_ci(repo, home):
    climb.begin(repo, climb.BOTH_PLACES)
    (home / "broken").touch()
    assert repo.run("run", "--output", LOCAL).code == 1
    succeed(repo, *climb.save(repo, {STEP: "success", "Unit": "success"}), "--output", CI)
    climb.attest_rungs(repo)
    refused(
        repo.run("compose", *RECORDS),
        1,
        "* unit               BLOCKED execution    local, ci run 1",
    )
    refused(repo.run("compose", CI, ATTESTATIONS), 1, "unit: gate-failed")


def test_a_failure_edited_into_a_pass_is_seen(v2, home):
    v2.write("a.txt", "three\n")
    (home / "broken").touch()
    assert v2.run("run", "--output", LOCAL).code == 1
    edit(v2, LOCAL, lambda record: record.update(verdict="PASS"))
    refused(v2.run("check", LOCAL), 1, "do not bear out")
    edit(v2, LOCAL, lambda record: record["gates"][0].update(status="PASS"))
    refused(v2.run("compose", LOCAL), 1, "unit: inadmissible by the rule of seal")
    refused(v2.run("check", LOCAL), 2, "edited")


def test_a_verdict_edited_to_blocked_is_not_ready(v2):
    edit(v2, LOCAL, lambda record: record.update(verdict="BLOCKED"))
    refused(v2.run("compose", *RECORDS), 1, "local.json: record verdict is BLOCKED")


def test_the_ladders_own_records_compose_locally_and_only_what_ran_enters_the_ledger(
    v2, monkeypatch
):
    old = [shutil.copy(v2.root / path, v2.root.parent) for path in RECORDS]
    shutil.rmtree(v2.root / ".verification")
    assert "taken on trust" in succeed(v2, "compose", *old).err
    assert [row["name"] for row in v2.status()["rows"] if row["status"] == "PASS"] == ["unit"]
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    refused(v2.run("compose", *old), 1, "rule of seal")


def test_a_pass_that_toprope_did_not_see_is_run_before_it_counts(v2, home):
    old = [shutil.copy(v2.root / path, v2.root.parent) for path in RECORDS]
    shutil.rmtree(v2.root / ".verification")
    (home / "broken").touch()
    refused(v2.run("compose", *old), 1, "unit: inadmissible by the rule of seal")
    assert v2.status().row("unit")["status"] == "FAIL"


def test_a_weakened_policy_waits_for_a_person(v2):
    v2.replace("verification.toml", '"unit", "wheel"', '"unit"')
    succeed(v2, "run", "--output", LOCAL)
    climb.attest_rungs(v2)
    refused(v2.run("compose", LOCAL, ATTESTATIONS), 1, "policy-changed")
    approve(v2.workspace(), v2.status().reason("policy-changed")["id"])
    succeed(v2, "compose", LOCAL, ATTESTATIONS)


def test_an_open_finding_or_a_failed_judgment_bars_the_way(v2):
    succeed(
        v2,
        "attest",
        "--rung",
        "diff",
        "--note",
        "a stray file",
        "--fail",
        "--output",
        "../other.json",
    )
    succeed(v2, "finding", "add", "the empty cart crashes")
    refused(v2.run("compose", *RECORDS), 1, "a stray file", "finding-open")


@pytest.mark.slow
def test_a_bent_test_is_not_ready(repo):
    repo.begin(shop.RED)
    repo.replace("tests/test_heavy.py", "860", "500")
    succeed(repo, "run", "--output", LOCAL)
    refused(repo.run("compose", LOCAL), 1, "expectation-changed")


@pytest.mark.parametrize(
    "text",
    [
        '{"schema": "verif',
        "[]",
        "{}",
        "[" * 10**5,
        '{"schema": "verification.ladder.evidence/2"}',
        " " * 2**23 + "{}",
    ],
    ids=len,
)
def test_a_file_that_is_no_record_is_refused_by_every_reader(v2, text):
    v2.write("../bad.json", text.encode())
    for command in ("compose", "check", "compare", "qualify", "activate"):
        refused(v2.run(command, "../bad.json"), 2, "bad.json")


def test_a_record_without_one_of_its_fields_is_refused(v2):
    whole = (v2.root / LOCAL).read_text()
    for key in (
        "authority",
        "recorded_at",
        "repository",
        "gates",
        "verdict",
        "name",
        "kind",
        "status",
    ):
        v2.write(LOCAL, whole.replace(f'"{key}":', '"other":'))
        refused(v2.run("compose", *RECORDS), 2, "local.json is not a whole record")
