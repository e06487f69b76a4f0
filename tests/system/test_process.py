import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.terminal import wait_until
from toprope.system.errors import Refusal
from toprope.system.process import capture, project_environment, run_shell


def shell(command, folder, timeout=120):
    return run_shell(command, folder, timeout, project_environment())


def has_ended(pid_file):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", pid_file.read_text().strip()], capture_output=True
    ).stdout
    return state.strip()[:1] in (b"", b"Z")


def test_a_failure_inside_a_pipe_is_seen(tmp_path):
    assert shell("false | cat", tmp_path).exit_code == 1


def test_input_is_closed_and_both_streams_are_kept_in_order(tmp_path):
    assert (
        shell("cat; echo one; echo two >&2; printf '\\377'", tmp_path).output == "one\ntwo\n\ufffd"
    )


def test_a_command_ends_with_its_shell_and_takes_its_children_along(tmp_path):
    assert shell("sleep 600 & echo $! > pid", tmp_path).exit_code == 0
    wait_until(lambda: has_ended(tmp_path / "pid"))


@pytest.mark.parametrize("command", ["trap '' TERM; sleep 600", "exec >&- 2>&-; sleep 600", "yes"])
def test_a_timeout_ends_any_command(tmp_path, command):
    assert shell(command, tmp_path, timeout=0.1).exit_code is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_toprope(tmp_path, number):
    script = """if True:
        import os, signal
        from toprope.system import process, scratch
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with scratch.scratch_folder() as folder:
            command = f"echo {folder} > place; sleep 600 & echo $! > pid; wait"
            jobs = [lambda: process.run_shell(command, ".", 600, os.environ), lambda: None]
            process.side_by_side(jobs)
    """
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.DEVNULL
    ) as toprope:
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        toprope.send_signal(number)
        try:
            toprope.wait(30)
        finally:
            toprope.kill()
    wait_until(
        lambda: (
            has_ended(tmp_path / "pid")
            and not Path((tmp_path / "place").read_text().strip()).exists()
        )
    )


@pytest.mark.parametrize(
    "name, value, command",
    [
        ("BASH_ENV", "./quit", "false"),
        ("SHELLOPTS", "noexec", "false"),
        ("BASH_FUNC_false%%", "() { true; }", "false"),
        ("MAKEFLAGS", "-i", "make"),
    ],
)
def test_the_callers_variables_cannot_empty_a_command(tmp_path, monkeypatch, name, value, command):
    (tmp_path / "quit").write_text("exit 0")
    (tmp_path / "Makefile").write_text("all:\n\tfalse\n")
    monkeypatch.setenv(name, value)
    assert run_shell(command, tmp_path, 120, os.environ).exit_code == 0
    assert shell(command, tmp_path).exit_code != 0


def test_a_program_that_is_missing_or_silent_is_named(tmp_path):
    with pytest.raises(Refusal, match="cannot start no-such-program"):
        capture(["no-such-program"], tmp_path, 120)
    with pytest.raises(Refusal, match="sleep gave no answer"):
        capture(["sleep", "600"], tmp_path, 0.05)
