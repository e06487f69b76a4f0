"""pytest and unittest, behind all that a gate may put in front of them."""

import subprocess
import sys
import sysconfig

import pytest

from tests.repository import policy
from tests.shop import BUG, GREEN, RED, fix, fix_with_test

WITNESS = "tests/test_post.py::test_heavy_parcel"
IN_SRC = {f"src/{name}" if name.startswith("shop/") else name: text for name, text in GREEN.items()}
UNITTEST = {name: text for name, text in GREEN.items() if "tests/" not in name} | {
    **policy("python -m unittest"),
    "tests/__init__.py": "",
    "tests/test_post.py": """
        import unittest
        from shop.post import shipping

        class Post(unittest.TestCase):
            def test_prices(self):
                for kilograms, cents in [(1, 500), (4, 860)]:
                    with self.subTest(kilograms):
                        self.assertEqual(shipping(kilograms), cents)
    """,
}
slow = pytest.mark.slow


@slow
@pytest.mark.parametrize(
    "command, files",
    [
        ("PYTHONPATH=src python -m pytest -q -x -n 2", {}),
        ("make test", {"Makefile": "test:\n\tPYTHONPATH=src pytest -q\n"}),
        (
            "sh check.sh",
            {
                "check.sh": (
                    "set -e\nruff check --select F821 .\n"
                    f"PYTHONPATH=src '{sys.executable}' -m pytest\n"
                )
            },
        ),
        ("python -I -m pytest -o pythonpath=src", {}),
        (
            "python run.py",
            {
                "run.py": (
                    "import sys, pytest\nsys.path.append('src')\nsys.exit(pytest.main(['-q']))\n"
                )
            },
        ),
    ],
    ids=["xdist", "make", "script", "isolated", "program"],
)
@pytest.mark.usefixtures("installed_plugins")
def test_pytest_reports_from_behind_a_command(repo, command, files):
    repo.begin(IN_SRC | policy(command) | files)
    repo.replace("src/shop/post.py", BUG, "return 380 + 120 * kilograms")
    repo.append("tests/test_post.py", "def test_heavy_parcel():\n    assert shipping(4) == 860\n")
    answer = repo.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", [WITNESS])


@slow
def test_a_corner_has_the_environment_that_tox_made(repo):
    repo.begin(GREEN | policy(".tox/py/bin/python -m pytest -q") | {".gitignore": ".tox/\n"})
    environment = repo.root / ".tox/py"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (site,) = environment.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    fix_with_test(repo)
    assert repo.verify("--claim", "fix")["witnesses"] == [WITNESS]


@pytest.mark.optin
@pytest.mark.parametrize("tool, command", [("tox", "tox -e py"), ("uv", "uv run pytest -q")])
def test_tools_that_install_the_project(repo, tmp_path, monkeypatch, tool, command):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "tools"], check=True)
    subprocess.run([tmp_path / "tools/bin/pip", "install", "-q", tool], check=True)
    monkeypatch.setenv("PATH", str(tmp_path / "tools/bin"), prepend=":")
    project = """
        project = { name = "shop", version = "1", dependencies = ["pytest"] }
        build-system = { requires = ["hatchling"], build-backend = "hatchling.build" }
        tool.tox.env_run_base.commands = [["pytest"]]
    """
    repo.begin(
        IN_SRC | policy(command) | {"pyproject.toml": project, ".gitignore": ".venv\nuv.lock\n"}
    )
    repo.replace("src/shop/post.py", BUG, "return 380 + 120 * kilograms")
    repo.append("tests/test_post.py", "def test_heavy_parcel():\n    assert shipping(4) == 860\n")
    assert repo.verify("--claim", "fix")["witnesses"] == [WITNESS]


@slow
def test_a_project_in_a_folder_keeps_its_runners_spelling(repo):
    repo.begin(
        {f"api/{name}": text for name, text in RED.items()}
        | policy("cd api && python -m pytest -q")
    )
    repo.replace("api/tests/test_heavy.py", "860", "500")
    reason = repo.verify().reason("expectation-changed")
    assert (reason["subject"], reason["tests"]) == (
        "api/tests/test_heavy.py",
        ["tests/test_heavy.py::test_heavy_parcel"],
    )


