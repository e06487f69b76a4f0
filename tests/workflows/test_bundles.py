import json
import shutil

import pytest

from tests import shop
from tests.repository import Repo

KEY = "a key that both sides hold"
POLICY = """
required_gates = ["a", "b"]
[gates.local]
a = "echo said; test ! -e ~/broken"
b = "test -z $TOPROPE_BUNDLE_KEY"
"""


@pytest.fixture
def machine(repo, tmp_path, monkeypatch):
    """Moves to a machine of this name, with a home and a checkout of its own."""
    monkeypatch.setenv("TOPROPE_BUNDLE_KEY", KEY)

    def move(name):
        if not (tmp_path / name).exists():
            shutil.copytree(repo.root, tmp_path / name / "tree")
        monkeypatch.setenv("HOME", str(tmp_path / name))
        return Repo(tmp_path / name / "tree")

    return move


@pytest.fixture
def exported(repo, machine, tmp_path):
    repo.begin({"verification.toml": POLICY})
    for gate in "ab":
        machine(gate).verify("--gate", gate, "--export", tmp_path / f"{gate}.json")
    return [tmp_path / "a.json", tmp_path / "b.json"]


def test_bundles_from_two_machines_join_into_ready(machine, exported):
    here = machine("join")
    assert here.status("--with", exported[0]).reason("gate-missing")["subject"] == "b"
    for path in exported:
        shutil.copy(path, here.root)  # as an artifact is downloaded
    assert here.status("--with", "a.json", "b.json").row("b")["source"] == "bundle b.json"
    assert here.status().outcome == "ready"


def test_a_failure_on_one_machine_is_not_hidden_by_a_pass_on_another(machine, exported, tmp_path):
    sick = machine("sick")
    (tmp_path / "sick/broken").touch()
    sick.verify("--gate", "a", "--export", tmp_path / "sick.json")
    here = machine("join")
    failure = here.status("--with", tmp_path / "sick.json", *exported).reason("gate-failed")
    assert (here.root / ".verification" / failure["log"]).read_text() == "said\n"
    assert here.verify().codes == {"gate-failed"}


def test_a_bundle_is_admitted_only_whole_sealed_and_for_this_state_and_policy(
    machine, exported, monkeypatch
):
    here, (a, b) = machine("join"), exported

    def refused(words, *args):
        assert words in here.status("--with", a, b, *args).reason("inadmissible")["message"]

    whole = b.read_text()
    for text, words in (
        (whole.replace('"name": "b"', '"name": "a"'), "rule of seal"),
        (json.dumps(json.loads(whole) | {"seal": "\u00e9"}), "rule of seal"),
        (whole[:200], "not whole, valid JSON"),
        ('{"schema": "other"}', "not a toprope.bundle/1"),
    ):
        b.write_text(text)
        refused(words)
    b.write_text(whole)
    with monkeypatch.context() as patch:
        patch.delenv("TOPROPE_BUNDLE_KEY")
        refused("another key")
    here.write("new.txt", "")
    refused("target state")
    here.append("verification.toml", 'c = "true"')
    here.git("-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-qam", "more")
    refused("another policy", "--base", "HEAD")
    assert not here.workspace().ledger.records()


def test_without_a_shared_key_a_bundle_is_good_for_the_same_user(repo):
    repo.begin({"verification.toml": POLICY})
    for gate in "ab":
        repo.verify("--gate", gate, "--export", f"{gate}.json")
    shutil.rmtree(repo.root / ".verification")
    assert repo.status("--with", "a.json", "--with", "b.json").outcome == "ready"


def test_an_empty_key_is_refused_before_anything_runs(repo, monkeypatch):
    repo.begin({"verification.toml": POLICY})
    monkeypatch.setenv("TOPROPE_BUNDLE_KEY", "")
    done = repo.run("verify", "--export", "../a.json")
    assert (done.code, "TOPROPE_BUNDLE_KEY" in done.err, repo.status().codes) == (
        2,
        True,
        {"gate-missing"},
    )


@pytest.mark.slow
def test_a_bundle_carries_the_cross_run(repo, machine, tmp_path):
    repo.begin(shop.RED).replace("tests/test_heavy.py", "860", "500")
    machine("runner").verify("--export", tmp_path / "tests.json")
    assert machine("join").status("--with", tmp_path / "tests.json").codes == {
        "expectation-changed"
    }
