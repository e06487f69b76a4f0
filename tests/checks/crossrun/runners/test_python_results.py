"""Each Python test keeps its own result: across runs, retries, odd names and masked secrets."""

import pytest

from tests.checks.crossrun.compiled import flagged
from tests.repository import policy
from tests.shop import GREEN, HEAVY_TEST, RED, fix, fix_with_test

pytestmark = pytest.mark.slow
PYTEST = "python -m pytest -q"
WITNESS = "tests/test_post.py::test_heavy_parcel"
RATE = {
    "rate.py": "def rate():\n    return 20\n",
    "test_rate.py": """
        import unittest
        from rate import rate

        class Rate(unittest.TestCase):
            def test_rate(self):
                self.assertIn(rate(), [20])
    """,
}
WRONG_IN_MODE_A = "import os\n\ndef rate():\n    return 20 * (os.environ['MODE'] != 'a')\n"


def twice(runner, joint):
    return policy(f"MODE=a {runner} {joint} MODE=b {runner}")


@pytest.mark.parametrize("runner", [PYTEST, "python -m unittest"])
@pytest.mark.parametrize("joint", ["&&", ";"])
def test_a_failure_in_the_first_of_two_runs_stands(repo, runner, joint):
    repo.begin(RATE | twice(runner, joint)).replace("test_rate.py", "[20]", "[20, 0]")
    assert repo.verify().outcome == "ready"
    repo.write("rate.py", WRONG_IN_MODE_A)
    assert repo.verify().codes == {"expectation-changed"}
    repo.git("checkout", "test_rate.py")
    assert repo.verify().codes == {"gate-failed"}


def test_a_file_that_loads_in_only_one_of_two_runs_has_failed(repo):
    repo.begin(RATE | twice(PYTEST, "&&"))
    repo.write("rate.py", "import os\n\nif os.environ['MODE'] == 'b':\n    rate = lambda: 20\n")
    guarded = "try:\n    from rate import rate\nexcept ImportError:\n    rate = lambda: 20"
    repo.replace("test_rate.py", "from rate import rate", guarded)
    assert repo.verify().codes == {"expectation-changed"}


def test_a_run_with_no_wanted_test_does_not_stop_the_next(repo):
    loop = f"for part in post heavy; do {PYTEST} tests/test_$part.py || exit 1; done"
    repo.begin(RED | policy(loop)).replace("tests/test_heavy.py", "860", "500")
    assert repo.verify().codes == {"expectation-changed"}


@pytest.mark.parametrize("options", ["", "-n 2"])
@pytest.mark.usefixtures("installed_plugins")
def test_a_pass_on_retry_passes_the_gate_and_is_no_witness(repo, options):
    fix_with_test(repo.begin(GREEN | policy(f"{PYTEST} --reruns 1 {options}")))
    assert repo.verify("--claim", "fix")["witnesses"] == [WITNESS]
    second_try = "tries = []\n\ndef test_heavy_parcel():\n    tries.append(1)\n    assert tries[1:]"
    repo.replace("tests/test_post.py", "def test_heavy_parcel():", second_try)
    answer = repo.verify("--claim", "fix")
    assert (answer.row("tests")["status"], answer["witnesses"]) == ("PASS", [])
    assert flagged(answer) == {WITNESS: "flaky"}


@pytest.mark.parametrize("name", ["test_a::b[1].py", "a b@c/test_[x]@y.py", "a::b/test_c.py"])
def test_a_file_with_an_odd_name_has_its_bent_test_and_its_witness(repo, name):
    path = f"tests/{name}"
    repo.begin(GREEN | {path: RED["tests/test_heavy.py"]}).replace(path, "860", "500")
    assert flagged(repo.verify()) == {f"{path}::test_heavy_parcel": "expectation-changed"}
    repo.git("checkout", ".")
    fix(repo)
    assert repo.verify("--claim", "fix")["witnesses"] == [f"{path}::test_heavy_parcel"]


@pytest.mark.parametrize("options", ["", "-n 2 --dist loadgroup"])
@pytest.mark.usefixtures("installed_plugins")
def test_rows_with_odd_ids_stay_apart(repo, options):
    rows = """
        import pytest

        @pytest.mark.xdist_group("one")
        @pytest.mark.parametrize("text", ["a]@b", "a]@c", "a::b [c"])
        def test_text(text):
            assert text
    """
    repo.begin(policy(f"{PYTEST} {options}") | {"test_rows.py": rows})
    repo.append("test_rows.py", "def test_more():\n    assert [1]\n")
    assert repo.verify("--full").outcome == "ready"
    repo.replace("test_rows.py", '"a]@c", ', "")
    assert flagged(repo.verify()) == {"test_rows.py::test_text[a]@c]": "test-removed"}


