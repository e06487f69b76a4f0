"""Reading JUnit XML as its many writers spell it, and the build files of Maven and Gradle."""

import pytest

from toprope.checks.crossrun.results import TestOutcome
from toprope.checks.crossrun.runners.junit import xml as junit_xml
from toprope.checks.crossrun.runners.junit.builds import blended_gradle, blended_pom
from toprope.checks.crossrun.runners.junit.names import Names
from toprope.checks.crossrun.runners.junit.xml import Case, read_cases
from toprope.system.errors import Refusal

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="99" failures="0"><testsuite name="outer"><testsuite name="Café">
  <testcase name="passes"><system-out>&lt;failure/></system-out></testcase>
  <testcase name="fails"><failure message="\x1b[31m5&#27;"/><rerunFailure message="6"/></testcase>
  <testcase name="errs"><error>boom</error></testcase>
  <testcase name="flakes"><flakyFailure message="once"/></testcase>
  <testcase name="skips"><skipped/></testcase>
  <testcase name="is off" status="notrun"/>
</testsuite></testsuite></testsuites>
"""
BOMB = '<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>'


def read(tmp_path, data):
    (tmp_path / "r.xml").write_bytes(data)
    return read_cases(tmp_path / "r.xml", "r.xml")


@pytest.mark.parametrize(
    "data",
    [
        *(REPORT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")),
        REPORT.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        ("\n" + REPORT).replace("\n", "\r\n").encode(),
    ],
    ids=["UTF-8", "BOM", "UTF-16", "UTF-16 without a BOM", "Latin-1", "blank line and CRLF"],
)
def test_elements_count_in_any_encoding(tmp_path, data):
    cases = read(tmp_path, data)
    assert [case.outcome.value for case in cases] == [
        "passed",
        "failed",
        "failed",
        "passed",
        "skipped",
        "skipped",
    ]
    assert [case.name for case in cases if case.retried] == ["flakes"]
    assert (cases[1].classname, cases[1].message, cases[2].text) == ("Café", "[31m5", "boom")


def test_output_that_quotes_an_entity_is_no_declaration(tmp_path):
    case = f'<x:testcase name="a"><failure><![CDATA[{BOMB}]]></failure></x:testcase>'
    (found,) = read(tmp_path, f"<x:testsuite>{case}</x:testsuite>".encode())
    assert (found.outcome, found.text) == (TestOutcome.FAILED, BOMB)


def test_a_case_takes_the_file_of_its_suites_however_deep_they_nest(tmp_path):
    inner = "<testsuite>" * 5000 + '<testcase name="a"/>' + "</testsuite>" * 5000
    report = f'<testsuite name="top" file="a.rb">{inner}<error message="late"/></testsuite>'
    assert read(tmp_path, report.encode()) == [
        Case("", "a", "a.rb"),
        Case("top", "", "a.rb", TestOutcome.FAILED, "late"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOMB, "declares XML entities"),
        (REPORT[:300], r"is cut short \(line \d\)"),
        (" \n", "is empty"),
        ("4 passed", "is not XML"),
        (REPORT.replace("UTF-8", "klingon"), "an encoding that is not known"),
        (REPORT + " " * 2000, "larger than the limit"),
    ],
    ids=["bomb", "cut", "empty", "text", "encoding", "large"],
)
def test_a_bad_report_is_refused_with_its_cause(tmp_path, monkeypatch, text, cause):
    monkeypatch.setattr(junit_xml, "LARGEST_REPORT_BYTES", 2000)
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, text.encode())


@pytest.mark.parametrize(
    ("classname", "name", "file", "key"),
    [
        ("post.PostTest", "heavy", "", "b/src/test/java/post/PostTest.java::PostTest::heavy"),
        (
            "post.PostTest$Bulk",
            "rates(int)[2]",
            "",
            "b/src/test/java/post/PostTest.java::PostTest::Bulk::rates[2]",
        ),
        ("post.PostTest", "initializationError", "", "b/src/test/java/post/PostTest.java::"),
        (
            "tests.test_post.TestRates",
            "test_one[a-1]",
            "",
            "tests/test_post.py::TestRates::test_one[a-1]",
        ),
        ("", "tests.test_post", "", "tests/test_post.py::"),
        (
            "spec.post_spec",
            "Post ships (far)",
            "./spec/post_spec.rb",
            "spec/post_spec.rb::Post ships (far)",
        ),
        ("post", "ships", "", "::post::ships"),
    ],
)
def test_a_class_is_traced_to_its_file(tmp_path, classname, name, file, key):
    java = [f"{module}/src/test/java/post/PostTest.java" for module in "abc"]
    for path in (*java, "tests/test_post.py", "spec/post_spec.rb", "lib/post.rb"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch()
    case = Case(classname, name, file, TestOutcome.FAILED)
    assert Names(tmp_path, bool).result(case, "b/target/TEST.xml").key == key


def test_a_pom_takes_only_its_harness_and_missing_libraries_from_the_other():
    def pom(library, rest=""):
        needs = (
            "<dependencies><dependency>"
            f"<artifactId>{library}</artifactId>"
            "</dependency></dependencies>"
        )
        return f"<project>{needs}{rest}</project>"

    skips = (
        "<profiles><profile><id>ci</id>"
        "<properties><skipTests>true</skipTests></properties>"
        "</profile></profiles>"
    )
    held = blended_pom(pom("new", skips), pom("old"), bool)
    assert ("skipTests" in held, ">new<" in held, ">old<" in held) == (False, True, True)
    assert "<id>ci</id><properties><skipTests>" in blended_pom(pom("old"), pom("new", skips), bool)


def test_a_gradle_script_takes_the_others_test_blocks():
    old, new = (
        "plugins { id 'java' }\ntest {\n  useJUnit()\n}\n",
        "test {\n  filter { exclude 'A' }\n}\nversion = 2\n",
    )
    assert blended_gradle(new, old).split() == ["version", "=", "2", "test", "{", "useJUnit()", "}"]
