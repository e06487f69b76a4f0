import pytest

from tests.github_server import REPOSITORY, WORKFLOW, Reply
from tests.reports.hub import AUTHOR, EARLIER, LATER
from tests.repository import policy
from tests.reviewing import PASS, VERIFIER, WORKER, fail
from toprope.checks.ci.pull_request.description import claim_in
from toprope.checks.ci.pull_request.event import Event, PullRequest
from toprope.checks.ci.pull_request.reviews import read_reviews
from toprope.core.codec import decode
from toprope.system.github import GitHub
from toprope.workflows.pull_request.hosts import patient_github

LONE = "[pull_request]\nlone_maintainer = true\n"
WITH_CI = {
    "verification.toml": f"""
        required_gates = ["image"]
        ci_steps = {{ image = "Build the image" }}
        ci = {{ repository = "{REPOSITORY}", workflow = "{WORKFLOW}", job = "build" }}
    """,
    WORKFLOW: """
        on: pull_request
        jobs:
          build:
            steps:
              - uses: actions/checkout@v6
              - name: Build the image
                run: docker build .
    """,
}


def change(repo, files=None):
    repo.begin(files or policy())
    repo.write("notes.txt", "new\n")
    repo.commit()


def edit_the_policy(repo, rest=""):
    repo.begin(policy(rest=f"timeout_seconds = 50\n{rest}"))
    repo.replace("verification.toml", "= 50", "= 60")
    repo.commit()


def move_main(repo, files):
    repo.git("switch", "-q", "main")
    for name, text in files.items():
        repo.write(name, text)
    tip = repo.commit("meanwhile")
    repo.git("switch", "-q", "work")
    return tip


def test_rungs_are_listed_but_not_required(repo, pull):
    change(repo, policy(rungs=["diff"]))
    job = pull.check()
    assert (job.code, job.outputs["verdict"], job.outputs["base"]) == (0, "ready", repo.base)
    assert (job.verdict.row("diff")["status"], job.verdict.row("diff")["required"]) == (
        "MISSING",
        False,
    )
    assert "READY FOR HUMAN GATE" in job.summary
    assert not (repo.root / ".verification").exists()
    assert not pull.github.requests


def test_a_required_review_is_made_there_and_nothing_passes_without_it(
    repo, pull, models, monkeypatch
):
    change(repo, policy(rest="[review]\nrequired = true\nrequire_independent_verifier = true"))
    job = pull.check()
    assert (job.code, job.verdict.notices & {"review-not-made"}) == (1, {"review-not-made"})
    assert "TOPROPE_VERIFIER" in job.verdict.reason("gate-missing")["next"]
    monkeypatch.setenv("TOPROPE_WORKER", WORKER)
    monkeypatch.setenv("TOPROPE_VERIFIER", WORKER)
    assert "worker's own model" in pull.check().log and not models.requests
    monkeypatch.setenv("TOPROPE_VERIFIER", VERIFIER)
    models.script(fail(), PASS)
    assert "review-failed" in pull.check().verdict.codes
    job = pull.check()
    assert (job.code, job.verdict.row("review")["verifier_independent"]) == (0, True)


def test_a_waived_review_and_a_plan_are_said_to_be_unchecked(repo, pull):
    required = "[review]\nrequired = true\n[plans]\nrequired = true\n"
    change(repo, policy(rest=f"{required}[pull_request]\nmodel_review = false"))
    job = pull.check()
    assert (job.code, job.verdict.row("review")["status"]) == (0, "MISSING")
    assert "review was checked" in job.summary and "requires a plan" in job.summary
    assert [notice["code"] for notice in job.verdict["notices"]].count("plan-unchecked") == 1


def test_no_result_or_approval_in_the_checkouts_ledger_counts(repo, pull, monkeypatch):
    repo.begin(policy('test -n "$HERE"'))
    repo.append("verification.toml", "timeout_seconds = 60\n")
    repo.commit()
    with monkeypatch.context() as patch:
        patch.setenv("HERE", "1")
        patch.setattr("toprope.cli.common.person_agrees", lambda question: True)
        repo.run("approve", repo.verify().reason("policy-changed")["id"])
        assert repo.verify().outcome == "ready"
    job = pull.check()
    assert (job.code, job.verdict.codes) == (1, {"gate-failed", "policy-changed"})


def test_an_item_is_annotated_where_it_is(repo, pull):
    edit_the_policy(repo)
    job = pull.check()
    (warning,) = job.annotations("warning")
    assert (job.code, warning.properties["file"], warning.properties["line"]) == (
        3,
        "verification.toml",
        "5",
    )
    assert "+timeout_seconds = 60" in warning.message
    assert "an approving review of this head" in job.summary
    assert "toprope approve" not in job.summary


