#!/usr/bin/env python3
"""The Verification Ladder's entry point: `python verify.py COMMAND` is `toprope COMMAND`.

A bare Python will do.
"""

import os
import shutil
import sys

PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
REFUSED = 2


def main() -> int:
    if os.path.isfile(os.path.join(PACKAGE, "main.py")) and sys.version_info >= (3, 11):
        return run_package()
    # The skill was copied out of its package, or this Python is too old for it.
    program = shutil.which("toprope")
    if program:
        os.execv(program, [program, *sys.argv[1:]])
    print(
        "verify.py needs toprope on PATH, or Python 3.11 and its place in the toprope package",
        file=sys.stderr,
    )
    return REFUSED


def run_package() -> int:
    # Putting the package's folder on sys.path could bring another Python's site-packages with it.
    from importlib import import_module
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location("toprope", os.path.join(PACKAGE, "__init__.py"))
    assert spec and spec.loader
    sys.modules["toprope"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["toprope"])
    return int(import_module("toprope.main").main())


if __name__ == "__main__":
    sys.exit(main())
