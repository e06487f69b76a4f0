"""Ctrl-C, SIGTERM, a cancelled request and closed input, each while a gate runs."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from mcp import Client, StdioServerParameters

from tests.repository import policy
from tests.server.test_http import client
from tests.system.test_process import has_ended
from tests.terminal import wait_until
from toprope.core.records import Kind

pytestmark = pytest.mark.slow
each_signal = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=str)

PATIENCE_SECONDS = 60  # a gate here would take ten minutes
SLOW_TEST = """
    import pathlib, subprocess

    def test_slow():
        if not pathlib.Path({folder!r}, "hurry").exists():
            child = subprocess.Popen(["sleep", "600"])
            pathlib.Path({folder!r}, f"{{child.pid}}.pid").write_text(str(child.pid))
            child.wait()
"""


class Gates:
    """The runs of a gate that starts a child and waits for it, unless it is told to hurry."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def started(self):
        return [path for path in self.folder.glob("*.pid") if path.read_text()]

    def wait_for_the_only_one_to_end(self):
        (pid_file,) = self.started()
        wait_until(lambda: has_ended(pid_file), PATIENCE_SECONDS)

    def hurry(self):
        (self.folder / "hurry").touch()


@pytest.fixture
def gates(repo, tmp_path):
    gates = Gates(tmp_path / "gates")
    files = {"tests/test_slow.py": SLOW_TEST.format(folder=str(gates.folder))}
    repo.begin(files | policy("python -m pytest -q", "parallel = true"))
    for number in range(3):
        repo.write("app.py", f"VERSION = {number}\n")
        repo.commit()
    return gates


@contextmanager
def running(repo, *arguments):
    """toprope as a shell runs it: in a process group of its own, where Ctrl-C is not ignored."""
    with subprocess.Popen(
        [sys.executable, "-m", "toprope", *arguments],
        cwd=repo.root,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def interrupt(process, number):
    """Signal as a terminal or `kill` does, and return what was printed on standard error."""
    if number == signal.SIGINT:
        os.killpg(process.pid, number)
    else:
        process.send_signal(number)
    process.wait(PATIENCE_SECONDS)
    return process.stderr.read()


def executions(repo):
    return repo.workspace().ledger.records(Kind.EXECUTION)


def assert_audit_stops(repo, gates, number, *options):
    with running(repo, "audit", "HEAD~3..", *options) as audit:
        wait_until(gates.started)
        errors = interrupt(audit, number)
    assert (audit.returncode, len(errors.splitlines())) == (130, 1), errors
    gates.wait_for_the_only_one_to_end()
    assert not list(repo.root.glob(".verification/cache/audit/*"))


@each_signal
def test_one_signal_ends_an_audit(repo, gates, number):
    assert_audit_stops(repo, gates, number, "--jobs", "1")


def test_one_ctrl_c_ends_an_audit_on_a_cluster_which_can_then_resume_it(repo, gates, tmp_path):
    address_file = tmp_path / "scheduler.json"
    shared = ["--scheduler-file", str(address_file), "--host", "127.0.0.1"]
    shared += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], ["worker", "--no-nanny", "--nthreads", "1"]):
            argv = [sys.executable, "-m", "dask", *role, *shared]
            process = subprocess.Popen(argv, cwd=tmp_path, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
        wait_until(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        address = json.loads(address_file.read_text())["address"]

        assert_audit_stops(repo, gates, signal.SIGINT, "--scheduler", address)

        gates.hurry()
        resumed = repo.spawn("audit", "HEAD~3..HEAD~2", "--scheduler", address, "--json")
    assert resumed.json["totals"]["unwitnessed"] == 1
    assert len(gates.started()) == 1


@each_signal
def test_one_signal_ends_the_http_server_and_its_client_is_told(repo, gates, number):
    with ThreadPoolExecutor() as pool, running(repo, "serve", "--port", "0", "--json") as server:
        printed = json.loads(server.stdout.readline())
        with client(printed["url"], printed["token"]) as api:
            request = pool.submit(api.post, "/verify")
            wait_until(gates.started)
            errors = interrupt(server, number)
            assert request.result().status_code == 503
    assert len(errors.splitlines()) <= 1, errors
    gates.wait_for_the_only_one_to_end()
    assert not executions(repo)


def ask_to_verify(server):
    """Speak the protocol directly: the SDK's client kills a server that outlives its input."""

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    about = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}
    send(id=1, method="initialize", params=hello)
    server.stdout.readline()
    send(method="notifications/initialized")
    for id in (2, 3):  # one of them waits for the other's lock
        send(id=id, method="tools/call", params={"name": "verify", "arguments": {}})


@each_signal
def test_one_signal_ends_the_mcp_server(repo, gates, number):
    with running(repo, "mcp") as server:
        ask_to_verify(server)
        wait_until(gates.started)
        assert interrupt(server, number) == ""
    assert server.returncode == 128 + number
    gates.wait_for_the_only_one_to_end()
    assert not executions(repo)


def test_the_mcp_server_exits_when_its_input_is_closed(repo, gates):
    with running(repo, "mcp") as server:
        ask_to_verify(server)
        wait_until(gates.started)
        _, errors = server.communicate(timeout=PATIENCE_SECONDS)
    assert (server.returncode, errors) == (0, "")
    gates.wait_for_the_only_one_to_end()
    assert not executions(repo)


def test_a_cancelled_mcp_request_ends_its_gate_and_the_next_is_served(repo, gates):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "toprope", "mcp"], cwd=repo.root, env=dict(os.environ)
    )

    async def conversation():
        async with Client(server) as agent:
            request = asyncio.create_task(agent.call_tool("verify", {}))
            await asyncio.to_thread(wait_until, gates.started)
            request.cancel()
            await asyncio.to_thread(gates.wait_for_the_only_one_to_end)
            gates.hurry()
            return await agent.call_tool("verify", {})

    assert asyncio.run(conversation()).structured_content["verdict"] == "ready"
    assert [record.status for record in executions(repo)] == ["PASS"]
