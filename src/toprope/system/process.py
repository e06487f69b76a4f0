"""Starting processes, and making sure that they end."""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from toprope.system import debug_log
from toprope.system.cancellation import cancelled_when, stop_if_cancelled
from toprope.system.errors import Refusal
from toprope.system.output import HeadAndTail
from toprope.values import dataclass

NOT_FOUND = 127
_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 1.0
_CHUNK_BYTES = 1 << 16
_LONGEST_LINE_BYTES = 8 << 20
# Git hands these to its hooks. They would point a gate's own git commands at the wrong repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
)
# With each of these, toprope's caller could make a gate's command check less, or nothing.
# A test runner's own variables are left to the cross-run, which treats them as harness.
_OVERRIDING_VARIABLES = (
    *("BASH_ENV", "SHELLOPTS", "BASH_FUNC_", "MAKEFLAGS", "GNUMAKEFLAGS", "MAKEFILES"),
    *("NPM_CONFIG_SCRIPT_SHELL", "NPM_CONFIG_IGNORE_SCRIPTS"),
)
# Through these files a step speaks to GitHub's runner. A test runner would put its report of each
# corner there. They are not unset, since a script that appends to one would then fail.
_RUNNER_FILES = ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH")
# Reads a process group's id, and kills the group if its input ends without another line.
_END_GROUP = 'read -r group && [ "$group" ] && { read -r alive || kill -9 "-$group"; }'
STARTED_BY = "TOPROPE_STARTED_BY"  # the process id of the toprope that runs a command


@dataclass(frozen=True)
class Finished:
    exit_code: int | None  # None: it ran out of time
    seconds: float
    output: str


def capture(
    argv: Sequence[str],
    cwd: Path,
    timeout: float,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
) -> subprocess.CompletedProcess[bytes]:
    """Run a program whose whole answer is wanted."""
    with capturing(argv, cwd, timeout, env, stdin) as answer:
        return answer()


@contextmanager
def capturing(
    argv: Sequence[str],
    cwd: Path,
    timeout: float,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
) -> Iterator[Callable[[], subprocess.CompletedProcess[bytes]]]:
    """Start a program, and yield a function that waits for its output, so the block can work on."""
    pipe = subprocess.PIPE
    began = time.monotonic()
    try:
        process = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        raise Refusal(
            f"cannot start {argv[0]}: {error.strerror}", f"install {argv[0]} and put it on PATH"
        ) from error

    def answer() -> subprocess.CompletedProcess[bytes]:
        try:
            out, err = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as error:
            raise Refusal(f"{argv[0]} gave no answer in {timeout:g} seconds") from error
        _log(argv, cwd, process.returncode, time.monotonic() - began)
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    with process:
        try:
            yield answer
        finally:
            if process.returncode is None:
                _end_group(process.pid)


def project_environment() -> dict[str, str]:
    """Return the environment for a project's commands: ours, less the variables withheld."""
    withheld = ("TOPROPE_", *_REPOSITORY_VARIABLES, *_OVERRIDING_VARIABLES)
    kept = {
        name: value for name, value in os.environ.items() if not name.upper().startswith(withheld)
    }
    kept |= {name: os.devnull for name in _RUNNER_FILES if name in kept}
    return kept | {STARTED_BY: str(os.getpid())}


def find_program(name: str, path: str | None = None) -> str | None:
    # shutil.which would do, but importing shutil loads three compression libraries.
    for folder in (os.environ.get("PATH", os.defpath) if path is None else path).split(os.pathsep):
        candidate = os.path.join(folder, name)
        if os.path.isfile(candidate) and os.access(candidate, os.X_OK):
            return candidate
    return None


def run_shell(command: str, cwd: Path, timeout: float, env: Mapping[str, str]) -> Finished:
    return run(shell_argv(command, env), cwd, timeout, env)


def shell_argv(command: str, env: Mapping[str, str]) -> list[str]:
    """Return the words that run a command line under `bash -o pipefail`, or else under sh."""
    command = restoring_loader_variables(env) + command
    bash = find_program("bash")
    if bash:
        return [bash, "-o", "pipefail", "-c", command]
    return ["/bin/sh", "-c", command]


def restoring_loader_variables(env: Mapping[str, str]) -> str:
    """Return shell code that sets again what macOS clears when it starts one of its own shells."""
    if sys.platform != "darwin":
        return ""
    import shlex  # imported here to keep start-up fast

    code = ""
    for name, value in env.items():
        if name.isidentifier() and (name.startswith("DYLD_") or name == "LD_LIBRARY_PATH"):
            code += f'[ "${{{name}+set}}" ] || export {name}={shlex.quote(value)}; '
    return code


def run(argv: Sequence[str], cwd: Path, timeout: float, env: Mapping[str, str]) -> Finished:
    """Run a program with no input. When its first process ends, end all that it started."""
    stop_if_cancelled()
    began, output = time.monotonic(), HeadAndTail()
    with ExitStack() as stack:
        with interrupts_held():  # one that came now would leave a process that nobody ends
            # The watchdog starts first, or a kill while it starts would leave the program running.
            watchdog = stack.enter_context(_watchdog(_END_GROUP))
            try:
                process = subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            except OSError as error:
                return Finished(NOT_FOUND, 0.0, f"cannot start {argv[0]}: {error.strerror}\n")
            stack.enter_context(process)
            stack.callback(_end_group, process.pid)
            os.write(watchdog, b"%d\n" % process.pid)
        assert process.stdout
        exit_code = _follow(process, process.stdout.fileno(), output.add, began + timeout)
        stop_if_cancelled()
        _end_group(process.pid)
        _drain(process.stdout.fileno(), output.add)
    seconds = time.monotonic() - began
    _log(argv, cwd, exit_code, seconds)
    return Finished(exit_code, seconds, output.text())


