"""`qualify` and `activate`: evidence/3 takes over once every predicate was seen to hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path

from toprope.core.policy.ci import EVIDENCE_3
from toprope.core.records import Authority, Kind
from toprope.core.verdict import Code
from toprope.ladder.baseline import PENDING, definition_changes, governing_baseline
from toprope.ladder.checkout import Checkout
from toprope.ladder.compare import Finding, Outcome, Pair, compare, pair
from toprope.ladder.formats import (
    AUTHORITY,
    QUALIFICATION,
    Json,
    baseline_path,
    load_all,
    timestamp,
    verifier,
)
from toprope.ladder.predicates import PREDICATES, out_of_scope
from toprope.system.errors import Refusal
from toprope.system.json_file import write_object
from toprope.values import dataclass
from toprope.workflows.own_files import keep_out, make_room

PROMOTED = (
    "activated"  # the folder, in .verification, of the evidence/3 copies that `activate` makes
)


class Standing(StrEnum):
    DISAGREEMENT = "DISAGREEMENT"
    NOT_COMPARABLE = "NOT COMPARABLE"
    QUALIFIED = "QUALIFIED"
    UNCOVERED = "UNCOVERED"
    OUT_OF_SCOPE = "OUT OF SCOPE"


@dataclass(frozen=True)
class Predicate:
    predicate: str
    enforces: str
    state: Standing
    counts: dict[Outcome, int]
    detail: str | None
    gate: str | None

    @property
    def settled(self) -> bool:
        return self.state in (Standing.QUALIFIED, Standing.OUT_OF_SCOPE)


@dataclass(frozen=True)
class Qualification:
    paths: Sequence[Path]
    pairs: Sequence[Pair]
    unpaired: Sequence[tuple[str, str]]  # a record's name, and why
    predicates: Sequence[Predicate]

    @property
    def qualified(self) -> bool:
        return not self.unpaired and all(predicate.settled for predicate in self.predicates)

    def as_json(self) -> Json:
        return {
            "schema": QUALIFICATION,
            "qualified": self.qualified,
            "recorded_at": timestamp(),
            "verifier": verifier(),
            "unpaired": [{"record": name, "reason": reason} for name, reason in self.unpaired],
            "predicates": [vars(predicate) for predicate in self.predicates],
        }


def qualify(checkout: Checkout, paths: Sequence[Path]) -> Qualification:
    beyond, records = out_of_scope(checkout), load_all(paths)
    pairs, unpaired = [], []
    for record in records:
        keep_out(checkout.workspace, record.path)
        try:
            pairs.append(pair(record))
        except Refusal as error:
            unpaired.append((record.path.name, error.message))
    findings = compare(
        checkout, pairs, [one.shadow for one in pairs if one.shadow.authority is Authority.AGENT]
    )
    predicates = [
        _summed(name, [f for f in findings if f.predicate == name], beyond.get(name))
        for name in PREDICATES
    ]
    return Qualification([record.path for record in records], pairs, unpaired, predicates)


def activate(checkout: Checkout, found: Qualification, output: Path) -> list[str]:
    """What stands in the way. If nothing does, the declaration is written."""
    if obstacles := list(_obstacles(checkout, found)):
        return obstacles
    baseline = baseline_path(found.paths[0].parent)
    make_room(checkout.workspace, output)
    _promote(checkout, found.pairs, baseline)
    declaration = {
        "schema": AUTHORITY,
        "authority": EVIDENCE_3,
        "activated_at": timestamp(),
        "verifier": verifier(),
        "baseline": _from_root(checkout, baseline),
        "records": [_from_root(checkout, path) for path in found.paths],
        "qualified": sorted(
            one.predicate for one in found.predicates if one.state is Standing.QUALIFIED
        ),
        "out_of_scope": {
            one.predicate: one.detail
            for one in found.predicates
            if one.state is Standing.OUT_OF_SCOPE
        },
    }
    write_object(output, declaration)
    return []


def _summed(name: str, findings: Sequence[Finding], beyond: str | None) -> Predicate:
    seen = Counter(finding.outcome for finding in findings)
    counts = {outcome: seen[outcome] for outcome in Outcome}
    for outcome, state in (
        (Outcome.DISAGREE, Standing.DISAGREEMENT),
        (Outcome.NOT_COMPARABLE, Standing.NOT_COMPARABLE),
    ):
        if first := next((finding for finding in findings if finding.outcome is outcome), None):
            return Predicate(name, PREDICATES[name], state, counts, first.why, first.gate)
    if seen[Outcome.AGREE]:
        return Predicate(name, PREDICATES[name], Standing.QUALIFIED, counts, None, None)
    return Predicate(
        name,
        PREDICATES[name],
        Standing.OUT_OF_SCOPE if beyond else Standing.UNCOVERED,
        counts,
        beyond,
        None,
    )


def _obstacles(checkout: Checkout, found: Qualification) -> Iterator[str]:
    policy = checkout.policy
    if not checkout.adopted:
        yield (
            "the policy does not adopt evidence/3:"
            f' add evidence = "{EVIDENCE_3}" to it as a reviewed change'
        )
    try:
        changes = definition_changes(checkout, governing_baseline(checkout, found.paths[0]))
    except Refusal as error:
        yield f"{error.message}. Next: {error.fix}"
    else:
        if changes and not _approved(checkout):
            yield f"{PENDING}: {'; '.join(changes)}. Next: toprope status"
    yield from (f"{name}: {reason}" for name, reason in found.unpaired)
    yield from (f"{one.predicate}: {one.state}" for one in found.predicates if not one.settled)
    rows = {(row.name, row.kind) for one in found.pairs for row in one.shadow.gates}
    needed = [(name, Kind.EXECUTION) for name in policy.required_gates if name in policy.gate_names]
    needed += [(name, Kind.ATTESTATION) for name in policy.judgment_rungs]
    yield from (
        f"{name}: {Standing.UNCOVERED}, no record has its {kind}"
        for name, kind in needed
        if (name, kind) not in rows
    )


def _approved(checkout: Checkout) -> bool:
    verdict = checkout.workspace.verdict()
    approved, waiting = (
        {reason.code for reason in reasons} for reasons in (verdict.approved, verdict.reasons)
    )
    return Code.POLICY_CHANGED in approved - waiting


def _promote(checkout: Checkout, pairs: Sequence[Pair], baseline: Path) -> None:
    """Turn the shadows into records. They agree with the originals, so nothing runs again."""
    folder = checkout.folder / PROMOTED
    copies = {
        one.record.path.name: {
            key: value for key, value in one.shadow.written.items() if key != "shadow"
        }
        | {"verdict": one.record.verdict}
        for one in pairs
    }
    for name, record in copies.items():
        write_object(folder / name, record)
    for earlier in (path for path in folder.glob("*.json") if path.name not in copies):
        earlier.unlink()
    baseline_path(folder).parent.mkdir(exist_ok=True)
    baseline_path(folder).write_bytes(baseline.read_bytes())


def _from_root(checkout: Checkout, path: Path) -> str:
    full, root = path.resolve(), checkout.root.resolve()
    return str(full.relative_to(root) if full.is_relative_to(root) else full)
