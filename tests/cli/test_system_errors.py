"""When the system fails a command, --json still prints one object, which names the cause."""

import errno
import json
import os
import subprocess
import sys

import pytest

import toprope
from tests.repository import policy
from tests.shop import GREEN, fix_with_test
from toprope.workflows.workspace import Workspace

USE_UP_INODES = "n=0; while touch disk/$n; do n=$((n + 1)); done"
USE_UP_SPACE = "cat /dev/zero > disk/zeros"
VERIFY_ONCE = '"$@" -C disk/repository > /dev/null'
# The repository and TMPDIR are on a small disk that only this command sees.
ON_A_FULL_DISK = """
    set -e
    mkdir disk
    mount -t tmpfs -o size=4m,nr_inodes=400 tmpfs disk
    cp -a "work tree" disk/repository
    mkdir disk/tmp
    export TMPDIR="$PWD/disk/tmp"
    {prepare}
    ({fill}) 2> /dev/null || true
    cd disk/repository
    exec "$@"
"""


def run_on_a_full_disk(folder, fill, prepare, *arguments):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*namespace, "true"]).returncode:
        pytest.skip("it needs a mount namespace")
    script = ON_A_FULL_DISK.format(fill=fill, prepare=prepare)
    argv = [*namespace, "sh", "-c", script, "sh", sys.executable, "-m", "toprope", *arguments]
    return subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=300)


@pytest.mark.slow
@pytest.mark.parametrize(
    "prepare, fill",
    [("", USE_UP_INODES), ("", USE_UP_SPACE), (VERIFY_ONCE, f"{USE_UP_INODES}; rm disk/0")],
    ids=["no inode", "no space", "a ledger and one inode"],
)
def test_verify_is_blocked_on_a_full_disk(repo, tmp_path, prepare, fill):
    fix_with_test(repo.begin(GREEN))
    done = run_on_a_full_disk(tmp_path, fill, prepare, "verify", "--again", "--json")
    assert "Traceback" not in done.stderr
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["verdict"]) == (2, "blocked"), verdict
    assert "space" in done.stdout


@pytest.fixture
def failing_disk(repo, monkeypatch):
    repo.begin(policy())

    def fail(*arguments, **options):
        raise OSError(errno.EIO, os.strerror(errno.EIO), "some/file")

    monkeypatch.setattr(Workspace, "__init__", fail)


@pytest.mark.parametrize(
    "command",
    [
        "verify",
        "status",
        "next",
        "review",
        "log",
        "gc",
        "replay",
        "finding list",
        "audit HEAD",
        "solve it",
    ],
)
def test_any_error_of_the_system_is_a_blocked_verdict(repo, failing_disk, command):
    done = repo.run(*command.split(), "--json")
    assert (done.code, done.json["verdict"]) == (2, "blocked")
    assert "Input/output error: some/file" in done.out


def test_a_plan_command_is_blocked_in_its_own_form(repo, failing_disk):
    done = repo.run("plan", "show", "--json")
    assert (done.code, done.json["status"]) == (2, "blocked")
    assert done.json["message"] == "Input/output error: some/file"


def test_the_python_api_gives_a_blocked_verdict_too(repo, failing_disk):
    assert toprope.verify(repo.root).verdict == "blocked"


def test_a_refusal_is_json_only_when_that_was_asked_for(repo):
    repo.begin(policy())
    assert repo.run("verify", "--gate", "nope").out == ""
    done = repo.run("verify", "--gate", "nope", "--json")
    assert (done.code, done.json["verdict"]) == (2, "blocked")
    assert "nope" in done.json["reasons"][0]["message"] and "nope" in done.err


def test_a_failure_after_the_object_was_printed_adds_no_second(repo):
    repo.begin(policy())
    done = repo.run("audit", "HEAD", "--json", "--html", "verification.toml/audit.html")
    assert (done.code, done.json["schema"]) == (2, "toprope.audit/1")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_output_that_cannot_be_written_is_a_refusal(repo):
    repo.begin(policy())
    with open("/dev/full", "w") as full:
        argv = [sys.executable, "-m", "toprope", "verify", "--json"]
        done = subprocess.run(argv, cwd=repo.root, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("toprope: No space left") and "Exception" not in done.stderr
