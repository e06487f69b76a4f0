"""The turns of an incremental pytest gate against the bare suite, with pytest-testmon beside it."""

import shutil
import sys
from functools import partial
from itertools import count

from bench import TOPROPE, Call, Ratio
from crossrun import POLICY, ROUNDS, SUITE, project

MODULES = 40
TESTMON = "pytest-testmon==2.1.3"
INCREMENTAL = POLICY.replace(
    "[gates.local]\ntests =", "[gates.local.tests]\nincremental = true\ncommand ="
)
BUSY_TEST = """
from shop.part0 import price


def test_busy():
    assert sum(price(n) for n in range(20_000_000))
"""


def fixing(root):
    """Return a function that fixes one more module each time, with a new test."""
    numbers = count()

    def fix():
        n = next(numbers)
        source = "def price(kilograms):\n    return 380 + 120 * kilograms\n"
        (root / f"shop/part{n}.py").write_text(source)
        with (root / f"tests/test_part{n}.py").open("a") as tests:
            tests.write("\n\ndef test_heavy():\n    assert price(4) == 860\n")

    return fix


def writing(root):
    def write():
        with (root / "README.md").open("a") as prose:
            prose.write("One more line.\n")

    return write


def forgetting(root):
    def forget():
        shutil.rmtree(root / ".verification", ignore_errors=True)
        for file in root.glob(".testmondata*"):
            file.unlink()

    return forget


def measures(bench):
    packages = bench.folder / "testmon"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", packages]
    bench.once(Call([*install, TESTMON], bench.folder))
    files = project(MODULES, 10, seconds=10) | {"verification.toml": INCREMENTAL, "README.md": ""}
    ours, theirs = bench.repository("toprope", files), bench.repository("testmon-project", files)
    verify = partial(Call, [TOPROPE, "verify"], ours)
    with_testmon = ["env", f"PYTHONPATH={packages}", *SUITE, "--testmon"]
    testmon = partial(Call, with_testmon, theirs)

    bare, *first = bench.medians(
        Call(SUITE, ours),
        verify(before=forgetting(ours)),
        testmon(before=forgetting(theirs)),
        rounds=ROUNDS,
    )
    later = bench.medians(verify(before=fixing(ours)), testmon(before=fixing(theirs)), rounds=5)
    *prose, status = bench.medians(
        verify(before=writing(ours)),
        testmon(before=writing(theirs)),
        Call([TOPROPE, "status"], ours),
    )
    rows = {
        "the first turn, which records": (first, 1.3, 1.1),
        "a later turn, one of 40 modules fixed with a test": (later, 0.25, 0.1),
        "prose that no test reads": (prose, 0.05, None),
    }
    for what, ((own, other), limit, aim) in rows.items():
        yield Ratio(f"incremental, {what}", own.ms, "the bare suite", bare.ms, limit, aim)
        yield Ratio("  pytest-testmon", other.ms, "the bare suite", bare.ms)
    yield Ratio("incremental, that prose", prose[0].ms, "status", status.ms, aim=1)

    files = project(1, 1, seconds=0) | {"verification.toml": INCREMENTAL}
    busy = bench.repository("busy", files | {"tests/test_busy.py": BUSY_TEST})
    bare, own, other = bench.medians(
        Call(SUITE, busy),
        Call([TOPROPE, "verify"], busy, before=forgetting(busy)),
        Call(with_testmon, busy, before=forgetting(busy)),
        rounds=1,
    )
    what = "incremental, the first turn of a suite that only makes tiny calls"
    yield Ratio(what, own.ms, "the bare suite", bare.ms)
    yield Ratio("  pytest-testmon", other.ms, "the bare suite", bare.ms)
