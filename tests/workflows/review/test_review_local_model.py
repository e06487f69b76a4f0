"""`review` against a real small model behind a real server. First: sh scripts/local-model.sh"""

import os
import socket
import subprocess
import time

import httpx
import pytest

from tests import shop
from tests.conftest import REAL_HOME
from tests.programs import need
from tests.reviewing import WORKER, review, settings
from toprope.core.records import Kind
from toprope.core.reviews import Review

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 600

pytestmark = pytest.mark.optin


@pytest.fixture
def server(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [
        need("transformers"),
        "serve",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--dtype",
        "float32",
    ]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    env = {"HF_HOME": str(REAL_HOME / ".cache" / "huggingface"), "OMP_NUM_THREADS": "1"} | dict(
        os.environ
    )
    with subprocess.Popen(argv, env=env) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_up(port):
                assert process.poll() is None and time.monotonic() < deadline, (
                    "the server did not start"
                )
                time.sleep(1)
            yield
        finally:
            process.kill()


def is_up(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_a_real_reply_is_recorded_and_only_a_readable_pass_is_ready(repo, server):
    settings(
        "reply_tokens = 200\nretries = 0\ntimeout_seconds = 900\n"
        "require_independent_verifier = true"
    )
    shop.fix_with_test(repo.begin(shop.GREEN))
    task = "Charge 120 for each kilogram after the first."
    answer = review(repo, "--worker", WORKER, "--verifier", f"openai/{MODEL}", "--task", task)
    (record,) = repo.workspace().ledger.records(Kind.MODEL)
    given, reply = record.read(Review), repo.workspace().store.read_log(record.log)
    print(repo.run("replay").out, reply)
    assert reply.strip() and given.usage.input_tokens > 200 and given.usage.output_tokens > 0
    assert given.usage.cost_usd is None
    assert (answer.outcome == "ready") == (given.said == "pass" and not given.faults)
    assert answer.row("review").get("verifier_independent") is (True if given.said else None)
