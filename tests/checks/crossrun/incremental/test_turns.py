"""Whole turns of an incremental gate: what is carried, and what makes it run more."""

import pytest

from tests.checks.crossrun.incremental.gate import PYTEST, counts, incremental, plan_of, recorded
from toprope.core.details import Lines
from toprope.core.rules.crossrun import crossruns
from toprope.workflows.session.budget import _too_slow

pytestmark = pytest.mark.slow

SHOP = {
    "README.md": "# shop\n",
    "shop/fees.py": "def fee(cents):\n    return cents // 10\n",
    "shop/cart.py": "ITEMS = []\n\n\ndef size():\n    return len(ITEMS)\n",
    "tests/test_a_fees.py": """
        from shop.fees import fee

        def test_fee():
            assert fee(300) == 30
    """,
    "tests/test_cart.py": """
        from shop.cart import ITEMS, size

        def test_empty():
            assert size() == 0

        def test_other():
            assert ITEMS is not None
    """,
}
EMPTY = "tests/test_cart.py::test_empty"


def starts(repo, *flags):
    """Return how often a verify starts the gate's command in the work tree."""
    log = repo.run("-v", "verify", *flags).err
    return sum("-m pytest" in line and "ran in" in line for line in log.splitlines())


def test_a_fix_runs_its_own_tests_and_has_its_witness(repo):
    recorded(repo, SHOP, crossrun=True)
    repo.replace("shop/fees.py", "cents // 10", "max(cents // 10, 1)")
    repo.append("tests/test_a_fees.py", "def test_least():\n    assert fee(5) == 1\n")
    answer = repo.verify("--claim", "fix")
    assert answer.outcome == "ready"
    assert answer["witnesses"] == ["tests/test_a_fees.py::test_least"]
    assert answer.row("tests")["note"] == "2 tests ran, 2 carried"

    repo.append("README.md", "Fees are in cents.\n")
    assert starts(repo) == 0
    answer = repo.status()
    assert (answer.outcome, counts(answer)) == ("ready", (0, 4))
    assert answer["witnesses"] == ["tests/test_a_fees.py::test_least"]
    assert counts(repo.verify("--again")) == (4, 0)


def test_carried_tests_are_not_removed_tests_but_a_removed_one_is(repo):
    recorded(repo, SHOP, crossrun=True)
    repo.replace("tests/test_cart.py", "is not None", "is not None, 'why'")
    answer = repo.verify()
    assert (answer.outcome, counts(answer)) == ("ready", (1, 2))
    repo.replace("tests/test_cart.py", "def test_empty", "def empty")
    assert repo.verify().reason("test-removed")["tests"] == [EMPTY]


def test_the_trace_spares_a_second_run_for_coverage_and_for_an_unchanged_witness(repo):
    broken = {"shop/fees.py": "def fee(cents):\n    return 0\n"}
    repo.begin({"shop/__init__.py": "", **incremental(crossrun=True), **SHOP, **broken})
    repo.write("shop/fees.py", "def fee(cents):\n    if cents:\n        return 30\n    return 1\n")
    log = repo.run("-v", "verify", "--claim", "fix", "--cover").err
    assert "corner, all tests" not in log
    assert repo.status()["witnesses"] == ["tests/test_a_fees.py::test_fee"]
    (run,) = crossruns(repo.workspace().context()).values()
    assert run.coverage.uncovered == (Lines("shop/fees.py", (4,)),)


def test_the_stop_hook_counts_only_the_tests_that_will_run(repo):
    slow = {"tests/test_slow.py": "import time\n\n\ndef test_slow():\n    time.sleep(2)\n"}
    recorded(repo, SHOP | slow)
    repo.replace("shop/fees.py", "cents // 10", "int(cents / 10)")
    plan = plan_of(repo)
    assert plan.seconds < plan.trace.whole_seconds - 1.9
    assert _too_slow(repo.workspace(), ["tests"], plan.seconds + 1) == ()
    repo.write("pytest.ini", "[pytest]\n")
    assert _too_slow(repo.workspace(), ["tests"], plan.seconds + 1) == ("tests",)


def test_a_pull_request_runs_every_test(repo):
    recorded(repo, SHOP)
    repo.append("README.md", "More.\n")
    repo.commit()
    done = repo.run("pull-request", "--target", "main", "--reports", repo.root.parent / "reports")
    assert done.code == 0
    assert "3 passed" in (repo.root.parent / "reports/page.html").read_text()


