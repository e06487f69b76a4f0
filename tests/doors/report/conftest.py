import pytest

from tests.doors.report.hub import Pull


@pytest.fixture
def pull(repo, github, monkeypatch):
    return Pull(repo, github, monkeypatch)
