import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import toprope
from tests import climb
from tests.climb import ADOPT, ATTESTATIONS, CI, LOCAL, read, refused, succeed
from tests.repository import policy

ONE_GATE = 'required_gates = ["t"]\n[gates.local]\nt = "true"\n'


def test_the_record_and_its_shadow_have_the_ladders_keys(repo):
    repo.begin({"verification.toml": ONE_GATE})
    done = succeed(repo, "run")
    record, shadow = done.json, read(repo, ".verification/shadow/record.v3.json")
    assert done.out == json.dumps(record, indent=2) + "\n"
    assert done.err.startswith("PASS")
    assert set(record) == {
        "schema",
        "recorded_at",
        "authority",
        "repository",
        "gates",
        "verdict",
        "gate_set",
        "drift",
    }
    assert record["repository"] | {"state_id": 0} == {
        "head": repo.base,
        "branch": "work",
        "state_id": 0,
        "dirty": False,
    }
    row = {
        "name": "t",
        "kind": "execution",
        "command": "true",
        "status": "PASS",
        "exit_code": 0,
        "output_tail": "",
    }
    assert record["gates"] == [row | {"duration_s": record["gates"][0]["duration_s"]}]
    assert (shadow["shadow"], "verdict" in shadow, shadow["verifier"]["compatibility"]) == (
        True,
        False,
        "evidence-v3.2",
    )
    definition = "sha256:3dbfa14a07e3ea482c24051066f05e005acc6cee6b48dc99f5d9e686f6b4fac5"
    assert (shadow["gates"][0]["definition_sha256"], shadow["gates"][0]["command"]) == (
        definition,
        "true",
    )
    assert repo.status().outcome == "ready"


def test_every_gate_runs_in_a_shell_and_a_failure_outranks_a_missing_program(repo):
    repo.begin(
        {
            "verification.toml": ONE_GATE
            + 'gone = "no-such-program"\nbad = "echo why && false | cat"\n'
        }
    )
    done = repo.run("run")
    _, gone, bad = done.json["gates"]
    assert (done.code, bad["status"], bad["output_tail"]) == (1, "FAIL", "why\n")
    assert (gone["status"], gone["exit_code"], "output_tail" in gone) == ("BLOCKED", None, False)
    assert repo.run("run", "--gate", "gone=no-such-program").code == 2


def test_a_gate_that_writes_into_the_tree_passes_in_a_blocked_record(repo):
    repo.begin(policy("touch litter"))
    refused(repo.run("run", "--output", LOCAL), 2, "litter")
    record = read(repo, LOCAL)
    assert (record["gates"][0]["status"], record["verdict"], record["drift_paths"]) == (
        "PASS",
        "BLOCKED",
        ["litter"],
    )
    assert record["state_id_after"] != record["repository"]["state_id"]
    (repo.root / "litter").unlink()
    refused(repo.run("compose", LOCAL), 1, "local.json: DRIFT")
    climb.edit(repo, LOCAL, lambda record: record.update(drift=False, verdict="PASS"))
    refused(repo.run("compose", LOCAL), 1, "ledger")


def test_changing_a_file_and_putting_it_back_is_drift(repo):
    repo.begin(policy("echo 2 > a; echo 1 > a") | {"a": "1\n"})
    assert repo.run("run").json["drift_paths"] == ["a"]


def test_declared_outputs_are_no_drift(repo):
    repo.begin(policy("date > out.txt", 'outputs = ["out.txt"]'))
    succeed(repo, "run", "--output", LOCAL)
    succeed(repo, "compose", LOCAL)


@pytest.mark.parametrize(
    ("text", "authority", "args", "word"),
    [
        ("", None, ["--gate", "t=true"], "verification.toml"),
        ("{}", None, ["--gate", "true"], "NAME=COMMAND"),
        ('evidence = "4"\n{}', None, [], "evidence must be one of"),
        (ADOPT + "{}", "{", [], "authority.json"),
        (
            "{}",
            '{"schema": "verification.ladder.authority/1",'
            ' "authority": "verification.ladder.evidence/3"}',
            [],
            "adopt",
        ),
        ('{}[gates.ci.x]\nstep = "x"', None, [], "gates.ci"),
        ('{}a.b = "true"', None, [], "gates.local.a.b"),
        ('judgement_rungs = ["diff"]\n{}', None, [], "judgment_rungs"),
        (ADOPT + '{}[shadow.gates.local]\nt = ""', None, [], "needs a command"),
        (ADOPT + '{}[shadow.gates]\nlocal.t = "a"\nbehavioral.t = "a"', None, [], "twice"),
        (
            ADOPT + '{}[shadow.gates]\nlocal.t = "a"\nci.t = {{step = "a", target = ["runtime"]}}',
            None,
            [],
            "another target",
        ),
        (
            ADOPT
            + '{}[shadow.gates.local.t]\ncommand = "a"\nspec_root = "s"\nspec_files = ["s/../a"]',
            None,
            [],
            "outside",
        ),
        (
            ADOPT + '{}[shadow.gates.local.t]\ncommand = "a"\nspec_files = ["gone"]',
            None,
            [],
            "needs a spec_root",
        ),
        (
            ADOPT
            + '{}[shadow.gates.local.t]\ncommand = "a"\nspec_root = "."\nspec_files = ["gone"]',
            None,
            [],
            "not there",
        ),
        ("{}", None, ["--output", "verification.toml"], "tracked"),
    ],
)
def test_what_is_refused_before_any_gate_starts(repo, home, text, authority, args, word):
    repo.begin({"verification.toml": text.format(ONE_GATE.replace("true", "touch ~/ran"))})
    if authority:
        repo.write(".verification/authority.json", authority)
    refused(repo.run("run", *args), 2, word)
    assert not (home / "ran").exists()


