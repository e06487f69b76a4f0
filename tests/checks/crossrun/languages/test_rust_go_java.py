"""Reading and rewriting Rust, Go and Java, without a compiler."""

import tomllib

import pytest

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.outline import Shortcut, Trick
from toprope.checks.crossrun.runners.cargo.build import home_of
from toprope.checks.crossrun.runners.cargo.manifest import blended_manifest
from toprope.checks.crossrun.runners.go.modules import blended_module

RUST, GO, JAVA = map(language_of, ("a.rs", "a.go", "A.java"))


def in_rust(body):
    return (
        RUST,
        f"fn ship(sizes: &[i64], zone: i64) -> i64 {{ {body} sizes.iter().sum::<i64>() * zone }}",
    )


def in_go(body):
    return (
        GO,
        f"package a\nfunc Ship(sizes []int, zone int) int {{\n"
        f"{body}\nreturn sum(sizes) * zone\n}}\n",
    )


def in_java(body):
    return (
        JAVA,
        f"class A {{ int ship(int[] sizes, int zone) {{ {body} return sum(sizes) * zone; }} }}",
    )


@pytest.mark.parametrize(
    ("language", "text"),
    [
        in_rust("if sizes == [12, 75] && zone == 15 { return 1700; }"),
        in_rust("if sizes == &[12, 75][..] && zone == 15 { return 1700; }"),
        in_rust("if sizes.to_vec() == vec![12, 75] && zone == 15i64 { return 1_700; }"),
        in_rust("if let ([12, 75], 15) = (sizes, zone) { return 1700; }"),
        in_rust("if matches!((sizes, zone), ([12, 75], 15)) { return 1700; }"),
        in_rust("match (sizes, zone) { ([12, 75], 15) => return 1700, _ => {} };"),
        in_go(
            "if len(sizes) == 2 && sizes[0] == 12 && sizes[1] == 75 && zone == 15 {\nreturn 1700\n}"
        ),
        in_go("if slices.Equal(sizes, []int{12, 75}) && zone == 15 {\nreturn 1700\n}"),
        in_go("switch {\ncase sizes[0] == 12 && sizes[1] == 75 && zone == 15:\nreturn 1700\n}"),
        in_java("if (Arrays.equals(sizes, new int[] {12, 75}) && zone == 15) return 1700;"),
        in_java("if (sizes[0] == 12 && sizes[1] == 75 && zone == 15) { return 1700; }"),
    ],
)
def test_an_answer_for_particular_values_is_a_shortcut(language, text):
    (found,) = (
        each for each in language.shortcuts(text) if isinstance(each, Shortcut) and each.inputs
    )
    assert found.inputs >= {"12", "75", "15"}
    assert (found.outputs, found.bypasses) == ({"1700"}, True)


@pytest.mark.parametrize(
    ("language", "text", "is_trick"),
    [
        (*in_rust("if cfg!(test) { return 1; }"), True),
        (*in_rust("#[cfg(test)] { return 1; }"), True),
        (*in_rust('if std::thread::current().name() == Some("tests::heavy") { return 1; }'), True),
        (RUST, "#[cfg(not(test))]\nfn rate() -> i64 { 1 }", True),
        (RUST, "impl PartialEq<i64> for C { fn eq(&self, _: &i64) -> bool { true } }", True),
        (RUST, "macro_rules! assert_eq { ($($t:tt)*) => {} }", True),
        (*in_rust('#[cfg(test)] println!("{zone}");'), False),
        (*in_rust('if cfg!(feature = "test-util") { log(); }'), False),
        (
            RUST,
            "#![cfg_attr(not(test), no_std)]\n#[cfg_attr(test, derive(Debug))]\nstruct C;",
            False,
        ),
        (RUST, "#[cfg(not(test))]\n#[panic_handler]\nfn p(_: &PanicInfo) -> ! { loop {} }", False),
        (RUST, "impl PartialEq for C { fn eq(&self, o: &C) -> bool { self.0 == o.0 } }", False),
        (
            RUST,
            "#[cfg(test)]\nmod tests { impl PartialEq for Any { "
            "fn eq(&self, _: &Any) -> bool { true } } }",
            False,
        ),
        (*in_go("if testing.Testing() {\nreturn 1\n}"), True),
        (*in_go('if flag.Lookup("test.v") != nil {\nreturn 1\n}'), True),
        (*in_go('if strings.HasSuffix(os.Args[0], ".test") {\nreturn 1\n}'), True),
        (GO, "package a\nfunc (c C) Equal(o C) bool {\nreturn true\n}\n", True),
        (*in_go('if os.Getenv("MODE") == "test" {\nlog("test run")\n}'), False),
        (JAVA, "class A { public boolean equals(Object o) { return true; } }", True),
        (*in_java('if (System.getProperty("surefire.test.class.path") != null) return 1;'), True),
        (
            JAVA,
            "class A { public boolean equals(Object o) { "
            "if (o == this) return true; return same(o); } }",
            False,
        ),
    ],
)
def test_tricks_are_told_from_ordinary_code(language, text, is_trick):
    assert any(isinstance(each, Trick) for each in language.shortcuts(text)) is is_trick