@pytest.mark.parametrize(
    "reviews, cleared",
    [
        ([("writer", "APPROVED")], True),
        ([("writer", "APPROVED"), ("writer", "COMMENTED")], True),
        ([("writer", "CHANGES_REQUESTED"), ("writer", "APPROVED")], True),
        ([("reader", "COMMENTED")] * 100 + [(None, "APPROVED"), ("owner", "APPROVED")], True),
        ([("writer", "DISMISSED"), ("owner", "PENDING"), ("owner", "COMMENTED")], False),
        ([(AUTHOR, "APPROVED")], False),
        ([("reader", "CHANGES_REQUESTED"), ("writer", "APPROVED")], True),
    ],
)
def test_a_standing_approval_from_another_writer_clears_an_item(repo, pull, reviews, cleared):
    edit_the_policy(repo)
    for login, state in reviews:
        pull.review(login, state)
    job = pull.check()
    assert job.code == (0 if cleared else 3)
    assert (f"{reviews[-1][0]} (review)" in job.summary) == cleared


def test_each_approval_that_does_not_count_says_why(repo, pull):
    edit_the_policy(repo)
    pull.review("writer", commit=repo.base)
    for login in ("reader", "stranger", "robot[bot]"):
        pull.review(login)
    verdict = pull.check().verdict
    assert verdict.outcome == "needs_human"
    assert [
        n["message"].partition(": ")[2]
        for n in verdict["notices"]
        if n["code"] == "review-not-counted"
    ] == [
        "writer reviewed another commit than this head",
        "reader has no write access",
        "stranger has no write access",
        "robot[bot] is not a person",
    ]


def objections(pull, lone_maintainer=False):
    event = Event(REPOSITORY, decode(PullRequest, pull.described()))
    approvals = read_reviews(GitHub(), event, lone_maintainer).approvals
    return [approval.objection for approval in approvals]


@pytest.mark.parametrize(
    "run, entry, counts",
    [
        ({}, {"event": "labeled"}, True),
        ({"created_at": LATER}, {"event": "labeled"}, False),
        ({"created_at": LATER, "event": "pull_request_review"}, {"event": "labeled"}, True),
        ({}, {"event": "head_ref_force_pushed"}, False),
        ({}, {"event": "base_ref_changed"}, False),
    ],
)
def test_an_approval_that_github_moved_to_this_head_does_not_count(repo, pull, run, entry, counts):
    change(repo)
    pull.start_run(**run)
    pull.start_run(created_at=EARLIER, head_branch="elsewhere")
    pull.timeline += [{"event": "committed"}, entry | {"created_at": LATER, "actor": None}]
    pull.review("writer", at="2026-05-01T12:30:00Z")
    assert (objections(pull) == [""]) == counts


def test_without_the_runs_the_commits_date_stands_in_and_that_is_said(repo, pull):
    edit_the_policy(repo)
    pull.github.route("GET", ".*/actions/runs", Reply({"message": "Not accessible"}, 403))
    pull.review("writer", at=EARLIER)
    pull.review("owner")
    job = pull.check()
    assert (job.code, "actions: read" in job.summary) == (0, True)
    assert "writer approved before the last push" in job.summary


@pytest.mark.parametrize(
    "bot, lone, counts",
    [
        ("Copilot", False, [False, False]),
        ("Copilot", True, [True, True]),
        ("dependabot[bot]", False, [True, True]),
    ],
)
def test_the_person_behind_a_bots_pull_request_is_its_author(repo, pull, bot, lone, counts):
    change(repo)
    pull.fields = {"user": {"login": bot, "type": "Bot"}, "assignees": [{"login": "writer"}]}
    for login in ("owner", AUTHOR):  # the second asked Copilot for a review
        pull.timeline.append({"event": "copilot_work_started", "actor": {"login": login}})
    for login in ("writer", "owner", AUTHOR):
        pull.review(login)
    assert [not objection for objection in objections(pull, lone)] == [*counts, True]


def test_one_reviewers_unreadable_access_voids_no_other_approval(repo, pull):
    change(repo)
    pull.github.route("GET", ".*/owner/permission", Reply({"message": "Forbidden"}, 403))
    pull.review("owner")
    pull.review("writer")
    unknown, other = objections(pull)
    assert ("answered 403" in unknown, other) == (True, "")


