import json
import runpy
import shutil
import sys

import jsonschema
import pytest

from tests.manual import CHECKOUT
from tests.reviewing import SAME, changed, fail, review

WIRE = CHECKOUT / "docs" / "wire"


@pytest.fixture
def wire(monkeypatch):
    def complaint(*args):
        monkeypatch.setattr(sys, "argv", ["wire.py", *map(str, args)])
        return runpy.run_path(str(CHECKOUT / "scripts" / "wire.py"))["main"]()

    return complaint


def test_the_definitions_are_up_to_date(wire):
    assert wire("--check") is None


def test_an_added_field_needs_regenerating_and_a_removed_one_is_refused(wire, tmp_path):
    path = shutil.copytree(WIRE, tmp_path / "wire") / "verdict.schema.json"
    schema = json.loads(path.read_text())
    del schema["$defs"]["Row"]["properties"]["note"]
    path.write_text(json.dumps(schema))
    assert "Out of date" in wire("--check", path.parent)
    assert wire(path.parent) is None and path.read_text() == (WIRE / path.name).read_text()
    schema["$defs"]["Row"]["properties"]["colour"] = {"type": "string"}
    path.write_text(json.dumps(schema))
    assert "Row.colour is gone" in wire(path.parent)


def test_real_verdicts_fit_the_schema(repo, models):
    validator = jsonschema.Draft202012Validator(
        json.loads((WIRE / "verdict.schema.json").read_text())
    )
    validator.validate(repo.status())
    models.script(fail())
    answer = review(changed(repo), *SAME)
    validator.validate(answer)
    answer.row("review")["verifier_independent"] = None
    assert not validator.is_valid(answer)
