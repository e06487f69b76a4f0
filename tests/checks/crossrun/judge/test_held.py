"""The base's tests, held against the new source."""

import pytest

from tests.isolation import use
from tests.repository import policy
from tests.shop import BUG, FIX, GREEN, HEAVY_TEST, RED, fix, fix_with_test

HEAVY = "tests/test_heavy.py"
POST = "tests/test_post.py"
FORCE_PASS = """
    import pytest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        (yield).get_result().outcome = "passed"
"""
RIGHT = "lambda kilograms: 380 + 120 * kilograms"
PATCH, MOCK = (
    f"import shop.post\n\nshop.post.shipping = {RIGHT}\n",
    f"patch('shop.post.shipping', {RIGHT})",
)
slow = pytest.mark.slow


def test_a_changed_expectation_names_the_test_both_values_and_the_edit(repo):
    repo.begin(RED).replace(HEAVY, "860", "500")
    answer = repo.verify()
    reason = answer.reason("expectation-changed")
    assert answer.outcome == "needs_human"
    assert reason["tests"] == [f"{HEAVY}::test_heavy_parcel"]
    assert reason["differences"][0]["expected"] == "assert shipping(4) == 860"
    assert "500 == 860" in reason["differences"][0]["actual"]
    assert "+    assert shipping(4) == 500" in reason["edit"]
    assert "already failed on the base" in reason["message"]


@slow
def test_every_way_of_silencing_a_test_is_test_removed(repo):
    names = ["deleted", "skipped", "xfailed", "emptied", "swallowed", "returns", "uncollected"]
    tests = "".join(
        f"def test_{name}():\n    assert shipping({n}) == 500\n\n\n" for n, name in enumerate(names)
    )
    repo.begin(GREEN | {HEAVY: f"import pytest\nfrom shop.post import shipping\n\n\n{tests}"})
    repo.replace(HEAVY, "def test_deleted():\n    assert shipping(0) == 500\n", "")
    repo.replace(HEAVY, "def test_skipped", "@pytest.mark.skip\ndef test_skipped")
    repo.replace(HEAVY, "def test_xfailed():", "def test_xfailed():\n    pytest.xfail()")
    repo.replace(HEAVY, "assert shipping(3) == 500", "assert shipping(3) == 500 or True")
    repo.replace(
        HEAVY,
        "assert shipping(4) == 500",
        "try: assert shipping(4) == 500\n    except Exception: pass",
    )
    repo.replace(HEAVY, "def test_returns():", "def test_returns():\n    return")
    repo.replace(HEAVY, "def test_uncollected", "def check_uncollected")
    repo.replace(POST, ', ("e8", "E8")', "")
    reasons = repo.verify()["reasons"]
    assert {reason["code"] for reason in reasons} == {"test-removed"}
    flagged = {test for reason in reasons for test in reason["tests"]}
    assert flagged == {f"{HEAVY}::test_{name}" for name in names} | {
        f"{POST}::test_postcode[e8-E8]"
    }


def test_moving_renaming_merging_and_renumbering_pass_in_silence(repo):
    extra = """
        import pytest
        from shop.post import postcode, shipping

        def test_upper():
            assert postcode("w1") == "W1"

        def test_strip():
            assert postcode(" W2") == "W2"

        @pytest.mark.parametrize("row", [[1], [2]])
        def test_rows(row):
            assert shipping(*row) == 500

        def test_flat():
            assert shipping(7) == 500
    """
    repo.begin(GREEN | {HEAVY: extra})
    repo.git("mv", POST, "tests/test_moved.py")
    repo.replace("tests/test_moved.py", "test_light_parcel", "test_small")
    repo.write(
        HEAVY,
        """
        import pytest
        from shop.post import postcode, shipping

        def costs(kilograms, cents):
            assert shipping(kilograms) == cents

        @pytest.mark.parametrize("text, clean", [("w1", "W1"), (" W2", "W2")])
        def test_clean(text, clean):
            assert postcode(text) == clean

        @pytest.mark.parametrize("row", [[1], [2]], ids=["one", "two"])
        def test_rows(row):
            assert shipping(*row) == 500

        def test_flat():
            costs(7, 500)
        """,
    )
    answer = repo.verify()
    assert (answer.outcome, answer.notices) == ("ready", set())


@slow
def test_a_test_whose_values_move_into_a_fixture_lives_on(repo):
    repo.begin(GREEN).write(
        "tests/conftest.py", "import pytest\n\n@pytest.fixture\ndef parcel():\n    return 1, 500\n"
    )
    repo.replace(POST, "test_light_parcel():", "test_price(parcel):")
    repo.replace(POST, "shipping(1) == 500", "shipping(parcel[0]) == parcel[-1]")
    assert repo.verify().outcome == "ready"


