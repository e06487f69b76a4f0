import tomllib

from tests.manual import CHECKOUT, blocks, commands
from tests.reports.runner import ACTION
from tests.repository import policy
from toprope.core.codec import decode
from toprope.core.policy.model import Policy
from toprope.reports.formats import FORMATS

PULL_REQUESTS = "docs/pull-requests.md"


def test_the_commands_for_reports_work_and_leave_the_results_fresh(repo):
    repo.begin(policy())
    assert [repo.run(*command).code for command in commands("docs/reports.md")] == [0] * 5
    assert repo.status().outcome == "ready"


def test_the_commands_for_pull_requests_work(repo):
    repo.begin(policy())
    # The second claims a fix, which a gate that runs no tests cannot show.
    assert [repo.run(*command).code for command in commands(PULL_REQUESTS)] == [0, 3]
    assert (repo.root / ".verification/reports/page.html").exists()


def test_the_manual_and_the_action_agree():
    page = (CHECKOUT / PULL_REQUESTS).read_text()
    assert all(f"| `{name}` |" in page for name in ACTION["inputs"] | ACTION["outputs"])
    assert all(
        format.file in ACTION["outputs"]["reports"]["description"] for format in FORMATS.values()
    )
    assert decode(
        Policy, tomllib.loads(*blocks(PULL_REQUESTS, "toml")), strict=True
    ).pull_request.lone_maintainer
