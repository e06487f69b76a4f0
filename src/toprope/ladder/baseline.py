"""The Ladder's baseline: the gates as the base's policy defines them, whenever it is taken."""

import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toprope.core.codec import encode
from toprope.ladder.checkout import Checkout
from toprope.ladder.definitions import as_evidence_3, contract_digest, governing_gates
from toprope.ladder.formats import (
    BASELINE,
    LARGEST_RECORD,
    Json,
    baseline_path,
    shaped,
    timestamp,
    verifier,
)
from toprope.ladder.position import Position
from toprope.store.runtime_inputs import json_digest
from toprope.system.errors import Refusal
from toprope.system.json_file import read_object, write_object
from toprope.values import dataclass
from toprope.workflows.own_files import make_room
from toprope.workflows.pin import pin

ORIGINS = ("captured", "reconstructed")
MISSING = "GOVERNING BASELINE MISSING"
PENDING = "DEFINITION CHANGE PENDING"


@dataclass(frozen=True)
class _Target:
    repository: Position


@dataclass(frozen=True)
class _Governing:
    completion_contract_sha256: str
    gates: Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Baseline:
    schema: str
    origin: str
    target_state: _Target
    governing: _Governing


def capture(checkout: Checkout, origin: str, output: Path) -> Json:
    workspace = checkout.workspace
    checkout.gates_3  # noqa: B018 - a faulty declaration is refused before anything is written
    make_room(workspace, output)
    if origin == "reconstructed" and checkout.position.dirty:
        raise Refusal(
            "a reconstructed baseline needs a clean tree", "commit first, or: toprope baseline"
        )
    pin(workspace)  # so that committing an edit of the policy does not make it the base's
    policy = as_evidence_3(workspace.policy)

    def read_spec(path: str, spec_root: str) -> bytes:
        data = workspace.read_base(path := posixpath.normpath(path))
        return checkout.read_spec(path, spec_root) if data is None or path not in edited else data

    edited = workspace.changed_since(workspace.base.commit)
    record = {
        "schema": BASELINE,
        "recorded_at": timestamp(),
        "origin": origin,
        "verifier": verifier(),
        "target_state": {"repository": vars(checkout.position)},
        "gates": [],
        "governing": {
            "policy_sha256": json_digest(encode(policy)),
            "completion_contract_sha256": contract_digest(policy),
            "gates": governing_gates(policy, read_spec),
        },
    }
    write_object(output, record)
    return record


def governing_baseline(checkout: Checkout, first_record: Path) -> Baseline:
    path = baseline_path(first_record.parent)
    try:
        baseline = shaped(Baseline, read_object(path, LARGEST_RECORD), path)
        if baseline.schema != BASELINE or baseline.origin not in ORIGINS:
            raise Refusal(f"{path} is not a {BASELINE} record")
        head, git = baseline.target_state.repository.head, checkout.workspace.git
        is_ancestor = (commit := git.commit(head)) and git.maybe(
            "merge-base", "--is-ancestor", commit, "HEAD"
        ) == ""
        if head != checkout.position.head and not is_ancestor:
            raise Refusal(f"it was captured at {head[:12]}, which is not an ancestor of HEAD")
    except Refusal as error:
        fix = "toprope baseline"
        if path.resolve() != baseline_path(checkout.folder).resolve():
            fix += f" --output {path}"
        raise Refusal(f"{MISSING}: {error.message}", fix) from error
    return baseline


def definition_changes(checkout: Checkout, baseline: Baseline) -> list[str]:
    then = baseline.governing.gates
    now = checkout.gates_3
    changes = []
    for name in sorted(then.keys() | now.keys()):
        old_digest = then.get(name, {}).get("definition_sha256")
        new_digest = now.get(name, {}).get("definition_sha256")
        if old_digest == new_digest:
            continue
        if name not in then:
            changes.append(f"{name} was added")
        elif name not in now:
            changes.append(f"{name} was removed")
        else:
            changes.append(f"{name} was redefined")
    if baseline.governing.completion_contract_sha256 != contract_digest(checkout.policy):
        changes.append("what completion requires was changed")
    return changes
