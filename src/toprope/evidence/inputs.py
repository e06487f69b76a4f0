"""A gate's `inputs`: the files whose content its result depends on."""

import hashlib
import marshal
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from toprope.evidence.commands.expand import expand
from toprope.evidence.globs import matcher
from toprope.evidence.policy.model import Policy
from toprope.evidence.snapshot import Snapshot, content_id
from toprope.evidence.stamps import LINK
from toprope.evidence.store import CACHES, Store

_CACHE = f"{CACHES}/inputs"
# Manifests, lock files, harness and the settings of checkers can change any gate's result.
ALWAYS_INPUTS = (
    *("verification.toml", "pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "constraints*.txt"),
    *("Pipfile", "*.lock", "*-lock.{json,yaml}", "npm-shrinkwrap.json", "package.json", "pnpm-workspace.yaml"),
    *("Cargo.toml", "build.rs", "rust-toolchain*", ".cargo", "go.{mod,sum,work}", "pom.xml", "*.gradle{,.kts}"),
    *("Gemfile", "conftest.py", "pytest.{ini,toml}", ".pytest.{ini,toml}", "tox.ini", "*customize.py", "*.pth"),
    *("/{pytest,unittest}{,.py}", "*.config.{js,cjs,mjs,ts,cts,mts,json}", "tsconfig*.json", ".mocharc*", ".npmrc"),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".flake8", ".pylintrc", "pylintrc", "pyrightconfig.json"),
    *(".coveragerc", ".eslintrc*", ".eslintignore", ".babelrc*", ".pre-commit-config.yaml", ".python-version"),
)


def input_digests(policy: Policy, snapshot: Snapshot, store: Store) -> dict[str, str]:
    """A digest for each gate that declares inputs. Inputs that match no file are a mistake, and carry nothing over."""
    gates = {name: gate for name, gate in policy.gates.local.items() if gate.inputs}
    if not gates:
        return {}

    def read(path: str) -> bytes | None:
        return snapshot.read(path) if path in snapshot.starting_with(path) else None

    entries = snapshot.hashes.split("\n")
    links = [path for path, entry in zip(snapshot.paths, entries, strict=False) if entry.startswith(LINK)]
    always = (*ALWAYS_INPUTS, *policy.crossrun.harness)
    wanted = {
        name: (
            [*gate.inputs, *_behind(links, gate.inputs, snapshot.root)],
            [*(script.path for script in expand(gate.command, read).scripts.values()), *snapshot.nested],
        )
        for name, gate in gates.items()
    }
    # Matching takes longer than all the rest of `status`, and its result changes only with the list of paths.
    key = hashlib.sha256(os.fsencode("\0".join([repr((always, wanted)), *snapshot.paths]))).digest()
    kept = store.recall(_CACHE) or b""
    if not kept.startswith(key):
        store.remember(_CACHE, kept := key + marshal.dumps(_places(snapshot.paths, always, wanted), 2))
    places: dict[str, list[int]] = marshal.loads(kept[len(key) :])
    return {name: content_id([(snapshot.paths[at], entries[at]) for at in found]) for name, found in places.items()}


def _places(
    paths: Sequence[str], always: Sequence[str], wanted: Mapping[str, tuple[list[str], list[str]]]
) -> dict[str, list[int]]:
    """For each gate, where its inputs are in `paths`. `wanted` has its patterns, and paths that it needs besides."""
    common, places = set(filter(matcher(always), paths)), {}
    for name, (patterns, named) in wanted.items():
        if declared := set(filter(matcher(patterns), paths)):
            inputs = declared.union(common, named)
            places[name] = [at for at, path in enumerate(paths) if path in inputs]
    return places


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
