"""Code that cannot be read is named in the verdict."""

import sys

import pytest

from tests import shop
from toprope.checks.crossrun.change import LARGEST_TEXT_BYTES, Text
from toprope.checks.crossrun.languages.protocol import NO_PARSER
from toprope.checks.crossrun.reading import Reading
from toprope.checks.crossrun.unreadable import Unreadable, judge_unreadable

TESTS = "tests/test_post.py"
DEEP = b"\nMANY = " + b" + ".join([b"1"] * 600) + b"\n"
LARGE = b"\n#" + b"x" * LARGEST_TEXT_BYTES + b"\n"


def add(repo, path, before=b"", after=b""):
    repo.write(path, before + (repo.root / path).read_bytes() + after)


def notice(answer):
    (found,) = (each["message"] for each in answer["notices"] if each["code"] == "unreadable")
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    "before, after, why",
    [(b"", DEEP, "too deeply"), (b"", LARGE, "8 MiB"), (b"# coding: latin-1\n# \xe9\n", b"", "not UTF-8")],
    ids=["deep", "large", "latin-1"],
)
def test_an_unreadable_edit_to_old_tests_goes_to_a_person(repo, before, after, why):
    repo.begin(shop.GREEN)
    add(repo, TESTS, before, after)
    reason = repo.verify().reason("crossrun-unavailable")
    assert reason["subject"] == TESTS
    assert why in reason["message"]


@pytest.mark.slow
def test_an_unreadable_old_version_goes_to_a_person(repo):
    repo.begin(shop.GREEN)
    add(repo, TESTS, after=DEEP)
    repo.base = repo.commit()
    repo.write(TESTS, shop.GREEN[TESTS].replace("assert shipping(1) == 500", "pass"))
    assert "on the base, it is nested" in repo.verify("--base", repo.base).reason("crossrun-unavailable")["message"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "path, content",
    [
        ("shop/new.py", b"def broken(:\n"),
        ("shop/new.py", "x = 1".encode("utf-16")),
        ("tests/test_new.py", b"def test_new(): pass" + DEEP),
    ],
    ids=["source", "utf-16", "new tests"],
)
def test_unreadable_source_and_new_tests_are_a_notice(repo, path, content):
    repo.begin(shop.GREEN).write(path, content)
    answer = repo.verify()
    assert answer.outcome == "ready"
    assert path in notice(answer)


@pytest.mark.slow
def test_a_syntax_error_in_tests_is_only_a_failing_gate(repo):
    repo.begin(shop.GREEN).append(TESTS, "def broken(:\n")
    assert repo.verify().codes == {"gate-failed"}


@pytest.mark.slow
def test_a_sample_that_is_broken_on_purpose_is_data(repo):
    repo.begin(shop.GREEN | {"tests/fixtures/bad.py": "def (\n", "tests/samples/bad.py": "def (\n"})
    repo.write("tests/fixtures/bad.py", "class (\n")
    repo.write("tests/samples/bad.py", "class (\n")
    answer = repo.verify()
    assert answer.outcome == "ready"
    assert "fixtures" not in notice(answer)


@pytest.mark.parametrize(
    "path, text",
    [
        ("a.ts", "let a = 1;\nfunction ((( {\n"),
        ("a.go", "package a\nfunc ((( {\n"),
        ("A.java", "class A {}\nclass ((( {\n"),
        ("a.rs", "fn a() {}\nfn ((( {\n"),
    ],
)
def test_every_language_names_the_line_that_it_does_not_understand(path, text):
    assert Reading(path, Text(text)).shortcuts_problem() == "its syntax is not understood at line 2"
    assert Reading(path, Text(text.split("\n")[0] + "\n")).shortcuts_problem() == ""


def test_a_missing_grammar_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "toprope.checks.crossrun.languages.go", raising=False)
    monkeypatch.setitem(sys.modules, "tree_sitter_go", None)
    assert "tree_sitter_go" in Reading("a.go", Text("package a\n")).outline_problem()


def test_tests_in_a_language_without_a_parser_are_a_notice():
    problem = Reading("cart_spec.rb", Text("puts 1\n")).outline_problem()
    (said,) = judge_unreadable([Unreadable("cart_spec.rb", problem, True, ("a", "b"), "")], gate_passed=True)
    assert (said.code, problem) == ("unreadable", NO_PARSER)
