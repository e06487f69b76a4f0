import os
import time

import pytest

from tests.repository import policy


@pytest.fixture
def logged(repo, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "value-of-the-token")
    repo.begin(policy("cat said; echo $SHOP_TOKEN; false"))
    for number in range(3):
        repo.write("said", f"run {number}\n")
        repo.verify()
    return repo


def runs(repo):
    return [
        record["id"] for record in repo.run("log", "--kind", "execution", "--json").json["records"]
    ]


def kept(repo):
    return [repo.run("log", id, "--json").json.get("output", "")[:5] for id in runs(repo)]


def test_records_are_listed_oldest_first_and_shown_with_their_output(logged):
    lines = logged.run("log", "--name", "tests", "-n", "2").out.splitlines()
    assert [line.split()[0] for line in lines] == runs(logged)[1:]
    assert lines[0].split()[2:5] == ["execution", "tests", "FAIL"]
    shown = logged.run("log", runs(logged)[0][:8]).out
    assert "exit_code: 1\n" in shown and shown.endswith("  | run 0\n  | [masked]\n")
    assert logged.run("log", "--check", "--json").json == {"intact": True, "records": 6}


def test_no_secret_is_stored(logged):
    files = [path for path in (logged.root / ".verification").rglob("*") if path.is_file()]
    assert files and not any(b"value-of-the-token" in path.read_bytes() for path in files)


def test_an_edited_output_is_not_shown_as_the_gates(logged):
    (logged.root / ".verification" / logged.status().reason("gate-failed")["log"]).write_text(
        "all passed"
    )
    assert "no longer kept, or was edited" in logged.run("log", runs(logged)[-1]).out


def test_an_empty_ledger_and_an_unknown_id_are_said_plainly(repo):
    assert repo.run("log").out == "No records.\n"
    assert "no single record" in repo.run("log", "abc").err
    assert "no ledger" in repo.run("log", "--set-aside").err
    assert repo.run("gc").code == 0
    assert not (repo.root / ".verification").exists()


def test_gc_bounds_the_size_but_keeps_every_record_and_the_verdicts_log(logged):
    verdict = logged.status()
    assert logged.run("gc", "--json").json["removed_files"] == 0
    logged.run("gc", "--max-mib", "0")
    assert not list((logged.root / ".verification/cache").iterdir())
    assert kept(logged) == ["", "", "run 2"]
    assert logged.status() == verdict
    assert logged.run("log", "--check", "--json").json["records"] == 6


def test_gc_bounds_the_age_and_clears_what_a_kill_left(logged):
    store = logged.root / ".verification"
    for name in (".old.draft", ".new.draft", "mine.json"):
        (store / name).touch()
    for name in (
        ".old.draft",
        "mine.json",
        logged.run("log", runs(logged)[0], "--json").json["log"],
    ):
        os.utime(store / name, (time.time() - 40 * 24 * 3600,) * 2)
    assert logged.run("gc", "--json").json["removed_files"] == 2
    assert kept(logged) == ["", "run 1", "run 2"]
    assert (store / ".new.draft").exists() and (store / "mine.json").exists()


def test_gc_removes_a_build_whole(logged):
    logged.write(".verification/builds/tests/debug/deps/libdependency.rlib", "x" * 2000)
    assert logged.run("gc", "--json").json["removed_files"] == 0
    logged.run("gc", "--max-mib", "0.001")
    assert not list((logged.root / ".verification/builds").iterdir())
