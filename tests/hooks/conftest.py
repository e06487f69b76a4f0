import pytest

from tests.hooks.agent import Claude
from tests.repository import policy


@pytest.fixture
def project():
    """Its gate passes while the file `light` says green."""
    return policy("grep green light") | {"light": "green\n"}


@pytest.fixture
def claude(repo):
    return Claude(repo)
