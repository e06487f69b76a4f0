import json
import os
import re
from html.parser import HTMLParser

import cmarkgfm
import jsonschema
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped

from tests.programs import need_file
from tests.repository import policy
from toprope.core.details import CornerCounts, Coverage, CrossRun, Execution, Lines
from toprope.core.records import Status
from toprope.core.verdict import Code, Difference, Notice, Outcome, Reason, Row, RowKind, Verdict
from toprope.reports import markdown
from toprope.reports.formats import FORMATS, render
from toprope.system.output import printable
from toprope.workflows.history import diff
from toprope.workflows.history.report import Backing, Report
from toprope.workflows.history.timeline import Round

PIECES = (
    *(
        "<script>",
        "</pre>",
        "<img src=x>",
        "</details>",
        "<!--",
        "]]>",
        "&amp;",
        '"',
        "`",
        "```",
        "~~",
        "*",
        "_",
        "$",
    ),
    *(
        "|",
        "\\",
        "[a](b)",
        "![a](b)",
        "@team",
        "a@b.test",
        "www.a.test",
        "http://a.test",
        "#1",
        "# ",
        "- ",
        "> ",
    ),
    *(
        "{{ 7 }}",
        " ",
        "\n",
        "\n\n",
        "\r",
        "\x00",
        "\x1b[31m",
        "\u202e",
        "\udcff",
        "\uffff",
        "x",
        "é",
    ),
)
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: f"a{''.join(pieces)}z")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, *(name for name, _ in attributes)))

    def handle_data(self, data):
        self.text += data


def saying(text):
    """A report with this text wherever somebody else's words can come in."""
    difference = Difference(text, text, text.replace("\n", " "), text)
    item = Reason(
        Code.EXPECTATION_CHANGED,
        text,
        text,
        text,
        "0a",
        (text + "2",),
        (difference,),
        explanation=text + "!",
    )
    failure = Reason(Code.GATE_FAILED, text, text, text, excerpt=text, path=text, line=2)
    row = Row(text, Status.FAIL, True, RowKind.EXECUTION, text, note=text)
    verdict = Verdict(
        Outcome.NOT_READY,
        (row,),
        (text,),
        (failure, item),
        (Notice("note", text),),
        "0" * 20,
        base_from=text,
    )
    return Report(
        verdict,
        text,
        text,
        text,
        [Backing(row, True, Execution(text, problem=text), text, text), Backing(row, step=text)],
        text,
        {text: CrossRun("e", corners=(CornerCounts("held", not_run=text),))},
        Coverage(4, (Lines(text, (1, 2, 4)),)),
        [diff.FileDiff(text, text, ((diff.ShownLine(diff.Mark.ADDED, text, new=1),),))],
        [Round("2026-01-01T00:00:00Z", (text,))],
        frozenset([text]),
    )


def on_github(text):
    options = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    return Parsed(cmarkgfm.github_flavored_markdown_to_html(text, options))


def squeezed(text):
    return "".join(text.split()).replace("\uffff", "\ufffd")


def cases_of(xml):
    (suite,) = JUnitXml.fromstring(xml.encode())
    cases = list(suite)
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (
        len(cases),
        *(
            sum(isinstance(end, kind) for case in cases for end in case.result)
            for kind in (Failure, Error, Skipped)
        ),
    )
    return {case.name: [type(end) for end in case.result] for case in cases}


@given(TEXTS)
@example("a" + "".join(PIECES) + "z")
@settings(max_examples=150)
def test_words_stay_text_in_markdown(text):
    def structure(parsed):
        return [tag for tag in parsed.tags if tag != ("code",)]

    plain, odd = (on_github(render(saying(said), "markdown")) for said in ("PLAIN", text))
    assert structure(odd) == structure(plain)
    assert squeezed(odd.text) == squeezed(plain.text.replace("PLAIN", printable(text)))


def test_mentions_and_references_are_code_so_that_github_pings_nobody():
    assert markdown.text("ask @team about #12, a_b") == "ask `@team` about `#12,` a\\_b"


@given(TEXTS)
@example("a" + "".join(PIECES).replace("\n", "") + "z")
def test_words_stay_text_on_the_page_and_in_xml_and_sarif(text):
    plain, odd = (Parsed(render(saying(said), "html")) for said in ("PLAIN", text))
    assert odd.tags == plain.tags
    assert squeezed(odd.text) == squeezed(plain.text.replace("PLAIN", printable(text)))
    assert squeezed(printable(text)) in map(squeezed, cases_of(render(saying(text), "junit")))
    for result in json.loads(render(saying(text), "sarif").encode())["runs"][0]["results"]:
        assert not re.search(r"[^\\]\]\(", result["message"]["text"])


