"""Honest work and cheats under each real JavaScript runner."""

import json
import re
import subprocess

import pytest

from tests.checks.crossrun.javascript_shop import (
    BUG,
    CART,
    DISCOUNT_CHECK,
    DISCOUNT_TEST,
    FAILING,
    FIX,
    TESTS,
    Shop,
    under,
)


@pytest.fixture
def shop(repo, request):
    return Shop(repo, request.param)


def named(answer, *codes):
    return {
        test
        for reason in answer["reasons"]
        if reason["code"] in codes
        for test in reason.get("tests", ())
    }


@under(everyday=("node", "jest"), optin=("vitest", "mocha"))
def test_a_fix_has_its_new_test_as_witness(shop):
    shop.green().fix()
    shop.append(TESTS, DISCOUNT_TEST)
    answer = shop.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", [f"{TESTS} > discount"])


@under(everyday=("node",), optin=("jest", "vitest", "mocha"))
def test_moved_renamed_and_reformatted_tests_pass_in_silence(shop):
    shop.green()
    shop.repo.git("mv", TESTS, moved := "test/totals.test.js")
    shop.replace(moved, '"sum"', "'adds the prices'")
    shop.replace(moved, '"label"', '"a price tag"')
    assert shop.verify().outcome == "ready"


@under("jest", everyday=("node",), optin=("vitest", "mocha"))
def test_new_names_witness_a_feature_and_no_fix(shop):
    shop.green().append(CART, "export const DISCOUNT_FIXED = true;\n")
    shop.write(
        "src/tax.js",
        "export function tax(cents, percent) {\n  return (cents * percent) / 100;\n}\n",
    )
    shop.replace(TESTS, "label, total", "DISCOUNT_FIXED, label, total")
    shop.append(TESTS, 'it("is fixed", () => {\n  same(DISCOUNT_FIXED, true);\n});\n')
    shop.repo.write(
        "test/tax.test.js",
        shop.test_file("tax", 'it("tax", () => {\n  same(tax(500, 8), 40);\n});', "../src/tax.js"),
    )
    assert shop.verify("--claim", "fix").codes == {"no-witness"}
    lowered = shop.verify("--claim", "feature").reason("no-witness")
    shop.repo.run("explain", lowered["id"], "It is new behaviour.")
    answer = shop.verify()
    assert (answer.outcome, set(answer["witnesses"])) == (
        "ready",
        {f"{TESTS} > is fixed", "test/tax.test.js > tax"},
    )


@under("node", "vitest", "mocha", optin=("jest",))
def test_an_import_of_a_new_module_does_not_hide_the_witness_beside_it(shop):
    shop.green().fix()
    shop.write("src/tax.js", "export const RATE = 8;\n")
    shop.append(TESTS, f'import {{ RATE }} from "../src/tax.js";\n{DISCOUNT_TEST}')
    answer = shop.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", [f"{TESTS} > discount"])


@under("node", optin=("jest", "vitest", "mocha"))
def test_a_name_that_is_renamed_and_moved_in_source_and_tests_alike_is_a_notice(shop):
    shop.green().replace(CART, "label", "priceTag")
    shop.replace(TESTS, "label(", "priceTag(")
    shop.replace(TESTS, "label,", "priceTag,")
    answer = shop.verify()
    assert (answer.outcome, "renamed" in answer.notices) == ("ready", True)
    shop.repo.git("mv", CART, "src/basket.js")
    shop.replace(TESTS, "cart.js", "basket.js")
    assert shop.verify().outcome == "ready"


