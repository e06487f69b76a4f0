"""Shapes of work whose cost could grow with the square of their size, each at two sizes."""

import json
import sys
from dataclasses import replace

from bench import TOPROPE, Call, Ratio
from core import FILL_LEDGER
from hooks import hook

LIMIT = 12
NEEDS_HUMAN = 3
POLICY = 'required_gates = ["tests"]\n[gates.local]\ntests = "python -m unittest -q"\n'
PRICE = "def price(weight):\n    return weight * 2\n"
TESTS = "import unittest\n\nimport shop\n\n\nclass Prices(unittest.TestCase):\n"
FIRST_TEST = "    def test_price(self):\n        assert shop.price(1) == 2\n"
BASE = {
    "verification.toml": POLICY,
    ".gitignore": "__pycache__/\n",
    "shop.py": PRICE,
    "test_shop.py": TESTS + FIRST_TEST,
}


def repeated(template, count):
    return "".join(template.format(n=n, double=n * 2) for n in range(5000, 5000 + count))


def changed(bench, name, before, after):
    """Return a repository with the files `before` on its base, and `after` in its work tree."""
    root = bench.repository(name, BASE | before)
    for path, text in after.items():
        (root / path).write_text(text)
    return root


def verify(root, exit_code=0):
    return Call([TOPROPE, "verify"], root, exit_code=exit_code)


def table(bench, name, size):
    rows = [f"    ({n}, {n * 7}),\n" for n in range(2000 * size)]
    old = "".join(["ROWS = [\n", *rows, "]\n"])
    rows[::10] = [row.replace(", ", ", -") for row in rows[::10]]
    new = "".join(["ROWS = [\n", *rows, "]\n"])
    root = changed(bench, name, {"table.py": old}, {"table.py": new})
    return {
        "verify, a table with one line in ten changed": verify(root),
        "report, that table": Call([TOPROPE, "report"], root),
    }


def bundle(bench, name, size):
    before = {"bundle.js": repeated("function f{n}(a){{return price(a)+{n}}}", 300 * size)}
    files = BASE | before
    after = {path: text.replace("price(", "cost(") for path, text in files.items()}
    return {"verify, a rename with a one-line bundle": verify(changed(bench, name, before, after))}


def branches(bench, name, size):
    returns = repeated("    if code == {n}:\n        return {double}\n", 300 * size)
    source = f"{PRICE}\n\ndef rate(code):\n{returns}    return code + 1\n"
    test = "    def test_rate(self):\n        assert shop.rate(1) == 2\n"
    root = changed(bench, name, {}, {"shop.py": source, "test_shop.py": TESTS + FIRST_TEST + test})
    return {"verify, a new function of conditions": verify(root)}


def chain(bench, name, size):
    arms = repeated("    elif code == {n}:\n        found = {double}\n", 80 * size)
    rate = f"def rate(code):\n    if not code:\n        found = 0\n{arms}    return found\n"
    old = f"{PRICE}\n\n{rate}"
    new = old.replace("(weight):\n", "(weight):\n    if weight == 77:\n        return 154\n")
    root = changed(bench, name, {"shop.py": old}, {"shop.py": new})
    return {"verify, an edit beside an elif chain": verify(root)}


def removed_tests(bench, name, size):
    test = "    def test_{n}(self):\n        assert shop.price({n}) == {double}\n"
    before = {"test_shop.py": TESTS + repeated(test, 300 * size)}
    after = {"test_shop.py": TESTS + repeated(test, 150 * size)}
    root = changed(bench, name, before, after)
    return {"verify, half of a file's tests removed": verify(root, NEEDS_HUMAN)}


def substitutions(bench, name, size):
    root = bench.repository(name, BASE)
    command = "ls .verification " + "$(" * 2000 * size
    call = hook(root, "PreToolUse", tool_name="Bash", tool_input={"command": command})
    return {"before a command with many $(": call}


def stars(bench, name, size):
    root = bench.repository(name, BASE)
    scope = {"plan": "p", "step": "s", "denied_paths": ["*a" * 3 * size + "b"]}
    (root / ".verification").mkdir()
    (root / ".verification/scope.json").write_text(json.dumps(scope))
    call = hook(root, "PreToolUse", tool_name="Edit", tool_input={"file_path": "a" * 40})
    return {"before an edit, with a pattern of many stars": call}


def history(bench, name, size):
    root = bench.repository(name, BASE)
    bench.once(verify(root))
    bench.once(Call([sys.executable, "-c", FILL_LEDGER, str(5000 * size)], root))
    replay = Call([TOPROPE, "replay"], root)
    return {
        "replay, many records": replay,
        "calibrate, many records": replace(replay, argv=[TOPROPE, "calibrate"]),
    }


SHAPES = (table, bundle, branches, chain, removed_tests, substitutions, stars, history)


def measures(bench):
    for shape in SHAPES:
        usual_calls = shape(bench, shape.__name__, 1)
        tenfold_calls = shape(bench, f"{shape.__name__}-tenfold", 10)
        for what, call in usual_calls.items():
            usual = bench.once(call)
            tenfold = bench.once(tenfold_calls[what])
            yield Ratio(what, tenfold.ms, "a tenth of the size", usual.ms, LIMIT)
            if shape is history:
                memory = (tenfold.megabytes, "a tenth of the size", usual.megabytes)
                yield Ratio("  its memory", *memory, LIMIT, unit="MB")
