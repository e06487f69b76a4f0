"""The part of a shared INI file that belongs to one tool."""

import pytest

from toprope.checks.crossrun.change.settings import differs_in

PYTEST = {"setup.cfg": ["tool:pytest"]}
OLD = "[tool:pytest]\n# quiet\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\f", "\x85", "\u2028"])
def test_an_option_is_seen_after_every_line_end_that_pytest_knows(line_end):
    new = f"[tool:pytest]\n# quiet{line_end}addopts = -k 'not total'\n"
    assert differs_in(PYTEST, "setup.cfg", OLD, new)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_another_tools_section_is_no_difference(line_end):
    new = f"{OLD}[metadata]\nname = shop\n".replace("\n", line_end)
    assert not differs_in(PYTEST, "setup.cfg", OLD, new)
