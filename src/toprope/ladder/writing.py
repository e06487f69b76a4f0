"""Writing the Ladder's records: evidence/2 with its shadow, or evidence/3 once activated."""

from collections.abc import Sequence
from pathlib import Path

from toprope.core.codec import encode
from toprope.core.policy.ci import EVIDENCE_2, EVIDENCE_3, REPOSITORY
from toprope.core.records import Authority, Kind
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import (
    Evidence,
    Json,
    parse,
    shadow_path,
    timestamp,
    verdict_of,
    verifier,
)
from toprope.ladder.position import Position
from toprope.store.runtime_inputs import json_digest
from toprope.system.errors import Refusal
from toprope.system.json_file import write_object
from toprope.values import dataclass, field
from toprope.workflows.own_files import make_room


@dataclass(frozen=True)
class Parts:
    """What a record holds under one of the two contracts."""

    rows: Sequence[Json]
    extra: Json = field(default_factory=dict)
    kept: Sequence[Json] = ()  # rows of an earlier record, which stay exactly as they were


@dataclass(frozen=True)
class Draft:
    authority: Authority
    target_state: Json
    branch: str
    v2: Parts
    v3: Parts  # its rows have evidence/2's shape, and may add evidence/3's keys


@dataclass(frozen=True)
class Written:
    record: Evidence
    warnings: tuple[str, ...] = ()


def prepare(checkout: Checkout, output: Path | None) -> None:
    checkout.require_sound()
    if output:
        make_room(checkout.workspace, output)
        if not checkout.activation:
            make_room(checkout.workspace, shadow_path(output))


def write(checkout: Checkout, draft: Draft, output: Path | None) -> Written:
    """Write a record and its shadow. Without an `output`, the caller prints the record."""
    at = timestamp()
    record = _evidence_3(checkout, draft, at) if checkout.activation else _evidence_2(draft, at)
    record["verdict"] = verdict_of(
        (row["status"] for row in record["gates"]), record.get("drift", False)
    )
    if output:
        write_object(output, record)
    warnings = []
    if not checkout.activation and checkout.policy_file:
        checkout.workspace.store.prepare()
        try:
            shadow = _evidence_3(checkout, draft, at) | {"shadow": True}
            write_object(shadow_path(output or checkout.folder / "record.json"), shadow)
        except Refusal as error:
            warnings.append(f"no shadow record was written: {error.message}")
        if checkout.adopted:
            warnings.append(
                "this checkout is not activated:"
                " the record is for toprope activate, not for compose"
            )
    return Written(parse(encode(record), output or Path()), tuple(warnings))


def projection(target_state: Json, dimensions: Sequence[str]) -> Json:
    return {key: value for key, value in target_state.items() if key in dimensions}


def record_id(row: Json) -> str:
    return json_digest({key: value for key, value in row.items() if key != "record_id"})


def _evidence_2(draft: Draft, at: str) -> Json:
    place = Position(**draft.target_state[REPOSITORY])
    return {
        "schema": EVIDENCE_2,
        "recorded_at": at,
        "authority": draft.authority.value,
        "repository": {
            "head": place.head,
            "branch": draft.branch,
            "state_id": place.worktree_state,
            "dirty": place.dirty,
        },
        "gates": [*draft.v2.kept, *draft.v2.rows],
        **draft.v2.extra,
    }


def _evidence_3(checkout: Checkout, draft: Draft, at: str) -> Json:
    assert checkout.policy_file
    unpaired = []
    if draft.authority is not Authority.AGENT:
        executed = {row["name"] for row in draft.v3.rows}
        unpaired = sorted(checkout.gates_3.keys() - executed)
    return {
        "schema": EVIDENCE_3,
        "authority": draft.authority.value,
        "recorded_at": at,
        "verifier": verifier(),
        "target_state": draft.target_state,
        "verification_spec": {"policy_sha256": json_digest(checkout.policy_file.table)},
        "gates": [*draft.v3.kept, *(_row_3(checkout, row, draft) for row in draft.v3.rows)],
        "unpaired": unpaired,
        **draft.v3.extra,
    }


def _row_3(checkout: Checkout, plain: Json, draft: Draft) -> Json:
    name, ran = plain["name"], plain.get("command", plain.get("step"))
    row = {"gate": name} | {key: value for key, value in plain.items() if key != "name"}
    gate = checkout.gates_3.get(name)
    if name in checkout.policy.judgment_rungs:
        row |= {"definition": "judgment rung", "target": [REPOSITORY]}
    elif gate and (plain["kind"] == Kind.ATTESTATION or ran in gate["invocations"].values()):
        row |= {
            key: gate[key]
            for key in ("definition_sha256", "permitted_authorities", "target", "evidence_mode")
        }
    else:
        row |= {"definition": "undeclared"} | ({"executed_as": ran} if gate else {})
    if "target" in row:
        row["target_projection"] = projection(draft.target_state, row["target"])
    return row | {"record_id": record_id(row)}
