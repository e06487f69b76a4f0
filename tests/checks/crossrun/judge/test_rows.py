"""Rows that are still there are not gone, and a row that went is named as itself."""

import pytest

from tests.checks.crossrun.in_memory import report, result, roles_of
from toprope.checks.crossrun.judge.fates import Fates
from toprope.checks.crossrun.judge.weakened import Fate
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.javascript.titles import titles_in
from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.conventions import Conventions

PYTHON = "tests/test_it.py"
SCRIPT = "tests/it.test.js"
LOOP = """
for (const key of Object.keys(cases)) {
  it(`handles ${key}`, () => {
    const value = cases[key];
    const result = label(key);
    assert.strictEqual(result, value);
  });
}
"""
EACH = 'it.each(Object.entries(cases))("handles %s", (a, b) => { expect(label(a)).toBe(b); });'


class AnyLanguage(Conventions):
    code = ("*.py", "*.js")
    test_modules = ("test_*", "*.test.js")


def gone(path, old_text, old, new_text, new):
    gate = report(*new)
    fates = Fates(roles_of({path: old_text}, {path: new_text}, gate, AnyLanguage()), gate, old, {})
    return [test.params for test in old if fates.of(test) is not Fate.PASSED]


def python(rows, ids):
    text = f"""
        ROWS = [{rows}]

        @pytest.mark.parametrize("unit", ["s"])
        @pytest.mark.parametrize("value", ROWS)
        def test_it(unit, value):
            assert parse(value, unit)
    """
    return text, [result(f"{PYTHON}::test_it[{id}-s]") for id in ids.split()]


def script(text, *titles):
    declared = titles_in(language_of(SCRIPT), text)
    results = []
    for place, title in enumerate(titles, 1):
        located = declared.locate([title], place if titles.count(title) > 1 else 0)
        results.append(TestResult(f"{SCRIPT} > {title}", TestOutcome.PASSED, SCRIPT, *located))
    return text, results


def each(rows, title):
    return f'it.each([{rows}])("{title}", (a) => {{ expect(total(a)).toBe(a); }});'


def test_a_dropped_row_is_the_only_one_gone_though_later_ids_shift():
    old = python("0, -1, date(1)", "0 -1 value2")
    assert gone(PYTHON, *old, *python("-1, date(1)", "-1 value1")) == ["[0-s]"]


def test_of_rows_with_positional_ids_the_dropped_one_is_named():
    old = python("[1], [2], [3]", "value0 value1 value2")
    assert gone(PYTHON, *old, *python("[2], [3]", "value0 value1")) == ["[value0-s]"]


def test_a_row_that_the_table_keeps_and_the_gate_does_not_run_is_gone():
    old = python("[1], [2], [3]", "value0 value1 value2")
    assert gone(PYTHON, *old, *python("[2], [3]", "value0")) == ["[value0-s]", "[value2-s]"]


@pytest.mark.parametrize(
    "title, titles, dropped",
    [("case %#", ["case 0", "case 1", "case 2"], "[case 1]"), ("adds", ["adds"] * 3, "[]#2")],
)
def test_rows_of_each_are_followed_too(title, titles, dropped):
    old = script(each("1, 2, 3", title), *titles)
    assert gone(SCRIPT, *old, *script(each("1, 3", title), *titles[:2])) == [dropped]


def test_a_loop_may_become_each_in_other_words_if_it_still_checks_the_same_source():
    titles = ("handles a", "handles b")
    old = script(LOOP, *titles)
    assert gone(SCRIPT, *old, *script(EACH, *titles)) == []
    assert gone(SCRIPT, *old, *script(EACH, titles[0])) == ["[handles b]"]
    assert len(gone(SCRIPT, *old, *script(EACH.replace("label(a)", "b + a"), *titles))) == 2
