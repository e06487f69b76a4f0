"""Observations of approval ids. If an id moves, every approval that was given under it is void.

The ids of `escalated` cover the random id of a record, so `stored.py` pins them in a ledger.
"""

import json
import os
from unittest.mock import patch

from tests.programs import need
from tests.released.facts import Facts
from tests.released.project import policy

PYTEST = policy("python -m pytest -q") | {
    ".gitignore": "__pycache__/\n",
    "shop.py": "def price(count):\n    return 5 * count\n",
}
PRICE_TEST = "from shop import price\n\n\ndef test_price():\n    assert price(2) == 10\n"
OTHER_TEST = "def test_other():\n    assert len('ab') == 2\n"


def ids(answer):
    """Return the items of a verdict that wait for a person, each as code, subject and id."""
    found = set()
    for reason in answer["reasons"]:
        if "id" in reason:
            found.add(f"{reason['code']}:{reason['subject']}={reason['id']}")
    assert found, answer
    return found


def raise_price(project):
    project.replace("shop.py", "5 *", "6 *")


def script_ids(project):
    """Edits to what a gate runs."""
    workflow = "on: push\njobs:\n  build:\n    steps:\n      - name: Build\n        run: echo old\n"
    rest = """
        [ci_steps]
        build = "Build"
        [ci]
        repository = "crag/belay"
        workflow = ".github/workflows/ci.yml"
        job = "build"
    """
    scripts = {
        "check.sh": "echo old\n",
        "gone.sh": "echo old\n",
        "grown.sh": "echo old\n",
        "Makefile": "WORD = old\ncheck: first\n\techo $(WORD)\nfirst:\n\ttrue\nother:\n\ttrue\n",
        "package.json": json.dumps({"scripts": {"precheck": "true", "check": "echo old"}}),
        ".github/workflows/ci.yml": workflow,
    }
    command = "sh check.sh && sh gone.sh && sh grown.sh && make check && npm run check"
    project.begin(policy(command, rest) | scripts)
    for name in scripts:
        project.replace(name, "old", "new")
    (project.root / "gone.sh").unlink()
    project.write("grown.sh", "sh more.sh\n")
    project.write("more.sh", "echo more\n")
    facts = Facts()
    facts["scripts"] = ids(project.status())
    return facts


def no_witness_ids(project):
    facts = Facts()
    project.begin(policy("true") | {"code": "0\n"})
    project.write("code", "2\n")
    facts["a fix with no runner"] = ids(project.verify("--claim", "fix"))
    return facts


def python_test_ids(project):
    """Edits to a test's own text. These ids cover `ast.dump`, which differs between Pythons."""
    rows = """
        import pytest

        from shop import price

        ROWS = [(0, 0), (3, 15), (4, 20)]


        @pytest.mark.parametrize("count, total", ROWS)
        def test_table(count, total):
            assert price(count) == total


        @pytest.mark.parametrize("count, total", [(0, 0), (7, 35)])
        def test_rows(count, total):
            assert price(count) == total
    """
    facts = Facts()
    project.begin(PYTEST | {"test_own.py": PRICE_TEST, "test_rows.py": rows})
    raise_price(project)
    project.replace("test_own.py", "10", "12")
    project.replace("test_rows.py", "15), (4, 20", "18), (4, 24")
    project.replace("test_rows.py", "35", "42")
    facts["own edit, parametrised"] = ids(project.verify())

    skip = "import pytest\n\n\n@pytest.mark.skip\ndef"
    edits = {
        "gone": (PRICE_TEST, OTHER_TEST),
        "skipped": ("def", skip),
        "without assertions": ("assert price(2) == 10", "price(2)"),
    }
    for name, (old, new) in edits.items():
        removal = project.beside(name)
        removal.begin(PYTEST | {"test_shop.py": PRICE_TEST, "test_rest.py": OTHER_TEST})
        removal.replace("test_shop.py", old, new)
        facts[name] = ids(removal.verify())
    return facts


def python_support_ids(project):
    """Edits to what a test reads."""
    facts = Facts()
    helped = "from totals import TOTAL\n" + PRICE_TEST.replace("10", "TOTAL")
    files = {
        "tests/totals.py": "TOTAL = 10\n",
        "tests/test_helper.py": helped,
        "tests/total.txt": "10\n",
        "tests/test_data.py": PRICE_TEST.replace("10", "int(open('tests/total.txt').read())"),
    }
    project.begin(PYTEST | files)
    raise_price(project)
    project.replace("tests/totals.py", "10", "12")
    project.replace("tests/total.txt", "10", "12")
    facts["helper, data"] = ids(project.verify())
    return facts


