"""From shadow records, through activation, to composing under evidence/3."""

import pytest

from tests import climb
from tests.climb import (
    ADOPT,
    ATTESTATIONS,
    CI,
    LOCAL,
    POLICY,
    RECORDS,
    edit,
    figures,
    read,
    refused,
    succeed,
)
from toprope.ladder.writing import record_id

pytestmark = pytest.mark.slow

AUTHORITY = ".verification/authority.json"
BASELINE = ".verification/shadow/baseline.v3.json"
SHADOW = ".verification/shadow/local.v3.json"


def test_adopted_but_not_activated_reports_no_completion(adopted):
    done = adopted.run("compose", *RECORDS)
    assert (done.code, done.out, "toprope activate" in done.err) == (2, "", True)


def test_honest_records_compare_qualify_and_activate(adopted):
    for record in RECORDS:
        assert "DISAGREE" not in succeed(adopted, "compare", record).out
    assert (
        figures(succeed(adopted, "qualify", *RECORDS, "--output", "../q.json"))["M3 QUALIFIED"]
        == "TRUE"
    )
    states = {one["predicate"]: one["state"] for one in read(adopted, "../q.json")["predicates"]}
    assert (len(states), states.pop("artifact chain"), set(states.values())) == (
        13,
        "OUT OF SCOPE",
        {"QUALIFIED"},
    )
    assert figures(succeed(adopted, "activate", *RECORDS))["AUTHORITY SWITCH"] == "TRUE"
    declared = read(adopted, AUTHORITY)
    assert (declared["qualified"], declared["records"], declared["baseline"]) == (
        sorted(states),
        RECORDS,
        BASELINE,
    )
    refused(adopted.run("compose", *RECORDS), 2, "evidence/2 record")
    assert succeed(adopted, "check", LOCAL).out.startswith("PASS")
    # Nothing had to run twice.
    succeed(adopted, "compose", *adopted.root.glob(".verification/activated/*.json"))


def test_a_shadow_that_reads_otherwise_disagrees(adopted):
    edit(adopted, SHADOW, lambda shadow: shadow["gates"][0].update(status="FAIL"))
    refused(adopted.run("compare", LOCAL), 1, "DISAGREE        unit             outcome")
    refused(adopted.run("qualify", *RECORDS), 1, "DISAGREEMENT")
    edit(adopted, SHADOW, lambda shadow: shadow.update(recorded_at="2000-01-01T00:00:00Z"))
    refused(adopted.run("compare", LOCAL), 2, "NOT COMPARABLE", "recorded_at")
    refused(adopted.run("qualify", *RECORDS), 2, "unpaired local.json")
    refused(adopted.run("check", SHADOW), 2, "shadow")


def test_a_substitute_does_not_qualify(adopted):
    succeed(adopted, "run", "--gate", "unit=true", "--output", LOCAL)
    assert read(adopted, SHADOW)["gates"][0]["executed_as"] == "true"
    refused(adopted.run("qualify", *RECORDS), 1, "DISAGREEMENT    definition")


def test_activation_needs_every_gate_and_a_baseline(adopted):
    refused(
        adopted.run("activate", LOCAL, ATTESTATIONS),
        2,
        "wheel: UNCOVERED",
        "ci provenance: UNCOVERED",
    )
    (adopted.root / BASELINE).unlink()
    refused(adopted.run("activate", *RECORDS), 2, "GOVERNING BASELINE MISSING")
    assert not (adopted.root / AUTHORITY).exists()


def test_activation_needs_adoption(v2):
    succeed(v2, "baseline")
    refused(v2.run("activate", *RECORDS), 2, "does not adopt")


def test_the_climb_under_evidence_3(v3):
    done = succeed(v3, "compose", *v3.root.glob(".verification/*.json"))
    assert done.out.splitlines()[0].endswith("  [evidence/3]")
    assert "  * wheel              PASS    execution    ci\n" in done.out
    assert list(figures(done).values()) == ["0", "0", "TRUE", "TRUE", "NONE", "TRUE", "TRUE"]
    assert read(v3, LOCAL)["unpaired"] == ["wheel"]
    assert v3.status().outcome == "ready"
    edit(v3, LOCAL, lambda record: record["verifier"].update(version="9", commit="abc"))
    succeed(v3, "compose", *RECORDS)


def test_a_tracked_file_edited(v3):
    v3.write("a.txt", "three\n")
    done = v3.run("compose", *RECORDS)
    assert (done.code, figures(done)["STALE EVIDENCE"], figures(done)["STATE MATCH"]) == (
        2,
        "3",
        "FALSE",
    )


