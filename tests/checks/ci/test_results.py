"""What a run establishes, given its jobs and its workflow file."""

import pytest

from tests.climb import POLICY, STEP, workflow
from tests.github_server import WORKFLOW, job_object, run_object
from toprope.checks.ci.payloads import Job, Jobs, Run
from toprope.checks.ci.results import read_run
from toprope.core.codec import decode
from toprope.store.policy.parse import read_policy
from toprope.system.errors import Refusal

HEAD, MERGE = "a" * 40, "b" * 40
MATRIX = "strategy: {matrix: {os: [linux, mac]}}"
HEAD_REF = 'ref: "${{ github.event.pull_request.head.sha }}"'
PULL_REQUESTS = 'ci_head_events = ["pull_request"]\n' + POLICY


def result(*legs, files=None, run=None, policy=POLICY, whole=True, head=HEAD, own=""):
    """Each leg is a name, the step's conclusion or a list of steps, and perhaps more fields."""
    texts = {"verification.toml": policy} | (workflow() if files is None else files)

    def read(path):
        return texts[path].encode() if path in texts else None

    run = run_object(HEAD) | (run or {})
    jobs = [
        job_object(run, name, steps if isinstance(steps, list) else {STEP: steps}, **dict(*more))
        for name, steps, *more in legs
    ]
    jobs = Jobs([decode(Job, job) for job in jobs], whole, saved=not whole)
    one = read_run(read_policy(read).policy, decode(Run, run), jobs, head, read, own).results[
        "wheel"
    ]
    return f"{one.status}{' pending' * one.pending} {one.problem}".strip()


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("success", "PASS"),
        ("failure", "FAIL"),
        ("timed_out", "FAIL"),
        ("skipped", "BLOCKED step"),
        ("cancelled", "BLOCKED step"),
        ("neutral", "BLOCKED step"),
        (None, "BLOCKED pending"),
        ([(f"{STEP}s", "success")], "BLOCKED step"),
        ([(STEP, "success"), (STEP, "success")], "BLOCKED job 'build' has 2 steps"),
        ([(STEP, "failure"), (STEP, "success")], "FAIL"),
        ([(STEP, "success"), ("Later", "failure")], "PASS"),
    ],
)
def test_only_one_successful_step_of_that_name_passes(steps, expected):
    assert result(("build", steps)).startswith(expected)


@pytest.mark.parametrize(
    ("run", "job", "words"),
    [
        (
            {"repository": {"full_name": "else/where"}},
            {},
            "else/where, and the policy names crag/belay",
        ),
        ({"path": ".github/workflows/other.yml"}, {}, "other.yml"),
        ({"event": "pull_request"}, {}, "merge commit"),
        ({"head_sha": MERGE}, {}, f"{MERGE}, not {HEAD}"),
        ({}, {"head_sha": MERGE}, f"job ran commit {MERGE}, not {HEAD}"),
        ({}, {"head_sha": None}, "no job_head_sha"),
        ({}, {"run_id": 2}, "belongs to run 2"),
        ({"run_attempt": 2}, {"run_attempt": 1}, "attempt 1, not 2"),
    ],
)
def test_a_broken_link_is_named(run, job, words):
    with pytest.raises(Refusal, match=words):
        result(("build", "success", job), run=run, whole=False)


def test_a_cancelled_job_passes_nothing():
    assert (
        result(("build", "success", {"conclusion": "cancelled"}))
        == "BLOCKED job 'build': cancelled"
    )


def test_the_names_are_those_of_the_policy():
    assert (
        result(
            ("build", "success"),
            run={"path": f"{WORKFLOW}@refs/heads/x", "repository": {"full_name": "Crag/Belay"}},
        )
        == "PASS"
    )
    assert "no job 'build'; it has docs" in result(("docs", "success"))
    with pytest.raises(Refusal, match="the job is 'docs'"):
        result(("docs", "success"), whole=False)
    with pytest.raises(Refusal, match=r"\[ci\] table does not name"):
        result(("build", "success"), policy=POLICY.partition("[ci]")[0])


def test_every_leg_of_a_matrix_must_pass():
    linux, files = ("build (linux)", "success"), workflow(MATRIX)
    assert result(linux, ("build (mac)", "success"), ("builder", "failure"), files=files) == "PASS"
    assert result(linux, ("build (mac)", "failure"), files=files).startswith(
        "FAIL step 'Build wheel' of job 'build (mac)'"
    )
    assert result(linux, ("build (mac)", "cancelled"), files=files).startswith("BLOCKED")
    assert "only 1 of the 2 legs" in result(linux, files=files)
    assert result(("build", [], {"conclusion": "skipped"}), files=files).startswith("BLOCKED")
    assert "may not be all the legs" in result(linux, files={}, whole=False)
    assert result(linux, files=files, policy=POLICY.replace('"build"', '"build (linux)"')) == "PASS"


