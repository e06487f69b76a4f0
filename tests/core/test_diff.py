import difflib

from hypothesis import example, given
from hypothesis import strategies as st

from toprope.core.diff import hunks, opcodes, unified_diff

LINES = st.lists(st.sampled_from(["", "a", "b", "c", "-a", "+b", "@@"]), max_size=30)
NUMBERS = [str(number) for number in range(20)]


@given(LINES, LINES)
@example([], ["a"])
@example(["a"], [])
@example(NUMBERS, NUMBERS[1:-1])
def test_the_unified_text_is_what_difflib_writes(old, new):
    expected = difflib.unified_diff(old, new, "a/x.py", "b/x.py", n=2, lineterm="")
    old_text = "".join(f"{line}\n" for line in old)
    new_text = "".join(f"{line}\n" for line in new)
    assert unified_diff("x.py", old_text, new_text) == "\n".join(expected)


@given(LINES, LINES)
def test_a_line_has_its_number_on_each_side_that_has_it(old, new):
    for hunk in hunks(old, new, context=1):
        for line in hunk.lines:
            if line.mark != "added":
                assert old[line.old - 1] == line.text
            if line.mark != "removed":
                assert new[line.new - 1] == line.text


def test_opcodes_cover_both_texts():
    assert opcodes(["a", "b"], ["a", "c", "d"]) == [("equal", 0, 1, 0, 1), ("replace", 1, 2, 1, 3)]


def test_a_long_diff_and_a_long_line_are_cut():
    lines = unified_diff("x", "", "y" * 500 + "\n" * 300).split("\n")
    assert lines[3] == "+" + "y" * 399 + " [cut]"
    assert lines[200:] == ["[103 more lines]"]
