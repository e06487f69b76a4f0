"""A gate's `inputs`: the files whose content its result depends on."""

import hashlib
import marshal
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from toprope.core.globs import matcher
from toprope.core.policy.model import Policy
from toprope.shell.expand import expand
from toprope.shell.files import find_among
from toprope.store.folder import CACHES, Store
from toprope.store.snapshot import Snapshot, content_id
from toprope.store.stamps import LINK

_CACHE = f"{CACHES}/inputs"
_IGNORE_FILES = (".gitignore", ".ignore")
# Manifests, lock files, harness and the settings of checkers can change any gate's result.
ALWAYS_INPUTS = (
    *(
        "verification.toml",
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements*.txt",
        "constraints*.txt",
    ),
    *(
        "Pipfile",
        "*.lock",
        "*-lock.{json,yaml}",
        "npm-shrinkwrap.json",
        "package.json",
        "pnpm-workspace.yaml",
    ),
    *(
        "Cargo.toml",
        "build.rs",
        "rust-toolchain*",
        ".cargo",
        "go.{mod,sum,work}",
        "pom.xml",
        "*.gradle{,.kts}",
    ),
    *(
        "Gemfile",
        "conftest.py",
        "pytest.{ini,toml}",
        ".pytest.{ini,toml}",
        "tox.ini",
        "*customize.py",
        "*.pth",
    ),
    *(
        "/{pytest,unittest}{,.py}",
        "*.config.{js,cjs,mjs,ts,cts,mts,json}",
        "tsconfig*.json",
        ".mocharc*",
        ".npmrc",
    ),
    *(
        "ruff.toml",
        ".ruff.toml",
        "mypy.ini",
        ".mypy.ini",
        ".flake8",
        ".pylintrc",
        "pylintrc",
        "pyrightconfig.json",
    ),
    *(
        ".coveragerc",
        ".eslintrc*",
        ".eslintignore",
        ".babelrc*",
        ".pre-commit-config.yaml",
        ".python-version",
    ),
)


def input_digests(policy: Policy, snapshot: Snapshot, store: Store) -> dict[str, str]:
    """A digest for each gate that declares inputs. Inputs that match no file are a mistake, and carry nothing over."""
    gates = {name: gate for name, gate in policy.gates.local.items() if gate.inputs}
    if not gates:
        return {}

    def read(path: str) -> bytes | None:
        return snapshot.read(path) if path in snapshot.starting_with(path) else None

    def scripts_of(command: str) -> list[str]:
        scripts = expand(command, read, partial(find_among, snapshot.paths)).scripts.values()
        return [path for script in scripts for path in (script.path, *script.parts)]

    entries = snapshot.hashes.split("\n")
    links = [
        path for path, entry in zip(snapshot.paths, entries, strict=False) if entry.startswith(LINK)
    ]
    always = (*ALWAYS_INPUTS, *policy.crossrun.harness)
    wanted = {
        name: (
            [*gate.inputs, *_behind(links, gate.inputs, snapshot.root)],
            [*scripts_of(gate.command), *snapshot.nested],
        )
        for name, gate in gates.items()
    }
    ignore_files = {
        path: snapshot.read(path) or b"" for path in snapshot.paths if path.endswith(_IGNORE_FILES)
    }
    # Matching takes longer than all the rest of `status`, and its result seldom changes.
    key = hashlib.sha256(
        os.fsencode("\0".join([repr((always, wanted, ignore_files)), *snapshot.paths]))
    ).digest()
    kept = store.recall(_CACHE) or b""
    if not kept.startswith(key):
        store.remember(
            _CACHE,
            kept := key + marshal.dumps(_places(snapshot.paths, always, wanted, ignore_files), 2),
        )
    places: dict[str, list[int]] = marshal.loads(kept[len(key) :])
    return {
        name: content_id([(snapshot.paths[at], entries[at]) for at in found])
        for name, found in places.items()
    }


def _places(
    paths: Sequence[str],
    always: Sequence[str],
    wanted: Mapping[str, tuple[list[str], list[str]]],
    ignore_files: Mapping[str, bytes],
) -> dict[str, list[int]]:
    """For each gate, where its inputs are in `paths`. `wanted` has its patterns, and paths that it needs besides."""
    common, places = set(filter(matcher(always), paths)), {}
    for name, (patterns, named) in wanted.items():
        if declared := set(filter(matcher(patterns), paths)):
            inputs = declared.union(common, named, _hiding(ignore_files, declared))
            places[name] = [at for at, path in enumerate(paths) if path in inputs]
    return places


def _hiding(ignore_files: Mapping[str, bytes], inputs: set[str]) -> list[str]:
    """The ignore files that match an input. A linter skips such a file, so its pass depends on
    them.
    """
    found = []
    for path, data in ignore_files.items():
        folder = path[: path.rfind("/") + 1]
        lines = [line.strip() for line in data.decode(errors="replace").splitlines()]
        hides = matcher(line for line in lines if line and not line.startswith(("#", "!")))
        if any(hides(name.removeprefix(folder)) for name in inputs if name.startswith(folder)):
            found.append(path)
    return found


def _behind(links: Sequence[str], patterns: Sequence[str], root: Path) -> list[str]:
    """Patterns for the files that are read through the symbolic links among the inputs."""
    found: list[str] = []
    for _ in links:  # a target can hold further links
        reached = filter(matcher([*patterns, *found]), links)
        targets = [f"./{os.path.relpath(os.path.realpath(root / link), root)}" for link in reached]
        if targets == found:
            break
        found = targets
    return found
