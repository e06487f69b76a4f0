"""Auditing history: in local processes, and on real Dask workers."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from tests.browser import accessibility_faults, chromium, tab
from tests.manual import commands
from tests.shop import GREEN, fix_with_test

POST = "tests/test_post.py"
OUTCOMES = ["witnessed", "unwitnessed", "needs_human", "blocked"]
LINT = {
    "Makefile": "lint:\n\tpython missing_linter.py\n"
}  # a gate of init's that is no part of an audit
slow = pytest.mark.slow


@pytest.fixture
def history(repo, tmp_path):
    """Four commits, one of each outcome, and no policy. Each test run adds to the file `runs`."""
    counting = f"def test_counted():\n    open({str(tmp_path / 'runs')!r}, 'a').write('x')\n"
    files = {name: text for name, text in GREEN.items() if name != "verification.toml"}
    repo.begin(
        files | {"tests/test_counted.py": counting, "pytest.ini": "[pytest]\n"} | LINT,
        branch="main",
    )
    fix_with_test(repo)
    repo.commit("Charge <b>by</b> weight")
    repo.write("README.md", "Shop\n")
    repo.commit("Add a README")
    for path in ("shop/post.py", POST):
        repo.replace(path, "500", "520")
    repo.replace(POST, "860", "880")
    repo.commit("Raise the price")
    repo.replace("shop/post.py", ".upper()", "")
    repo.commit("Break postcodes")
    return repo


@slow
def test_the_manuals_commands_report_each_commit_and_resume(history, tmp_path):
    before = history.git("status", "--porcelain"), sorted((history.root / ".git").rglob("*"))
    table, with_page = [
        [word.replace("HEAD~50", "HEAD~4") for word in line]
        for line in commands("docs/audit.md")[:2]
    ]
    assert "1 expectation-changed" in history.run(*table).out
    runs = (tmp_path / "runs").read_text()
    commits = history.run("audit", "HEAD", "--json").json["commits"]
    assert [each["outcome"] for each in commits] == ["blocked", *OUTCOMES]
    assert [each["commit"] for each in commits] == history.git(
        "rev-list", "--reverse", "HEAD"
    ).split()
    assert [r["code"] for each in commits for r in each["reasons"]] == [
        "no-base",
        "expectation-changed",
        "gate-failed",
    ]
    assert history.run(*with_page).code == 0
    assert (tmp_path / "runs").read_text() == runs
    assert (
        history.git("status", "--porcelain"),
        sorted((history.root / ".git").rglob("*")),
    ) == before
    with (
        chromium() as browser,
        tab(browser, (history.root / with_page[-1]).resolve().as_uri()) as page,
    ):
        assert page.locator("#chart rect").count() == 4
        assert "Charge <b>by</b> weight" in page.inner_text("#witnessed")
        assert f"dev · {history.git('log', '-1', '--format=%as')}" in page.inner_text("#blocked")
        assert page.inner_text("h1") == "Audit of work tree"
        assert accessibility_faults(page) == []


@slow
def test_dask_workers_get_bundles_and_one_may_be_killed(history, tmp_path):
    import distributed

    def started(name, *arguments):
        (tmp_path / name).mkdir()
        argv = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = stack.enter_context(
            subprocess.Popen([*argv, "--no-dashboard"], cwd=tmp_path / name, **quiet)
        )
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        where = ["--scheduler-file", str(tmp_path / "scheduler.json")]
        started("scheduler", "scheduler", "--port", "0", *where)
        workers = [
            started(name, "worker", "--no-nanny", "--nthreads", "1", *where) for name in ("a", "b")
        ]
        client = stack.enter_context(distributed.Client(scheduler_file=where[1], timeout=120))
        client.wait_for_workers(2, timeout=120)
        argv = [
            sys.executable,
            "-m",
            "toprope",
            "audit",
            "HEAD~4..",
            "--json",
            "--scheduler",
            client.scheduler.address,
        ]
        audit = stack.enter_context(
            subprocess.Popen(argv, cwd=history.root, stdout=subprocess.PIPE, text=True)
        )
        while not ((tmp_path / "runs").exists() and all(client.processing().values())):
            assert audit.poll() is None
            time.sleep(0.05)
        workers[0].kill()
        said = audit.communicate(timeout=300)[0]
    assert [each["outcome"] for each in json.loads(said)["commits"]] == OUTCOMES


@pytest.mark.parametrize(
    "revisions, cause",
    [("nothing..HEAD", "no range of commits"), ("HEAD..HEAD~2", "holds no commit")],
)
def test_a_bad_range_is_named(history, revisions, cause):
    done = history.run("audit", revisions)
    assert (done.code, cause in done.err) == (2, True)
