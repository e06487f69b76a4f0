from functools import partial

import jsonschema
import pytest

from tests.planning import HINT, Planner, project, runbook, step
from toprope.workflows.plans.catalogue import Catalogue
from toprope.workflows.plans.matching import matching

HEAD = "template_id: team\nname: Team\nsteps:\n"
STEP = "  - step_id: s1\n    verification_method: verify_file_exists\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def test_verifiers_say_what_they_need_even_outside_a_repository(repo, tmp_path):
    listed = repo.run("-C", tmp_path, "verifiers", "--json").json["verifiers"]
    assert len(listed) == 22
    for verifier in listed:
        jsonschema.validate(verifier["example"], verifier["evidence"])
        assert verifier["description"] and verifier["obtain"].keys() == set(
            verifier["evidence"]["required"]
        )
    (one,) = repo.run("verifiers", "verify_tests_green", "--json").json["verifiers"]
    assert one["evidence"]["required"] == ["test_run_id"]
    assert "verify_ci_green" in repo.run("verifiers", "ci-green").err


def test_a_runbook_view_shows_what_each_verifier_needs(repo):
    Planner(repo, runbook(step("s1", "tests_green", required_evidence=["test_output_hash"])))
    view = repo.run("runbooks", "team", "--json").json
    assert view["steps"][0]["verifier"]["evidence"]["required"] == ["test_run_id"] and view[
        "hints"
    ] == [HINT]
    assert "test_output_hash: the runbook requires it" in repo.run("runbooks", "team").out


@pytest.mark.parametrize(
    "text, line, cause",
    [
        (HEAD + "  - step_id: [s1\n    description: x\n", 5, "not valid YAML"),
        (HEAD + "\t- step_id: s1\n", 4, "not tabs"),
        (
            HEAD + STEP + "    timeout_seconds: soon\n",
            6,
            "steps[0].timeout_seconds must be a whole number, not 'soon'",
        ),
        (HEAD + STEP + "    allowed_tools: Edit\n", 6, "must be a list"),
        (HEAD + STEP + "    on_fail: ignore\n", 6, "'escalate_human'"),
        (HEAD + STEP + "    expect:\n      min_line: 3\n", 7, "nothing that this verifier takes"),
        (HEAD + STEP + "    step_id: s2\n", 6, "given twice"),
        (HEAD + STEP + STEP, 6, "repeats 's1'"),
        (HEAD + STEP + "  - step_id: s2\n", 6, "steps[1].verification_method is missing"),
        (HEAD + STEP + "---\nname: x\n", 7, "second document"),
        (HEAD + STEP + "x: !!python/name:os.system ''\n", 6, "not allowed"),
        (HEAD + STEP + "x: \x07\n", 6, "control character"),
        (HEAD + STEP + "x: &x [*x]\n", 6, "alias"),
        (BOMB + HEAD + STEP, 6, "aliases expand this beyond the limit of 1 MiB"),
        (HEAD + "  " + "[" * 100_000, 4, "64 levels"),
        ("- team\n", 1, "must be a mapping"),
    ],
    ids=range(16),
)
def test_a_bad_runbook_gets_file_line_and_cause(repo, text, line, cause):
    repo.write(".stepproof/runbooks/bad.yaml", text.encode())
    done = repo.run("runbooks", "--check")
    assert (
        done.code == 2
        and f".stepproof/runbooks/bad.yaml, line {line}: " in done.out
        and cause in done.out
    )


@pytest.mark.parametrize(
    "text, said",
    [
        ('{\n\t"intent": "x",\n\t"steps": 5\n}', "plan.json, line 3: steps must be a list"),
        ('{\n"intent": "x",\n}', "plan.json, line 3: this is not valid JSON"),
        ("[" * 100_000, "64 levels"),
        ("#" * 2**21, "1 MiB"),
    ],
    ids=range(4),
)
def test_so_does_a_bad_plan(repo, text, said):
    Planner(repo).repo.write("plan.json", text.encode())
    assert said in repo.run("plan", "declare", "plan.json").err


def test_yaml_means_what_it_says_however_it_is_saved(repo):
    text = (
        HEAD
        + "  - &one\n    step_id: no\n"
        + "    verification_method: verify_file_exists\n    allowed_tools:\n"
    )
    text += "  - {<<: *one, step_id: 2, expect: {min_lines: 3}}\nversion: 1.10\nshadow: yes\n"
    Planner(repo, {".toprope/runbooks/a.yml": text.replace("\n", "\r\n").encode("utf-16")})
    view = repo.run("runbooks", "team", "--json").json
    assert (view["version"], view["shadow"]) == ("1.10", True)
    assert [(one["step_id"], one["expect"]) for one in view["steps"]] == [
        ("no", {}),
        ("2", {"min_lines": 3}),
    ]


def test_check_says_what_is_not_enforced(repo):
    written = step(
        "s1", "smoke_logs", verification_tier="tier2", denied_tool=["psql"], on_fail_max_retries=2
    )
    Planner(repo, runbook(written))
    done = repo.run("runbooks", "--check")
    assert done.code == 0
    for said in (
        "tier2 is not enforced",
        "did you mean 'denied_tools'",
        "max_retries is not enforced",
        "attestation",
    ):
        assert said in done.out


def test_a_broken_runbook_is_listed_as_such_and_spoils_no_other(repo):
    Planner(
        repo,
        runbook(step("s1", "file_exists"))
        | {".stepproof/runbooks/x.yaml": "template_id: bad\nsteps: ["},
    )
    listed = repo.run("runbooks", "--json").json
    ids = [one["template_id"] for one in listed["runbooks"]]
    assert ids == ["bug-fix", "database-migration", "feature", "release", "team"]
    assert (
        "x.yaml, line" in listed["errors"][0]
        and "x.yaml, line" in repo.run("plan", "start", "bad").err
    )


@pytest.mark.parametrize(
    "folder, plans", [("examples", ""), ("ops/books", 'runbooks = "ops/books/"')]
)
def test_runbooks_are_found_where_teams_keep_them(repo, folder, plans):
    files = {f"{folder}/team.yaml": HEAD + STEP, "examples/compose.yaml": "services: {}\n"}
    Planner(repo, project(plans) | files).start()
    assert repo.run("runbooks", "--check").code == 0


def test_stepproofs_variable_chooses_only_within_the_repository(repo, monkeypatch):
    Planner(repo, {"ops/team.yaml": HEAD + STEP})
    monkeypatch.setenv("STEPPROOF_RUNBOOKS_DIR", str(repo.root / "ops"))
    assert repo.run("runbooks", "team").code == 0
    monkeypatch.setenv("STEPPROOF_RUNBOOKS_DIR", str(repo.root.parent))
    assert "outside the repository" in repo.run("runbooks").err


def test_which_runbook_knows_the_projects_own(repo):
    Planner(repo, runbook(step("s1", "file_exists"), description="Refresh the glossary"))
    which = partial(matching, runbooks=Catalogue(repo.workspace()).usable())
    intents = ["update our glossary", "fix the discount bug", "run the database migrations", "zzz"]
    assert [which(intent).recommended for intent in intents] == [
        "team",
        "bug-fix",
        "database-migration",
        None,
    ]


def test_the_built_in_runbooks_have_nothing_to_be_warned_of(repo):
    for name in ("bug-fix", "database-migration", "feature", "release"):
        assert repo.run("runbooks", name, "--json").json["hints"] == []