def test_a_request_for_changes_outweighs_approvals_and_sends_this_head_back(repo, pull):
    edit_the_policy(repo)
    pull.review("writer")
    pull.review("owner")
    pull.review("owner", "CHANGES_REQUESTED", body="Make it quicker instead.")
    job = pull.check()
    assert (job.code, job.verdict.codes) == (1, {"rejected"})
    assert "Make it quicker instead." in job.verdict.reason("rejected")["message"]
    repo.commit("an answer to it")
    pull.review("writer")
    job = pull.check()
    assert (job.code, "while owner requests changes" in job.summary) == (3, True)


def test_a_rate_limit_is_waited_for(repo, pull, monkeypatch):
    change(repo)
    monkeypatch.setattr("toprope.system.github.time.sleep", lambda seconds: None)
    pull.github.next_replies.append(Reply({}, 429, {"Retry-After": "60"}))
    assert patient_github().get(f"/repos/{REPOSITORY}/pulls/7")["number"] == 7


@pytest.mark.parametrize(
    "description, counts",
    [
        ("<!-- If it is a fix, write:\nCLAIM\n-->", False),
        ("Text <!--\r\nCLAIM\r\n--> text", False),
        ("<!-- never closed\n\nCLAIM", False),
        ("<!-- a hint -->\nCLAIM\n<!-- another -->", True),
        ("It escapes `<!--` now.\nCLAIM\nAnd `-->`.", True),
        ("```\n<!--\n```\nCLAIM", True),
    ],
)
def test_a_command_counts_only_where_a_reader_sees_it(description, counts):
    assert bool(claim_in(description.replace("CLAIM", "toprope verify --claim fix"))) == counts


def test_an_approval_clears_no_failure_and_the_approved_policy_is_run(repo, pull):
    repo.begin(policy())
    repo.replace("verification.toml", '"true"', '"false"')
    repo.commit()
    pull.review("writer")
    assert pull.check().verdict.codes == {"gate-failed"}


def test_a_lone_maintainer_names_the_item_on_this_head(repo, pull):
    edit_the_policy(repo, LONE)
    first = pull.check()
    id = first.verdict.reason("policy-changed")["id"]
    assert f"toprope approve {id}" in first.summary
    pull.review(AUTHOR, "COMMENTED", body=f"toprope approve 0123456789\n> toprope approve {id}")
    pull.review(AUTHOR, "COMMENTED", commit=repo.base, body=f"toprope approve {id}")
    pull.review("reader", "COMMENTED", body=f"toprope approve {id}")
    assert pull.check().code == 3
    pull.review(AUTHOR, "COMMENTED", body=f"The suite got slower.\r\n`toprope approve {id}`\r\n")
    assert pull.check().code == 0


@pytest.mark.parametrize("base", [policy(), {"notes.txt": "no policy yet"}])
def test_a_change_cannot_make_its_author_a_lone_maintainer(repo, pull, base):
    repo.begin(base)
    repo.write("verification.toml", policy(rest=LONE)["verification.toml"])
    repo.commit()
    id = pull.check().verdict.reason("policy-changed")["id"]
    pull.review(AUTHOR, "COMMENTED", body=f"toprope approve {id}")
    job = pull.check()
    assert job.code == 3
    assert "review-not-counted" in job.verdict.notices


def test_the_description_can_make_a_claim_but_not_undo_the_workflows(repo, pull):
    change(repo)
    pull.body = "toprope verify --claim feature"
    assert (pull.check().verdict["claim"], pull.check("--claim", "fix").verdict["claim"]) == (
        "feature",
        "fix",
    )


def test_the_description_carries_the_agents_account(repo, pull):
    edit_the_policy(repo)
    id = repo.verify().reason("policy-changed")["id"]
    pull.body = (
        "Slower suite.\r\n\r\n"
        f'toprope explain {id} "the import test takes 55 s"\r\n'
        'toprope explain 00 "other"'
    )
    job = pull.check()
    assert (job.code, job.verdict.reason("policy-changed")["explanation"]) == (
        3,
        "the import test takes 55 s",
    )


@pytest.mark.parametrize(
    "reply, said",
    [
        (Reply({"message": "Resource not accessible by integration"}, 403), "pull-requests: read"),
        (Reply([{"state": 5}]), "not as documented"),
    ],
)
def test_unreadable_reviews_clear_nothing(repo, pull, reply, said):
    edit_the_policy(repo)
    pull.github.route("GET", ".*/reviews", reply)
    job = pull.check()
    assert job.code == 3
    assert said in job.summary


