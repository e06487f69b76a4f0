"""Carrying gates' results from one machine to another, under a seal."""

import hmac
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from toprope.core.codec import Mismatch, decode, digest, encode
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.rules.gates import FROM_BUNDLE
from toprope.core.verdict import Code, Verdict
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.system.json_file import read_object, write_object
from toprope.values import dataclass, field, replace
from toprope.workflows.own_files import keep_out, make_room
from toprope.workflows.progress import Progress
from toprope.workflows.verify import Request, verify
from toprope.workflows.workspace import Workspace

SCHEMA = "toprope.bundle/1"
KEY_VARIABLE = "TOPROPE_BUNDLE_KEY"  # gates never see a variable that starts with TOPROPE_
SHORTEST_KEY = 16
LARGEST_BUNDLE = 64 * MIB

_AGAIN = "on this state and policy: toprope verify --gate NAME --export FILE"


@dataclass(frozen=True)
class Bundle:
    schema: str
    state: str
    policy: str
    records: tuple[Record, ...]
    logs: Mapping[str, str] = field(default_factory=dict)  # of the gates that did not pass


def verify_and_export(
    workspace: Workspace, request: Request, path: Path, progress: Progress
) -> Verdict:
    _shared_key()  # refuse now what would fail after the gates have run
    make_room(workspace, path)
    verdict = verify(workspace, request, progress)
    _export(workspace, path, request.gates)
    return verdict


def _export(workspace: Workspace, path: Path, gates: Sequence[str] | None) -> None:
    """Write what this machine itself established for the present state: executions, and their cross-runs."""
    context = workspace.context()
    found = [*context.current(Kind.EXECUTION), *context.current(Kind.CROSSRUN)]
    asked = [record for record in found if gates is None or record.name in gates]
    records = [
        r for r in asked if r.authority is Authority.LOCAL and not r.source.startswith(FROM_BUNDLE)
    ]
    logs = {
        r.log: workspace.store.read_log(r.log)
        for r in records
        if r.log and r.status is not Status.PASS
    }
    kept = {name: text for name, text in logs.items() if text is not None}
    data = encode(Bundle(SCHEMA, context.state.id, digest(context.policy), tuple(records), kept))
    write_object(path, data | {"seal": _seal(workspace, data)})


def join(workspace: Workspace, paths: Sequence[Path]) -> None:
    """Add the bundles' records to the ledger: all of them or, if one bundle is not admitted, none."""
    bundles = {path: _opened(workspace, path) for path in paths}
    for path in paths:
        keep_out(workspace, path)
    state, policy = workspace.state.id, digest(workspace.policy)
    for path, bundle in bundles.items():
        if bundle.policy != policy:
            raise _refused(path, "definition: it was made under another policy")
        if bundle.state != state:
            raise _refused(
                path,
                f"target state: it was made on {bundle.state[7:15]}, and this is {state[7:15]}",
            )
    new: dict[str, Record] = {}
    for path, bundle in bundles.items():
        for record in (record for record in bundle.records if not workspace.ledger.find(record.id)):
            log = (
                workspace.store.keep_log(bundle.logs[record.log])
                if record.log in bundle.logs
                else ""
            )
            new.setdefault(
                record.id, replace(record, source=f"{FROM_BUNDLE}{os.path.normpath(path)}", log=log)
            )
    workspace.ledger.extend(new.values())


def _opened(workspace: Workspace, path: Path) -> Bundle:
    try:
        data = read_object(path, LARGEST_BUNDLE)
    except Refusal as error:
        raise Refusal(error.message, _AGAIN, Code.INADMISSIBLE) from error
    if data.get("schema") != SCHEMA:
        raise _refused(path, f"verifier identity: it is not a {SCHEMA} file")
    if not hmac.compare_digest(ascii(data.pop("seal", "")), ascii(_seal(workspace, data))):
        fix = f"give both sides the same {KEY_VARIABLE}; then, {_AGAIN}"
        raise _refused(path, "seal: it was edited, or sealed with another key", fix)
    try:
        return decode(Bundle, data)
    except Mismatch as error:
        raise _refused(
            path, f"verifier identity: {error}", "use one version of toprope on both sides"
        ) from error


def _refused(path: Path, fault: str, fix: str = _AGAIN) -> Refusal:
    return Refusal(f"the bundle {path} breaks the rule of {fault}", fix, Code.INADMISSIBLE)


def _seal(workspace: Workspace, data: object) -> str:
    """Without a shared key, the user's own: such a bundle is good on this machine only."""
    message = f"{SCHEMA}\0{json.dumps(data, sort_keys=True)}".encode()
    return (
        hmac.digest(key, message, "sha256").hex()
        if (key := _shared_key())
        else workspace.store.seal(message)
    )


def _shared_key() -> bytes | None:
    if (key := os.environ.get(KEY_VARIABLE)) is None:
        return None
    # GitHub gives an empty value for a secret that is not there, as in a pull request from a fork.
    if len(key := key.strip()) < SHORTEST_KEY:
        raise Refusal(
            f"{KEY_VARIABLE} has fewer than {SHORTEST_KEY} characters",
            "make one with: openssl rand -hex 32",
        )
    return os.fsencode(key)
