"""Each JavaScript test keeps its own result: across runs, retries, hooks and masked secrets."""

import pytest

from tests.checks.crossrun.compiled import flagged
from tests.checks.crossrun.javascript_shop import (
    CART,
    DISCOUNT_CHECK,
    DISCOUNT_TEST,
    TESTS,
    Shop,
    under,
)


@pytest.fixture
def shop(repo, request):
    return Shop(repo, request.param)


def twice(shop, joint):
    program = shop.command if shop.runner == "node" else f"node_modules/.bin/{shop.command}"
    return f"ROUND=a {program} {joint} ROUND=b {program}"


@under("node", "mocha", optin=("jest", "vitest"))
@pytest.mark.parametrize("joint", ["&&", ";"])
def test_a_failure_in_the_first_of_two_runs_stands(shop, joint):
    shop.green(gate=twice(shop, joint))
    shop.replace(CART, "sum - percent", 'process.env.ROUND === "a" ? 0 : sum - percent')
    assert flagged(shop.verify()) == {f"{TESTS} > sum": "gate-failed"}
    shop.repo.replace(TESTS, "total([100, 250])", "total([100, 250]) || 350")
    assert flagged(shop.verify()) == {f"{TESTS} > sum": "expectation-changed"}


@under("mocha")
def test_a_second_run_that_does_not_load_fails_the_gate(shop):
    shop.green(gate=twice(shop, ";") + "; true")
    shop.append(CART, 'if (process.env.ROUND === "b") throw new Error("no");\n')
    assert shop.verify().codes == {"gate-failed"}


@under("jest", "vitest", "mocha")
def test_a_pass_on_retry_passes_the_gate_and_is_no_witness(shop):
    head, options, first = {
        "jest": ("jest.retryTimes(1);", "", ""),
        "vitest": ("", "{ retry: 1 }, ", ""),
        "mocha": ("", "", "this.retries(1);"),
    }[shop.runner]
    body = f'{first}\nif (!tries++) throw new Error("first try");\n{DISCOUNT_CHECK}'
    shop.green().fix()
    shop.append(
        TESTS, f'{head}\nlet tries = 0;\nit("discount", {options}function () {{\n{body}\n}});'
    )
    answer = shop.verify("--claim", "fix")
    assert (answer.row("tests")["status"], answer["witnesses"]) == ("PASS", [])
    assert flagged(answer) == {f"{TESTS} > discount": "flaky"}
    shop.repo.replace(TESTS, "tries = 0", "tries = 1")
    assert shop.verify("--claim", "fix")["witnesses"] == [f"{TESTS} > discount"]


@under("node", "jest", "vitest", "mocha")
def test_a_check_in_a_closing_hook_cannot_be_bent(shop):
    hook, head = {
        "node": ("after", 'import { after } from "node:test";\n'),
        "jest": ("afterAll", ""),
        "vitest": ("afterAll", 'import { afterAll } from "vitest";\n'),
        "mocha": ("after", ""),
    }[shop.runner]
    group = f'describe("cart", () => {{\n{hook}(() => {{\nsame(total([7]), 7);\n}});\n'
    group += 'it("is empty", () => {\nsame(total([]), 0);\n});\n});\n'
    shop.green({"test/hook.test.js": head + shop.test_file("total", group)})
    shop.replace(CART, "sum - percent", "sum > 0 && sum < 10 ? sum + 2 : sum - percent")
    shop.replace("test/hook.test.js", "same(total([7]), 7);", "same(total([7]), 9);")
    assert "expectation-changed" in shop.verify().codes


@under("vitest")
def test_an_error_outside_the_tests_is_not_lost_with_the_exit_code(shop):
    shop.green(gate="node_modules/.bin/vitest run; true")
    shop.append(CART, 'Promise.reject(new Error("stray"));\n')
    assert "stray" in shop.verify().reason("no-tests-ran")["message"]


@under("node")
def test_titles_that_join_to_one_name_stay_apart(shop):
    failing = 'it("a::b", () => {\nsame(total([1]), 2);\n});\n'
    passing = 'describe("a", () => {\nit("b", () => {\nsame(total([1]), 1);\n});\n});\n'
    shop.green(
        {"test/odd [1]@x.test.js": shop.test_file("total", failing + passing)}, "node --test; true"
    )
    assert flagged(shop.verify()) == {"test/odd [1]@x.test.js > a::b": "gate-failed"}


@under("node")
def test_a_secret_in_a_title_is_masked(shop, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "first-hush-4711")
    test = DISCOUNT_TEST.replace('"discount"', "`for ${process.env.SHOP_TOKEN}`")
    shop.green({"test/key.test.js": shop.test_file("total", test)}).fix()
    assert shop.verify("--claim", "fix")["witnesses"] == ["test/key.test.js > for [masked]"]
    stored = [path for path in (shop.repo.root / ".verification").rglob("*") if path.is_file()]
    assert [path for path in stored if b"hush" in path.read_bytes()] == []
