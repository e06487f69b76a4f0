import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.released import stored
from tests.released.facts import breaks, read_facts
from tests.released.observations import GOLDEN, OF_STORED_FILES, QUICK, SLOW, facts_file, observe
from tests.released.project import ENVIRONMENT, Project

RELEASES = sorted(path.name for path in GOLDEN.iterdir())
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture
def project(home, tmp_path, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    return Project(tmp_path / "work tree")


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    "observation",
    [*QUICK, *OF_STORED_FILES, *(pytest.param(each, marks=pytest.mark.slow) for each in SLOW)],
)
def test_all_that_a_release_showed_still_holds(project, observation, release):
    folder = GOLDEN / release
    path = facts_file(observation, folder, PYTHON_VERSION)
    if not path.exists():
        pytest.skip(f"{release} has no {path.name}; tests/released/record.py writes it")
    found = breaks(read_facts(path), observe(observation, project, folder))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("release", RELEASES)
def test_every_field_of_every_record_that_a_release_wrote_is_read_back(project, release):
    stored.restore(project, GOLDEN / release)
    with closing(sqlite3.connect(project.root / ".verification/ledger.db")) as database:
        rows = database.execute("SELECT body FROM records ORDER BY seq").fetchall()
    shown = project.succeed("log", "-n", 0, "--json").json["records"]
    for (body,), record in zip(rows, shown, strict=True):
        written = json.loads(body)
        assert written.pop("target").items() <= record["target"].items()
        assert written.items() <= record.items()


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_approvals_that_a_release_recorded_hold_when_the_gates_run_again(project, release):
    stored.restore(project, GOLDEN / release)
    approved = {reason["id"] for reason in project.status()["approved"]}
    answer = project.verify("--again")
    assert "expectation-changed" in {reason["code"] for reason in answer["approved"]}
    assert {reason["id"] for reason in answer["approved"]} == approved


@pytest.mark.parametrize(
    ("present", "count"),
    [
        ({"attest": {"--note=X", "!--note"}}, 0),
        ({"attest": {"--note=X", "--json"}, "reject": {"!arg1"}}, 0),
        ({"attest": {"--note", "!--note"}}, 1),
        ({"attest": {"--note=X", "!--note", "!--rung"}}, 1),
        ({"judge": {"--note=X", "!--note"}}, 1),
    ],
)
def test_additions_are_allowed_but_losses_and_new_demands_are_breaks(present, count):
    assert len(breaks({"attest": {"--note=X", "!--note"}}, present)) == count
