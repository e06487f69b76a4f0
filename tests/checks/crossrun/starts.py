"""A shop whose runner notes when it starts, and when its tests run."""

import os
import re

import pytest

from tests.shop import GREEN

CONFTEST = """
    import os
    import time

    import pytest


    @pytest.fixture(autouse=True)
    def noted(request):
        began = time.time()
        yield
        with open(os.environ["TEST_TIMES"], "a") as log:
            print(os.getpid(), request.node.originalname, began, time.time(), file=log)
"""
NOTING = GREEN | {"tests/conftest.py": CONFTEST}


@pytest.fixture
def two_cores(monkeypatch):
    """On one core no corner starts early."""
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


class Turn:
    """One `verify`, with what its log says of the runner."""

    def __init__(self, repo, *arguments):
        done = repo.run("-v", "verify", "--json", *arguments)
        self.verdict = done.json
        self.codes = {reason["code"] for reason in done.json["reasons"]}
        self.started_early = re.findall(r"starting early: (\w+)", done.err)
        self.taken_up = done.err.count("the run that was started early answers")
        self.finished = len(re.findall(r"ran in .*-m (pytest|unittest)", done.err))