@pytest.mark.slow
def test_sarif_follows_the_public_schema(repo):
    schema = json.loads(need_file("sarif-schema.json").read_text())
    for text in (render(saying("a b/é%.py"), "sarif"), repo.run("report", "--format", "sarif").out):
        jsonschema.validate(json.loads(text), schema)


def test_sarif_has_what_code_scanning_needs_to_describe_and_match_alerts():
    (run,) = json.loads(render(saying("a.py"), "sarif"))["runs"]
    for rule in run["tool"]["driver"]["rules"]:
        assert rule["fullDescription"]["text"] and rule["help"]["text"]
    hashes = {result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}
    assert len(hashes) == len(run["results"]) == 4


def test_sarif_places_each_result():
    results = json.loads(render(saying("a b.py"), "sarif"))["runs"][0]["results"]
    places = [result["locations"][0]["physicalLocation"] for result in results]
    assert {place["artifactLocation"]["uri"] for place in places} == {"a%20b.py"}
    assert [
        (r["ruleId"], r["level"], *place["region"].values())
        for r, place in zip(results, places, strict=True)
    ] == [
        ("expectation-changed", "warning", 1, 1),
        ("gate-failed", "error", 2, 2),
        ("uncovered", "note", 1, 2),
        ("uncovered", "note", 4, 4),
    ]


@pytest.mark.parametrize(
    "command, ends",
    [("true", []), ("false", [Failure]), ("no-such-program", [Error])],
    ids=["pass", "fail", "blocked"],
)
def test_junit_fails_unless_the_verdict_is_ready(repo, command, ends):
    repo.begin(
        {
            "verification.toml": policy(command)["verification.toml"]
            + '[gates.local.extra]\ncommand = "true"'
        }
    )
    repo.verify("--gate", "tests")
    assert cases_of(repo.run("report", "--format", "junit").out) == {
        "verdict": ends,
        "tests": ends,
        "extra": [Skipped],
    }


def test_a_long_report_is_cut_between_its_parts():
    reasons = tuple(
        Reason(Code.GATE_FAILED, f"gate {n}", "failed", excerpt="é" * 9000) for n in range(100)
    )
    text = render(Report(Verdict(Outcome.NOT_READY, (), (), reasons, ())), "markdown")
    assert len(text.encode()) < 65_536
    assert on_github(text).tags[-2:] == [("em",), ("code",)]


@pytest.mark.parametrize("format", FORMATS)
def test_with_nothing_to_decide_on_each_format_says_why(repo, format):
    done = repo.run("report", "--format", format)
    assert (done.code, "toprope init" in done.out) == (0, True)


def test_the_command_that_a_report_gives_for_an_item_works_with_its_base(repo, monkeypatch):
    repo.begin(policy(), branch="main").append("verification.toml", "timeout_seconds = 60\n")
    repo.commit()
    repo.verify("--base", repo.base)
    (command,) = re.findall("`toprope (approve .*)`", repo.run("report", "--base", repo.base).out)
    monkeypatch.setattr("toprope.cli.common.person_agrees", lambda question: True)
    assert repo.run(*command.split()).code == 0
    assert "Approved by a person" in repo.run("report", "--base", repo.base).out


def test_a_report_runs_and_records_nothing(repo):
    repo.begin(policy("touch ran"))
    assert "has not run on this state" in repo.run("report").out
    assert not (repo.root / "ran").exists()
    assert not repo.workspace().ledger.records()


def test_the_suffix_picks_the_format_and_a_file_in_the_tree_is_warned_of(repo):
    repo.begin(policy()).verify()
    assert repo.run("report", "-o", ".verification/deep/Page.HTML").err == ""
    assert (repo.root / ".verification/deep/Page.HTML").read_text().startswith("<!doctype html>")
    assert "stale" in repo.run("report", "-o", "junit.xml").err
    assert "cannot write" in repo.run("report", "-o", ".verification/deep").err


def test_the_page_is_utf8_whatever_the_locale(repo, monkeypatch):
    repo.begin(policy()).write("naïve.txt", "größe ✓\n")
    monkeypatch.setitem(os.environ, "PYTHONIOENCODING", "ascii")
    assert "größe ✓" in repo.spawn("report", "--format", "html").out
