"""Nothing that goes wrong around toprope may give a false READY, a traceback or a lost record.

The long forms: pytest tests/faults -m optin
"""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
import traceback
from itertools import count

import pytest

from tests.repository import policy
from toprope.core.records import Authority, Kind, Record, Target
from toprope.store.ledger import Ledger

PROJECT = policy("cat code; grep -q good code", '[gates.local.lint]\ncommand = "true"') | {
    "code": "good"
}
CRASHED = 99

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def sizes(quick, long):
    return pytest.mark.parametrize(
        "size",
        [pytest.param(quick, marks=pytest.mark.slow), pytest.param(long, marks=pytest.mark.optin)],
    )


class Child:
    """A forked process, which notes the id of each record that the ledger has said it holds."""

    def __init__(self, work):
        self._ids, into = os.pipe()
        self._pid = os.fork()
        if self._pid:
            os.close(into)
            return
        code, extend = CRASHED, Ledger.extend

        def noted(ledger, records):
            added = extend(ledger, records)
            os.write(into, "".join(f"{record.id} " for record in added).encode())
            return added

        try:
            Ledger.extend = noted
            code = work() or 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)

    def finish(self):
        with open(self._ids) as pipe:
            ids = set(pipe.read().split())
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        assert code != CRASHED
        return code, ids


def assert_holds(repo, ids):
    ledger = repo.workspace().ledger
    assert ledger.check() >= len(ids)
    assert ids <= {record.id for record in ledger.records()}


@sizes(40, 200)
def test_a_kill_at_any_point(repo, home, size):
    """Half of the kills come at a chosen call of the system or SQLite, the others by a timer."""
    chance, calls, finished, killed = random.Random(size), count(), set(), 0
    repo.begin(PROJECT).verify()

    def verify(at_call=None, after_seconds=0):
        def watch(frame, event, function):
            acts = event == "c_call" and (
                function.__module__ == "posix" or function.__name__ in ("write", "execute")
            )
            if acts and next(calls) == at_call:
                os.kill(os.getpid(), signal.SIGKILL)

        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends the process as abruptly
        signal.setitimer(signal.ITIMER_REAL, after_seconds)
        sys.setprofile(None if after_seconds else watch)
        return repo.run("verify", "--again").code

    began = time.monotonic()
    verify()
    sys.setprofile(None)
    seconds, all_calls = time.monotonic() - began, next(calls)
    calls = count()
    for attempt in count():
        if attempt % 8 == 0:  # the first run of all has more to make
            shutil.rmtree(repo.root / ".verification", ignore_errors=True)
            shutil.rmtree(home / ".local", ignore_errors=True)
            finished = set()
        good = chance.random() < 0.5
        repo.write("code", f"{'good' if good else 'bad'} {attempt}")
        point = (
            (None, chance.uniform(1e-4, seconds))
            if attempt % 2
            else (chance.randrange(all_calls), 0)
        )
        code, ids = Child(lambda point=point: verify(*point)).finish()
        finished |= ids
        assert_holds(repo, finished)
        assert repo.status().outcome == "not_ready" or good
        assert repo.verify().outcome == ("ready" if good else "not_ready")
        if (killed := killed + (code < 0)) == size:
            break


@sizes(15, 300)
def test_eight_processes_on_one_ledger(repo, size):
    repo.begin(policy("echo >> ../runs"))

    def work():
        assert repo.verify().outcome == "ready"
        ledger = repo.workspace().ledger
        for number in range(size):
            record = ledger.append(
                Record(Kind.EVENT, f"{os.getpid()} {number}", Authority.AGENT, Target("", ""))
            )
            assert ledger.find(record.id) == record

    results = [child.finish() for child in [Child(work) for _ in range(8)]]
    ids = set().union(*(ids for _, ids in results))
    assert len(ids) > 8 * size
    assert_holds(repo, ids)
    assert (repo.root.parent / "runs").read_text() == "\n"


