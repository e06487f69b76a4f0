"""Incremental gates under Vitest, Jest and node:test: which files of tests run after an edit."""

import json
import socket

import pytest

from tests.checks.crossrun.javascript_shop import HEADS, Shop, under
from tests.repository import policy
from toprope.checks.crossrun.options import Options
from toprope.core.details import Execution
from toprope.core.records import Kind
from toprope.workflows.incremental import IncrementalGate

ALL = "all"
ONE = "export const value = 1;\n"
TWO = "export const value = 2;\n"
FS = 'import { existsSync, promises, readFileSync, readdirSync, statSync } from "node:fs";\n'
SERVER = """
    const server = (await load("node:http")).createServer((_, reply) => reply.end("1"));
    await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
    const value = await (await fetch(`http://127.0.0.1:${server.address().port}`)).json();
    server.close();
"""
CLIENT = """
    const client = (await load("node:net")).connect(process.env.SHOP_PORT, "127.0.0.1");
    await new Promise((connected) => client.on("connect", connected));
    const value = Number(client.destroy().destroyed);
"""
# For each file of tests, its imports and a body that ends with a `value` of 1.
HAZARDS = {
    "first": ('import { value } from "../src/outer.js";', ""),
    "second": ('import { value } from "../src/inner.js";', ""),
    "computed": ("", 'const { value } = await load(["..", "src", "late.js"].join("/"));'),
    "files": (
        FS,
        """
        const sizes = [readFileSync("data/sync.txt"), await promises.readFile("data/async.txt")];
        const names = readdirSync("data/listed");
        const value = Number(!existsSync("data/flag") && statSync("data/sized.txt").size > 0);
        """,
    ),
    "linked": (FS, 'const value = Number(readFileSync("data/link.txt"));'),
    "variable": ("", "const value = Number(process.env.SHOP_RATE ?? 1);"),
    "cloning": ("", "const value = Number(Boolean(structuredClone({ env: process.env }).env));"),
    "serving": ("", SERVER),
    "client": ("", CLIENT),
    "process": (
        'import { execSync } from "node:child_process";',
        'const value = +execSync("echo 1");',
    ),
    "thread": (
        'import { Worker } from "node:worker_threads";',
        'const value = await new Promise((end) => new Worker("process.exit(1)", { eval: true })'
        '.on("exit", end));',
    ),
}
UNSEEN = {"client", "process", "thread"}
FILES = {
    "src/outer.js": 'import { inner } from "./inner.js";\nexport const value = inner;\n',
    "src/inner.js": f"{ONE}export const inner = 1;\n",
    "src/late.js": ONE,
    "src/unused.js": ONE,
    "README.md": "A shop.\n",
    **dict.fromkeys(["data/sync.txt", "data/async.txt", "data/sized.txt"], "1"),
    **dict.fromkeys(["data/target.txt", "data/listed/a.txt", "data/unread.txt"], "1"),
    "setup/each.js": 'import { value } from "./for_each.js";\n',
    "setup/for_each.js": ONE,
    "setup/read.txt": "1",
}
# Each file that is edited or added, and the files of tests that run because of it.
EDITS = {
    "README.md": set(),
    "src/unused.js": set(),
    "data/unread.txt": set(),
    "test/first.test.js": {"first"},
    "src/outer.js": {"first"},
    "src/inner.js": {"first", "second"},
    "src/late.js": {"computed"},
    "data/sync.txt": {"files"},
    "data/async.txt": {"files"},
    "data/sized.txt": {"files"},
    "data/listed/a.txt": set(),
    "data/target.txt": {"linked"},
    "setup/for_each.js": ALL,
}
ADDITIONS = {
    "src/other.js": set(),
    "test/other.test.js": set(),
    "src/inner.ts": {"first", "second"},
    "src/outer/index.js": {"first"},
    "data/listed/b.txt": {"files"},
    "data/flag": {"files"},
}


@pytest.fixture
def shop(repo, request):
    return Shop(repo, request.param)


