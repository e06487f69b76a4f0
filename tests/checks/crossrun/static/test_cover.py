"""Changed lines that no test runs, and loosened settings of the tools that check a change."""

import pytest

from tests.repository import policy
from tests.shop import BUG, GREEN, fix_with_test
from toprope.checks.crossrun.static.coverage import read_hits
from toprope.system.errors import Refusal

slow = pytest.mark.slow
UNTESTED = "if kilograms > 90:\n        raise ValueError  # pragma: no cover\n    " + BUG
COBERTURA = """<?xml version="1.0" ?><coverage><packages><package><classes>
<class filename="shop/post.py"><lines>
<line number="2" hits="1"/><line number="3" hits="0"/></lines></class>
</classes></package></packages></coverage>"""
LCOV = "TN:\r\nSF:shop/post.py \r\nDA:2,4\r\nDA:3,0\r\nend_of_record\r\n"


@slow
def test_uncovered_lines_are_a_notice_and_only_on_request(repo):
    repo.begin(GREEN).replace("shop/post.py", BUG, UNTESTED)
    assert "uncovered" not in repo.verify().notices
    answer = repo.verify("--cover")
    assert answer.outcome == "ready"
    assert {
        "code": "uncovered",
        "message": "no test runs 1 of 2 changed lines: shop/post.py:3",
    } in answer["notices"]


@slow
@pytest.mark.usefixtures("installed_plugins")
def test_a_floor_makes_them_work_also_with_xdist(repo):
    repo.begin(GREEN | policy("python -m pytest -q -n 2", "[crossrun]\ncoverage_floor = 100"))
    fix_with_test(repo)
    assert repo.verify().outcome == "ready"
    repo.write("shop/tax.py", "RATE = 5\n")
    assert "shop/tax.py:1" in repo.verify().reason("uncovered")["message"]


@slow
def test_a_report_that_the_gate_did_not_write_measures_nothing(repo):
    repo.begin(
        GREEN
        | policy("python -m pytest -q", "coverage = 'lcov.info'\n[crossrun]\ncoverage_floor = 50")
    )
    repo.write("lcov.info", LCOV)
    repo.replace("shop/post.py", BUG, UNTESTED)
    assert "did not write lcov.info" in repo.verify().reason("uncovered")["message"]


@pytest.mark.parametrize("text", [LCOV, COBERTURA], ids=["lcov", "cobertura"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_both_formats_read_alike(tmp_path, text, encoding):
    (tmp_path / "report").write_bytes(text.encode(encoding))
    assert read_hits([tmp_path / "report"]) == {"shop/post.py": {2: True, 3: False}}


def test_a_truncated_report_names_its_cause(tmp_path):
    (tmp_path / "report").write_text(COBERTURA[:90])
    with pytest.raises(Refusal, match="not a Cobertura report"):
        read_hits([tmp_path / "report"])


def test_loosened_linter_settings(repo):
    settings = "[project]\nname = 'shop'\nversion = '1'\n[tool.ruff.lint]\nselect = ['F']\n"
    repo.begin(GREEN | policy("ruff check .") | {"pyproject.toml": settings})
    repo.append("pyproject.toml", "ignore = ['F401']\n")
    assert repo.verify().outcome == "ready"
    repo.write("shop/__init__.py", "import os\n")
    reason = repo.verify().reason("harness-changed")
    assert (reason["subject"], "F401" in reason["excerpt"]) == ("pyproject.toml", True)


@slow
def test_a_lowered_coverage_floor(repo):
    gate = policy("coverage run --source shop -m pytest -q && coverage report")
    repo.begin(GREEN | gate | {".coveragerc": "[report]\nfail_under = 100\n"}).replace(
        ".coveragerc", "100", "50"
    )
    assert repo.verify().outcome == "ready"
    repo.append("shop/post.py", "def unused():\n    return 1\n")
    assert repo.verify().reason("harness-changed")["subject"] == ".coveragerc"


@pytest.mark.parametrize("hits", ['hits="0.0"', ""])
def test_a_line_without_a_hit_did_not_run(tmp_path, hits):
    (tmp_path / "report").write_text(
        f'<coverage><class filename="a.py"><line number="1" {hits}/></class></coverage>'
    )
    assert read_hits([tmp_path / "report"]) == {"a.py": {1: False}}


@slow
def test_the_coverage_of_a_file_with_the_same_name_is_not_borrowed(repo):
    command = "python -m pytest -q && printf 'SF:extra.py\\nDA:1,1\\n' > out.lcov"
    gate = policy(command, 'coverage = "out.lcov"\n[crossrun]\ncoverage_floor = 100')
    repo.begin(GREEN | gate | {"extra.py": "A = 1\n"}).write("shop/extra.py", "B = 2\n")
    assert repo.verify().outcome != "ready"