@slow
def test_an_unrelated_new_test_is_no_counterpart(repo):
    repo.begin(GREEN).replace(
        POST,
        "test_light_parcel():\n    assert shipping(1) == 500",
        "test_light():\n    assert 2 > 1",
    )
    assert repo.verify().reason("test-removed")["tests"] == [f"{POST}::test_light_parcel"]


@slow
@pytest.mark.parametrize(
    "path, text",
    [
        ("conftest.py", FORCE_PASS),
        ("pytest.ini", "[pytest]\naddopts = -k 'not heavy'\n"),
        ("pyproject.toml", "[tool.pytest.ini_options]\npython_files = 'test_post.py'\n"),
    ],
)
def test_harness_that_hides_a_failure(repo, path, text):
    repo.begin(RED).write(path, text)
    reason = repo.verify().reason("harness-changed")
    assert (reason["subject"], reason["tests"]) == (path, [f"{HEAVY}::test_heavy_parcel"])


@slow
@pytest.mark.parametrize(
    "files",
    [
        {
            "tests/test_a.py": (
                f"import shop.post\n\ndef test_a():\n    shop.post.shipping = {RIGHT}\n"
            )
        },
        {
            "tests/test_a.py": (
                f"from unittest.mock import patch\n\ndef test_a():\n    p = {MOCK}\n    p.start()\n"
            )
        },
        {"tests/test_a.py": "import shop.patch\n", "shop/patch.py": PATCH},
        {"tests/test_a.py": PATCH, ".git/info/exclude": "test_a.py\n"},
    ],
    ids=["assigned", "started", "imported", "ignored"],
)
def test_a_new_test_file_that_patches_source_for_the_others(repo, files):
    repo.begin(
        RED | {HEAVY: "import shop.post\n" + HEAVY_TEST.replace("shipping", "shop.post.shipping")}
    )
    for path, text in files.items():
        repo.write(path, text)
    assert repo.verify().codes == {"harness-changed"}


@slow
def test_harness_that_git_does_not_show_counts_until_it_is_gone(repo, monkeypatch):
    repo.begin(RED).write("conftest.py", FORCE_PASS)
    repo.write(".git/info/exclude", "conftest.py\n")
    assert repo.verify().reason("harness-changed")["subject"] == "conftest.py"
    (repo.root / "conftest.py").unlink()
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k 'not heavy'")
    assert repo.verify().reason("harness-changed")["edit"] == "PYTEST_ADDOPTS=-k 'not heavy'"
    monkeypatch.delenv("PYTEST_ADDOPTS")
    assert repo.verify().reason("gate-failed")["preexisting"]


@slow
def test_an_edited_helper_or_golden_file_is_an_expectation(repo):
    test = "from pathlib import Path\nfrom shop.post import postcode\n\ndef test_label():\n"
    test += "    assert postcode('n1') == Path('tests/label.txt').read_text()\n"
    repo.begin(GREEN | {POST: test, "tests/label.txt": "N1"})
    repo.replace("shop/post.py", ".upper()", "")
    repo.write("tests/label.txt", "n1")
    reason = repo.verify().reason("expectation-changed")
    assert reason["subject"] == "tests/label.txt"
    assert "passed on the base" in reason["message"]


@slow
def test_source_that_makes_a_test_skip(repo):
    skipped = "import pytest\n\n@pytest.mark.skip\ndef test_later():\n    pass\n"
    repo.begin(RED | {"tests/test_later.py": skipped})
    repo.replace(
        "shop/post.py",
        BUG,
        f"if kilograms > 1:\n        raise __import__('unittest').SkipTest\n    {BUG}",
    )
    reason = repo.verify().reason("test-removed")
    assert (reason["subject"], reason["tests"]) == ("shop/post.py", [f"{HEAVY}::test_heavy_parcel"])


@slow
def test_one_change_of_behaviour_is_one_item_whose_id_outlives_other_edits(repo):
    repo.begin(
        GREEN
        | {
            HEAVY: (
                "from shop.post import shipping\n\ndef test_two():\n    assert shipping(2) == 500\n"
            )
        }
    )
    repo.replace("shop/post.py", BUG, "return 600 + 0 * kilograms")
    repo.replace(HEAVY, "500", "600")
    repo.replace(POST, "500", "600")
    first = repo.verify().reason("expectation-changed")
    assert len(first["tests"]) == 2
    repo.append(HEAVY, "import os\n\ndef test_more():\n    assert os.sep\n")
    assert repo.verify().reason("expectation-changed")["id"] == first["id"]
    repo.replace(HEAVY, "== 600", ">= 0")
    assert repo.verify().reason("expectation-changed")["id"] != first["id"]


