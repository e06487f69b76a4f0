"""Code that cannot be read is named in the verdict."""

import sys

import pytest

from tests import shop
from tests.repository import Repo
from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.files import LARGEST_TEXT_BYTES, Text
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.change.hidden_harness import with_hidden_harness
from toprope.checks.crossrun.change.parsed import Reading
from toprope.checks.crossrun.judge.special_cases import SpecialCases
from toprope.checks.crossrun.judge.unreadable import Unreadable, find_unreadable, judge_unreadable
from toprope.checks.crossrun.languages.protocol import NO_PARSER
from toprope.checks.crossrun.results import Report
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.runners.python.pytest import RUNNER
from toprope.core.policy.model import CrossRunPolicy
from toprope.store.snapshot import take_snapshot
from toprope.system.git import Git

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
    [
        (b"", DEEP, "too deeply"),
        (b"", LARGE, "8 MiB"),
        (b"# coding: latin-1\n# \xe9\n", b"", "not UTF-8"),
    ],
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
    assert (
        "on the base, it is nested"
        in repo.verify("--base", repo.base).reason("crossrun-unavailable")["message"]
    )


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
    for module in list(sys.modules):
        if module.startswith("toprope.checks.crossrun.languages.go."):
            monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "tree_sitter_go", None)
    assert "tree_sitter_go" in Reading("a.go", Text("package a\n")).outline_problem()


def test_tests_in_a_language_without_a_parser_are_a_notice():
    problem = Reading("CartTest.php", Text("<?php\n")).outline_problem()
    (said,) = judge_unreadable(
        [Unreadable("CartTest.php", problem, True, ("a", "b"), "")], gate_passed=True
    )
    assert (said.code, problem) == ("unreadable", NO_PARSER)


def sorting_of(repo):
    change = GitChange(Git(repo.root), take_snapshot(Git(repo.root)), repo.base)
    roles = FileRoles(change, RUNNER, CrossRunPolicy(), (), Report())
    return with_hidden_harness(roles, change, Report())


@pytest.mark.parametrize("comment, role", [(b"# \0\n", Role.HARNESS), (b"# plain\n", Role.SOURCE)])
def test_settings_that_cannot_be_read_count_as_harness(repo, comment, role):
    repo.begin(shop.GREEN | {"setup.cfg": "[metadata]\n"})
    add(repo, "setup.cfg", after=comment)
    assert sorting_of(repo).by_path == {"setup.cfg": role}


def test_ignored_files_that_cannot_be_read_count_as_hidden_harness(repo):
    repo.begin(shop.GREEN | {".gitignore": "setup.cfg\ntest_own*\n"})
    repo.write("setup.cfg", b"# \0\n")
    repo.write("tests/test_own_deep.py", DEEP)
    repo.write("tests/test_own_plain.py", "def test_own(): pass\n")
    assert sorting_of(repo).hidden_files == ["setup.cfg", "tests/test_own_deep.py"]


def test_a_shortcut_that_could_not_be_compared_with_untouched_tests_is_a_notice(repo):
    repo.begin(shop.GREEN | {"tests/test_heavy.py": shop.HEAVY_TEST.encode() + DEEP})
    shop.fix(repo)
    assert list(SpecialCases(sorting_of(repo)).all()) == []
    repo.replace(
        "shop/post.py", shop.FIX, f"if kilograms == 4:\n        return 860\n    {shop.FIX}"
    )
    (said,) = SpecialCases(sorting_of(repo)).all()
    assert said.code == "unreadable"
    assert "tests/test_heavy.py" in said.message


def test_what_is_left_out_of_the_change_is_named(repo):
    repo.begin(shop.GREEN | {"checks.py": DEEP})
    (repo.root / "checks.py").unlink()
    repo.write("shop/new/pyvenv.cfg", "")
    inner = Repo(repo.root / "vendor")
    inner.begin({"a.py": ""})
    assert {file.path for file in find_unreadable(sorting_of(repo), [])} == {
        "checks.py",
        "shop/new/",
        "vendor",
    }