def test_a_failed_test_runs_until_it_passes(repo):
    recorded(repo, SHOP)
    repo.replace("shop/fees.py", "10", "11")
    assert repo.verify().codes == {"gate-failed"}
    repo.append("README.md", "More.\n")
    answer = repo.verify()
    assert (answer.codes, counts(answer)) == ({"gate-failed"}, (1, 2))
    repo.replace("shop/fees.py", "11", "10")
    answer = repo.verify()
    assert (answer.outcome, counts(answer)) == ("ready", (1, 2))


LEAKS = {
    "a function now leaves state": (
        "shop/fees.py",
        "    return",
        "    from shop.cart import ITEMS\n    ITEMS.append(1)\n    return",
    ),
    "a new file of tests patches as it loads": (
        "tests/test_new.py",
        "",
        "import shop.cart\n\nshop.cart.ITEMS = [1]\n\ndef test_new(): pass\n",
    ),
}


@pytest.mark.parametrize(("path", "old", "new"), LEAKS.values(), ids=LEAKS)
def test_a_carried_test_runs_after_all_if_the_run_shows_a_way_to_it(repo, path, old, new):
    recorded(repo, SHOP)
    if old:
        repo.replace(path, old, new)
    else:
        repo.write(path, new)
    assert EMPTY in plan_of(repo).carried
    assert repo.verify().reason("gate-failed")["tests"] == [EMPTY]


IN_STEPS = """
    import decimal

    from shop.fees import fee

    def test_prepares():
        decimal.getcontext().prec = 7

    def test_relies_on_it():
        assert decimal.getcontext().prec == 7 and fee(10)
"""


def test_a_test_that_needs_its_neighbour_unseen_does_not_fail_for_want_of_it(repo):
    recorded(repo, {**SHOP, "tests/test_steps.py": IN_STEPS})
    repo.replace("shop/fees.py", "cents // 10", "int(cents / 10)")
    answer = repo.verify()
    assert (answer.outcome, counts(answer)) == ("ready", (3, 2))


def test_xdist_carries_too(repo):
    recorded(repo, SHOP, f"{PYTEST} -p xdist -n 2")
    repo.append("shop/fees.py", "# nothing to run")
    answer = repo.verify()
    assert (answer.outcome, counts(answer)) == ("ready", (0, 3))
    repo.replace("shop/fees.py", "10", "11")
    answer = repo.verify()
    assert (answer.codes, counts(answer)) == ({"gate-failed"}, (1, 2))


def test_a_coverage_floor_still_measures_every_test(repo):
    floor = {".coveragerc": "[report]\nfail_under = 100\n"}
    recorded(repo, SHOP | floor, f"{PYTEST} -p pytest_cov --cov=shop")
    repo.replace("shop/fees.py", "cents // 10", "int(cents / 10)")
    answer = repo.verify()
    assert answer.outcome == "ready"
    assert (
        answer.row("tests")["note"] == "all tests ran: shop/fees.py changed, and may be read unseen"
    )
    repo.write("shop/unloaded.py", "def untested():\n    return 1\n")
    assert repo.verify().codes == {"gate-failed"}


def test_coverage_without_a_floor_lets_tests_be_carried(repo):
    recorded(repo, SHOP, f"{PYTEST} -p pytest_cov --cov=shop")
    repo.replace("shop/fees.py", "cents // 10", "int(cents / 10)")
    assert counts(repo.verify()) == (1, 2)


def test_a_gate_that_does_more_than_run_tests_keeps_its_meaning(repo):
    recorded(repo, SHOP, f"{PYTEST} && grep -q shop README.md")
    repo.write("README.md", "# store\n")
    answer = repo.verify()
    assert answer.codes == {"gate-failed"}
    assert "it also runs grep" in answer.row("tests")["note"]


def test_a_checker_in_the_gate_always_runs(repo):
    recorded(repo, SHOP, f"ruff check --isolated --select F shop && {PYTEST}")
    repo.replace("shop/fees.py", "cents // 10", "int(cents / 10)")
    assert counts(repo.verify()) == (1, 2)
    repo.write("shop/unloaded.py", "import os\n")
    assert repo.verify().codes == {"gate-failed"}


def test_a_failure_that_no_test_shows_is_not_carried_away(repo):
    fails = "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n"
    repo.begin({"shop/__init__.py": "", **incremental(), **SHOP, "conftest.py": fails})
    assert repo.verify().codes == {"gate-failed"}
    repo.append("README.md", "More.\n")
    assert repo.verify().codes == {"gate-failed"}


def test_an_edited_trace_is_not_believed(repo):
    recorded(repo, SHOP)
    (trace,) = (repo.root / ".verification/cache/traces").iterdir()
    trace.write_bytes(trace.read_bytes() + b" ")
    assert not plan_of(repo).carried
