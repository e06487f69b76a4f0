import os
import signal
import subprocess

import pytest

from toprope.system import process


def test_ctrl_c_while_a_process_starts_still_ends_it(tmp_path, monkeypatch):
    started, start = [], subprocess.Popen

    def start_and_interrupt(*args, **options):
        child = start(*args, **options)
        if child.args[0] == "sleep":
            started.append(child)
            signal.raise_signal(signal.SIGINT)
        return child

    monkeypatch.setattr(subprocess, "Popen", start_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        process.run(["sleep", "60"], tmp_path, 60, os.environ)
    assert started[0].wait(30) == -signal.SIGKILL