def test_a_faulty_shadow_that_is_not_adopted_only_warns(repo):
    repo.begin({"verification.toml": ONE_GATE + "[shadow.gates.local.t]\ntarget = []\n"})
    assert "no shadow record" in succeed(repo, "run", "--output", LOCAL).err
    succeed(repo, "compose", LOCAL)


def test_records_kept_in_the_tree_do_not_move_the_state(repo):
    climb.begin(repo)
    succeed(repo, "run", "--output", "out/[l]ocal .json")
    succeed(repo, *climb.save(repo), "--output", "ci.json")
    climb.attest_rungs(repo)
    succeed(repo, "compose", "out/[l]ocal .json", "ci.json", ATTESTATIONS, "--output", "all.json")
    assert (repo.status().outcome, repo.git("status", "--short")) == ("ready", "")


def test_attesting_replaces_its_own_row_and_drops_those_of_another_state(v2):
    def names():
        return [row["name"] for row in read(v2, ATTESTATIONS)["gates"]]

    assert not succeed(v2, "attest", "--rung", "task", "--note", "again").out
    assert names() == ["diff", "task"]
    v2.write("a.txt", "three\n")
    succeed(v2, "attest", "--rung", "task", "--note", "anew")
    assert names() == ["task"]
    refused(v2.run("attest", "--rung", "dif", "--note", "x"), 2, "'diff'")
    refused(v2.run("attest", "--rung", "diff", "--note", " "), 2, "note")
    refused(v2.run("attest", "--rung", "diff", "--note", "x", "--output", CI), 2, "executions")


def test_attesting_needs_no_policy(repo):
    repo.begin({"a": ""})
    assert "no policy" in succeed(repo, "attest", "--rung", "diff", "--note", "read").err
    assert succeed(repo, "check", ATTESTATIONS).out.startswith("PASS")


def test_the_skills_script_climbs_with_a_bare_python(repo):
    climb.begin(repo)
    script = Path(toprope.__file__).parent / "skill/bin/verify.py"
    attests = (["attest", "--rung", rung, "--note", "read"] for rung in climb.RUNGS)
    for args in (
        ["run", "--output", LOCAL],
        [*climb.save(repo), "--output", CI],
        *attests,
        ["compose", *climb.RECORDS],
    ):
        done = subprocess.run(
            [sys.executable, "-IS", script, "--repo", ".", *args],
            cwd=repo.root,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr


def test_help_keeps_the_ladders_commands_out_of_the_way(repo):
    assert "compose" not in repo.run("--help").out
    assert "Ladder" in repo.run("compose", "--help").out


def test_a_repository_without_commits_has_records_too(repo):
    succeed(repo, "attest", "--rung", "diff", "--note", "read")
    empty = "sha256:164cd74b8f7fb7dd9859151c9c05e6f28c7e085e168915b6acfa18502116530f"
    assert read(repo, ATTESTATIONS)["repository"]["state_id"] == empty
    repo.write("verification.toml", ONE_GATE)
    succeed(repo, "baseline")
    succeed(repo, "run", "--output", LOCAL)
    refused(repo.run("compose", LOCAL), 1, "the base has no policy")
    refused(repo.run("--repo", "..", "run"), 2, "not in a git repository")


@pytest.mark.slow
def test_attestations_made_at_once_are_all_kept(repo):
    rungs = ["a", "b", "c", "d"]
    repo.begin(policy(rungs=rungs))
    with ThreadPoolExecutor(len(rungs)) as pool:
        assert not any(
            pool.map(
                lambda rung: repo.spawn("attest", "--rung", rung, "--note", "read").code, rungs
            )
        )
    assert sorted(row["name"] for row in read(repo, ATTESTATIONS)["gates"]) == rungs
