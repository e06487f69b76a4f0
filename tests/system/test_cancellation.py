import os

import pytest

from toprope.system.cancellation import Cancelled, cancelled_when
from toprope.system.process import run_shell, side_by_side


def test_cancelled_work_starts_no_command(tmp_path):
    with pytest.raises(Cancelled), cancelled_when(lambda: True):
        run_shell("touch ran", tmp_path, 120, os.environ)
    assert not (tmp_path / "ran").exists()
    assert run_shell("true", tmp_path, 120, os.environ).exit_code == 0


def test_cancelling_reaches_commands_side_by_side_even_if_they_closed_their_output(tmp_path):
    results = []

    def job():
        command = "exec >&- 2>&-; sleep 0.2; touch started; sleep 600"
        results.append(run_shell(command, tmp_path, 600, os.environ))

    with pytest.raises(Cancelled), cancelled_when((tmp_path / "started").exists):
        side_by_side([job, job])
    assert results == []