@pytest.mark.parametrize(
    ("matrix", "legs"),
    [
        ("a: [1, 2], b: [x, y], exclude: [{a: 1, b: x}]", 3),
        ("a: [1, 2], include: [{a: 1, extra: z}, {a: 3}]", 3),
        ("include: [{a: 1}, {a: 2}]", 2),
    ],
)
def test_legs_are_counted_with_include_and_exclude(matrix, legs):
    files = workflow(f"strategy: {{matrix: {{{matrix}}}}}")
    passing = [(f"build ({number})", "success") for number in range(legs)]
    assert result(*passing, files=files) == "PASS"
    assert result(*passing[1:], files=files).startswith("BLOCKED only")


def test_legs_with_a_name_of_their_own_are_found_by_the_jobs_key():
    files = {
        WORKFLOW: workflow(f'{MATRIX}, name: "${{{{ matrix.os }}}}"')[WORKFLOW]
        + "  docs: {steps: []}\n"
    }
    assert result(("linux", "success"), ("mac", "success"), ("docs", []), files=files) == "PASS"
    assert result(("linux", "success"), ("mac", "failure"), files=files).startswith("FAIL")


def test_a_partial_re_run_joins_the_attempts():
    first, again = {"run_attempt": 1}, {"files": workflow(MATRIX), "run": {"run_attempt": 2}}
    linux, mac = "build (linux)", "build (mac)"
    assert (
        result((linux, "success", first), (mac, "failure", first), (mac, "success"), **again)
        == "PASS"
    )
    assert result(
        (linux, "failure", first), (mac, "failure", first), (mac, "success"), **again
    ).startswith("FAIL")
    assert result(
        (linux, "success", first), (mac, "success", first), (mac, "failure"), **again
    ).startswith("FAIL")
    assert (
        result(
            ("build", [], first | {"conclusion": "skipped"}),
            (linux, "success"),
            (mac, "success"),
            **again,
        )
        == "PASS"
    )


def test_legs_whose_cut_names_collide_hide_nothing():
    cut, files = (
        f"build ({'x' * 90}...",
        workflow('strategy: {matrix: "${{ fromJSON(needs.a.outputs.b) }}"}'),
    )
    assert result((cut, "success"), (cut, "success"), files=files) == "PASS"
    assert result((cut, "failure"), (cut, "success"), files=files).startswith("FAIL")
    failed = (cut, "failure", {"run_attempt": 1})
    assert "cannot be told apart" in result(
        failed, failed, (cut, "success"), files=files, run={"run_attempt": 2}
    )


def test_continue_on_error_makes_a_steps_success_ambiguous():
    for value in ("true", '"${{ matrix.experimental }}"'):
        assert "continue-on-error" in result(
            ("build", "success"), files=workflow(step=f"continue-on-error: {value}")
        )
    assert result(("build", "success"), files=workflow(step="continue-on-error: false")) == "PASS"
    assert result(("build", "success"), files=workflow("continue-on-error: true")) == "PASS"
    assert result(("build", "failure"), files=workflow("continue-on-error: true")).startswith(
        "FAIL"
    )


@pytest.mark.parametrize(
    "group",
    [
        f"parallel: [{{name: {STEP}, run: make, continue-on-error: true}}]",
        f"continue-on-error: true, parallel: [{{name: {STEP}, run: make}}]",
    ],
)
def test_continue_on_error_is_seen_in_a_parallel_group(group):
    files = {WORKFLOW: f"jobs: {{build: {{steps: [{{{group}}}]}}}}"}
    assert "continue-on-error" in result(("build", "success"), files=files)


@pytest.mark.parametrize("here", [".", "$"])
def test_an_unnamed_step_in_a_called_workflow_is_looked_up_there(here):
    called = "jobs: {inner: {steps: [{run: make, continue-on-error: true}]}}"
    files = {WORKFLOW: f"jobs: {{build: {{uses: {here}/called.yml}}}}", "called.yml": called}
    policy = POLICY.replace(STEP, "Run make").replace('"build"', '"build / inner"')
    assert "continue-on-error" in result(
        ("build / inner", [("Run make", "success")]), files=files, policy=policy
    )


def test_a_job_that_checked_out_something_else_proves_nothing():
    pull_request = {"run": {"event": "pull_request"}, "policy": PULL_REQUESTS}
    assert "merge commit" in result(("build", "success"), **pull_request)
    assert result(("build", "success"), files=workflow(checkout=HEAD_REF), **pull_request) == "PASS"
    assert "fixed ref" in result(("build", "success"), files=workflow(checkout="ref: main"))


def test_the_run_that_toprope_is_part_of_counts_for_the_commit_that_its_job_checked_out():
    inside = {"run": {"event": "pull_request", "status": "in_progress"}, "own": MERGE}
    assert result(("build", "success"), head=MERGE, **inside) == "PASS"
    assert result(("build", "success"), files=workflow(checkout=HEAD_REF), **inside) == "PASS"
    with pytest.raises(Refusal, match=f"tested commit {MERGE}"):
        result(("build", "success"), **inside)
