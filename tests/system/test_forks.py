import subprocess
import sys

from tests.repository import policy

SCRIPT = """if True:
    import os
    from pathlib import Path
    from toprope.store import scan, stamps
    from toprope.system.forks import Forked
    from toprope.workflows.workspace import Workspace
    stamps.spare_cores = scan.spare_cores = lambda: 2
    parent = os.getpid()
"""


def alone(repo, lines):
    """Run in a process of its own, as one with threads must not fork."""
    subprocess.run([sys.executable, "-c", SCRIPT + lines], cwd=repo.root, check=True, timeout=300)


def test_a_job_runs_in_another_process_or_else_in_this_one(repo):
    lines = """
    assert Forked(os.getpid).result() != parent
    assert Forked(lambda: os.getpid() == parent or os.kill(os.getpid(), 9)).result() is True
    """
    alone(repo, lines)


def test_stamps_are_the_same_when_they_are_shared_out(repo):
    lines = """
    paths = [os.fsencode(path) for path in Path().rglob("*")] + [b"absent"]
    whole = stamps.stamp_all(Path(), paths)
    stamps._STAMPS_WORTH_A_FORK = 2
    assert stamps.stamp_all(Path(), paths) == whole
    """
    alone(repo.begin(policy()), lines)


def test_hashes_are_the_same_when_they_are_shared_out(repo):
    lines = """
    paths = [str(path) for path in Path().rglob("*")] + ["absent"]
    whole = [stamps.examine(Path(), path, False)[0] for path in paths]
    stamps._FILES_WORTH_A_FORK = 2
    assert [entry for entry, _ in stamps.examine_all(Path(), paths, False)] == whole
    """
    alone(repo.begin(policy()), lines)


def test_a_scan_that_was_begun_is_used_once_and_never_after_a_wait(repo):
    lines = """
    def begun_before(name):
        scan.begin_scan(".")
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
        Path(name).touch()
        return Workspace(Path())
    assert "a" not in begun_before("a").snapshot.paths
    assert "a" in Workspace(Path()).snapshot.paths
    (waited := begun_before("b")).refresh()
    assert "b" in waited.snapshot.paths
    """
    alone(repo.begin(policy()), lines)
