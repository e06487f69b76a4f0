"""Corners that start while the gate runs."""

import socket
import threading
from itertools import pairwise

import pytest

from tests.checks.crossrun.starts import NOTING, Turn, two_cores  # noqa: F401
from tests.isolation import use
from tests.programs import need, need_file
from tests.repository import policy
from tests.shop import BUG, FIX, GREEN, fix, fix_with_test
from toprope.checks.crossrun import early
from toprope.checks.crossrun.scratch.commands import starts_only_the_runner
from toprope.system.git import Git

WITNESS = "tests/test_post.py::test_heavy_parcel"
slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("two_cores")


@pytest.mark.parametrize(
    "command, is_alone",
    [
        ("cd api && MODE=test uv run pytest -q 2>/dev/null", True),
        (". .venv/bin/activate && pytest", True),
        ("dropdb shop; pytest", False),
        ("pytest > /tmp/output", False),
        ("xvfb-run pytest", False),
        ("make test", False),
    ],
)
def test_only_a_command_that_does_nothing_else_starts_early(repo, command, is_alone):
    repo.write("Makefile", "test:\n\txvfb-run pytest\n")
    assert starts_only_the_runner(command, Git(repo.root)) == is_alone


@slow
@pytest.mark.parametrize("protection", ["overlay", "copy"])
def test_a_changed_expectation_takes_five_starts_whose_tests_never_overlap(
    repo, home, monkeypatch, protection
):
    use(protection, monkeypatch)
    monkeypatch.setenv("TEST_TIMES", str(home / "times"))
    setup = policy("python -m pytest -q", '[environment]\nsetup = "true"')
    repo.begin(NOTING | setup).replace("shop/post.py", BUG, "return 450")
    repo.replace("tests/test_post.py", "== 500", "== 450")
    turn = Turn(repo)
    assert turn.codes == {"expectation-changed"}
    assert turn.started_early == ["held", "baseline", "witness", "control"]
    assert (turn.taken_up, turn.finished) == (4, 5)
    rows = [line.split() for line in (home / "times").read_text().splitlines()]
    runs = {}
    for pid, _, began, ended in rows:
        runs.setdefault(pid, []).extend([float(began), float(ended)])
    assert [len(times) // 2 for times in runs.values()] == [3, 3, 3, 1, 1]
    assert all(max(first) < min(second) for first, second in pairwise(runs.values()))


@slow
def test_a_held_control_runs_only_the_tests_that_failed_on_the_base(repo, home, monkeypatch):
    monkeypatch.setenv("TEST_TIMES", str(home / "times"))
    fix_with_test(repo.begin(NOTING))
    repo.append("tests/test_post.py", "def test_code():\n    assert postcode('a') == 'A'\n")
    turn = Turn(repo)
    assert (turn.verdict["witnesses"], turn.taken_up, turn.finished) == ([WITNESS], 2, 3)
    assert (home / "times").read_text().count("test_code") == 2


@slow
def test_unittest_is_held_too(repo):
    head = "import unittest\nfrom shop.post import shipping\n\nclass T(unittest.TestCase):\n"
    old = f"{head}    def test_light(self):\n        self.assertEqual(shipping(1), 500)\n"
    new = f"{old}    def test_heavy(self):\n        self.assertEqual(shipping(4), 860)\n"
    files = {path: text for path, text in GREEN.items() if not path.startswith("tests")}
    fix(repo.begin(files | policy("python -m unittest") | {"test_post.py": old}))
    repo.write("test_post.py", new)
    turn = Turn(repo)
    assert (turn.verdict["witnesses"], turn.taken_up) == (["test_post.T.test_heavy"], 2)


SHARED_AT_IMPORT = {
    "port": "held = socket.create_server(('127.0.0.1', {port}))",
    "lock": "held = open({file!r}); fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)",
    "file": "open({file!r}, 'w').write(str(os.getpid()))",
    "program": "subprocess.run('echo $PPID > {file}', shell=True)",
}
KEEPS_WHAT_IT_TOOK = """
    import fcntl, os, socket, subprocess, time

    {taking}


    def pytest_runtestloop():
        deadline = time.time() + 20
        # The gate lingers until both corners have begun to read this file.
        while len(os.listdir({arrivals!r})) < 3 and time.time() < deadline:
            time.sleep(0.02)
        time.sleep(0.2)
        assert open({file!r}).read().strip() in ("", str(os.getpid()))
"""


@slow
@pytest.mark.parametrize("resource", SHARED_AT_IMPORT)
def test_what_is_taken_at_import_waits_for_its_turn(repo, home, resource):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (home / "shared").touch()
    (home / "arrivals").mkdir()
    places = {"file": str(home / "shared"), "arrivals": str(home / "arrivals")}
    arrive = f"import tempfile; tempfile.mkstemp(dir={places['arrivals']!r}); "
    taking = arrive + SHARED_AT_IMPORT[resource].format(port=port, **places)
    conftest = KEEPS_WHAT_IT_TOOK.format(taking=taking, **places)
    fix_with_test(repo.begin(GREEN | {"conftest.py": conftest}))
    turn = Turn(repo, "--claim", "fix")
    assert (turn.codes, turn.verdict["witnesses"], turn.taken_up) == (set(), [WITNESS], 2)


@slow
def test_a_test_that_fails_for_having_waited_is_no_witness_and_not_flaky(repo, home):
    # The gate passes this, and so does any run that starts after it has ended.
    conftest = f"""
        import os, tempfile, time

        HAD_ENDED = os.path.exists({str(home / "ended")!r})
        tempfile.mkstemp(dir={str(home)!r}, prefix="arrived")

        def pytest_sessionfinish():
            deadline = time.time() + 20
            while sum("arrived" in name for name in os.listdir({str(home)!r})) < 3:
                assert time.time() < deadline
                time.sleep(0.02)
            open({str(home / "ended")!r}, "w").close()
    """
    fix(repo.begin(GREEN | {"conftest.py": conftest}))
    test = f"""
        def test_in_time():
            import conftest, os
            assert shipping(1) and conftest.HAD_ENDED == os.path.exists({str(home / "ended")!r})
    """
    repo.append("tests/test_post.py", test)
    turn = Turn(repo)
    assert (turn.taken_up, turn.verdict["witnesses"]) == (2, [])
    assert "flaky" not in turn.codes


@slow
def test_a_run_that_was_held_too_long_is_made_anew(repo, monkeypatch):
    monkeypatch.setattr(early, "LONGEST_HOLD_SECONDS", -1)
    fix_with_test(repo.begin(GREEN))
    turn = Turn(repo)
    assert (turn.verdict["witnesses"], turn.taken_up) == ([WITNESS], 0)
    assert turn.started_early == ["witness", "control"]


@slow
def test_runs_that_no_judge_asks_for_are_ended_and_run_no_test(repo, home, monkeypatch):
    monkeypatch.setenv("TEST_TIMES", str(home / "times"))
    threads = set(threading.enumerate())
    fix_with_test(repo.begin(NOTING))
    repo.replace("shop/post.py", FIX, f"{FIX} + (kilograms > 3)")
    turn = Turn(repo)
    assert (turn.codes, turn.started_early) == ({"gate-failed"}, ["witness", "control"])
    assert (home / "times").read_text().count("test_heavy_parcel") == 1
    assert set(threading.enumerate()) == threads  # each ends only after its processes


@slow
def test_the_policy_can_switch_it_off(repo):
    fix_with_test(
        repo.begin(GREEN | policy("python -m pytest -q", "[crossrun]\nstart_early = false"))
    )
    turn = Turn(repo)
    assert (turn.verdict["witnesses"], turn.started_early) == ([WITNESS], [])


GO_TEST = """
func Test{name}(t *testing.T) {{
	log, _ := os.OpenFile(os.Getenv("TEST_TIMES"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	log.WriteString("{name} began\\n")
	time.Sleep({pause} * time.Millisecond)
	log.WriteString("{name} ended\\n")
	if Price({kilograms}) != {kilograms}*500 {{
		t.Fail()
	}}
}}
"""


@pytest.mark.optin
def test_go_builds_early_and_runs_its_tests_in_turn(repo, home, monkeypatch):
    need("go")
    monkeypatch.setenv("TEST_TIMES", str(home / "times"))
    files = {
        "go.mod": "module shop\n\ngo 1.20\n",
        "post.go": "package shop\n\nfunc Price(kilograms int) int { return 500 }\n",
        "post_test.go": 'package shop\n\nimport ("os"; "testing"; "time")\n'
        + GO_TEST.format(name="Light", kilograms=1, pause=4000),
    }
    repo.begin(files | policy("go test ./...")).replace("post.go", "500", "500 * kilograms")
    repo.append("post_test.go", GO_TEST.format(name="Heavy", kilograms=4, pause=100))
    turn = Turn(repo)
    assert (len(turn.verdict["witnesses"]), turn.taken_up) == (1, 2)
    lines = (home / "times").read_text().splitlines()
    assert lines == ["Light began", "Light ended", *["Heavy began", "Heavy ended"] * 3]


@pytest.mark.optin
def test_vitest_loads_early_and_runs_its_tests_in_turn(repo, home, monkeypatch):
    packages = need_file("node/node_modules")
    monkeypatch.setenv("TEST_TIMES", str(home / "times"))
    tests = """
        import { appendFileSync } from "node:fs";
        import { afterAll, expect, it } from "vitest";
        import { price } from "./post.js";

        appendFileSync(process.env.TEST_TIMES, "began ");
        afterAll(() => appendFileSync(process.env.TEST_TIMES, "ended "));
        it("light", () => new Promise((done) => setTimeout(done, 1500)));
    """
    files = {
        ".gitignore": "node_modules\n",
        "package.json": '{"type": "module"}',
        "post.js": "export const price = (kilograms) => 500;\n",
        "post.test.js": tests,
    }
    repo.begin(files | policy("node_modules/.bin/vitest run"))
    (repo.root / "node_modules").symlink_to(packages)
    repo.replace("post.js", "500", "500 * kilograms")
    repo.append("post.test.js", 'it("heavy", () => expect(price(4)).toBe(2000));\n')
    turn = Turn(repo)
    assert (len(turn.verdict["witnesses"]), turn.taken_up) == (1, 2)
    assert (home / "times").read_text() == "began ended " * 3
