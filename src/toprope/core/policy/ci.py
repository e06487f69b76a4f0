"""The policy's `[ci]` table, and the Verification Ladder's `evidence` and `[shadow]` keys."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from toprope.core.codec import Mismatch, Where, decode, did_you_mean
from toprope.core.records import Authority
from toprope.values import dataclass, field

EVIDENCE_2 = "verification.ladder.evidence/2"
EVIDENCE_3 = "verification.ladder.evidence/3"
EVIDENCE_CONTRACTS = (EVIDENCE_2, EVIDENCE_3)
# What a gate may target.
REPOSITORY = "repository"
RUNTIME = "runtime"
# A gate's evidence modes.
EXECUTION = "execution"
JUDGED_EXECUTION = "execution+attestation"
# Each block of [shadow.gates]: who runs its gates, and the key that says what is run.
BLOCKS = {
    "local": (Authority.LOCAL, "command"),
    "behavioral": (Authority.LOCAL, "driver"),
    "ci": (Authority.CI, "step"),
}


@dataclass(frozen=True)
class Ci:
    repository: str = ""
    workflow: str = ""
    job: str = ""


@dataclass(frozen=True)
class Runtime:
    facts_file: str = ""


@dataclass(frozen=True)
class Declaration:
    """What evidence/3 asks of a gate."""

    target: tuple[str, ...] = (REPOSITORY,)
    evidence_mode: str = EXECUTION
    spec_root: str = ""
    spec_files: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    invocations: Mapping[Authority, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Shadow:
    ci: Ci = Ci()
    runtime: Runtime = Runtime()
    gates: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def declarations(self, name: str) -> Mapping[str, Any]:
        """Return a gate's entries by block, as they were written."""
        return {block: gates[name] for block, gates in self.gates.items() if name in gates}

    def tables(self, name: str) -> dict[str, dict[str, Any]]:
        """Return a gate's entries by block, with a plain string spelled out as a table."""
        tables = {}
        for block, entry in self.declarations(name).items():
            if not isinstance(entry, dict):
                _, key = BLOCKS[block]
                entry = {key: entry}
            tables[block] = entry
        return tables

    def declaration(self, name: str) -> Declaration:
        """Return a gate's entries as one. They must be free of faults."""
        joined: dict[str, Any] = {}
        invocations = {}
        for block, table in self.tables(name).items():
            authority, key = BLOCKS[block]
            joined |= table
            invocations[authority] = table[key]
        return decode(Declaration, joined | {"invocations": invocations})


def ci_faults(evidence: str, shadow: Shadow) -> Iterator[Mismatch]:
    if evidence and evidence not in EVIDENCE_CONTRACTS:
        yield Mismatch(("evidence",), f"must be one of: {', '.join(EVIDENCE_CONTRACTS)}")
    if evidence != EVIDENCE_3:
        return  # until it is adopted, [shadow] has no say
    names: list[str] = []
    for block, gates in shadow.gates.items():
        if block not in BLOCKS:
            problem = f"is not a known key{did_you_mean(block, BLOCKS)}"
            yield Mismatch(("shadow", "gates", block), problem)
            return
        names += gates
    for name in dict.fromkeys(names):
        try:
            _check_gate(name, shadow.tables(name))
        except Mismatch as fault:
            yield fault


def _check_gate(name: str, tables: Mapping[str, dict[str, Any]]) -> None:
    kinds, authorities = set(), set()
    for block, table in tables.items():
        where = ("shadow", "gates", block, name)
        authority, key = BLOCKS[block]
        entry = _entry(where, key, table)
        kinds.add((frozenset(entry.target), entry.evidence_mode))
        if authority in authorities:
            raise Mismatch(where, f"declares the gate twice for the authority {authority}")
        if len(kinds) > 1:
            raise Mismatch(where, "has another target or evidence_mode than the gate's other entry")
        authorities.add(authority)


def _entry(where: Where, key: str, table: dict[str, Any]) -> Declaration:
    known = (key, "target", "evidence_mode", "spec_root", "spec_files", "artifacts")
    for unknown in table.keys() - known:
        raise Mismatch((*where, unknown), f"is not a known key{did_you_mean(unknown, known)}")
    if not isinstance(table.get(key), str) or not table[key].strip():
        raise Mismatch(where, f"needs a {key}")
    try:
        entry = decode(Declaration, table)
    except Mismatch as error:
        raise Mismatch((*where, *error.where), str(error).partition(" ")[2]) from error
    if not entry.target or not set(entry.target) <= {REPOSITORY, RUNTIME}:
        raise Mismatch((*where, "target"), f"must list {REPOSITORY}, {RUNTIME} or both")
    if entry.evidence_mode not in (EXECUTION, JUDGED_EXECUTION):
        raise Mismatch((*where, "evidence_mode"), f"must be {EXECUTION} or {JUDGED_EXECUTION}")
    if entry.spec_files and not entry.spec_root:
        raise Mismatch(where, "needs a spec_root that bounds its spec_files")
    if not _is_under(entry.spec_root, "."):
        raise Mismatch((*where, "spec_root"), "must be inside the repository")
    for path in entry.spec_files:
        if not _is_under(path, entry.spec_root):
            raise Mismatch((*where, "spec_files"), f"lists {path}, which is outside spec_root")
    return entry


def _is_under(path: str, folder: str) -> bool:
    path = posixpath.normpath(path) + "/"
    folder = posixpath.normpath(folder)
    if path.startswith(("/", "../")):
        return False
    return folder == "." or path.startswith(f"{folder}/")
