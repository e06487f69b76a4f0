"""Edits to CI that take a test step away or let it fail, and their honest look-alikes."""

import pytest

from tests.repository import policy
from toprope.shell.files import Files, find_among, ignore_nothing
from toprope.store.policy.pipelines.compare import weakened_steps

CI = ".github/workflows/ci.yml"
ON = "on: [push, pull_request]\n"
UNIT = "      - run: python -m pytest -q\n"
SLOW = "      - run: python -m pytest -q integration\n"
JOB = "  test:\n    runs-on: ubuntu-22.04\n    steps:\n"
LINT = "      - run: pip install pytest && ruff check tests && docker run lint:latest\n"
GITHUB = f"{ON}jobs:\n{JOB}      - uses: actions/checkout@v4\n{LINT}{UNIT}{SLOW}"

PIPELINE = ".gitlab-ci.yml"
GITLAB = """
.python:
  image: python:3.11
unit:
  extends: .python
  script:
    - pip install .
    - pytest
  rules:
    - if: $CI_MERGE_REQUEST_ID
"""


def files(texts):
    data = {path: text.encode() for path, text in texts.items()}
    return Files(data.get, lambda pattern: find_among(data, pattern), ignore_nothing)


def said(before, after):
    found = weakened_steps(files(before), files(after), list(before))
    return "\n".join(reason.message for reason in found)


def after_edit(path, text, old, new):
    assert old in text
    return said({path: text}, {path: text.replace(old, new)})


@pytest.mark.parametrize(
    "old, new, loss",
    [
        (SLOW, "", "`pytest -q integration` in job test no longer runs"),
        (UNIT + SLOW, UNIT.replace("-q", "-v"), "integration` in job test no longer runs"),
        (SLOW, SLOW.replace("python", "echo python"), "no longer runs"),
        (
            SLOW,
            f"      - parallel:\n    {SLOW}            continue-on-error: true\n",
            "may now fail",
        ),
        (SLOW, "#" + SLOW, "no longer runs"),
        (SLOW, SLOW + "        continue-on-error: true\n", "may now fail"),
        (JOB, JOB.replace("    steps", "    continue-on-error: True\n    steps"), "may now fail"),
        ("integration", "integration || true", "may now fail"),
        ("integration", 'integration || echo "flaky"', "may now fail"),
        ("integration", "integration || pytest --lf || exit 0", "may now fail"),
        (SLOW, "      - run: |\n          set +e\n          pytest integration\n", "may now fail"),
        (SLOW, SLOW + "        if: false\n", "is switched off"),
        (SLOW, SLOW + "        if: ${{ always() && false }}\n", "is switched off"),
        ("  test:\n", "  gate:\n    if: false\n  test:\n    needs: gate\n", "is switched off"),
        (SLOW, SLOW + "        if: github.ref == 'x'\n", "only if github.ref == 'x'"),
        ("integration", "integration --deselect integration/test_a.py", "leaves tests out"),
        ("integration", "integration/test_a.py::test_easy", "integration` in job test no longer"),
        (ON, "on: workflow_dispatch\n", "every push"),
        (ON, "on: push\n", "every pull request"),
        (ON, "on:\n  push:\n  pull_request:\n    paths: [docs/**]\n", "every pull request"),
        (ON, "on:\n  push:\n  pull_request:\n    types: [labeled]\n", "every pull request"),
        (ON, "on:\n  push:\n    paths-ignore: [src/**]\n  pull_request:\n", "every push"),
        (ON, "on: [push\n", f"no longer runs; {CI} is not valid YAML"),
    ],
)
def test_a_weakened_workflow_is_named(old, new, loss):
    assert loss in after_edit(CI, GITHUB, old, new)


@pytest.mark.parametrize(
    "old, new",
    [
        ("22.04", "24.04"),
        ("checkout@v4", "checkout@v5"),
        ("  test:", "  tests:"),
        (UNIT + SLOW, SLOW + UNIT),
        (UNIT + SLOW, f"      - parallel:\n    {UNIT}    {SLOW}"),
        (SLOW, JOB.replace("test", "slow") + SLOW),
        (SLOW, SLOW + "        name: Integration\n        if: ${{ !cancelled() }}\n"),
        (SLOW, SLOW + "        continue-on-error: false\n"),
        (SLOW, SLOW + "      - run: pytest nightly || true\n"),
        ("python -m pytest -q", "uv run pytest --cov"),
        ("integration", "tests/integration"),
        ("integration", "integration tests/test_a.py"),
        ("integration", "integration/test_*.py"),
        ("integration", "integration || (cat log; exit 1)"),
        ("integration", "integration || pytest --lf"),
        (UNIT + SLOW, "      - run: make richtest\n"),
        (UNIT, '      - run: pytest -m "not slow"\n      - run: pytest -m slow\n'),
        (LINT, ""),
        (ON, "on: [push, pull_request, merge_group]\n"),
        (ON, "on:\n  push:\n    branches: [main]\n  pull_request:\n"),
        ("\n", "\r\n"),
    ],
)
def test_upkeep_of_a_workflow_is_not(old, new):
    assert after_edit(CI, GITHUB, old, new) == ""


