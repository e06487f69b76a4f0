"""Records what an installed release shows.

    python -m tests.released.record NAME PYTHON [OBSERVATION ...]

NAME is the release's folder in `golden`, and PYTHON is an interpreter that has that release with
its `serve` and `models` extras. Only files that are missing are written. Record
`python_test_ids` once more with each version of Python that the release supports.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.conftest import NOT_INHERITED, TOOLS
from tests.released import stored
from tests.released.facts import write_facts
from tests.released.observations import GOLDEN, OF_STORED_FILES, QUICK, SLOW, facts_file, observe
from tests.released.project import ENVIRONMENT, Project


@contextmanager
def new_project(python):
    """Give an empty repository, in surroundings like those of a test."""
    variables = dict(ENVIRONMENT)
    for name, value in os.environ.items():
        if not name.startswith(NOT_INHERITED):
            variables.setdefault(name, value)
    variables.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    programs = [str(Path(sys.executable).parent), str(TOOLS / "bin"), os.environ["PATH"]]
    variables["PATH"] = os.pathsep.join(programs)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        home.mkdir()
        with patch.dict(os.environ, variables, clear=True, HOME=str(home)):
            yield Project(Path(folder, "work tree"), python)


def main():
    known = {each.__name__: each for each in QUICK + SLOW + OF_STORED_FILES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("python", type=os.path.abspath)
    parser.add_argument("observations", nargs="*", help=f"default: {', '.join(known)}")
    args = parser.parse_args()
    for name in set(args.observations) - set(known):
        parser.error(f"there is no observation {name}; see --help")

    print_version = "import sys; print(*sys.version_info[:2], sep='.', end='')"
    version = subprocess.check_output([args.python, "-c", print_version], text=True)
    folder = GOLDEN / args.name
    folder.mkdir(parents=True, exist_ok=True)
    for name in args.observations or known:
        observation = known[name]
        path = facts_file(observation, folder, version)
        if path.exists():
            continue
        if observation in OF_STORED_FILES and not (folder / stored.LEDGER).exists():
            with new_project(args.python) as project:
                stored.store(project, folder)
        with new_project(args.python) as project:
            write_facts(path, observe(observation, project, folder))
        print(f"wrote {path}")


if __name__ == "__main__":
    main()