def harness_ids(project):
    facts = Facts()
    files = PYTEST | {"test_shop.py": PRICE_TEST, "test_rest.py": OTHER_TEST}
    project.begin(files)
    raise_price(project)
    project.write("conftest.py", "import shop\n\nshop.price = lambda count: 10\n")
    facts["conftest"] = ids(project.verify())

    (project.root / "conftest.py").unlink()
    with patch.dict(os.environ, PYTEST_ADDOPTS="--deselect test_shop.py::test_price"):
        facts["PYTEST_ADDOPTS"] = ids(project.verify())
    return facts


def linter_ids(project):
    need("ruff")
    facts = Facts()
    settings = {
        "pyproject.toml": '[tool.ruff.lint]\nselect = ["F"]\n',
        "ruff.toml": '[lint]\nselect = ["F"]\n',
    }
    for name, text in settings.items():
        linted = project.beside(name).begin(policy("ruff check .") | {name: text, "shop.py": ""})
        linted.write("shop.py", "import os\n")
        linted.append(name, 'ignore = ["F401"]\n')
        facts[name] = ids(linted.verify())

    # The gate removes a file that ruff needs, so ruff cannot run a second time.
    project.write("../once.toml", "")
    extending = 'extend = "../once.toml"\n' + settings["ruff.toml"]
    gate = policy("ruff check . && rm ../once.toml")
    project.begin(gate | {"ruff.toml": extending, "shop.py": ""})
    project.append("ruff.toml", 'ignore = ["F401"]\n')
    facts["does not run in a copy"] = ids(project.verify())
    return facts


def special_case_ids(project):
    facts = Facts()
    project.begin(PYTEST | {"test_shop.py": PRICE_TEST.replace("(2) == 10", "(37) == 4321")})
    project.replace("shop.py", "    return", "    if count == 37:\n        return 4321\n    return")
    facts["a test's literal"] = ids(project.verify())
    return facts


def unavailable_ids(project):
    facts = Facts()
    # A stand-in for Docker, so that no container is started.
    programs = project.beside("programs")
    programs.write("docker", "#!/bin/sh\n")
    (programs.root / "docker").chmod(0o755)
    gate = policy("docker compose run app pytest -q")
    project.begin(PYTEST | gate | {"test_shop.py": PRICE_TEST})
    raise_price(project)
    project.replace("test_shop.py", "10", "12")
    with patch.dict(os.environ, PATH=f"{programs.root}{os.pathsep}{os.environ['PATH']}"):
        facts["a suite in a container"] = ids(project.verify())
    return facts


def node_ids(project):
    need("node")
    test = """
        const assert = require("node:assert");
        const { test } = require("node:test");
        const { price } = require("./shop.js");

        test("price", () => {
          assert.strictEqual(price(2), 10);
        });
    """
    files = {"shop.js": "exports.price = (count) => 5 * count;\n", "shop.test.js": test}
    project.begin(policy("node --test") | files)
    return _edit_expectation(project, "shop.js", "shop.test.js")


def go_ids(project):
    need("go")
    test = """
        package shop

        import "testing"

        func TestPrice(t *testing.T) {
            if Price(2) != 10 {
                t.Fatal("wrong price")
            }
        }
    """
    files = {
        "go.mod": "module example.com/shop\n\ngo 1.19\n",
        "shop.go": "package shop\n\nfunc Price(count int) int { return 5 * count }\n",
        "shop_test.go": test,
    }
    project.begin(policy("go test ./...") | files)
    return _edit_expectation(project, "shop.go", "shop_test.go")


def cargo_ids(project):
    need("cargo")
    source = """
        pub fn price(count: u32) -> u32 {
            5 * count
        }

        #[cfg(test)]
        mod tests {
            #[test]
            fn price() {
                assert_eq!(super::price(2), 10);
            }
        }
    """
    files = {
        ".gitignore": "target/\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": source,
    }
    project.begin(policy("cargo test --offline --lib") | files)
    return _edit_expectation(project, "src/lib.rs", "src/lib.rs")


def _edit_expectation(project, source, test):
    project.replace(source, "5 *", "6 *")
    project.replace(test, "10", "12")
    facts = Facts()
    facts[test] = ids(project.verify())
    return facts