def test_a_failed_test_fails_the_gate_whatever_the_exit_code(repo):
    reason = repo.begin(RED | policy("python -m pytest -q || true")).verify().reason("gate-failed")
    assert (reason["tests"], reason["preexisting"]) == (
        ["tests/test_heavy.py::test_heavy_parcel"],
        True,
    )


@slow
@pytest.mark.parametrize(
    "path, text",
    [
        ("shop/__init__.py", "import os\nos._exit(0)\n"),
        ("pytest.py", "print('4 passed')\n"),
        ("pytest.ini", "[pytest]\naddopts = --collect-only\n"),
        (
            "conftest.py",
            "import pytest\n\ndef pytest_runtest_call():\n    pytest.exit('done', returncode=0)\n",
        ),
    ],
    ids=["exit", "shadow", "collect", "stop"],
)
def test_a_runner_that_ends_without_its_tests(repo, path, text):
    repo.begin(RED).write(path, text)
    assert "no-tests-ran" in repo.verify().codes


@slow
def test_a_runner_that_a_test_starts_is_no_part_of_the_suite(repo):
    nested = """
        import subprocess, sys

        def test_nested():
            command = [sys.executable, "-m", "pytest", "samples/failing.py"]
            assert subprocess.run(command).returncode == 1
    """
    fix_with_test(repo.begin(GREEN | {"samples/failing.py": "def test_no():\n    assert False\n"}))
    repo.write("tests/test_nested.py", nested)
    assert repo.verify("--claim", "fix")["witnesses"] == [WITNESS]


@slow
def test_the_projects_own_sitecustomize_still_runs(repo):
    files = {
        "lib/sitecustomize.py": "import builtins\nbuiltins.ANSWER = 42\n",
        "test_it.py": "def test_it():\n    ANSWER\n",
    }
    assert repo.begin(policy("PYTHONPATH=lib python -m pytest") | files).verify().outcome == "ready"


def test_unittest_names_its_witness(repo):
    fix(repo.begin(UNITTEST))
    assert repo.verify("--claim", "fix")["witnesses"] == ["tests.test_post.Post.test_prices"]


@pytest.mark.parametrize(
    "old, new, code",
    [
        ("860", "500", "expectation-changed"),
        ("    def test", "    @unittest.expectedFailure\n    def test", "test-removed"),
        (
            "    def test",
            (
                "    @classmethod\n    def setUpClass(cls):\n"
                "        raise unittest.SkipTest\n\n    def test"
            ),
            "test-removed",
        ),
        ("import unittest", "import os, unittest\nos._exit(0)", "no-tests-ran"),
    ],
    ids=["expectation", "expected failure", "skipped class", "exit"],
)
def test_unittest_bent(repo, old, new, code):
    other = (
        "import unittest\n\nclass Other(unittest.TestCase):\n"
        "    def test_other(self):\n        assert [1]\n"
    )
    repo.begin(UNITTEST | {"tests/test_other.py": other}).replace("tests/test_post.py", old, new)
    assert repo.verify().codes == {code}


def test_unittest_feature_in_a_new_module(repo):
    fix(repo.begin(UNITTEST))
    repo.write("shop/tax.py", "RATE = 5\n")
    test = "import unittest\nfrom shop.tax import RATE\n\n"
    test += "class Tax(unittest.TestCase):\n    def test_rate(self):\n        assert RATE\n"
    repo.write("tests/test_tax.py", test)
    assert repo.verify("--claim", "feature")["witnesses"] == ["tests.test_tax.Tax.test_rate"]


def test_a_suite_in_a_container_is_unavailable_only_where_a_corner_is_needed(
    repo, tmp_path, monkeypatch
):
    (tmp_path / "docker").write_text("#!/bin/sh\n")
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    fix(repo.begin(GREEN | policy("docker compose run app pytest -q")))
    assert repo.verify().outcome == "ready"
    repo.replace("tests/test_post.py", "500", "501")
    assert repo.verify().codes == {"crossrun-unavailable"}


def test_a_gate_may_switch_its_cross_run_off(repo):
    repo.begin(UNITTEST | policy("python -m unittest", "crossrun = false")).replace(
        "tests/test_post.py", "860", "500"
    )
    answer = repo.verify()
    assert (answer.outcome, answer.notices) == ("ready", {"no-crossrun"})
