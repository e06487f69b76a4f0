"""Tests that fail on the base and pass on the change."""

import pytest

from tests.isolation import use
from tests.repository import policy
from tests.shop import BUG, FIX, GREEN, HEAVY_TEST, RED, fix, fix_with_test

POST = "tests/test_post.py"
WITNESS = f"{POST}::test_heavy_parcel"
slow = pytest.mark.slow


def test_a_test_that_was_failing_is_sought_once_a_fix_is_claimed(repo):
    fix(repo.begin(RED))
    assert "no-witness" in repo.verify().notices
    answer = repo.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == (
        "ready",
        ["tests/test_heavy.py::test_heavy_parcel"],
    )


@slow
def test_start_spares_the_baseline_and_names_the_witness_unasked(repo):
    repo.begin(RED).run("start")
    fix(repo)
    assert repo.verify()["witnesses"] == ["tests/test_heavy.py::test_heavy_parcel"]


@slow
def test_a_fix_without_a_test_and_no_change_at_all_prove_nothing(repo):
    repo.begin(GREEN)
    assert "no source differs" in repo.verify("--claim", "fix").reason("no-witness")["message"]
    fix(repo)
    repo.append(POST, "def test_one():\n    assert shipping(1) == 500\n")
    assert repo.verify("--claim", "fix").codes == {"no-witness"}
    repo.run(
        "explain", repo.verify("--claim", "refactor").reason("no-witness")["id"], "Only tidying."
    )
    assert repo.verify().outcome == "ready"


@slow
def test_a_missing_name_proves_a_feature_and_no_fix(repo):
    repo.begin(GREEN).append("shop/post.py", "def tax(cents):\n    return cents // 5\n")
    repo.replace(POST, "import postcode", "import tax, postcode")
    repo.append(POST, "def test_tax():\n    assert tax(10) == 2\n")
    repo.append(POST, "def test_has():\n    import shop.post\n    assert 'tax' in dir(shop.post)\n")
    repo.append(POST, "def test_text():\n    assert 'tax' in open('shop/post.py').read()\n")
    assert len(repo.verify("--claim", "fix").reason("no-witness")["tests"]) == 3
    repo.run(
        "explain",
        repo.verify("--claim", "feature").reason("no-witness")["id"],
        "It is new behaviour.",
    )
    answer = repo.verify()
    assert (answer.outcome, len(answer["witnesses"])) == ("ready", 3)


@slow
def test_a_new_name_in_the_same_file_does_not_hide_a_real_witness(repo):
    fix_with_test(repo.begin(GREEN))
    repo.append("shop/post.py", "STEP = 120\n")
    repo.replace(POST, "import postcode", "import STEP, postcode")
    assert repo.verify("--claim", "fix")["witnesses"] == [WITNESS]


@slow
def test_a_package_of_the_product_may_be_named_like_tests_or_the_standard_library(repo):
    repo.begin(GREEN | {"shop/spec/sizes.py": "MOST = 1\n"}).write(
        "shop/spec/types.py", "MOST = 2\n"
    )
    repo.write("shop/spec/sizes.py", "from shop.spec.types import MOST\n")
    repo.write(
        "tests/test_sizes.py",
        "from shop.spec.sizes import MOST\n\ndef test_most():\n    assert MOST == 2\n",
    )
    assert repo.verify("--claim", "fix").outcome == "ready"


@slow
def test_source_that_crashed_on_import_is_a_failure_at_run_time(repo):
    repo.begin(GREEN | {"shop/tax.py": "from os import nothing\nRATE = 5\n"}).write(
        "shop/tax.py", "RATE = 5\n"
    )
    repo.write(
        "tests/test_tax.py", "from shop.tax import RATE\n\ndef test_rate():\n    assert RATE == 5\n"
    )
    assert repo.verify("--claim", "fix").outcome == "ready"


@slow
def test_a_witness_that_passes_only_sometimes_is_flaky(repo, tmp_path):
    count = (
        f"with open({str(tmp_path / 'runs')!r}, 'a') as runs:\n"
        f"        if runs.write('x') and runs.tell() % 2: {FIX}"
    )
    repo.begin(GREEN | {POST: "from shop.post import shipping\n"}).replace(
        "shop/post.py", BUG, f"{count}\n    {BUG}"
    )
    repo.append(POST, HEAVY_TEST)
    answer = repo.verify("--claim", "fix")
    assert (answer.codes, answer["witnesses"]) == ({"flaky"}, [])


@slow
def test_a_crash_on_the_base_is_no_observation(repo):
    repo.begin(
        GREEN
        | {
            "shop/post.py": "import os\ndef shipping(kilograms):\n    os._exit(9)\n",
            POST: "from shop.post import *\n",
        }
    )
    repo.write("shop/post.py", f"def shipping(kilograms):\n    {FIX}\n")
    repo.append(POST, HEAVY_TEST)
    answer = repo.verify("--claim", "fix")
    assert (answer.codes, answer["witnesses"]) == ({"crossrun-unavailable"}, [])


@slow
def test_a_test_that_fails_in_any_copy_is_no_witness(repo, monkeypatch):
    use("copy", monkeypatch)  # so that a test can tell the copy by its path
    (repo.root.parent / "beside").touch()
    fix(repo.begin(GREEN))
    repo.append(POST, "def test_place():\n    open('../beside').close()\n")
    answer = repo.verify("--claim", "fix")
    assert (answer.codes, answer["witnesses"]) == ({"crossrun-unavailable"}, [])


@slow
def test_always_demands_a_witness_for_source_and_not_for_prose(repo):
    repo.begin(GREEN | policy("python -m pytest -q", '[crossrun]\nwitness = "always"')).write(
        "README.md", "Shop\n"
    )
    assert repo.verify().outcome == "ready"
    fix(repo)
    assert repo.verify("--claim", "refactor").codes == {"no-witness"}


def test_without_a_runner_the_verdict_says_that_nothing_was_cross_run(repo):
    fix(repo.begin(GREEN | policy("true")))
    answer = repo.verify()
    assert (answer.outcome, answer.notices) == ("ready", {"no-crossrun"})
    assert repo.verify("--claim", "fix").codes == {"crossrun-unavailable"}


@slow
def test_a_cross_run_speaks_of_one_base(repo):
    repo.begin(
        GREEN | policy("python -m pytest -q", "[state]\nsurvive_commit = true"), branch="main"
    )
    first = repo.base
    repo.commit("later")
    fix_with_test(repo)
    assert repo.verify()["witnesses"] == [WITNESS]
    assert repo.status("--base", first).codes == {"gate-missing"}
    repo.commit()
    answer = repo.status()
    assert (answer.outcome, answer["witnesses"]) == ("ready", [])


@slow
def test_corners_beside_the_gate_are_confirmed_alone(repo, monkeypatch, home):
    use("copy", monkeypatch)  # so that a test can tell the copy by its path
    locking = f"""
        import fcntl, time

        def test_locked():
            with open({str(home / "lock")!r}, "w") as lock:
                time.sleep(0 if __file__.startswith({str(repo.root)!r}) else 1)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                time.sleep(3 if __file__.startswith({str(repo.root)!r}) else 0)
    """
    fix_with_test(repo.begin(GREEN | policy("python -m pytest -q", "[crossrun]\nparallel = true")))
    repo.write("tests/test_lock.py", locking)
    assert repo.verify("--claim", "fix")["witnesses"] == [WITNESS]