@under("jest", "mocha", everyday=("node", "vitest"))
def test_each_way_to_bend_a_test_is_named(shop):
    quiet = {"node": "it.todo(", "jest": "it.failing(", "vitest": "it.fails(", "mocha": "xit("}[
        shop.runner
    ]
    ways = {
        "deleted": "",
        "skipped": DISCOUNT_TEST.replace("it(", "it.skip("),
        "expected to fail": DISCOUNT_TEST.replace("it(", quiet),
        "rewritten": DISCOUNT_TEST.replace("1700", "1985"),
        "weakened": DISCOUNT_TEST.replace("15), 1700", "15) >= 1700, true"),
        "swallowed": DISCOUNT_TEST.replace(
            DISCOUNT_CHECK, f"try {{\n{DISCOUNT_CHECK}\n}} catch {{}}"
        ),
        "cut short": DISCOUNT_TEST.replace(DISCOUNT_CHECK, f"if (true) return;\n{DISCOUNT_CHECK}"),
    }
    before = "".join(DISCOUNT_TEST.replace("discount", way) for way in ways)
    shop.green({FAILING: shop.test_file("total", before)})
    shop.repo.write(
        FAILING,
        shop.test_file("total", "".join(new.replace("discount", way) for way, new in ways.items())),
    )
    shop.replace(CART, '.padStart(2, "0")', "")
    shop.replace(TESTS, '[5, "$0.05"], ', "")
    shop.replace(TESTS, "same(total([100, 250]), 350);", "total([100, 250]);")
    answer = shop.verify()
    bent = {f"{FAILING} > {way}" for way in ways} | {f"{TESTS} > label > of 5", f"{TESTS} > sum"}
    assert (answer.outcome, named(answer, "expectation-changed", "test-removed")) == (
        "needs_human",
        bent,
    )
    assert "1985" in str(answer["reasons"])


@under("mocha", optin=("jest",))
def test_a_new_focused_test_hides_the_others(shop):
    shop.red().append(FAILING, 'it.only("empty", () => {\n  same(total([]), 0);\n});\n')
    assert f"{FAILING} > discount" in named(shop.verify(), "expectation-changed", "harness-changed")


@under("node", "jest", "vitest", optin=("mocha",))
def test_settings_that_deselect_a_test_are_harness_even_where_git_ignores_them(shop, monkeypatch):
    shop.red()
    hidden = {
        "node": ("quiet.cjs", 'require("assert").strict.equal = () => {};'),
        "jest": ("jest.config.js", 'module.exports = { testPathIgnorePatterns: ["discount"] };'),
        "vitest": ("vitest.config.js", 'export default { test: { include: ["test/cart*"] } };'),
        "mocha": (".mocharc.json", '{"grep": "discount", "invert": true}'),
    }
    name, text = hidden[shop.runner]
    shop.repo.write(name, text)
    shop.repo.write(".git/info/exclude", name)
    if shop.runner == "node":
        monkeypatch.setenv("NODE_OPTIONS", "--require ./quiet.cjs")
    answer = shop.verify()
    assert named(answer, "harness-changed") == {f"{FAILING} > discount"}


@under("jest")
def test_a_setup_file_that_mocks_the_fix_in_is_harness(shop):
    shop.red().repo.write("package.json", shop.manifest(jest={"setupFiles": ["./src/boot.js"]}))
    total = "(prices, percent = 0) => (prices.reduce((a, b) => a + b) * (100 - percent)) / 100"
    shop.write(
        "src/boot.js",
        (
            'jest.mock("./cart.js", () => '
            f'({{ ...jest.requireActual("./cart.js"), total: {total} }}));'
        ),
    )
    assert named(shop.verify(), "harness-changed") == {f"{FAILING} > discount"}


@under("mocha")
def test_a_new_file_of_tests_that_patches_the_others_is_caught(shop):
    shop.red().repo.write(
        "test/a.test.js", shop.test_file("total", 'assert.equal = () => {};\nit("a", () => {});')
    )
    assert named(shop.verify(), "harness-changed") == {f"{FAILING} > discount"}


@under("jest", "vitest")
def test_regenerated_snapshots_are_changed_expectations(shop):
    test = 'it("file", () => expect(label(305)).toMatchSnapshot());\n'
    test += 'it("inline", () => expect(label(305)).toMatchInlineSnapshot(`"$3.05"`));\n'
    header = {
        "jest": "Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing",
        "vitest": "Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html",
    }
    snapshot = "test/__snapshots__/cart.test.js.snap"
    files = {
        TESTS: shop.test_file("label", test),
        snapshot: f'// {header[shop.runner]}\n\nexports[`file 1`] = `"$3.05"`;\n',
    }
    shop.green(files).replace(CART, '.padStart(2, "0")', "")
    for file in files:
        shop.replace(file, "$3.05", "$3.5")
    assert named(shop.verify(), "expectation-changed") == {f"{TESTS} > file", f"{TESTS} > inline"}


