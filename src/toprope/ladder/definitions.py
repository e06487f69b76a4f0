"""Evidence/3's digests of what each gate means, and of what completion takes."""

import hashlib
from collections.abc import Callable

from toprope.core.policy.ci import BLOCKS, EVIDENCE_3, Ci
from toprope.core.policy.declared import declaration, trusted_ci
from toprope.core.policy.model import Policy
from toprope.core.records import Authority
from toprope.ladder.formats import Json
from toprope.store.runtime_inputs import json_digest
from toprope.system.errors import Refusal
from toprope.values import replace

SpecReader = Callable[[str, str], bytes]  # a specification's path and its spec_root, to its content


def as_evidence_3(policy: Policy) -> Policy:
    """The policy as it reads once evidence/3 is adopted."""
    adopted = replace(policy, evidence=EVIDENCE_3)
    for fault in adopted.faults():
        raise Refusal(f"the policy's {fault}", "correct the policy")
    return adopted


def governing_gates(policy: Policy, read: SpecReader) -> dict[str, Json]:
    shadowed = (name for gates in policy.shadow.gates.values() for name in gates)
    return {
        name: _governing(policy, name, read)
        for name in sorted({*policy.gates.local, *policy.ci_steps, *shadowed})
    }


def contract_digest(policy: Policy) -> str:
    ci = trusted_ci(policy)
    lists = {
        key: getattr(policy, key) for key in ("required_gates", "judgment_rungs", "ci_head_events")
    }
    return json_digest(
        lists | {"ci": {} if ci == Ci() else {key: name or None for key, name in vars(ci).items()}}
    )


def _governing(policy: Policy, name: str, read: SpecReader) -> Json:
    declared, tables = declaration(policy, name), policy.shadow.tables(name)
    authorities: Json = {
        BLOCKS[block][0]: {
            key: value for key, value in table.items() if key not in ("target", "evidence_mode")
        }
        for block, table in tables.items()
    } or {
        who: {"step" if who is Authority.CI else "command": what}
        for who, what in declared.invocations.items()
    }
    shared = {
        key: table[key]
        for table in tables.values()
        for key in ("spec_root", "artifacts")
        if key in table
    }
    kind = {"target": sorted(set(declared.target)), "evidence_mode": declared.evidence_mode}
    sources = [
        {
            "path": path,
            "sha256": "sha256:" + hashlib.sha256(read(path, declared.spec_root)).hexdigest(),
        }
        for path in sorted(declared.spec_files)
    ]
    meaning = {"declaration": kind | shared | {"authorities": authorities}, "sources": sources}
    return {
        "gate": name,
        **kind,
        "permitted_authorities": sorted(declared.invocations),
        "invocations": dict(declared.invocations),
        "artifacts": list(declared.artifacts),
        "sources": sources,
        "definition_sha256": json_digest(meaning),
    }