def _log(argv: Sequence[str], cwd: Path, exit_code: int | None, seconds: float) -> None:
    if debug_log.is_enabled():
        # Imported here to keep start-up fast.
        import shlex

        ending = "timed out" if exit_code is None else f"exit {exit_code}"
        debug_log.debug("ran in %s (%.3f s, %s): %s", cwd, seconds, ending, shlex.join(argv))


def relay(
    argv: Sequence[str],
    env: Mapping[str, str],
    each_line: Callable[[str], str],
    makes_groups: bool = False,
) -> int:
    """Run a program in this process's group, and print what `each_line` makes of its output.

    It is for a process that `run` started, which has the timeout. A program that `makes_groups`
    for its children is the only one that can end them. So it stays out of the group that is
    killed, and is asked to end.
    """
    pending = bytearray()

    def add(chunk: bytes) -> None:
        pending.extend(chunk)
        if not chunk or len(pending) > _LONGEST_LINE_BYTES:
            end = len(pending)
        else:
            end = pending.rfind(b"\n") + 1
        said = "".join(
            each_line(line.decode(errors="replace"))
            for line in pending[:end].splitlines(keepends=True)
        )
        del pending[:end]
        with suppress(BrokenPipeError), open(1, "wb", closefd=False) as out:
            out.write(said.encode(errors="replace"))

    pipe = subprocess.PIPE
    process = subprocess.Popen(
        argv, env=env, stdout=pipe, stderr=subprocess.STDOUT, start_new_session=makes_groups
    )
    with process, ExitStack() as stack:
        if makes_groups:
            stack.enter_context(if_we_die('kill -TERM "-$1"', str(process.pid)))
        assert process.stdout
        _follow(process, process.stdout.fileno(), add, float("inf"))
        _drain(process.stdout.fileno(), add)
    add(b"")
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _follow(
    process: subprocess.Popen[bytes], pipe: int, add: Callable[[bytes], None], deadline: float
) -> int | None:
    while (exit_code := process.poll()) is None and time.monotonic() < deadline:
        stop_if_cancelled()
        if select.select([pipe], [], [], _POLL_SECONDS)[0]:
            if chunk := os.read(pipe, _CHUNK_BYTES):
                add(chunk)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
    return exit_code


def _drain(pipe: int, add: Callable[[bytes], None]) -> None:
    # A daemon that left the process group may hold the pipe open and write for ever.
    deadline = time.monotonic() + _DRAIN_SECONDS
    while time.monotonic() < deadline and select.select([pipe], [], [], 0)[0]:
        if not (chunk := os.read(pipe, _CHUNK_BYTES)):
            return
        add(chunk)


def _end_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


@contextmanager
def interrupts_held() -> Iterator[list[int]]:
    """Put off Ctrl-C, SIGTERM and alarms until the block ends.

    Yield the list of signals that arrived. One that the block takes out of it is dropped.
    """
    arrived: list[int] = []
    try:
        with ExitStack() as handlers:
            # Only the main thread may handle signals, and only it is interrupted.
            with suppress(ValueError):
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
                    before = signal.signal(number, lambda number, frame: arrived.append(number))
                    handlers.callback(signal.signal, number, before)
            yield arrived
    finally:
        for held in arrived:
            signal.raise_signal(held)


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Have SIGTERM raise KeyboardInterrupt inside the block, so that it can end in good order."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def if_we_die(script: str, *arguments: str) -> Iterator[None]:
    """Have a shell run `script` should this process die inside the block, even by `kill -9`."""
    with _watchdog(f"read -r alive || {{ {script}; }}", *arguments):
        yield


@contextmanager
def _watchdog(script: str, *arguments: str) -> Iterator[int]:
    """Start a shell, and yield the pipe to its input. It gets an empty line when the block ends."""
    with subprocess.Popen(
        ["/bin/sh", "-c", script, "toprope-watchdog", *arguments],
        cwd="/",
        env={"PATH": os.defpath},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        assert watchdog.stdin
        try:
            yield watchdog.stdin.fileno()
        finally:
            watchdog.communicate(b"\n")


def side_by_side(jobs: Sequence[Callable[[], None]]) -> None:
    """Run jobs in threads and wait for all. Ctrl-C ends the processes that they started."""
    if len(jobs) == 1:
        jobs[0]()
        return
    # Imported here to keep start-up fast.
    from concurrent.futures import ThreadPoolExecutor, wait
    from contextvars import copy_context
    from threading import Event

    interrupted = Event()
    with ThreadPoolExecutor(max(len(jobs), 1)) as pool, cancelled_when(interrupted.is_set):
        try:
            with interrupts_held():  # one that came now would leave a thread that nobody waits for
                futures = [pool.submit(copy_context().run, job) for job in jobs]
            while wait(futures, _POLL_SECONDS).not_done:
                pass  # an endless wait would not wake for a signal that another thread receives
        except KeyboardInterrupt:
            interrupted.set()
            raise
    for future in futures:
        future.result()
