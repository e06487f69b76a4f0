"""An incremental Vitest gate against the bare suite: 40 modules, and a file of tests for each."""

import os
import shutil
from functools import partial

from bench import TOPROPE, Call, Ratio
from turns import TOOLS

MODULES = 40
SECONDS_A_FILE = 0.1
ROUNDS = 3
SUITE = ["node_modules/.bin/vitest", "run"]
POLICY = f"""required_gates = ["tests"]
[gates.local.tests]
command = "{" ".join(SUITE)}"
incremental = true
"""
SOURCE = "export const price = (kilograms) => 500 + {surcharge} * Math.floor(kilograms / 4);\n"
TESTS = """import {{ expect, it }} from "vitest";
import {{ price }} from "../src/part{number}.js";

it("light", async () => {{
  await new Promise((wake) => setTimeout(wake, {milliseconds}));
  expect(price(1)).toBe(500);
}});
"""


def tests_of(number):
    return TESTS.format(number=number, milliseconds=SECONDS_A_FILE * 1000)


def repository(bench, name):
    files = {
        "verification.toml": POLICY,
        ".gitignore": "node_modules\n",
        "package.json": '{"type": "module"}\n',
    }
    for number in range(MODULES):
        files[f"src/part{number}.js"] = SOURCE.format(surcharge=0)
        files[f"test/part{number}.test.js"] = tests_of(number)
    root = bench.repository(name, files)
    (root / "node_modules").symlink_to(TOOLS / "share/node/node_modules")
    return root


def fix_one_module(root):
    surcharge = 1 + int.from_bytes(os.urandom(3))
    test = f'\nit("heavy", () => {{\n  expect(price(4)).toBe({500 + surcharge});\n}});\n'
    (root / "src/part0.js").write_text(SOURCE.format(surcharge=surcharge))
    (root / "test/part0.test.js").write_text(tests_of(0) + test)


def measures(bench):
    if not (TOOLS / "share/node/node_modules/vitest").exists():
        print("        vitest is not installed, so its incremental gate is not measured")
        return
    first, later = repository(bench, "first"), repository(bench, "later")
    verify = [TOPROPE, "verify"]
    forget = partial(shutil.rmtree, first / ".verification", ignore_errors=True)
    bare, recording, fixing = bench.medians(
        Call(SUITE, first),
        Call(verify, first, before=forget),
        Call(verify, later, before=partial(fix_one_module, later)),
        rounds=min(ROUNDS, bench.rounds),
    )
    what = "vitest, the first turn of an incremental gate"
    yield Ratio(what, recording.ms, "the bare suite", bare.ms, 1.3, 1.1)
    what = f"vitest, a later turn: one of {MODULES} modules edited, with a new test"
    yield Ratio(what, fixing.ms, "the bare suite", bare.ms, 0.25, 0.1)
