"""What a cross-run found, or is owed, is not lost to a run that saw less."""

import pytest

from tests import shop
from tests.repository import policy
from toprope.core.details import CrossRun
from toprope.core.records import Kind
from toprope.workflows.judgment import approve

pytestmark = pytest.mark.slow

PYTEST = "python -m pytest -q"
RATES = {
    "shop/vat.py": 'RATES = {"de": 19, "fr": 20}\n',
    "tests/test_vat.py": """
        import pytest

        from shop.vat import RATES


        @pytest.mark.parametrize("land", sorted(RATES))
        def test_rate(land):
            assert RATES[land] > 0
    """,
}


def last_crossrun(repo):
    return repo.workspace().ledger.records(Kind.CROSSRUN, last=1)[0].read(CrossRun)


def bend(repo):
    repo.replace("shop/post.py", "return 500", "return 600")
    repo.replace("tests/test_post.py", "== 500", "== 600")


def test_running_again_goes_as_deep_also_on_a_carried_over_state(repo):
    repo.begin(shop.GREEN | RATES | policy(PYTEST, 'inputs = ["shop/**", "tests/**"]'))
    repo.replace("shop/vat.py", ', "fr": 20', "")
    assert repo.verify("--full", "--cover").codes == {"test-removed"}
    repo.write("README.md", "Shop\n")
    assert repo.verify("--again").codes == {"test-removed"}
    assert last_crossrun(repo).full and last_crossrun(repo).coverage


def test_running_again_goes_no_deeper_than_before(repo):
    shop.fix_with_test(repo.begin(shop.GREEN))
    repo.verify()
    assert repo.verify("--again").outcome == "ready"
    assert not last_crossrun(repo).full and not last_crossrun(repo).coverage


def test_a_witness_among_unchanged_tests_is_sought_again(repo):
    shop.fix(repo.begin(shop.RED))
    witnesses = repo.verify("--full")["witnesses"]
    assert witnesses and repo.verify("--again")["witnesses"] == witnesses


@pytest.mark.parametrize("is_bent", [True, False])
def test_a_gate_that_ran_before_its_policy_was_approved_has_its_cross_run(repo, is_bent):
    script = "import sys, pytest\nsys.exit(pytest.main(['-q']))\n"
    repo.begin(shop.GREEN | policy("false") | {"check.py": script})
    repo.write("verification.toml", policy("python check.py")["verification.toml"])
    if is_bent:
        bend(repo)
    approve(repo.workspace(), repo.verify().reason("policy-changed")["id"])
    assert (
        repo.status().codes
        == repo.verify().codes
        == ({"expectation-changed"} if is_bent else set())
    )


def test_an_optional_gate_that_cannot_run_again_takes_back_nothing(repo, tmp_path):
    unit = f'[gates.local.unit]\ncommand = "test ! -e {tmp_path}/down || exit 127; {PYTEST}"'
    bend(repo.begin(shop.GREEN | policy("true", unit)))
    assert repo.verify().codes == {"expectation-changed"}
    (tmp_path / "down").touch()
    answer = repo.verify("--again")
    assert (answer.row("unit")["status"], answer.codes) == ("BLOCKED", {"expectation-changed"})


@pytest.mark.parametrize(
    "demand, code",
    [("coverage_floor = 80", "uncovered"), ('witness = "always"', "crossrun-unavailable")],
)
def test_an_optional_gate_that_cannot_run_lifts_no_demand(repo, demand, code):
    repo.begin(
        shop.GREEN
        | policy("true", f'[gates.local.unit]\ncommand = "no-such-program"\n[crossrun]\n{demand}')
    )
    assert repo.verify().outcome == "ready"
    shop.fix(repo)
    assert repo.verify().codes == {code}