@pytest.mark.parametrize(
    "conclusion, code", [("success", 0), ("failure", 1), ("skipped", 2), (None, 2)]
)
def test_a_ci_gate_is_read_from_the_same_run(repo, pull, conclusion, code):
    change(repo, WITH_CI)
    move_main(repo, {"other.txt": "theirs"})
    run = pull.github.add_run(
        pull.head, event="pull_request", status="in_progress", conclusion=None
    )
    pull.github.add_job(run, "build", {"Build the image": conclusion})
    repo.git("switch", "-q", "--detach", merge := pull.trial_merge())
    job = pull.check(sha=merge)
    assert (job.code, job.verdict.row("image")["kind"]) == (code, "ci-execution")
    assert ("have job build finish first" in job.summary) == (code == 2)


def test_an_unreadable_run_is_no_pass(repo, pull):
    change(repo, WITH_CI)
    job = pull.check()
    assert job.verdict.codes == {"gate-missing"}
    assert "actions: read" in job.summary


def test_the_trial_merge_is_held_to_the_targets_present_policy(repo, pull):
    change(repo)
    tip = move_main(repo, policy("test ! -f notes.txt"))
    repo.git("switch", "-q", "--detach", pull.trial_merge())
    job = pull.check()
    assert (job.verdict.codes, job.outputs["base"]) == ({"gate-failed"}, tip)


def test_a_head_that_left_the_target_under_an_older_policy_is_blocked(repo, pull):
    change(repo)
    move_main(repo, {"other.txt": "theirs"})
    assert pull.check().outputs["base"] == repo.base
    move_main(repo, policy("test ! -f notes.txt"))
    assert "rebase" in pull.check().verdict.reason("no-base")["next"]


def test_a_checkout_of_something_else_is_blocked(repo, pull):
    change(repo, policy("test ! -f notes.txt"))
    repo.git("switch", "-q", "main")
    job = pull.check()
    assert (job.code, job.verdict.codes) == (2, {"no-base"})


@pytest.mark.slow
@pytest.mark.parametrize(
    "rest, set_up, code",
    [
        ("", lambda path: path.write_text("mended"), 2),
        ("", lambda path: path.unlink(), 2),
        ('[environment]\nbuild = "grep -q mended notes.txt || echo mended > notes.txt"', str, 2),
        ('outputs = ["notes.txt"]', lambda path: path.write_text("mended"), 0),
    ],
)
def test_a_job_that_rewrites_a_committed_file_has_not_tested_the_commit(
    repo, pull, rest, set_up, code
):
    change(repo, policy("! grep new notes.txt", rest))
    set_up(repo.root / "notes.txt")
    job = pull.check()
    assert (job.code, "before testing: notes.txt" in job.summary) == (code, code == 2)


def test_a_gate_writes_to_neither_the_summary_nor_the_outputs(repo, pull):
    gate = 'echo "<!-- open" >> "$GITHUB_STEP_SUMMARY" && echo "a<<b" >> "$GITHUB_OUTPUT"'
    change(repo, policy(gate))
    job = pull.check()
    assert (job.code, "<!--" in job.summary) == (0, False)
    assert "a<<b" not in (pull.temp / "OUTPUT").read_text()


def test_what_a_set_up_step_left_is_named(repo, pull):
    change(repo)
    repo.write("shop.egg-info/PKG-INFO", "Name: shop")
    assert "shop.egg-info/PKG-INFO" in pull.check().log


@pytest.mark.parametrize(
    "event, said",
    [
        ({"name": "pull_request_target"}, "secrets"),
        ({"name": "push"}, "a push event has no pull request"),
        ({"payload": {}}, "names no pull request"),
        ({"payload": {"pull_request": {"number": "7"}}}, "cannot be read"),
    ],
)
def test_another_event_runs_nothing(repo, pull, event, said):
    change(repo, policy("touch ran"))
    job = pull.check(**event)
    assert (job.code, job.outputs) == (2, {"verdict": "blocked"})
    assert said in job.annotations("error")[0].message
    assert not (repo.root / "ran").exists()


def test_a_gates_output_is_never_a_command_to_the_runner(repo, pull):
    said = (
        "::notice::forged\n  ::add-mask::NOT\nFAILED ##[warning]old style, 100%0A\n::endgroup::\n"
    )
    change(repo, policy("cat said; exit 1") | {"said": said})
    job = pull.check()
    assert [command.name for command in job.commands] == ["group", "endgroup", "error"]
    assert "##[warning]old style, 100%0A" in job.annotations("error")[0].message


def test_other_systems_name_the_target(repo):
    change(repo, policy(rungs=["diff"]))
    assert "--target main" in repo.run("pull-request").err
    done = repo.run("pull-request", "--target", "main")
    assert (done.code, "::" in done.out) == (0, False)
    assert "GIT_DEPTH" in repo.run("pull-request", "--target", "origin/main").out
