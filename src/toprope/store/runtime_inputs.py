"""What a gate's result depends on besides the files: runtime facts and proof artifacts."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from toprope.core.policy.ci import EVIDENCE_3
from toprope.core.policy.declared import declaration
from toprope.core.policy.model import Policy
from toprope.core.records import Artifact
from toprope.core.state import State
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.system.json_file import read_object
from toprope.values import replace

# A file's time comes from a coarser clock, so it can read a little before the file was written.
_FINE_TICK_NS = 11_000_000
_COARSE_TICK_NS = 2_000_000_000


def with_runtime_inputs(state: State, policy: Policy, root: Path) -> State:
    if policy.evidence != EVIDENCE_3:
        return state
    facts = runtime_facts(policy, root)
    paths = {path for name in policy.gate_names for path in declaration(policy, name).artifacts}
    artifacts = {path: digest for path in sorted(paths) if (digest := file_digest(root / path))}
    return replace(state, runtime=json_digest(facts) if facts else "", artifacts=artifacts)


def runtime_facts(policy: Policy, root: Path) -> dict[str, Any]:
    """Empty where the policy names no file, or the file holds no JSON object."""
    path = root / policy.shadow.runtime.facts_file
    try:
        return read_object(path, MIB) if os.path.isfile(path) else {}
    except Refusal:
        return {}


def artifacts_made(policy: Policy, gate: str, root: Path, since_ns: int) -> tuple[Artifact, ...]:
    """Return the gate's declared artifacts. One not written since `since_ns` has no digest."""
    paths = sorted(set(declaration(policy, gate).artifacts))
    return tuple(Artifact(path, file_digest(root / path, since_ns)) for path in paths)


def file_digest(path: Path, since_ns: int = 0) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with path.open("rb") as file:
            written = os.fstat(file.fileno()).st_ctime_ns
            tick = _FINE_TICK_NS if written % 1_000_000 else _COARSE_TICK_NS
            if written + tick < since_ns:
                return ""
            return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def json_digest(data: object) -> str:
    """Return the Ladder's digest of JSON data. Unlike `codec.digest`, it escapes no Unicode."""
    text = json.dumps(data, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)
    return "sha256:" + hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
