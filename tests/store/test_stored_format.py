from pathlib import Path

import pytest

from tests.fixtures import make_ledger
from toprope.store.ledger import FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_ledger_of_every_format_still_opens_and_means_the_same(tmp_path, monkeypatch, number):
    for name, value in make_ledger.FIXED.items():
        monkeypatch.setenv(name, value)
    repo = make_ledger.build(tmp_path / "repository")
    make_ledger.finish(repo)
    repo.write(
        ".verification/ledger.db",
        Path(make_ledger.__file__).with_name(f"ledger-format-{number}.db").read_bytes(),
    )
    assert repo.run("log", "--check").code == 0
    answer = repo.status()
    assert (answer.outcome, answer["claim"], answer["base"]) == ("ready", "refactor", repo.base)
    assert [row["kind"] for row in answer["rows"]] == ["execution", "attestation", "approval"]
    assert " resolved the code is bad" in repo.run("finding", "list").out
    assert repo.verify("--again").outcome == "ready"
