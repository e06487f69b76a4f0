"""Carrying gates' results from one machine to another, under a seal."""

import hmac
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from toprope.core.advice import Advice, command, sentence
from toprope.core.codec import Mismatch, decode, digest, encode
from toprope.core.records import Authority, Kind, Record, Status, is_from_bundle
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

_EXPORT = command("verify", fill_in="--gate NAME --export FILE")
_AGAIN = sentence("on this state and policy: ", _EXPORT)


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
    """Write the executions and cross-runs that were made here, on the present state."""
    context = workspace.context()
    records = []
    for record in [*context.current(Kind.EXECUTION), *context.current(Kind.CROSSRUN)]:
        is_asked = gates is None or record.name in gates
        if is_asked and record.authority is Authority.LOCAL and not is_from_bundle(record):
            records.append(record)
    logs = {}
    for record in records:
        if record.log and record.status is not Status.PASS:
            text = workspace.store.read_log(record.log)
            if text is not None:
                logs[record.log] = text
    data = encode(Bundle(SCHEMA, context.state.id, digest(context.policy), tuple(records), logs))
    write_object(path, data | {"seal": _seal(workspace, data)})


def join(workspace: Workspace, paths: Sequence[Path]) -> None:
    """Add the bundles' records to the ledger: all of them or, if one bundle is refused, none."""
    bundles = {path: _opened(workspace, path) for path in paths}
    for path in paths:
        keep_out(workspace, path)
    state = workspace.state.id
    policy = digest(workspace.policy)
    for path, bundle in bundles.items():
        if bundle.policy != policy:
            raise _refused(path, "definition: it was made under another policy")
        if bundle.state != state:
            fault = f"target state: it was made on {bundle.state[7:15]}, and this is {state[7:15]}"
            raise _refused(path, fault)

    new: dict[str, Record] = {}
    for path, bundle in bundles.items():
        source = f"bundle {os.path.normpath(path)}"
        for record in bundle.records:
            if record.id in new or workspace.ledger.find(record.id):
                continue
            log = ""
            if record.log in bundle.logs:
                log = workspace.store.keep_log(bundle.logs[record.log])
            new[record.id] = replace(record, source=source, log=log, from_bundle=True)
    workspace.ledger.extend(new.values())


def _opened(workspace: Workspace, path: Path) -> Bundle:
    try:
        data = read_object(path, LARGEST_BUNDLE)
    except Refusal as error:
        raise Refusal(error.message, _AGAIN, Code.INADMISSIBLE) from error
    if data.get("schema") != SCHEMA:
        raise _refused(path, f"verifier identity: it is not a {SCHEMA} file")
    if not hmac.compare_digest(ascii(data.pop("seal", "")), ascii(_seal(workspace, data))):
        fix = sentence(f"give both sides the same {KEY_VARIABLE}; then, ", _AGAIN)
        raise _refused(path, "seal: it was edited, or sealed with another key", fix)
    try:
        return decode(Bundle, data)
    except Mismatch as error:
        fix = sentence("use one version of toprope on both sides")
        raise _refused(path, f"verifier identity: {error}", fix) from error


def _refused(path: Path, fault: str, fix: Advice = _AGAIN) -> Refusal:
    return Refusal(f"the bundle {path} breaks the rule of {fault}", fix, Code.INADMISSIBLE)


def _seal(workspace: Workspace, data: object) -> str:
    """Return the seal. Without a shared key it is the user's own, good on this machine only."""
    message = f"{SCHEMA}\0{json.dumps(data, sort_keys=True)}".encode()
    key = _shared_key()
    if not key:
        return workspace.store.seal(message)
    return hmac.digest(key, message, "sha256").hex()


def _shared_key() -> bytes | None:
    if KEY_VARIABLE not in os.environ:
        return None
    key = os.environ[KEY_VARIABLE].strip()
    # GitHub gives an empty value for a secret that is not there, as in a pull request from a fork.
    if len(key) < SHORTEST_KEY:
        message = f"{KEY_VARIABLE} has fewer than {SHORTEST_KEY} characters"
        raise Refusal(message, "make one with: openssl rand -hex 32")
    return os.fsencode(key)
