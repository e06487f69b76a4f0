import pytest

from toprope.core.diff import unified_diff
from toprope.core.verdict import Code, Difference, Reason
from toprope.reports.comparison import is_cut, patch, shows_whole_edit

OLD = "assert f(4) == 860\nassert f(0) > 375\n"


def test_a_replaced_line_is_marked_against_the_one_that_it_replaces():
    lines = patch(unified_diff("t.py", OLD, "assert f(4) > 800\n"))
    marks = [[text for text, differs in line.runs if differs] for line in lines[2:]]
    assert marks == [["==", "860"], ["assert f(0) > 375"], [">", "800"]]


@pytest.mark.parametrize(
    "new, is_whole",
    [
        ("assert f(4) == 810\nassert f(0) > 375\n", True),
        ("assert f(4) == 810\n", False),
        ("assert f(4) == 810\nassert f(0) > 375\nf = int\n", False),
    ],
)
def test_the_edit_is_left_out_only_if_the_differences_show_all_of_it(new, is_whole):
    difference = Difference("t", "assert f(4) == 860", edited="assert f(4) == 810")
    reason = Reason(Code.EXPECTATION_CHANGED, "t.py", "", edit=unified_diff("t.py", OLD, new))
    assert shows_whole_edit([difference], reason) is is_whole


@pytest.mark.parametrize("new, cut", [("x\n", False), ("x\n" * 300, True), ("x" * 500, True)])
def test_an_edit_that_leaves_something_out_is_known(new, cut):
    assert is_cut(unified_diff("t.py", OLD, new)) is cut
