"""Valid JavaScript and TypeScript that the grammars lack."""

import pytest

from toprope.checks.crossrun.languages import language_of


def outline(path, body, head=""):
    return language_of(path).outline(f'{head}\nit("works", async () => {{\n  {body}\n}});\n')


@pytest.mark.parametrize(
    "path, head",
    [
        ("a.test.ts", 'export type * from "./a";'),
        ("a.test.ts", 'import defer * as a from "./a";'),
        ("a.test.ts", 'export { a } from "./a.json" with { type: "json" };'),
        ("a.test.js", 'import a from "./a.json" assert { type: "json" };'),
        ("a.test.ts", "interface Box<in out T, out U> {}"),
        ("a.test.ts", 'let carts: import("./cart").Cart[];'),
        ("a.test.js", "class Cart { accessor size = 1 }"),
    ],
)
def test_the_tests_of_such_a_file_are_read(path, head):
    assert list(outline(path, "expect(a).toBe(1);", head).tests) == ["works"]


@pytest.mark.parametrize(
    "path, body, old, new",
    [
        ("a.test.js", r"expect(home()).toBe(String.raw`C:\users\\x`);", r"\users", r"\dsers"),
        ("a.test.ts", 'expect(await load<typeof import("./a")>()).toBe(1);', "./a", "./b"),
        ("a.test.tsx", "expect(<a>salt & pepper</a>).toBe(1);", "&", "|"),
    ],
)
def test_a_stand_in_that_makes_a_node_hides_no_edit(path, body, old, new):
    before = outline(path, body).tests["works"]
    after = outline(path, body.replace(old, new)).tests["works"]
    assert before.form != after.form


def test_a_real_error_is_still_one():
    text = "const home = String.raw`C:\\users`;\nconst = ;\n"
    assert language_of("a.test.ts").problem(text).startswith("its syntax is not understood")