@sizes(12, 100)
def test_writes_that_fail_part_way(repo, size):
    chance, finished = random.Random(size), set()
    repo.begin(PROJECT).verify()

    def verify(limit):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        answer = repo.verify()
        assert (
            answer.codes == {"gate-failed"}
            or "free some disk space" in answer.reason("bad-ledger")["next"]
        )
        return answer.outcome == "blocked"

    blocked = 0
    for attempt in range(size):
        repo.write("code", f"bad {attempt}")
        limit = chance.randrange(int(1.2 * (repo.root / ".verification/ledger.db").stat().st_size))
        code, ids = Child(lambda limit=limit: verify(limit)).finish()
        blocked, finished = blocked + code, finished | ids
        assert_holds(repo, finished)
        assert repo.status().outcome == "not_ready"
    assert blocked
    repo.write("code", "good again")
    assert repo.verify().outcome == "ready"


@pytest.mark.slow
def test_a_disk_that_the_gate_itself_fills(repo, tmp_path):
    """The failure must be kept all the same, or the earlier pass would stand."""
    (disk := tmp_path / "disk").mkdir()
    mount = (
        ["unshare", "--map-root-user", "--mount", "sh", "-ec"],
        f"mount -t tmpfs -o size=3m none '{disk}'",
    )
    if (
        not shutil.which("unshare")
        or subprocess.run([*mount[0], mount[1]], capture_output=True).returncode
    ):
        pytest.skip("this system lets no test mount a small disk of its own")
    repo.begin(policy("test ! -e ../broken || { cat /dev/zero > ../filler; seq 9999; false; }"))
    script = f"""{mount[1]}; cp -R '{repo.root}' '{disk}/repo'; cd '{disk}/repo'
        ask() {{ toprope "$@" | tail -1 | cut -d'(' -f1; }}
        ask verify; touch ../broken; ask verify --again; ask status
        cat /dev/zero >> ../filler 2>/dev/null || ask status
        ask verify; rm ../filler ../broken; ask verify; toprope log --check"""
    done = subprocess.run([*mount[0], script], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    assert [line.split()[0] for line in done.stdout.splitlines()] == [
        "READY",
        "NOT",
        "NOT",
        "NOT",
        "BLOCKED",
        "READY",
        "The",
    ]


def test_a_home_that_cannot_be_written_gets_a_key_inside(repo, monkeypatch):
    repo.begin(PROJECT)
    monkeypatch.setenv("HOME", str(repo.root / "code"))  # not even root can make a folder in a file
    assert repo.verify().outcome == repo.status().outcome == "ready"
    assert (repo.root / ".verification/key").exists()


def test_a_sandbox_without_the_key_does_not_lock_its_owner_out(repo, monkeypatch):
    repo.begin(PROJECT).verify()
    with monkeypatch.context() as sandbox:
        sandbox.setenv("HOME", str(repo.root / "code"))
        assert repo.verify().codes == {"bad-ledger"}
    assert repo.status().outcome == "ready"
    monkeypatch.setenv("HOME", str(repo.root / "code"))
    repo.run("log", "--set-aside")
    assert repo.verify().outcome == "ready"


def test_a_clock_that_is_set_back(repo, monkeypatch):
    repo.begin(policy("test ! -e ../down") | {"code": "one"}).verify()
    past, gmtime = 1_000_000_000, time.gmtime
    monkeypatch.setattr(time, "gmtime", lambda *_: gmtime(past))
    monkeypatch.setattr(time, "time_ns", lambda: past * 10**9)
    (repo.root.parent / "down").touch()
    repo.verify("--again")
    assert repo.status().codes == {"gate-failed"}
    repo.write("code", "two")
    os.utime(repo.root / "code", (past, past))
    assert repo.status().codes == {"stale"}


@sizes(40, 1000)
def test_any_byte_of_the_store_may_rot(repo, tmp_path, size):
    chance, store = random.Random(size), repo.root / ".verification"
    repo.begin(policy("test ! -e ../down")).verify()
    (tmp_path / "down").touch()
    repo.verify("--again")
    whole = {
        path: data
        for path in sorted(store.rglob("*"))
        if path.is_file() and (data := path.read_bytes())
    }
    del whole[store / "reserve"]
    for _ in range(size):
        path = chance.choice([*whole, *[store / "ledger.db"] * len(whole)])
        data = bytearray(whole[path])
        data[chance.choice([at for at, byte in enumerate(data) if byte])] ^= 1 << chance.randrange(
            8
        )
        path.write_bytes(data)
        assert repo.status().codes in ({"gate-failed"}, {"bad-ledger"})
        path.write_bytes(whole[path])