@pytest.fixture
def port(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("SHOP_PORT", str(server.getsockname()[1]))
        yield


def a_test(shop, imports, body=""):
    load = {"jest": "require"}.get(shop.runner, "import")
    body = body.replace("load(", f"{load}(")
    test = f'it("works", async () => {{\n{body}\nsame(value, 1);\n}});\n'
    return HEADS[shop.runner] + shop.code(f"{imports}\n") + shop.code(test)


def begin(shop, files, tests, arguments=""):
    """Make a shop with an incremental gate, and only these tests."""
    program = shop.command if shop.runner == "node" else f"node_modules/.bin/{shop.command}"
    own = policy(f"{program} {arguments}".strip(), "incremental = true")
    for path, text in files.items():
        own[path] = text
        if path.endswith(".js"):
            own[path] = shop.code(text)
    for name, (imports, body) in tests.items():
        own[f"test/{name}.test.js"] = a_test(shop, imports, body)
    shop.repo.begin({".gitignore": "node_modules\n", "package.json": shop.manifest()} | own)
    if shop.runner != "node":
        shop.install(shop.runner)


def plan_of(repo):
    workspace = repo.workspace()
    return IncrementalGate(workspace, workspace.policy, "tests", Options(), workspace.snapshot).plan


def to_run(repo):
    plan = plan_of(repo)
    if not plan.carried:
        return ALL
    return {path.split("/")[-1].split(".")[0] for path in plan.trace.units.keys() - plan.carried}


def to_run_after_editing(repo, path):
    file = repo.root / path
    old = file.read_bytes() if file.exists() else None
    repo.write(path, (old or b"") + b"\n")
    found = to_run(repo)
    if old is None:
        file.unlink()
    else:
        file.write_bytes(old)
    return found


def check_edits(repo, edits, additions, on_any_addition):
    expected = dict(edits)
    for path, names in additions.items():
        expected[path] = names if names == ALL else names | on_any_addition
    for path, names in expected.items():
        if names != ALL:
            expected[path] = names | UNSEEN
    assert {path: to_run_after_editing(repo, path) for path in expected} == expected


def record_hazards(shop, files, tests, arguments=""):
    begin(shop, FILES | files, HAZARDS | tests, arguments)
    (shop.repo.root / "data/link.txt").symlink_to("target.txt")
    assert shop.verify().row("tests")["status"] == "PASS"
    assert to_run(shop.repo) == UNSEEN


def check_variables(repo, monkeypatch):
    monkeypatch.setenv("SHOP_OTHER", "1")
    assert to_run(repo) == UNSEEN | {"cloning"}
    monkeypatch.setenv("SHOP_RATE", "2")
    assert to_run(repo) == UNSEEN | {"cloning", "variable"}
    monkeypatch.setenv("TZ", "Asia/Kathmandu")
    assert to_run(repo) == ALL


def carrying(repo):
    (record,) = repo.workspace().ledger.records(Kind.EXECUTION, "tests", last=1)
    return record.read(Execution).carrying


VITEST_CONFIG = """
    import { readFileSync } from "node:fs";
    import { value } from "./setup/for_config.js";
    const code = () => `export const value = ${readFileSync("setup/read.txt")}`;
    const load = (id) => id === "\\0rate" ? code() : null;
    export default {
      plugins: [{ name: "rate", resolveId: (id) => id === "rate" ? "\\0rate" : null, load }],
      test: { setupFiles: ["setup/each.js"], globalSetup: ["setup/once.js"] },
    };
"""


@pytest.mark.parametrize("pool", ["forks", pytest.param("threads", marks=pytest.mark.optin)])
@under("vitest")
def test_an_edit_runs_the_files_that_need_it_under_vitest(shop, port, monkeypatch, pool):
    files = {
        "vitest.config.js": VITEST_CONFIG,
        "setup/once.js": 'import { value } from "./for_once.js";\nexport default () => {};\n',
        "setup/for_once.js": ONE,
        "setup/for_config.js": ONE,
        "src/automocked.js": ONE,
        "src/replaced.js": TWO,
        "src/globbed/a.js": ONE,
        "data/raw.txt": "1",
        "data/value.json": '{"value": 1}',
        "test/__snapshots__/snapshot.test.js.snap": (
            "// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html\n\n"
            "exports[`works 1`] = `1`;\n"
        ),
    }
    mocks = """
        import { vi } from "vitest";
        import { value } from "../src/automocked.js";
        import "../src/replaced.js";
        vi.mock("../src/automocked.js");
        vi.mock("../src/replaced.js", () => ({}));
    """
    tests = {
        "mocks": (mocks, ""),
        "glob": ("", 'const value = Object.keys(import.meta.glob("../src/globbed/*")).length;'),
        "assets": (
            'import "../data/raw.txt?raw";\nimport { value } from "../data/value.json";',
            "",
        ),
        "virtual": ('import { value } from "rate";', ""),
        "snapshot": ("", "const value = 1;\nexpect(value).toMatchSnapshot();"),
        "variable": ("", "const value = Number(import.meta.env.SHOP_RATE ?? 1);"),
    }
    record_hazards(shop, files, tests, f"--pool {pool}")
    edits = EDITS | {
        "src/automocked.js": {"mocks"},
        "src/replaced.js": set(),
        "data/raw.txt": {"assets"},
        "data/value.json": {"assets"},
        "test/__snapshots__/snapshot.test.js.snap": {"snapshot"},
        **dict.fromkeys(["setup/for_once.js", "setup/for_config.js", "setup/read.txt"], ALL),
    }
    additions = ADDITIONS | {
        "src/replaced.ts": {"mocks"},
        "test/__snapshots__/first.test.js.snap": {"first"},
        "src/globbed/b.js": ALL,
    }
    check_edits(shop.repo, edits, additions, {"computed", "glob"})
    check_variables(shop.repo, monkeypatch)


TRANSFORMER = """
    const { readFileSync } = require("fs");
    let rate;
    exports.process = (code) => {
      rate ??= readFileSync("setup/read.txt");
      return { code: code.replace("SHOP-RATE", rate) };
    };
"""


@pytest.mark.parametrize("workers", ["-w 2", pytest.param("-i", marks=pytest.mark.optin)])
@under("jest")
def test_an_edit_runs_the_files_that_need_it_under_jest(shop, port, monkeypatch, workers):
    config = {
        "setupFilesAfterEnv": ["./setup/each.js"],
        "globalSetup": "./setup/once.js",
        "transform": {"/(src|test)/.*js$": "./setup/transformer.js"},
        "cacheDirectory": str(shop.repo.root.parent / "cache"),
        "moduleFileExtensions": ["web.js", "js", "json"],
    }
    files = {
        "jest.config.json": json.dumps(config),
        "setup/transformer.js": TRANSFORMER,
        "setup/once.js": 'require("./for_once.js");\nmodule.exports = () => {};\n',
        "setup/for_once.js": ONE,
        "src/automocked.js": ONE,
        "test/__snapshots__/snapshot.test.js.snap": (
            "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\n"
            "exports[`works 1`] = `1`;\n"
        ),
    }
    mocks = 'jest.mock("../src/automocked.js");\nimport { value } from "../src/automocked.js";'
    tests = {
        "mocks": (mocks, ""),
        "snapshot": ("", "const value = 1;\nexpect(value).toMatchSnapshot();"),
    }
    record_hazards(shop, files, tests, workers)
    edits = EDITS | {
        "src/automocked.js": {"mocks"},
        "test/__snapshots__/snapshot.test.js.snap": {"snapshot"},
        **dict.fromkeys(["setup/for_once.js", "setup/transformer.js", "setup/read.txt"], ALL),
    }
    additions = ADDITIONS | {
        "src/outer.web.js": {"first"},
        "test/__snapshots__/first.test.js.snap": {"first"},
    }
    check_edits(shop.repo, edits, additions, {"computed"})
    check_variables(shop.repo, monkeypatch)


@under("node")
def test_an_edit_runs_the_files_that_need_it_under_node(shop, port, monkeypatch):
    files = {
        "setup/hooks.js": "",
        "setup/register.js": 'import { register } from "node:module";\n'
        'register("./hooks.js", import.meta.url);\n',
        "src/common.cjs": 'try { require("./optional.cjs"); } catch {}\nexports.value = 1;\n',
    }
    tests = {"common": ('import { value } from "../src/common.cjs";', "")}
    record_hazards(shop, files, tests, "--import ./setup/each.js --import ./setup/register.js")
    edits = EDITS | {"src/common.cjs": {"common"}, "setup/hooks.js": ALL}
    check_edits(shop.repo, edits, ADDITIONS | {"src/optional.cjs": {"common"}}, {"computed"})
    check_variables(shop.repo, monkeypatch)


@under("vitest")
def test_a_file_that_reads_what_the_global_setup_builds_always_runs(shop):
    build = """
        import { writeFileSync } from "node:fs";
        export default () => writeFileSync("built.txt", "1");
    """
    files = {
        ".gitignore": "node_modules\nbuilt.txt\n",
        "build.js": build,
        "vitest.config.js": 'export default { test: { globalSetup: ["build.js"] } };',
    }
    built = (FS, 'const value = Number(readFileSync("built.txt"));')
    begin(shop, files, {"built": built, "plain": ("", "const value = 1;")})
    assert shop.verify().outcome == "ready"
    assert to_run(shop.repo) == {"built"}


@under(optin=["vitest"])
def test_a_file_in_two_projects_and_a_new_test_in_source_run(shop):
    config = """
        const project = (name) => ({
          resolve: { alias: { rate: `${import.meta.dirname}/src/${name}.js` } },
          test: { name, includeSource: ["src/*.js"] },
        });
        export default { test: { projects: [project("a"), project("b")] } };
    """
    files = {"vitest.config.js": config, "src/a.js": ONE, "src/b.js": ONE, "src/c.js": ONE}
    tests = {"twice": ('import { value } from "rate";', ""), "plain": ("", "const value = 1;")}
    begin(shop, files, tests)
    assert shop.verify().outcome == "ready"
    assert to_run_after_editing(shop.repo, "src/a.js") == {"twice"}
    assert to_run_after_editing(shop.repo, "src/b.js") == {"twice"}
    assert to_run_after_editing(shop.repo, "src/c.js") == set()

    shop.repo.append("src/c.js", 'import.meta.vitest?.it("fails", () => Promise.reject(1));')
    assert shop.verify().row("tests")["status"] == "FAIL"
    assert to_run(shop.repo) == {"c"}


def begin_with_two_parts(shop, arguments=""):
    tests = {name: (f'import {{ value }} from "../src/{name}.js";', "") for name in "ab"}
    sources = {"src/a.js": ONE, "src/b.js": ONE, "src/unused.js": ONE}
    begin(shop, sources, tests, arguments)


@under("node", "jest", "vitest")
def test_a_failure_is_found_and_runs_until_it_passes(shop):
    begin_with_two_parts(shop)
    assert shop.verify().outcome == "ready"
    shop.write("src/a.js", TWO)
    assert shop.verify().row("tests")["status"] == "FAIL"
    assert to_run(shop.repo) == {"a"}

    shop.write("src/a.js", f"{ONE}// mended\n")
    assert shop.verify().outcome == "ready"
    assert carrying(shop.repo).tests == 1

    shop.write("src/unused.js", f"{ONE}// so that nothing is left to run\n")
    assert shop.verify().outcome == "ready"
    assert carrying(shop.repo).tests == 2


@under("jest")
def test_an_obsolete_file_of_snapshots_fails_although_every_test_could_be_carried(shop):
    begin_with_two_parts(shop)
    assert shop.verify().outcome == "ready"
    shop.repo.write("test/__snapshots__/gone.test.js.snap", "")
    assert shop.verify().row("tests")["status"] == "FAIL"


@pytest.mark.parametrize(
    "shop, arguments, why",
    [
        pytest.param("node", "--experimental-test-coverage", "coverage", marks=pytest.mark.slow),
        pytest.param(
            "jest", "--coverage --coverageReporters text", "coverage", marks=pytest.mark.optin
        ),
        pytest.param(
            "jest", "--changedSince main --passWithNoTests", "chooses", marks=pytest.mark.optin
        ),
        pytest.param("vitest", "--no-isolate", "share one process", marks=pytest.mark.slow),
        pytest.param("vitest", "--pool vmThreads", "share one process", marks=pytest.mark.optin),
        pytest.param("vitest", "--shard 1/2", "shard", marks=pytest.mark.optin),
    ],
    indirect=["shop"],
)
def test_nothing_is_carried_where_that_would_change_what_the_gate_means(shop, arguments, why):
    begin_with_two_parts(shop, arguments)
    shop.verify()
    plan = plan_of(shop.repo)
    assert not plan.carried
    assert why in plan.why_all_run