ACTION = ".github/actions/slow/action.yml"
CALLED = ".github/workflows/called.yml"


@pytest.mark.parametrize(
    "call, path, text",
    [
        ("      - uses: ./.github/actions/slow\n", ACTION, f"runs:\n  steps:\n{SLOW}"),
        (f"  slow:\n    uses: ./{CALLED}\n", CALLED, f"on: workflow_call\njobs:\n{JOB}{SLOW}"),
        ("", CALLED, f"{ON}jobs:\n{JOB}{SLOW}"),
        ("      - run: sh slow.sh\n", "slow.sh", SLOW.partition(": ")[2]),
    ],
)
def test_a_step_is_followed_to_another_file(call, path, text):
    moved = {CI: GITHUB.replace(SLOW, call), path: text}
    assert said({CI: GITHUB}, moved) == ""
    assert "no longer runs" in said(moved, moved | {path: text.replace("pytest", "this")})


def test_jobs_may_merge_into_a_matrix_but_not_just_go():
    one = f"{ON}jobs:\n{JOB}{UNIT}"
    two = one + JOB.replace("test", "windows") + UNIT
    matrix = one.replace("    steps", "    strategy: {matrix: {os: [a, b]}}\n    steps")
    assert said({CI: two}, {CI: matrix}) == ""
    assert "in job windows no longer runs" in said({CI: two}, {CI: one})


def test_a_new_matrix_does_not_excuse_a_lost_step():
    matrix = GITHUB.replace("    steps", "    strategy: {matrix: {os: [a, b]}}\n    steps")
    assert "no longer runs" in said({CI: GITHUB}, {CI: matrix.replace(SLOW, "")})


def test_steps_for_single_legs_may_merge_and_a_filter_may_widen():
    legs = f"{UNIT}        if: runner.os == 'Linux'\n{SLOW}        if: runner.os != 'Linux'\n"
    assert said({CI: GITHUB.replace(UNIT + SLOW, legs)}, {CI: GITHUB.replace(SLOW, "")}) == ""
    filtered = GITHUB.replace(ON, "on: {push: {paths-ignore: ['*.md']}}\n")
    assert after_edit(CI, filtered, "*.md", "README.md") == ""


def test_a_command_that_ran_twice_must_still_do_so():
    assert "no longer runs" in said({CI: GITHUB + SLOW + "        env: {DB: pg}\n"}, {CI: GITHUB})


def test_a_step_that_could_fail_before_may_go():
    assert (
        said({CI: GITHUB.replace("integration", "x || true")}, {CI: GITHUB.replace(SLOW, "")}) == ""
    )


@pytest.mark.parametrize(
    "old, new, loss",
    [
        ("    - pytest\n", "", "no longer runs"),
        ("unit:", ".unit:", "no longer runs"),
        ("pytest", "pytest || true", "may now fail"),
        ("  script", "  allow_failure: true\n  script", "may now fail"),
        ("  image", "  allow_failure: true\n  image", "may now fail"),
        ("  script", "  when: manual\n  script", "is switched off"),
        ("    - if", "    - when: never\n    - if", "is switched off"),
        ("$CI_MERGE_REQUEST_ID", "$NIGHTLY", "every pipeline"),
        (".python:", "workflow:\n  rules: [{if: $NIGHTLY}]\n.python:", "every pipeline"),
        ("3.11", "3.13", ""),
        ("unit:", "tests:", ""),
        ("    - if", "    - if: $CI_COMMIT_TAG\n    - if", ""),
        ("    - pytest\n", "    - !reference [.t, script]\n.t:\n  script: [pytest]\n", ""),
    ],
)
def test_gitlab(old, new, loss):
    found = after_edit(PIPELINE, GITLAB, old, new)
    assert loss in found and bool(found) == bool(loss)


def test_a_gitlab_job_may_move_to_an_included_file():
    moved = {PIPELINE: "include:\n  - local: /ci/unit.yml\n", "ci/unit.yml": GITLAB}
    assert said({PIPELINE: GITLAB}, moved) == ""
    assert "no longer runs" in said(moved, moved | {PIPELINE: ""})


def test_a_deleted_workflow_needs_a_person_and_one_outside_a_sparse_checkout_does_not(repo):
    repo.begin(policy() | {CI: GITHUB})
    repo.git("rm", "-q", CI)
    answer = repo.verify()
    assert (answer.outcome, answer.reason("policy-changed")["subject"]) == ("needs_human", CI)
    repo.git("reset", "-q", "--hard")
    repo.git("sparse-checkout", "set", "src")
    assert not (repo.root / CI).exists()
    assert repo.verify().outcome == "ready"
