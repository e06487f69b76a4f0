"""A project's Python may be newer than the one that runs toprope."""

import pytest

from toprope.checks.crossrun.languages.python.language import LANGUAGE

# Each has a 1 that a test can edit.
NEWER = [
    "type Cents = Literal[1]",
    "type Pair[T: Literal[1], *Ts, **P] = tuple[T, *Ts]",
    "type Pair[\n    T = Literal[1],  # é\n] = list[T]",
    "@cache\nasync def first[T: Literal[1]](items: list[T]) -> T: ...",
    "def first[\n    T: (int, str) = Literal[1],\n    *Ts = *tuple[int],\n](item): ...",
    "class Box[T = Literal[1]](Base): ...",
    "class Box[T: Literal[1]]: ...",
    'x = f"{prices["a"] + 1}"',
    'x = f"é {prices["a"]!r:>{width + 1}} {{ {b=}"',
    'x = f"{prices["a"]:>1}"',
    'x = "1" f"{"\\n".join(f"{row["a"]}" for row in rows)}" "b"',
    'x = f"{\n    a + 1  # why\n}"',
    'x = f"""a\n{f"""{1}"""}\nb"""',
    'x = t"{name} 1"',
    'x = rt"1"',
    "try: ...\nexcept A, errors[1]: ...",
    "try: ...\nexcept* A, B, errors[1]: ...",
    "type A = int\ntype(x).y = 1",
]
TEST = 'def test_total():\n    assert total(2) == f"{five}"\n'


def in_a_test(code):
    return "def test_it():\n" + "".join(f"    {line}\n" for line in code.split("\n"))


@pytest.mark.parametrize("code", NEWER)
def test_newer_syntax_leaves_the_lines_and_forms_of_other_tests(code):
    text = f"{code}\n{TEST}"
    found, plain = (
        LANGUAGE.outline(text).tests["test_total"],
        LANGUAGE.outline(TEST).tests["test_total"],
    )
    assert LANGUAGE.problem(text) == ""
    assert (found.line, found.form, found.assertions) == (
        code.count("\n") + 2,
        plain.form,
        plain.assertions,
    )


@pytest.mark.parametrize("code", NEWER)
def test_an_edit_within_newer_syntax_changes_the_form(code):
    before, after = (
        LANGUAGE.outline(in_a_test(each)).tests["test_it"]
        for each in (code, code.replace("1", "2"))
    )
    assert before.form != after.form


def test_calls_within_newer_strings_are_seen():
    assert LANGUAGE.outline(in_a_test('assert f"{label("a")}"')).tests["test_it"].calls == {"label"}


def test_a_special_case_in_a_generic_function_is_found():
    (found,) = LANGUAGE.shortcuts(
        "type C = int\ndef fee[T](cents):\n    if cents == 15:\n        return 1700\n"
    )
    assert (found.lines, found.inputs, found.outputs) == (range(3, 5), {"15"}, {"1700"})


def test_imports_are_loosened_in_the_original_text():
    loose = LANGUAGE.make_imports_optional("type C = int\nimport gone\n")
    assert loose == "type C = int\ntry: import gone\nexcept ImportError:\n    pass\n"


def test_a_syntax_error_among_newer_syntax_is_named_by_its_line():
    assert (
        LANGUAGE.problem("type C = int\n\ndef broken(:\n")
        == "its syntax is not understood at line 3"
    )