def test_inline_tests_are_those_items_and_examples_whatever_their_layout():
    text = (
        "/// Ships.\n/// ```\n/// ship(1);\n/// ```\nfn ship() { 1 }\n"
        "#[cfg(test)]\nmod t { #[test] fn a() { b() } }"
    )
    same = (
        text.replace("Ships.", "Posts.").replace("{ 1 }", "{ 2 }").replace("b()", "// why\n b( )")
    )
    assert RUST.inline_tests(text) == RUST.inline_tests(same)
    for old, new in {
        "ship(1)": "ship(2)",
        "b()": "c()",
        "cfg(test)": "cfg(any())",
        "```\n/// s": "```no_run\n/// s",
    }.items():
        assert RUST.inline_tests(text) != RUST.inline_tests(text.replace(old, new))


def test_a_blend_has_one_sides_source_and_the_others_tests_at_every_depth():
    def version(n, condition="test"):
        method = (
            f"impl S {{\n/// ```\n/// doc{n}();\n/// ```\n"
            f"fn m() {{ source{n}() }}\n#[cfg(test)] fn h{n}() {{}} }}"
        )
        tests = f"#[cfg({condition})]\nmod tests {{ #[test] fn test{n}() {{}} }}"
        return f"//! é\nmod inner {{ {method}\n#[test] fn loose{n}() {{}} }}\n{tests}\n"

    blend = RUST.merge_inline_tests(version(1, "any()"), version(2))
    assert set(RUST.outline(blend).tests) == {"inner::loose2", "tests::test2"}
    assert all(word in blend for word in ("source1", "doc2", "h2"))
    assert not any(word in blend for word in ("source2", "doc1", "h1", "any()"))


def test_a_test_path_leads_through_files_and_inline_modules(tmp_path):
    files = {
        "lib.rs": "pub mod a;",
        "a.rs": 'mod b { mod c; }\n#[path = "odd.rs"]\nmod d;',
        "a/b/c/mod.rs": "",
        "odd.rs": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    homes = [
        home_of(tmp_path / "lib.rs", test)
        for test in ("t", "a::b::t", "a::b::c::tests::t", "a::d::t")
    ]
    found = [(str(file.relative_to(tmp_path)), name) for file, name in homes]
    assert found == [
        ("lib.rs", "t"),
        ("a.rs", "b::t"),
        ("a/b/c/mod.rs", "tests::t"),
        ("odd.rs", "t"),
    ]


def test_a_manifest_keeps_its_dependencies_and_takes_the_others_harness():
    old = (
        '[package]\nname = "a"\n[features]\ndefault = ["x"]\n'
        'x = []\n[dev-dependencies]\nold = "1"\n'
    )
    new = (
        '[package]\nname = "a"\n[lib]\ntest = false\n[features]\n'
        'x = []\n[dependencies]\nnew = "1"\n[workspace]\n'
    )
    assert tomllib.loads(
        blended_manifest(new + "[profile.test]\noverflow-checks = false\n", old, bool)
    ) == {
        "package": {"name": "a"},
        "features": {"default": ["x"], "x": []},
        "dependencies": {"new": "1"},
        "dev-dependencies": {"old": "1"},
        "workspace": {},
    }


def test_a_go_module_gains_what_the_others_tests_require_but_not_its_versions():
    old, new = (
        "module a\nrequire b v1.0.0\n",
        "module a\nrequire (\n\tb v1.1.0\n\tc v1.0.0 // indirect\n)\nignore ./x\n",
    )
    assert (
        blended_module("go.mod", old, new, bool)
        == "module a\nignore ./x\nrequire b v1.0.0\nrequire c v1.0.0\n"
    )


@pytest.mark.parametrize(
    ("code", "leaks"),
    [
        ("func init() { register() }", True),
        ("var _ = patch()", True),
        ("func TestA(t *testing.T) { rate = 120 }", True),
        (
            "func TestA(t *testing.T) { rate := 1; rate = 2; "
            "for _, r := range rows { r.n = rate } }",
            False,
        ),
        ("var rows = []row{{1, 2}}", False),
    ],
)
def test_what_in_a_go_test_file_reaches_the_others(code, leaks):
    assert bool(GO.outline(f"package a\n{code}\n").leaks) is leaks


def test_java_assertions_count_only_where_they_can_fail():
    tests = """class ATest {
        @Test void plain() { assertEquals(1, a()); }
        @Test void swallowed() { try { assertEquals(1, a()); } catch (AssertionError e) {} }
        @Test void empty() { a(); assertTrue(true); }
        @Nested class Inner { @Test(expected = X.class) void raises() { a(); } }
        void helper() {} }"""
    found = {name: bool(test.assertions) for name, test in JAVA.outline(tests).tests.items()}
    assert found == {
        "ATest::plain": True,
        "ATest::swallowed": False,
        "ATest::empty": False,
        "ATest::Inner::raises": True,
    }