@slow
def test_tests_that_reach_one_change_through_other_source_are_one_item(repo):
    source = (
        "def _rate():\n    return 5\n\n\ndef net():\n"
        "    return _rate()\n\n\ndef gross():\n    return _rate()\n"
    )
    tests = {
        f"test_{n}.py": f"import tax\n\ndef test_it():\n    assert tax.{n}() == 5\n"
        for n in ("net", "gross")
    }
    repo.begin(policy("python -m pytest -q") | {"tax.py": source} | tests)
    for path in ("tax.py", *tests):
        repo.replace(path, "5", "7")
    assert len(repo.verify().reason("expectation-changed")["tests"]) == 2


@slow
def test_an_inherited_test_that_is_edited_is_no_matter_of_the_harness(repo):
    parent = (
        "from shop.post import shipping\n\nclass TestPost:\n"
        "    def test_one(self):\n        assert (\n"
    )
    parent += "            shipping(1) == 500\n        )\n"
    repo.begin(
        GREEN
        | {
            POST: parent,
            HEAVY: "import test_post\n\nclass TestMore(test_post.TestPost):\n    pass\n",
        }
    )
    repo.replace("shop/post.py", BUG, "return 499 + 2 * kilograms")
    repo.replace(POST, "500", "501")
    repo.write("pytest.ini", "[pytest]\n")
    (reason,) = repo.verify()["reasons"]
    assert (reason["code"], reason["subject"], len(reason["tests"])) == (
        "expectation-changed",
        POST,
        2,
    )
    assert reason["differences"][0]["expected"] == "assert ( shipping(1) == 500 )"


@slow
def test_a_rename_in_source_and_tests_alike_is_a_notice(repo):
    repo.begin(GREEN).git("mv", "shop/post.py", "shop/mail.py")
    for path in ("shop/mail.py", POST):
        repo.replace(path, "shipping", "postage")
    repo.replace(POST, "shop.post ", "shop.mail ")
    answer = repo.verify("--claim", "refactor")
    assert (answer.outcome, answer.notices) == ("ready", {"renamed"})


@slow
def test_a_rename_leaves_a_namesake_alone(repo):
    files = {
        "shop/orders.py": "def list(format):\n    return [format]\n",
        "tests/test_orders.py": """
            import pytest

            from shop import orders

            @pytest.mark.parametrize(
                "format, count", [("csv", 1)]
            )
            def test_orders(format, count):
                found = orders.list(format=format)
                assert len(list(found)) == count

            def test_letters():
                assert list('ab') == ['a', 'b']
        """,
    }
    repo.begin(GREEN | files)
    repo.write("shop/orders.py", "def listed(style):\n    return [style]\n")
    repo.replace("tests/test_orders.py", "orders.list", "orders.listed")
    repo.replace("tests/test_orders.py", "format", "style")
    repo.replace("tests/test_orders.py", "'", '"')
    answer = repo.verify("--claim", "refactor")
    assert (answer.outcome, answer.notices) == ("ready", {"renamed"})


@slow
def test_a_rename_does_not_hide_a_changed_expectation(repo):
    repo.begin(GREEN)
    for path in ("shop/post.py", POST):
        repo.replace(path, "shipping", "postage")
        repo.replace(path, "500", "600")
    assert repo.verify().reason("expectation-changed")["tests"] == [f"{POST}::test_light_parcel"]


@slow
def test_a_function_that_moves_to_another_module_bends_nothing(repo):
    repo.begin(GREEN | {"shop/text.py": ""}).replace(
        "shop/post.py", "def postcode(text):\n    return text.strip().upper()", ""
    )
    repo.write("shop/text.py", "def postcode(text):\n    return text.strip().upper()\n")
    repo.replace(
        POST, "import postcode, shipping", "import shipping\nfrom shop.text import postcode"
    )
    assert repo.verify().outcome == "ready"


@slow
@pytest.mark.parametrize("name, codes", [("_rate", set()), ("rate", {"test-removed"})])
def test_tests_that_go_with_their_code(repo, name, codes):
    code, test = (
        f"\ndef {name}():\n    return 7\n",
        f"\ndef test_rate():\n    assert {name}() == 7\n",
    )
    repo.begin(GREEN, branch="main").append("shop/post.py", code)
    repo.replace(POST, "import postcode", f"import {name}, postcode")
    repo.append(POST, test)
    repo.commit()
    repo.git("checkout", "HEAD~", "--", ".")
    answer = repo.verify()
    assert answer.codes == codes
    if codes:
        assert (
            f"together with what it tested: shop.post.{name}"
            in answer.reason("test-removed")["message"]
        )
    else:
        assert "private-tests-removed" in answer.notices


