from tests import reviewing
from tests.manual import blocks
from tests.repository import policy
from toprope.workflows.history import diff
from toprope.workflows.history.diff import diff_of
from toprope.workflows.history.report import report

NUMBERS = "".join(f"line {number}\n" for number in range(1, 31))


def files_of(repo, unrun=None):
    return {file.path: file for file in diff_of(repo.workspace(), unrun or {})}


def test_lines_keep_their_numbers_and_unrun_ones_are_marked(repo):
    repo.begin(policy() | {"a.py": "x", "b.py": NUMBERS.replace("line 1\n", "form\x0cfeed\n")})
    repo.write("a.py", "y")
    repo.replace("b.py", "line 5\n", "five\nmore\n")
    repo.commit()
    repo.replace("b.py", "line 30\n", "")
    files = files_of(repo, {"b.py": [6]})
    assert list(files) == ["b.py", "a.py"]
    changed = [
        [(one.old, one.new, one.text, one.unrun) for one in hunk if one.mark != "same"]
        for hunk in files["b.py"].hunks
    ]
    assert changed == [
        [(5, None, "line 5", False), (None, 5, "five", False), (None, 6, "more", True)],
        [(30, None, "line 30", False)],
    ]
    assert (
        files["b.py"].added,
        files["b.py"].removed,
        files["b.py"].unrun,
        files["b.py"].first_edit,
    ) == (2, 2, 1, 5)


def test_every_kind_of_change_is_listed(repo):
    repo.begin(policy() | {"old": NUMBERS, "gone": "x\n", "run.sh": "true\n", "dos": "a\nb\n"})
    repo.git("mv", "old", "new")
    repo.git("rm", "-q", "gone")
    (repo.root / "run.sh").chmod(0o755)
    for name, data in {
        "dos": b"a\r\nb\r\n",
        "image": b"\0",
        "latin": b"\xe9\n",
        "huge": b"x" * 600_000,
    }.items():
        repo.write(name, data)
    repo.write("long", "x\n" * 2000)
    assert {path: file.note for path, file in files_of(repo).items()} == {
        "new": "moved from old",
        "gone": "removed",
        "run.sh": "mode 100644 to 100755",
        "dos": "line ends only",
        "image": "binary",
        "latin": "new",
        "huge": "too large to show",
        "long": "too long to show",
    }


def test_past_the_limits_files_are_still_named(repo, monkeypatch):
    monkeypatch.setattr(diff, "MOST_FILES", 2)
    monkeypatch.setattr(diff, "MOST_LINES", 40)
    repo.begin(policy())
    for name in "abc":
        repo.write(name, NUMBERS)
    assert [bool(file.hunks) for file in files_of(repo).values()] == [True, False, False]


def test_the_diff_gives_away_no_secret(repo, home, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "correct horse")
    (home / "diary").write_text("private thoughts")
    repo.begin(policy())
    (repo.root / "link").symlink_to(home / "diary")
    repo.write(".env", "SHOP_PASSWORD=correct horse\n")
    repo.write(
        "id", "-----BEGIN PRIVATE KEY-----\nkeymaterial\n-----END PRIVATE KEY-----\nafter it\n"
    )
    page = repo.run("report", "--format", "html").out
    assert "SHOP_PASSWORD=[masked]" in page
    assert [line.text for line in files_of(repo)["id"].hunks[0]] == ["[masked]"] * 3 + ["after it"]
    assert not any(
        secret in page for secret in ("correct horse", "private thoughts", "keymaterial")
    )


def test_the_timeline_has_a_round_for_each_repair_of_this_work(repo):
    repo.begin(policy("test -f done"), branch="earlier").verify()
    repo.git("switch", "-qc", "work")
    repo.run("start", "--task", "finish it")
    repo.verify()
    repo.run("finding", "add", "it is not done")
    repo.write("done", "")
    repo.run("finding", "resolve", repo.status().reason("finding-open")["subject"].split()[1])
    repo.verify()
    assert [(one.outcome, one.events, one.current) for one in report(repo.workspace).rounds] == [
        (
            "not_ready",
            ("work started: finish it", "tests failed", "finding raised: it is not done"),
            False,
        ),
        ("ready", ("finding resolved: it is not done", "tests passed"), True),
    ]


def test_work_that_has_landed_is_not_in_the_timeline(repo):
    repo.begin(policy(), branch="main").verify()
    repo.write("notes.txt", "new")
    repo.commit()
    assert report(repo.workspace).rounds == []


def test_rows_come_with_their_log_or_note(repo):
    repo.begin(policy("echo all well", rungs=["diff"])).verify()
    repo.run("attest", "--rung", "diff", "--note", "read it twice")
    gate, rung = report(repo.workspace).rows
    assert (gate.is_gate, gate.log, rung.is_gate, rung.said) == (
        True,
        "all well\n",
        False,
        "read it twice",
    )


def test_the_steps_of_a_plan_are_shown_apart_from_the_gates(repo, tmp_path):
    repo.begin(policy()).write("docs/discount.md", "Ten percent.\nNot on sale items.\n")
    (tmp_path / "plan.yaml").write_text(blocks("docs/plans.md", "yaml")[0])
    repo.run("plan", "declare", tmp_path / "plan.yaml")
    repo.run("plan", "step", "write", "-e", "path=docs/discount.md")
    made = report(repo.workspace)
    assert [(one.step, one.row.status) for one in made.rows if not one.is_gate] == [
        ("Explain the discount in the manual", "PASS"),
        ("Commit it", "MISSING"),
    ]
    evidence, _, plan = (
        repo.run("report", "--format", "html")
        .out.partition('id="evidence"')[2]
        .partition('id="plan"')
    )
    assert ("Commit it" in evidence, "Commit it" in plan, "Document the discount" in plan) == (
        False,
        True,
        True,
    )


def test_a_reviews_row_says_who_graded_and_what_was_found(repo, models):
    models.script(reviewing.fail("the discount is never applied"))
    reviewing.review(reviewing.changed(repo), *reviewing.SAME)
    (row,) = (one for one in report(repo.workspace).rows if one.row.kind == "model")
    assert "self-graded" in row.row.note
    assert "the discount is never applied" in row.said
