"""The report as GitLab's Code Quality report, which a merge request lists."""

import json

from toprope.core.codec import digest
from toprope.reports.marks import marks
from toprope.workflows.history.report import Report

FILE = "code-quality.json"
_SEVERITIES = {"error": "critical", "warning": "major", "notice": "info"}


def render(report: Report) -> str:
    entries = []
    for mark in marks(report):
        # An entry needs a place, so one with no file names the policy.
        place = {"path": mark.path or report.policy_file, "lines": {"begin": mark.line or 1}}
        entry = {
            "check_name": mark.code,
            "description": mark.text,
            "fingerprint": digest([mark.code, mark.key])[-32:],
            "severity": _SEVERITIES[mark.level],
            "location": place,
        }
        entries.append(entry)
    return json.dumps(entries, indent=2) + "\n"
