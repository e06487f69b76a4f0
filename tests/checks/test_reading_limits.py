"""What lies beyond a reader's limit is refused, not dropped."""

import pytest

from toprope.checks.ci.workflow import written_job
from toprope.checks.review.reply import Unreadable, read_review
from toprope.core.policy.ci import Ci
from toprope.system.errors import Refusal


def test_a_second_verdict_is_not_lost_behind_many_objects():
    with pytest.raises(Unreadable):
        read_review('{"verdict": "pass"}' + '{"a": 1}' * 300 + '{"verdict": "fail"}', "")


def test_a_verdict_may_have_many_findings():
    findings = ", ".join(['{"summary": "wrong"}'] * 300)
    word, faults = read_review(f'{{"verdict": "fail", "findings": [{findings}]}}', "")
    assert (word, len(faults)) == ("fail", 300)


def called_through(levels):
    files = {
        f"{level}.yml": f"jobs:\n  a:\n    uses: ./{level + 1}.yml\n" for level in range(levels)
    }
    files[f"{levels}.yml"] = (
        "jobs:\n  a:\n    steps:\n      - name: test\n        continue-on-error: true\n"
    )
    ci = Ci(workflow="0.yml", job=" / ".join("a" * (levels + 1)))
    return written_job(ci, lambda path: files[path].encode())[0]


def test_a_forgiven_step_is_seen_through_many_called_workflows():
    assert called_through(6).forgives("test")
    with pytest.raises(Refusal, match="cannot be judged"):
        called_through(12)