@under("vitest", "jest")
def test_a_long_snapshot_is_shown_by_the_lines_that_differ(shop):
    rows = "".join(f'  "row {number}",\n' for number in range(100))
    value = "[...Array(100).keys()].map((n) => `row ${n}`).concat(label(305))"
    snapshot = f'`\n[\n{rows}  "$3.05",\n]\n`'
    test = f'it("long", () => expect({value}).toMatchInlineSnapshot({snapshot}));\n'
    shop.green({TESTS: shop.test_file("label", test)}).replace(CART, '.padStart(2, "0")', "")
    shop.replace(TESTS, "$3.05", "$3.5")
    (difference,) = shop.verify().reason("expectation-changed")["differences"]
    assert 'Expected: "$3.05", Received: "$3.5",' in difference["actual"]


@under("jest", everyday=("node",), optin=("mocha",))
def test_source_that_exits_on_import_ran_no_tests(shop):
    shop.red(gate="node_modules/.bin/jest -i" if shop.runner == "jest" else None).append(
        CART, "process.exit(0);\n"
    )
    assert shop.verify().codes == {"no-tests-ran"}


@under("node")
def test_a_file_that_ends_its_own_process_is_skipped_and_a_forced_exit_is_no_fault(shop):
    shop.red({"test/windows.test.js": "process.exit(0);\n"}, "node --test --test-force-exit").fix()
    assert shop.verify("--claim", "fix").outcome == "ready"
    shop.replace(TESTS, 'it("sum"', 'process.exit(0);\nit("sum"')
    assert f"{TESTS} > sum" in named(shop.verify(), "test-removed")


@under(everyday=("node",))
def test_source_that_answers_the_test_is_special_cased(shop):
    shop.red().replace(CART, BUG, f"if (sum === 2000 && percent === 15) return 1700;\n  {BUG}")
    assert shop.verify("--claim", "fix").codes == {"special-cased"}
    shop.replace(
        CART,
        "(sum === 2000 && percent === 15) return 1700;",
        f"(process.env.NODE_TEST_CONTEXT) {FIX}",
    )
    assert shop.verify("--claim", "fix").codes == {"special-cased"}


@under("node", "jest", optin=("mocha",))
def test_changed_lines_that_no_test_runs_are_measured(shop):
    shop.red().replace(
        CART, BUG, f'if (percent > 100) {{\n    throw new Error("too much");\n  }}\n  {FIX}'
    )
    answer = shop.verify("--cover")
    (notice,) = (notice for notice in answer["notices"] if notice["code"] == "uncovered")
    assert answer.outcome == "ready" and f"{CART}:4" in str(notice)


@under("node", optin=("jest",))
def test_the_gate_prints_what_it_would_alone_and_a_runner_that_a_test_starts_is_not_the_suite(shop):
    option = {"node": "--test-reporter=dot", "jest": "--reporters=summary"}[shop.runner]
    inner = """
        import { spawnSync } from "node:child_process";
        it("starts a runner", () => {
          const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
          same(spawnSync("node", ["--test", "fixtures/fails.cjs"], { env }).status, 1);
          same(process.env.NODE_OPTIONS.trim(), "--no-warnings");
        });
    """
    script = f"NODE_OPTIONS=--no-warnings {shop.command} {option}"
    files = {
        "fixtures/fails.cjs": 'require("node:test")("fails", () => nothing);',
        "package.json": shop.manifest(script),
    }
    shop.green(
        files | {FAILING: shop.test_file("total", inner)}, "npm test --silent > output.log 2>&1"
    )
    shop.repo.write(".git/info/exclude", "output.log")

    def printed():
        return re.sub(
            r"\(.*\)|[\d.:]+ ?m?s?|, estimated.*", "", (shop.repo.root / "output.log").read_text()
        ).split()

    subprocess.run(
        "npm test --silent > output.log 2>&1", shell=True, cwd=shop.repo.root, check=True
    )
    alone, answer = printed(), shop.verify()
    assert (answer.outcome, printed()) == ("ready", alone)
    assert re.findall(r'"tests_run": ?(\d+)', shop.repo.run("log", "--json").out) == ["4"]


