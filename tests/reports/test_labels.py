"""The four figures at the top claim no more than the evidence shows."""

import pytest

from tests import shop
from tests.repository import policy
from toprope.reports import labels
from toprope.workflows.history.report import report


def figures(repo):
    return [(fact.figure, fact.tone) for fact in labels.facts(report(repo.workspace))]


def test_without_a_test_runner_nothing_is_said_of_tests(repo):
    repo.begin(policy()).verify()
    assert figures(repo) == [
        ("1 of 1", "good"),
        ("not sought", "plain"),
        ("not checked", "plain"),
        ("unmeasured", "plain"),
    ]


@pytest.mark.slow
def test_the_figures_follow_the_work_and_go_stale_with_it(repo):
    repo.begin(shop.GREEN).append("tests/test_post.py", shop.HEAVY_TEST)
    repo.verify()
    assert figures(repo)[:3] == [("0 of 1", "bad"), ("not sought", "plain"), ("unsettled", "plain")]
    shop.fix(repo)
    repo.verify("--cover")
    assert figures(repo) == [
        ("1 of 1", "good"),
        ("1 test", "good"),
        ("hold", "good"),
        ("1 of 1", "good"),
    ]
    repo.append("shop/post.py", "RATE = 2\n")
    assert {tone for _, tone in figures(repo)} == {"plain"}
