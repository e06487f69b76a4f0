"""What the plugins say that a gate loaded, in its workers and child processes too."""

import subprocess
import sys
import sysconfig

import pytest

from tests.checks.crossrun.javascript_shop import Shop, under
from tests.repository import policy
from toprope.checks.crossrun import gate_results

pytestmark = pytest.mark.slow

PYTHON = {
    ".gitignore": "__pycache__/\n.venv/\nout.txt\n",
    "rate.py": "RATE = 20\n",
    "lazy.py": "",
    "child.py": "open('child.txt').close()\n",
    "unused.py": "",
    "rate.txt": "20",
    "child.txt": "",
    "test_rate.py": """
        import pathlib, subprocess, sys, unittest
        import rate

        class Rate(unittest.TestCase):
            def test_rate(self):
                import lazy
                pathlib.Path("out.txt").write_text("")
                subprocess.run([sys.executable, "child.py"], check=True)
                self.assertEqual(str(rate.RATE), pathlib.Path("rate.txt").read_text())

        class Other(unittest.TestCase):
            def test_other(self):
                self.assertTrue(rate.RATE)
    """,
}
DJANGO = "-m django test --settings rate --parallel 2"


@pytest.fixture
def shop(repo, request):
    return Shop(repo, request.param)


@pytest.fixture
def reports(monkeypatch):
    """The reports of the gates that a test runs."""
    seen = []
    mask = gate_results.masked_report

    def keep(report):
        seen.append(report)
        return mask(report)

    monkeypatch.setattr(gate_results, "masked_report", keep)
    return seen


def own(repo, paths):
    inside = [path for path in paths if path.startswith(f"{repo.root}/")]
    return {path.removeprefix(f"{repo.root}/") for path in inside}


@pytest.mark.parametrize("runner", ["-m pytest -n 1", "-m unittest", DJANGO])
@pytest.mark.usefixtures("installed_plugins")
def test_python_tells_its_modules_files_and_package_folders(repo, reports, runner):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    (site,) = repo.root.glob(".venv/lib/*/site-packages")
    borrowed = sysconfig.get_path("purelib")
    (site / "borrowed.pth").write_text(borrowed)
    repo.begin(PYTHON | policy(f"python unused.py && .venv/bin/python {runner}"))
    assert repo.verify().outcome == "ready"
    (loaded,) = (report.loaded for report in reports if report.started)
    assert own(repo, loaded.modules) == {"rate.py", "lazy.py", "child.py", "test_rate.py"}
    assert {"rate.txt", "child.txt"} <= own(repo, loaded.files)
    assert "out.txt" not in own(repo, loaded.files)
    if runner == "-m unittest":
        assert loaded.package_folders == (str(site),)
    else:
        assert loaded.package_folders == (str(site), borrowed)


@under("node", "mocha", "jest", "vitest")
def test_javascript_tells_its_modules_files_and_package_folders(shop, reports):
    test = """
        import { execSync } from "node:child_process";
        import { readFileSync } from "node:fs";
        import { cents } from "coins";
        it("reads", () => {
          same(String(execSync("node child.cjs")), "undefined");
          same(Number(readFileSync("rate.txt")), cents);
        });
    """
    files = {
        "rate.txt": "100",
        "child.cjs": 'require("./lazy.cjs");\nprocess.stdout.write(`${process.env.NODE_OPTIONS}`);',
        "lazy.cjs": "",
        "src/unused.js": "",
        "node_modules/coins/index.js": "exports.cents = 100;",
        "node_modules/coins/package.json": "{}",
        "test/reads.test.js": shop.test_file("total", test),
    }
    assert shop.green(files).verify().outcome == "ready"
    (loaded,) = (report.loaded for report in reports if report.started)
    tests = {"test/cart.test.js", "test/reads.test.js"}
    others = {"src/cart.js", "child.cjs", "lazy.cjs", "node_modules/coins/index.js"}
    assert own(shop.repo, loaded.modules) == tests | others
    assert "rate.txt" in own(shop.repo, loaded.files)
    assert str(shop.repo.root / "node_modules") in loaded.package_folders


@under("vitest")
def test_vitest_tells_the_packages_that_only_its_threads_load(shop, reports):
    files = {
        "node_modules/coins/index.js": 'exports.cents = require("./cents.js");',
        "node_modules/coins/cents.js": "module.exports = 100;",
        "node_modules/coins/package.json": "{}",
        "test/coins.test.js": shop.test_file(
            "cents", 'it("is", () => {\nsame(cents, 100);\n});', "coins"
        ),
    }
    gate = "node_modules/.bin/vitest run --pool threads"
    assert shop.green(files, gate).verify().outcome == "ready"
    (loaded,) = (report.loaded for report in reports if report.started)
    assert "node_modules/coins/cents.js" in own(shop.repo, loaded.modules)
