import pytest

from tests.reports.hub import Pull


@pytest.fixture
def pull(repo, github, monkeypatch):
    return Pull(repo, github, monkeypatch)