def test_unittest_cases_that_share_an_id_stay_apart(repo):
    cases = """
        import unittest

        class Size(unittest.TestCase):
            def test_size(self):
                self.assertTrue(self.size)

        def load_tests(loader, tests, pattern):
            suite = unittest.TestSuite()
            for size in [1, 2]:
                case = Size("test_size")
                case.size = size
                suite.addTest(case)
            return suite
    """
    repo.begin(policy("python -m unittest") | {"test_size.py": cases})
    repo.replace("test_size.py", "[1, 2]", "[2, 3]")
    assert repo.verify().outcome == "ready"
    repo.replace("test_size.py", "[2, 3]", "[2]")
    assert flagged(repo.verify()) == {"test_size.Size.test_size #2": "test-removed"}


def test_a_failed_class_fixture_fails_tests_that_have_ids_of_their_own(repo):
    tests = """
        import unittest

        class Named(unittest.TestCase):
            def id(self):
                return "parcel (heavy)"

            def test_it(self):
                pass

            @classmethod
            def tearDownClass(cls):
                assert cls
    """
    repo.begin(policy("python -m unittest; true") | {"test_it.py": tests})
    assert repo.verify().outcome == "ready"
    repo.replace("test_it.py", "assert cls", "assert not cls")
    assert flagged(repo.verify())["parcel (heavy)"] == "gate-failed"


def test_a_failure_in_the_words_of_an_unexpected_pass_is_a_failure(repo):
    tests = """
        import pytest, unittest

        def test_refuses():
            pytest.fail("Unexpected success")

        class Known(unittest.TestCase):
            @unittest.expectedFailure
            def test_mended(self):
                pass
    """
    repo.begin(policy(f"{PYTEST}; true") | {"test_it.py": tests})
    assert flagged(repo.verify()) == {"test_it.py::test_refuses": "gate-failed"}


@pytest.mark.parametrize(
    "arguments",
    [
        "tests/test_post.py api/test_api.py",
        "api/test_api.py::test_api tests",
        "--pyargs tests.test_post api.test_api",
    ],
)
def test_a_gate_may_name_files_in_two_folders(repo, arguments):
    api = {"api/test_api.py": "def test_api():\n    assert [1]\n"}
    fix_with_test(repo.begin(GREEN | api | policy(f"{PYTEST} {arguments}")))
    answer = repo.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", [WITNESS])


def test_django_in_parallel_has_its_witness_and_its_bent_test(repo):
    tests = """
        from django.test import SimpleTestCase
        from shop.post import shipping

        class Light(SimpleTestCase):
            def test_light(self):
                self.assertEqual(shipping(1), 500)

        class Heavy(SimpleTestCase):
            def test_heavy(self):
                self.assertEqual(shipping(4), 860)
    """
    files = {name: text for name, text in GREEN.items() if "tests/" not in name} | {
        **policy("python manage.py test --parallel 2"),
        "settings.py": "",
        "shop/tests.py": tests,
        "manage.py": """
            import os, sys
            from django.core.management import execute_from_command_line

            sys.modules["tblib"] = None
            os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
            if __name__ == "__main__":
                execute_from_command_line()
        """,
    }
    fix(repo.begin(files))
    answer = repo.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", ["shop.tests.Heavy.test_heavy"])
    repo.git("checkout", ".")
    repo.replace("shop/tests.py", "860", "500")
    assert flagged(repo.verify()) == {"shop.tests.Heavy.test_heavy": "expectation-changed"}


def test_secrets_in_parameters_are_shown_and_stored_nowhere(repo, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "first-hush-4711")
    monkeypatch.setenv("SHOP_PASSWORD", "s\xe9cond\\hush-4712")
    tests = """
        import os, pytest
        from shop.post import shipping

        @pytest.mark.parametrize("key", [os.environ["SHOP_TOKEN"], os.environ["SHOP_PASSWORD"]])
        def test_key(key):
            assert shipping(4) == 860, key
    """
    rows = ["tests/test_key.py::test_key[[masked]]", "tests/test_key.py::test_key[[masked]] #2"]
    repo.begin(GREEN | {"tests/test_key.py": tests})
    answers = [repo.verify()]
    assert flagged(answers[-1]) == dict.fromkeys(rows, "gate-failed")
    repo.replace("tests/test_key.py", "860", "500")
    answers.append(repo.verify())
    assert flagged(answers[-1]) == dict.fromkeys(rows, "expectation-changed")
    shown = [repo.run("status").out, repo.run("report", "--format", "markdown").out]
    repo.git("checkout", ".")
    fix(repo)
    answers.append(repo.verify("--claim", "fix"))
    assert answers[-1]["witnesses"] == rows
    assert all("test_key" in text for text in shown)
    assert "hush" not in str([answers, shown])
    stored = [path for path in (repo.root / ".verification").rglob("*") if path.is_file()]
    assert any("baselines" in path.parts for path in stored)
    assert [path for path in stored if b"hush" in path.read_bytes()] == []


def test_a_test_is_still_selected_when_its_name_holds_a_password(repo, monkeypatch):
    monkeypatch.setenv("DATABASE_PASSWORD", "heavy_parcel")
    fix(repo.begin(GREEN))
    repo.append("tests/test_post.py", HEAVY_TEST)
    assert repo.verify("--claim", "fix")["witnesses"] == ["tests/test_post.py::test_[masked]"]
