"""The report as SARIF 2.1.0, for code scanning and editors."""

import json
import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from toprope.core.codec import digest, encode
from toprope.core.verdict import Code, Outcome
from toprope.reports import labels
from toprope.reports.marks import Mark, marks
from toprope.version import __version__
from toprope.workflows.history.report import Report

_LEVELS = {"error": "error", "warning": "warning", "notice": "note"}


def render(report: Report) -> str:
    verdict, found = report.verdict, list(marks(report))
    codes = dict.fromkeys(mark.code for mark in found)
    rules = [_rule(code) for code in codes]
    run = {
        "tool": {"driver": {"name": "toprope", "semanticVersion": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": verdict.verdict is not Outcome.BLOCKED}],
        "results": list(_results(report, found)),
        "properties": {
            "verdict": verdict.verdict,
            "state": verdict.state,
            "head": verdict.head,
            "base": verdict.base,
            "counts": encode(verdict.counts),
        },
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(code: Code) -> dict[str, Any]:
    title = labels.title(code)
    return {
        "id": code,
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title} ({code})."},
        "help": {"text": "Each result says what was found. For the next step, run: toprope status"},
    }


def _results(report: Report, found: list[Mark]) -> Iterator[dict[str, Any]]:
    for mark in found:
        # Code scanning drops a result that has no location, so one with no file names the policy.
        where = {
            "artifactLocation": {
                "uri": quote(os.fsencode(mark.path or report.policy_file)),
                "uriBaseId": "%SRCROOT%",
            },
            "region": {"startLine": mark.line or 1, "endLine": mark.end_line or mark.line or 1},
        }
        fingerprint = digest([mark.code, mark.key])[-32:]
        yield {
            "ruleId": mark.code,
            "level": _LEVELS[mark.level],
            # In a SARIF message, [text](target) is a link, and brackets are otherwise escaped.
            "message": {"text": mark.text.replace("](", "\\](")},
            "locations": [{"physicalLocation": where}],
            "partialFingerprints": {
                "toprope/v1": fingerprint,
                "primaryLocationLineHash": f"{fingerprint}:1",  # all that GitHub matches by
            },
        }