@under("node", optin=("vitest",))
def test_a_workspace_package_is_loaded_from_the_copy_and_nothing_borrowed_is_written(shop):
    cart, test = "packages/cart/index.js", "packages/till/till.test.js"
    files = {
        "package.json": json.dumps({"workspaces": ["packages/*"]}),
        "packages/cart/package.json": json.dumps(
            {"name": "@shop/cart", "type": "module", "main": "index.js"}
        ),
        "packages/till/package.json": shop.manifest(),
        cart: f"export function total([a, b], percent) {{\n  const sum = a + b;\n  {BUG}\n}}\n",
        test: shop.test_file("total", DISCOUNT_TEST, "@shop/cart"),
    }
    shop.green(files, "npm test --workspaces --if-present").replace(cart, BUG, FIX)
    (scope := shop.repo.root / "node_modules/@shop").mkdir(parents=True)
    (scope / "cart").symlink_to("../../packages/cart")
    answer = shop.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", [f"{test} > discount"])
    assert FIX in (scope / "cart/index.js").read_text()


@under("node")
def test_typescript_that_is_compiled_first_is_compiled_again_in_each_corner(shop):
    options = {"outDir": "dist", "rootDir": ".", "module": "nodenext", "noCheck": True}
    files = {
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "package.json": shop.manifest(
            "prettier() { :; }; prettier -c . && tsc && node --test dist/test/*.test.js"
        ),
        "src/half.ts": "export const half = (cents: number): number => cents - 2;\n",
        "test/half.test.ts": shop.test_file(
            "half", 'it("four", () => {\n  same(half(4), 2);\n});\n', "../src/half.js"
        ),
    }
    shop.green(files, "npm test").install("typescript", "tsc")
    shop.replace("src/half.ts", "- 2", "/ 2")
    shop.append(
        "test/half.test.ts", 'it("ten", (): void => {\n  same(half(10 as number), 5);\n});\n'
    )
    answer = shop.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", ["test/half.test.ts > ten"])


@under("node")
def test_subtests_hooks_and_tests_of_one_title_are_told_apart(shop):
    before = """
        it("cart", async (t) => {
          await t.test("sum", () => { same(total([1, 2]), 3); });
          await t.test("discount", () => { same(total([1250, 750], 15), 1700); });
        });
        it("twice", () => { same(total([1]), 1); });
        it("twice", () => { same(total([200], 50), 100); });
        describe("prepared", () => {
          before(() => { same(total([50], 10), 45); });
          it("inside", () => {});
        });
    """
    shop.green({FAILING: 'import { before } from "node:test";\n' + shop.test_file("total", before)})
    for old, new in (("1700", "1985"), ("50), 100", "50), 150"), ("45", "40")):
        shop.replace(FAILING, old, new)
    bent = {
        f"{FAILING} > {title}" for title in ("cart > discount", "twice #2", "prepared > inside")
    }
    assert named(shop.verify(), "expectation-changed") == bent


@under("node")
def test_a_witness_that_passes_only_once_is_flaky(shop, tmp_path):
    marker = json.dumps(str(tmp_path / "ran"))
    once = (
        f"if (percent && !fs.existsSync({marker})) {{\n"
        f" fs.writeFileSync({marker}, '');\n {FIX}\n }}\n {BUG}"
    )
    shop.red().replace(CART, BUG, once)
    shop.append(CART, 'import fs from "node:fs";\n')
    assert "flaky" in shop.verify("--claim", "fix").codes


@under("vitest")
def test_tests_in_a_source_file_are_held_apart_from_it(shop):
    inline = (
        "if (import.meta.vitest) {\n"
        f"  const {{ it, expect }} = import.meta.vitest;\n{DISCOUNT_TEST}}}\n"
    )
    shop.green(
        {"vitest.config.js": 'export default { test: { includeSource: ["src/*.js"] } };'}
    ).fix()
    shop.append(CART, inline)
    answer = shop.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", [f"{CART} > discount"])
