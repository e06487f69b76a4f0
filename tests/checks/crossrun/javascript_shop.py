"""The shop in JavaScript, for each runner. Its bug: the discount is no percentage."""

import json
import re
import textwrap

import pytest

from tests.programs import need, need_file
from tests.repository import policy

BUG, FIX = "return sum - percent;", "return Math.floor((sum * (100 - percent)) / 100);"
CART, TESTS, FAILING = "src/cart.js", "test/cart.test.js", "test/discount.test.js"
DISCOUNT_CHECK = "same(total([1250, 750], 15), 1700);"
DISCOUNT_TEST = f'it("discount", () => {{\n  {DISCOUNT_CHECK}\n}});\n'

_COMMANDS = {"node": "node --test", "jest": "jest", "vitest": "vitest run", "mocha": "mocha"}
HEADS = {
    "node": 'import assert from "node:assert/strict";\nimport { describe, it } from "node:test";\n',
    "jest": "",
    "vitest": 'import { describe, expect, it } from "vitest";\n',
    "mocha": 'import assert from "node:assert/strict";\n',
}
_SOURCE = f"""
    export function total(prices, percent = 0) {{
      const sum = prices.reduce((a, b) => a + b, 0);
      {BUG}
    }}

    export function label(cents) {{
      return `$${{Math.floor(cents / 100)}}.${{String(cents % 100).padStart(2, "0")}}`;
    }}
"""


def under(*slow, everyday=(), optin=()):
    """Run a test under these runners: as `optin` where it adds little for its seconds."""
    marked = ((everyday, ()), (slow, pytest.mark.slow), (optin, pytest.mark.optin))
    cases = [pytest.param(runner, marks=marks) for runners, marks in marked for runner in runners]
    return pytest.mark.parametrize("shop", cases, indirect=True)


class Shop:
    """A repository with the shop for one runner.

    Code is given as modules that check with `same(a, b)`. For Jest it is written as CommonJS.
    """

    def __init__(self, repo, runner):
        need("node")
        self.repo, self.runner, self.command = repo, runner, _COMMANDS[runner]
        self.verify = repo.verify

    def code(self, text):
        text = textwrap.dedent(text).lstrip("\n")
        check = r"assert.equal(\1, \2);"
        if self.runner in ("jest", "vitest"):
            check = r"expect(\1).toBe(\2);"
        text = re.sub(r"same\((.*), (.*?)\);", check, text)
        if self.runner == "jest":
            text = re.sub(r"import (\{.*\}) from (.*);", r"const \1 = require(\2);", text)
            text = re.sub(r"export (function|const) (\w+)( = )?", _exported, text)
        return text

    def test_file(self, names, body, module="../src/cart.js"):
        return (
            HEADS[self.runner]
            + self.code(f'import {{ {names} }} from "{module}";\n\n')
            + self.code(body)
        )

    def manifest(self, script=None, **more):
        kind = "commonjs" if self.runner == "jest" else "module"
        return json.dumps(
            {"name": "shop", "type": kind, "scripts": {"test": script or self.command}, **more}
        )

    def green(self, files=None, gate=None):
        rows = '[[5, "$0.05"], [1999, "$19.99"]]'
        if self.runner in ("jest", "vitest"):
            labels = (
                f'it.each({rows})("of %i", (cents, text) => {{\n  same(label(cents), text);\n}});'
            )
        else:
            labels = (
                f"for (const [cents, text] of {rows}) it(`of ${{cents}}`, () => {{\n"
                "  same(label(cents), text);\n});"
            )
        tests = (
            'it("sum", () => {\n  same(total([100, 250]), 350);\n});\n\n'
            f'describe("label", () => {{\n{labels}\n}});\n'
        )
        own = {
            ".gitignore": "node_modules\ndist\n",
            "package.json": self.manifest(),
            CART: self.code(_SOURCE),
        }
        own[TESTS] = self.test_file("label, total", tests)
        # Without a package manager in between, a run is several times quicker.
        direct = self.command if self.runner == "node" else f"node_modules/.bin/{self.command}"
        self.repo.begin(policy(gate or direct) | own | (files or {}))
        if self.runner != "node":
            self.install(self.runner)
        return self

    def red(self, files=None, gate=None):
        return self.green({FAILING: self.test_file("total", DISCOUNT_TEST)} | (files or {}), gate)

    def install(self, package, program=None):
        installed, own = need_file("node/node_modules"), self.repo.root / "node_modules"
        (own / ".bin").mkdir(parents=True, exist_ok=True)
        (own / package).symlink_to(installed / package)
        (own / ".bin" / (program or package)).symlink_to(
            (installed / ".bin" / (program or package)).resolve()
        )

    def write(self, name, text):
        self.repo.write(name, self.code(text))

    def append(self, name, text):
        self.repo.append(name, self.code(text))

    def replace(self, name, old, new):
        self.repo.replace(name, self.code(old), self.code(new))

    def fix(self):
        self.replace(CART, BUG, FIX)


def _exported(found):
    return f"exports.{found[2]} = " + ("function " if found[1] == "function" else "")
