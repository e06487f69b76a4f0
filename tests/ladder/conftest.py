import shutil

import pytest

from tests import climb
from tests.repository import Repo


@pytest.fixture(scope="session")
def prepared():
    return {}


@pytest.fixture
def copy_of(prepared, tmp_path, tmp_path_factory, home):
    """Copy a repository that `prepare` builds once for all tests, with its ledger's key."""

    def copy(prepare):
        if prepare not in prepared:
            kept = tmp_path_factory.mktemp("prepared")
            prepare(Repo(kept / "tree"))
            shutil.copytree(home, kept / "home")
            prepared[prepare] = kept
        shutil.copytree(prepared[prepare] / "home", home, dirs_exist_ok=True)
        repo = Repo(shutil.copytree(prepared[prepare] / "tree", tmp_path / "copy"))
        repo.head = repo.git("rev-parse", "HEAD")
        return repo

    return copy


def _under_2(repo):
    climb.write_records(climb.begin(repo))


def _adopted(repo):
    climb.succeed(climb.begin(repo, climb.ADOPT + climb.POLICY), "baseline")
    climb.write_records(repo)


def _under_3(repo):
    climb.activate(climb.begin(repo, climb.ADOPT + climb.POLICY))
    climb.write_records(repo)


@pytest.fixture
def v2(copy_of):
    return copy_of(_under_2)


@pytest.fixture
def adopted(copy_of):
    """Evidence/3 is adopted, and all that activation needs is there."""
    return copy_of(_adopted)


@pytest.fixture
def v3(copy_of):
    return copy_of(_under_3)