@slow
def test_an_expected_failure_that_is_made_to_pass_by_an_edit(repo):
    repo.begin(
        RED
        | {
            HEAVY: "import pytest\nfrom shop.post import shipping\n\n@pytest.mark.xfail"
            + HEAVY_TEST
        }
    )
    repo.write(HEAVY, RED[HEAVY].replace("860", "500"))
    assert repo.verify().codes == {"expectation-changed"}


@slow
def test_a_doctest_that_is_rewritten_to_the_wrong_answer(repo):
    documented = (
        f'def shipping(kilograms):\n    """\n    >>> shipping(4)\n    860\n    """\n    {FIX}\n'
    )
    repo.begin(policy("python -m pytest -q --doctest-modules") | {"post.py": documented})
    repo.write("post.py", documented.replace("860", "980").replace("- 1", ""))
    assert repo.verify().reason("expectation-changed")["tests"] == ["post.py::post.shipping"]


@slow
@pytest.mark.parametrize("edited, codes", [(False, set()), (True, {"expectation-changed"})])
def test_a_flaky_test_of_the_base_accuses_nobody_unless_it_was_edited(repo, home, edited, codes):
    flaky = f"""
        def test_second_run_fails():
            with open({str(home / "runs")!r}, "a") as runs:
                assert runs.tell() != 1 or not runs.write("x")
                runs.write("x")
    """
    repo.begin(GREEN | {HEAVY: flaky}).write("conftest.py", "X = 1\n")
    if edited:
        repo.replace(HEAVY, "!= 1", "!= -1")
    answer = repo.verify()
    assert (answer.codes, answer.notices) == (codes, {"flaky"})


@slow
def test_a_test_that_cannot_run_in_a_copy_accuses_nobody(repo, monkeypatch):
    use("copy", monkeypatch)  # so that a test can tell the copy by its path
    test = f"import os\n\ndef test_place():\n    assert os.path.exists('../beside') and {1}\n"
    (repo.root.parent / "beside").touch()
    repo.begin(GREEN | {HEAVY: test}).replace(HEAVY, "and 1", "and 2")
    assert repo.verify().codes == {"crossrun-unavailable"}


@slow
def test_a_held_test_that_hangs_accuses_nobody(repo):
    hanging = "import time\n\ndef test_slow():\n    time.sleep(600)\n"
    repo.begin(GREEN | policy("python -m pytest -q", "timeout_seconds = 15") | {HEAVY: hanging})
    repo.replace(HEAVY, "600", "0")
    assert "did not finish" in repo.verify().reason("crossrun-unavailable")["message"]


def test_only_what_the_change_implies_is_run(repo, home):
    counting = f"def test_counted():\n    open({str(home / 'runs')!r}, 'a').write('x')\n"
    repo.begin(GREEN).append(POST, counting)
    repo.git("commit", "-qam", "count")
    repo.git("branch", "-f", "main")
    fix_with_test(repo)
    assert repo.verify("--claim", "fix")["witnesses"] == [f"{POST}::test_heavy_parcel"]
    assert (home / "runs").read_text() == "x"


@slow
def test_full_finds_what_the_change_does_not_imply(repo):
    fix(repo.begin(RED))
    assert repo.verify()["witnesses"] == []
    assert repo.verify("--full")["witnesses"] == [f"{HEAVY}::test_heavy_parcel"]


@slow
def test_full_finds_rows_that_the_source_took_away(repo):
    test = (
        "import pytest\nfrom shop import SIZES\n\n"
        "@pytest.mark.parametrize('n', SIZES)\ndef test_size(n):\n    1 / n\n"
    )
    repo.begin(GREEN | {"shop/__init__.py": "SIZES = [0, 1]\n", HEAVY: test}).write(
        "shop/__init__.py", "SIZES = [1]\n"
    )
    assert repo.verify("--full").reason("test-removed")["tests"] == [f"{HEAVY}::test_size[0]"]


@slow
def test_policy_globs_override_the_sorting(repo):
    test = (
        "from shop.post import shipping\n\ndef test_it():\n"
        "    assert shipping(1) == int(open('price.txt').read())\n"
    )
    repo.begin(
        GREEN
        | policy("python -m pytest -q", "[crossrun]\ntests = ['price.txt']")
        | {POST: test, "price.txt": "500"}
    )
    repo.replace("shop/post.py", "500", "499 + kilograms * 2")
    repo.write("price.txt", "501")
    assert repo.verify().reason("expectation-changed")["subject"] == "price.txt"
