"""status and verify: their own cost, how it grows, and their memory."""

import itertools
import os
import sys
from dataclasses import replace

from bench import PYTHON, TOPROPE, Call, Ratio

POLICY = """required_gates = ["tests"]
[state]
survive_commit = true
[gates.local.tests]
command = {command!r}
{rest}
"""
FILL_LEDGER = """
import sys
from dataclasses import replace
from pathlib import Path
from toprope.workflows.workspace import Workspace

ledger = Workspace(Path()).ledger
models = ledger.records()
old = ((number, models[number % len(models)]) for number in range(int(sys.argv[1])))
ledger.extend(
    replace(r, id="", target=replace(r.target, state=f"s{n}", content=f"c{n}")) for n, r in old
)
"""


def measures(bench):
    small = yield from _against_git(bench, files=5_000, records=10_000, limit=4)
    large = yield from _against_git(bench, files=50_000, records=100_000, limit=3)
    for what, usual, tenfold in zip(
        ("status", "status after editing a tenth"), small, large, strict=True
    ):
        what = f"{what}, ten times the files and records"
        yield Ratio(what, tenfold.ms, "the usual size", usual.ms, 12)
        yield Ratio(what, tenfold.megabytes, "the usual size", usual.megabytes, 12, unit="MB")
    yield from _outside_inputs(bench)
    yield from _large_data(bench)


def _project(bench, name, files, command="true", rest=""):
    sources = {
        f"src/part{number // 50}/module{number}.py": f"VALUE = {number}\n" * 40
        for number in range(files)
    }
    policy = POLICY.format(command=command, rest=rest)
    return bench.repository(name, sources | {"README.md": "", "verification.toml": policy})


def _editor(paths):
    numbers = itertools.count()
    return lambda: [path.write_text(f"VALUE = -{next(numbers)}\n") for path in paths]


def _against_git(bench, files, records, limit):
    root = _project(bench, f"files-{files}", files)
    status, verify = Call([TOPROPE, "status"], root), Call([TOPROPE, "verify", "--again"], root)
    bench.once(verify)
    bench.once(Call([sys.executable, "-c", FILL_LEDGER, str(records)], root))
    python, git, asked = bench.medians(Call(PYTHON, root), Call(["git", "status"], root), status)
    size, floor = f"{files:,} files, {records:,} records", "python -c pass + git status"
    yield Ratio(f"status, {size}", asked.ms, floor, python.ms + git.ms, limit, 1.5)
    beside, verified = bench.medians(status, verify)
    yield Ratio(f"verify, a gate that does nothing, {size}", verified.ms, "status", beside.ms, 4)
    sources = sorted(root.glob("src/*/*.py"))
    stale = replace(status, exit_code=1, before=_editor(sources[:1]))
    python, git, edited = bench.medians(Call(PYTHON, root), Call(["git", "status"], root), stale)
    yield Ratio(f"status after an edit, {size}", edited.ms, floor, python.ms + git.ms)
    return asked, *bench.medians(replace(stale, before=_editor(sources[::10])), rounds=3)


def _outside_inputs(bench):
    root = _project(bench, "inputs", 5_000, "sleep 1", 'inputs = ["src/**"]')
    verify = Call([TOPROPE, "verify"], root, before=_editor([root / "README.md"]))
    verified, asked = bench.medians(verify, Call([TOPROPE, "status"], root))
    yield Ratio("verify after an edit outside inputs", verified.ms, "status", asked.ms, 1.5, 1.1)


def _large_data(bench):
    root = _project(bench, "output", 10, "head -c 1000000000 < <(yes a line of output)")
    loud = bench.once(Call([TOPROPE, "verify"], root))
    yield Ratio("verify while a gate prints 1 GB", loud.megabytes, "the limit", 100, 1, unit="MB")
    status = Call([TOPROPE, "status"], root)
    (usual,) = bench.medians(status)
    (root / "data.bin").touch()
    os.truncate(root / "data.bin", 2 << 30)
    first = bench.once(replace(status, exit_code=1))
    yield Ratio(
        "status that hashes a 2 GB file",
        first.megabytes,
        "without it",
        usual.megabytes,
        1.5,
        unit="MB",
    )
    without = Call(status.argv, _project(bench, "without", 10), exit_code=1)
    bench.once(Call([TOPROPE, "verify"], without.cwd))
    (without.cwd / "data.bin").touch()
    again, usual = bench.medians(replace(status, exit_code=1), without)
    yield Ratio("status while that file is unchanged", again.ms, "without it", usual.ms, 1.5)
