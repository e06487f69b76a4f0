import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.repository import policy
from tests.terminal import on_terminal
from toprope.core.records import Authority, Kind, Record, Target
from toprope.workflows.judgment import approve


def sql(repo, script):
    with closing(sqlite3.connect(repo.root / ".verification/ledger.db")) as database:
        database.executescript(script)


@pytest.fixture
def failed(repo, tmp_path):
    """A gate passed and then failed on one state, so that losing a record would read READY."""
    repo.begin(policy(f"test ! -e '{tmp_path}/down'"), "main").run("start", "--task", "the task")
    shutil.copy(repo.root / ".verification/ledger.db", tmp_path / "earlier.db")
    (tmp_path / "down").touch()
    assert repo.verify("--again").outcome == "not_ready"
    return repo


def test_the_latest_run_rules_and_an_earlier_failure_is_a_notice(failed, tmp_path):
    (tmp_path / "down").unlink()
    answer = failed.verify()
    assert answer.outcome == "ready" and "earlier-failure" in answer.notices
    assert [r.status for r in failed.workspace().ledger.records(Kind.EXECUTION)] == [
        "PASS",
        "FAIL",
        "PASS",
    ]
    assert failed.git("status", "--porcelain") == ""


FAILURE = "(SELECT max(seq) FROM records WHERE kind = 'execution')"
DAMAGE = {
    "result edited": "UPDATE records SET body = replace(body, 'FAIL', 'PASS')",
    "record removed": f"DELETE FROM records WHERE seq = {FAILURE}",
    "end cut off": f"DELETE FROM records WHERE seq >= {FAILURE}",
    "record hidden from queries": "UPDATE records SET content = '', name = ''"
    f" WHERE seq = {FAILURE}",
    "pass repeated": "INSERT INTO records"
    " SELECT NULL, id, kind, name, branch, content, inputs, body, previous, seal"
    " FROM records WHERE kind = 'execution' LIMIT 1",
    "tip emptied": "DELETE FROM tip",
    "tip retyped": "UPDATE tip SET seq = NULL",
    "table dropped": "DROP TABLE records",
    "older copy put back": lambda db, tmp: shutil.copy(tmp / "earlier.db", db),
    "file emptied": lambda db, tmp: db.write_bytes(b""),
    "file halved": lambda db, tmp: db.write_bytes(db.read_bytes()[:10_000]),
    "file removed": lambda db, tmp: db.unlink(),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named_and_set_aside_whole(failed, tmp_path, name):
    file = failed.root / ".verification/ledger.db"
    sql(failed, DAMAGE[name]) if isinstance(DAMAGE[name], str) else DAMAGE[name](file, tmp_path)
    damaged = [file.read_bytes()] if file.exists() else []
    assert failed.verify().reason("bad-ledger")["next"] == "toprope log --set-aside"
    assert failed.run("log", "--check", "--json").json["intact"] is False
    aside = failed.root / failed.run("log", "--set-aside", "--json").json["set_aside"]
    assert [path.read_bytes() for path in aside.glob("*.db")] == damaged
    assert failed.status().codes == {"gate-missing"}


def test_the_pin_and_findings_outlast_a_damaged_ledger(failed):
    failed.run("finding", "add", "off by one")
    failed.commit()
    sql(failed, DAMAGE["result edited"])
    failed.run("log", "--set-aside")
    answer = failed.status()
    assert answer["base"] == failed.base and "finding-open" in answer.codes


def test_only_a_person_sets_a_sound_ledger_aside(failed):
    assert "not a terminal" in failed.spawn("log", "--set-aside").err
    assert failed.status().codes == {"gate-failed"}
    assert on_terminal(failed, "log", "--set-aside", answer="y").code == 0
    assert failed.status().codes == {"gate-missing"}


def test_the_key_is_private_and_outside_and_another_does_not_fit(failed, home):
    key = home / ".local/state/toprope/key"
    assert key.stat().st_mode & 0o077 == 0 and not (failed.root / ".verification/key").exists()
    key.write_bytes(bytes(32))
    assert "another key" in failed.status().reason("bad-ledger")["message"]


@pytest.mark.parametrize("as_link", [False, True])
def test_a_ledger_that_comes_with_the_change_is_not_trusted(repo, as_link):
    repo.begin(policy()).write(".verification/key", bytes(32))
    repo.run("start", "--task", "forged")
    if as_link:
        (repo.root / ".verification").rename(repo.root / "evidence")
        (repo.root / ".verification").symlink_to("evidence")
    repo.git("add", "-f", ".")
    assert repo.verify().codes == {"bad-ledger"}
    assert repo.run("log", "--set-aside").code == 0
    repo.git("rm", "-qrf", "--cached", ".verification")
    assert repo.workspace().ledger.records() == []


def test_a_newer_format_asks_for_an_upgrade_and_is_left_alone(failed):
    sql(failed, "PRAGMA user_version = 99")
    assert failed.status().reason("bad-ledger")["next"] == "upgrade toprope"
    assert "upgrade toprope" in failed.run("log", "--set-aside").err


def test_any_text_comes_back_as_it_went_in(repo):
    ledger, odd = repo.workspace().ledger, "'; DROP TABLE records; --\0\udce9\n"
    record = ledger.append(
        Record(Kind.EVENT, odd, Authority.AGENT, Target(odd, odd, branch=odd), detail={odd: [1.5]})
    )
    assert ledger.records(name=odd) == [ledger.find(record.id[:6])] == [record]
    assert ledger.check() == 1


def lose_key(home):
    (home / ".local/state/toprope/key").unlink()


def raise_finding(repo, summary):
    return repo.run("finding", "add", summary, "--json").json["id"]


def test_open_work_outlasts_a_lost_key_and_is_marked_unsealed(repo, home):
    repo.begin(policy(), "main").run("start", "--task", "the task")
    finding = raise_finding(repo, "off by one")
    repo.run("escalate", "Which currency?")
    repo.commit()
    lose_key(home)
    said = repo.run("log", "--set-aside").out
    assert f"Carried over: finding {finding} on main (unsealed)" in said
    assert "Carried over: the pin on main (unsealed)" in said
    assert "Dropped: 1 execution record, 1 verdict record." in said
    answer = repo.verify()
    assert (answer.codes, answer["base"]) == ({"finding-open", "escalated"}, repo.base)
    assert "unsealed" in answer.notices

    repo.run("finding", "resolve", finding, "--reason", "it is meant")
    approve(repo.workspace(), answer.reason("escalated")["id"])
    assert repo.verify().outcome == "ready"


def test_no_unsealed_resolution_approval_or_pass_counts(repo, home):
    repo.begin(policy())
    repo.run("finding", "resolve", raise_finding(repo, "off by one"), "--reason", "it is meant")
    repo.run("escalate", "Which currency?")
    approve(repo.workspace(), repo.status().reason("escalated")["id"])
    assert repo.verify().outcome == "ready"
    lose_key(home)
    done = repo.run("log", "--set-aside", "--json").json
    assert done["dropped"] == {"approval": 1, "execution": 1, "verdict": 1}
    assert [(one["kind"], one["sealed"]) for one in done["carried"]] == [
        ("finding", False),
        ("escalation", False),
    ]
    assert repo.status().codes == {"finding-open", "escalated", "gate-missing"}


def test_a_sealed_resolution_outlasts_damage_elsewhere(failed):
    failed.run("finding", "resolve", raise_finding(failed, "off by one"), "--reason", "it is meant")
    sql(failed, DAMAGE["result edited"])
    failed.run("log", "--set-aside")
    assert failed.status().codes == {"gate-missing"}


def test_an_unsealed_pin_does_not_move_a_sealed_one_forward(failed):
    head = failed.commit()
    failed.run("start", "--task", "another task")
    last_start = "(SELECT max(seq) FROM records WHERE kind = 'start')"
    moved = f"replace(body, '{failed.base}', '{head}')"
    sql(failed, f"UPDATE records SET body = {moved} WHERE seq = {last_start}")
    failed.run("log", "--set-aside")
    assert failed.status()["base"] == failed.base


def test_an_unsealed_pin_outside_the_history_is_dropped(failed):
    stranger = failed.git("commit-tree", "HEAD^{tree}", "-m", "unrelated")
    sql(failed, f"UPDATE records SET body = replace(body, '{failed.base}', '{stranger}')")
    assert failed.run("log", "--set-aside", "--json").json["dropped"]["start"] == 1
    assert failed.status()["base"] == failed.base


@pytest.mark.parametrize("body", ["'{'", "NULL", "replace(body, 'summary', 'other')"])
def test_a_finding_that_cannot_be_read_is_reported_and_harms_no_new_ledger(failed, body):
    raise_finding(failed, "off by one")
    sql(failed, f"UPDATE records SET body = {body} WHERE kind = 'finding'")
    said = failed.run("log", "--set-aside").out
    assert "a finding, cannot be read" in said or "1 finding record" in said
    assert failed.status().codes == {"gate-missing"}


def test_committing_the_ledger_sheds_no_finding(repo):
    raise_finding(repo.begin(policy()), "off by one")
    repo.git("add", "-f", ".verification")
    repo.run("log", "--set-aside")
    repo.git("rm", "-qrf", "--cached", ".verification")
    assert repo.verify().codes == {"finding-open"}


def test_a_stream_has_each_record_once_from_where_it_is_asked(repo, monkeypatch):
    monkeypatch.setattr("toprope.store.ledger._RECORDS_AT_ONCE", 2)
    ledger = repo.begin(policy("true"), "main").workspace().ledger
    assert list(ledger.stream()) == []
    target = Target("state", "content")
    records = ledger.extend(Record(Kind.EVENT, name, Authority.LOCAL, target) for name in "abcde")
    assert list(ledger.stream()) == records
    assert list(ledger.stream(since=records[1])) == records[1:]