@pytest.mark.parametrize(
    ("path", "change", "words"),
    [
        (CI, lambda r: r["source"].update(repository="else/where"), ["else/where", "crag/belay"]),
        (CI, lambda r: r["source"].update(job_head_sha="f" * 40), ["f" * 40, "{head}"]),
        (CI, lambda r: r["source"].pop("job_head_sha"), ["no job_head_sha"]),
        (CI, lambda r: r["source"].update(job_run_attempt=2), ["attempt 2, not 1"]),
        (CI, lambda r: r["source"]["steps"][0].update(conclusion="failure"), ["rule of ci step"]),
        (CI, lambda r: r["source"].update(run_id=9, job_run_id=9), ["rule of seal"]),
        (
            LOCAL,
            lambda r: r["verifier"].update(compatibility="evidence-v3.1"),
            ["evidence-v3.1", "evidence-v3.2"],
        ),
        (
            ATTESTATIONS,
            lambda r: r["verifier"].update(compatibility="evidence-v3.1"),
            ["verifier identity"],
        ),
        (LOCAL, lambda r: r["gates"][0].update(record_id="sha256:0"), ["record_id"]),
        (LOCAL, lambda r: r.update(verdict="BLOCKED"), ["record verdict is BLOCKED"]),
        (AUTHORITY, lambda r: r.pop("qualified"), ["not listed there as qualified"]),
    ],
)
def test_an_edited_file_is_refused_for_the_reason_that_names_it(v3, path, change, words):
    edit(v3, path, change)
    done = v3.run("compose", *RECORDS)
    refused(done, 1, *(word.format(head=v3.head) for word in words))
    assert figures(done)["EVIDENCE ADMISSIBLE"] == "FALSE"


def test_a_green_run_of_another_head_leaves_no_record(v3):
    refused(
        v3.run(*climb.save(v3, run={"head_sha": "f" * 40}), "--output", "../other.json"),
        2,
        "f" * 40,
        v3.head,
    )
    assert not (v3.root.parent / "other.json").exists()


def test_deleting_the_activation_falls_back_to_nothing_and_evidence_3_records_restore_it(v3):
    (v3.root / AUTHORITY).unlink()
    refused(v3.run("compose", *RECORDS), 2, "authority.json")
    succeed(v3, "activate", *RECORDS)
    succeed(v3, "compose", *RECORDS)


@pytest.mark.parametrize("name", ["unit", "wheel", "diff", "unheard-of"])
def test_an_execution_under_a_name_that_is_not_its_own_is_inadmissible(v3, name):
    succeed(v3, "run", "--gate", f"{name}=true", "--output", "../custom.json")
    refused(v3.run("compose", *RECORDS, "../custom.json"), 1, f"{name}: inadmissible")


def test_a_failure_shows_as_one_and_cannot_be_forged_away(v3, home):
    v3.write("a.txt", "three\n")
    (home / "broken").touch()
    assert v3.run("run", "--output", LOCAL).code == 1
    refused(v3.run("compose", LOCAL), 1, "* unit               FAIL    execution", "- unit: FAIL")

    def forge(record):
        record["verdict"] = record["gates"][0]["status"] = "PASS"
        record["gates"][0]["record_id"] = record_id(record["gates"][0])

    edit(v3, LOCAL, forge)
    refused(v3.run("compose", LOCAL), 1, "rule of seal")


def test_another_index_is_another_target_and_kept_judgments_are_not_restamped(v3):
    def stage(text):
        v3.write("a.txt", text)
        v3.git("add", "a.txt")
        v3.write("a.txt", "same\n")

    stage("x")
    climb.attest_rungs(v3)
    before = read(v3, ATTESTATIONS)["target_state"]["repository"]["worktree_state"]
    stage("y")
    refused(v3.run("check", ATTESTATIONS), 2, "STALE")
    succeed(v3, "attest", "--rung", "diff", "--note", "again")
    assert read(v3, ATTESTATIONS)["target_state"]["repository"]["worktree_state"] == before
    refused(v3.run("compose", ATTESTATIONS), 1, "task: inadmissible by the rule of target state")


def test_composing_needs_a_baseline_of_this_line_of_work(v3):
    edit(
        v3, BASELINE, lambda baseline: baseline["target_state"]["repository"].update(head="f" * 40)
    )
    refused(v3.run("compose", *RECORDS), 2, "GOVERNING BASELINE MISSING", "not an ancestor")
    (v3.root / BASELINE).unlink()
    refused(v3.run("compose", *RECORDS), 2, "GOVERNING BASELINE MISSING")
    v3.write("a.txt", "three\n")
    refused(v3.run("baseline", "--origin", "reconstructed"), 2, "clean tree")


def test_committing_a_weaker_policy_and_taking_the_baseline_again_erases_nothing(repo):
    climb.activate(climb.begin(repo, ADOPT + POLICY, branch="main"))
    repo.replace("verification.toml", '"unit", "wheel"', '"unit"')
    repo.commit()
    succeed(repo, "baseline")
    climb.write_records(repo)
    done = repo.run("compose", *RECORDS)
    refused(done, 1, "DEFINITION CHANGE PENDING", "policy-changed")
    assert (figures(done)["EVIDENCE ADMISSIBLE"], figures(done)["DEFINITION CHANGE"]) == (
        "TRUE",
        "PENDING",
    )
    refused(repo.run("activate", *RECORDS), 2, "DEFINITION CHANGE PENDING")
