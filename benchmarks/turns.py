"""Common turns against the bare suite, where that suite is mostly its runner's start-up."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import TOPROPE, Call, Ratio

ROUNDS = 3
NEEDS_HUMAN = 3
TOOLS = Path(__file__).parents[1] / ".tools"  # as scripts/tools/ installs them
OLD_RULE = "500"
FIXED_RULE = "500 + 100 * (kilograms / 4)"  # the same below 4 kilograms, in whole numbers
# It takes about as long as importing pandas and scikit-learn, and keeps a core as busy.
HEAVY_IMPORT = """import time

_began = time.process_time()
while time.process_time() < _began + 1.3:
    sum(range(10_000))
"""


@dataclass(frozen=True)
class Shop:
    """A project with one function, as templates for `str.format`."""

    command: str
    files: dict[str, str]
    source: tuple[str, str]  # a path and its text
    tests: tuple[str, str]  # a path and the head of its text
    test: str
    limits: tuple[tuple[float | None, float | None], ...] = ((None, None), (None, None))

    def written(self, rule, **cases):
        """Return the source and the tests. Each case is a weight and its price."""
        text = self.tests[1]
        for name, (kilograms, cents) in cases.items():
            text += self.test.format(name=name, kilograms=kilograms, cents=cents)
        return {self.source[0]: self.source[1].format(rule=rule), self.tests[0]: text}


SHOPS = {
    "pytest": Shop(
        "python -m pytest -q",
        {".gitignore": "__pycache__/\n", "shop/__init__.py": HEAVY_IMPORT},
        ("shop/post.py", "def price(kilograms):\n    return int({rule}) // 100 * 100\n"),
        ("tests/test_post.py", "from shop.post import price\n"),
        "\n\ndef test_{name}():\n    assert price({kilograms}) == {cents}\n",
        limits=((2.5, 1.5), (3.5, 2)),
    ),
    "vitest": Shop(
        "vitest run",
        {".gitignore": "node_modules\n", "package.json": '{"type": "module"}\n'},
        ("post.js", "export const price = (kilograms) => Math.floor(({rule}) / 100) * 100;\n"),
        ("post.test.js", 'import { expect, it } from "vitest";\nimport { price } from "./post";\n'),
        '\nit("{name}", () => {{\n  expect(price({kilograms})).toBe({cents});\n}});\n',
    ),
    "go": Shop(
        "go test -count=1 ./...",
        {"go.mod": "module shop\n\ngo 1.20\n"},
        ("post.go", "package shop\n\nfunc Price(kilograms int) int {{\n\treturn {rule}\n}}\n"),
        ("post_test.go", 'package shop\n\nimport "testing"\n'),
        "\nfunc Test_{name}(t *testing.T) {{\n"
        "\tif Price({kilograms}) != {cents} {{\n\t\tt.Fail()\n\t}}\n}}\n",
    ),
    "cargo": Shop(
        "cargo test -q",
        {
            ".gitignore": "target/\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        },
        ("src/lib.rs", "pub fn price(kilograms: u32) -> u32 {{\n    {rule}\n}}\n"),
        ("tests/post.rs", "use shop::price;\n"),
        "\n#[test]\nfn {name}() {{\n    assert_eq!(price({kilograms}), {cents});\n}}\n",
    ),
}


def repository(bench, name, shop):
    policy = f'required_gates = ["tests"]\n[gates.local]\ntests = "{shop.command}"\n'
    base = shop.written(OLD_RULE, light=(1, 500), medium=(2, 500))
    root = bench.repository(name, shop.files | base | {"verification.toml": policy})
    if "package.json" in shop.files:
        (root / "node_modules").symlink_to(TOOLS / "share/node/node_modules")
    return root


def edit(root, files):
    """Write the files with a text that no build has seen, and forget every earlier turn."""
    for path, text in files.items():
        remark = "#" if path.endswith(".py") else "//"
        (root / path).write_text(f"{text}\n{remark} {os.urandom(4).hex()}\n")
    shutil.rmtree(root / ".verification", ignore_errors=True)


def starts_of(bench, call):
    """Return how many runs of the gate's command a turn takes to their end."""
    call.before()
    argv = [TOPROPE, "-v", "verify"]
    done = subprocess.run(argv, cwd=call.cwd, env=bench.env, capture_output=True, text=True)
    return len(re.findall(r"ran in .* -c '\S* ?(-m pytest|run|test) ", done.stderr))


def measures(bench):
    programs = [TOOLS / "bin", TOOLS / "share/node/node_modules/.bin"]
    bench.env["PATH"] += "".join(f"{os.pathsep}{folder}" for folder in programs)
    bench.env.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    bench.env.setdefault("GOCACHE", str(TOOLS / "go-cache"))
    for runner, shop in SHOPS.items():
        argv = shop.command.split()
        if not shutil.which(argv[0], path=bench.env["PATH"]):
            print(f"        {runner} is not installed, so its turns are not measured")
            continue
        root = repository(bench, runner, shop)
        fix = shop.written(FIXED_RULE, light=(1, 500), medium=(2, 500), heavy=(4, 600))
        changed = shop.written("400 + 100 * kilograms", light=(1, 500), medium=(2, 600))
        verify = [TOPROPE, "verify"]
        turns = {
            "a fix with a test": Call(verify, root, before=partial(edit, root, fix)),
            "a changed expectation": Call(
                verify, root, exit_code=NEEDS_HUMAN, before=partial(edit, root, changed)
            ),
        }
        suite = Call(argv, root, before=partial(edit, root, fix))
        bare, *costs = bench.medians(suite, *turns.values(), rounds=min(ROUNDS, bench.rounds))
        for (turn, call), cost, limits in zip(turns.items(), costs, shop.limits, strict=True):
            what = f"{runner}, {turn}, {starts_of(bench, call)} starts"
            yield Ratio(what, cost.ms, "the bare suite", bare.ms, *limits)
