"""Prints every speed ratio: python benchmarks/run.py [MODULE ...] [--cpu] [--rounds N].

Each other module in this folder with a function `measures(bench)` yields its `Ratio`s.
"""

import argparse
import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from bench import Bench


def main():
    modules = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"run", "bench"})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "modules", nargs="*", metavar="MODULE", help=f"of {', '.join(modules)} (default: all)"
    )
    parser.add_argument(
        "--cpu", action="store_true", help="compare CPU time, for a machine that is busy"
    )
    parser.add_argument("--rounds", type=int, default=11, help="how often a quick command is timed")
    args = parser.parse_args()
    if unknown := set(args.modules) - set(modules):
        parser.error(f"no such module: {', '.join(unknown)}")
    clock = "CPU time" if args.cpu else "wall time"
    print(
        f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores, {clock}"
    )
    missed = False
    for name in args.modules or modules:
        with tempfile.TemporaryDirectory(prefix="toprope-bench-") as folder:
            for ratio in import_module(name).measures(Bench(Path(folder), args.rounds, args.cpu)):
                print(ratio, flush=True)
                missed |= ratio.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
