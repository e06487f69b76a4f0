"""The Ladder's rows as toprope's own records, so that `decide` judges both."""

from collections.abc import Sequence
from functools import cache

from toprope.core.admissibility import DOUBT, ROW
from toprope.core.codec import encode
from toprope.core.context import RuleContext
from toprope.core.policy.ci import REPOSITORY, RUNTIME
from toprope.core.policy.declared import declaration, invocations, trusted_ci
from toprope.core.provenance import CiSource, Step, source_of
from toprope.core.records import CONTRACT, Artifact, Authority, Kind, Record, Status, Target
from toprope.core.state import RunContext
from toprope.ladder.checkout import Checkout
from toprope.ladder.ci import source_3
from toprope.ladder.formats import COMPATIBILITY, Evidence, Row, shaped
from toprope.ladder.writing import projection, record_id
from toprope.store.runtime_inputs import with_runtime_inputs
from toprope.values import dataclass, replace

UNSEEN_CHANGE = (
    "the files changed in a way that the state id does not show, or the record was edited"
)

_ANOTHER = "another"
_NOT_IN_LEDGER = (
    "this checkout's ledger holds no such result, so the record was edited or made elsewhere"
)
_CONCLUSIONS = {Status.PASS: "success", Status.FAIL: "failure"}


@dataclass(frozen=True)
class Entry:
    file: Evidence
    row: Row
    record: Record
    moved: bool = False  # the state changed in a way that the Ladder's id does not show
    old: bool = False  # from before this ledger, so the Ladder itself may have written it

    @property
    def unconfirmed(self) -> bool:
        """Return True if the row is a local execution that the ledger does not know.

        An old attestation or saved CI run is taken on trust. An execution is not.
        """
        return (
            self.old and self.row.kind is Kind.EXECUTION and self.file.authority is not Authority.CI
        )


class Reader:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._workspace = checkout, checkout.workspace
        self.ledger_context = self._workspace.context()
        self._history = cache(self._workspace.ledger.records)

    def context(self, v3: bool, records: Sequence[Record]) -> RuleContext:
        """Return the rules' context under evidence/3, or else under evidence/2."""
        policy = self._checkout.policy_3 if v3 else replace(self._checkout.policy, evidence="")
        policies = replace(self._workspace.policies, inherited=policy, proposed=policy)
        return RuleContext(
            policies,
            policy,
            with_runtime_inputs(self._workspace.state, policy, self._checkout.root),
            records,
        )

    def as_written(self, file: Evidence, row: Row) -> Record:
        """Return the record that the row claims to be.

        Evidence/2 binds only the whole file to a state, and `is_at` checks that.
        """
        state, policy = self._workspace.state, self._checkout.policy
        record = Record(
            row.kind, row.name, file.authority, state.target(), row.status, file.authority.value
        )
        if file.v3:
            gate = self._checkout.gates_3.get(row.name)
            defined = bool(gate and row.definition_sha256 == gate["definition_sha256"])
            record = self._with_evidence_3(record, file, row)
        else:
            ran = row.step if file.authority is Authority.CI else row.command
            defined = ran in invocations(policy, row.name).values()
        detail = dict(record.detail)
        if file.authority is Authority.CI:
            detail["ci"] = encode(self._ci_source(file, row))
        return replace(
            record,
            target=replace(record.target, head=file.position.head),
            definition=policy.definition(row.name) if defined else _ANOTHER,
            detail=detail,
        )

    def entries(self, *files: Evidence) -> list[Entry]:
        """Return each row, checked against the ledger, since anybody can write a file."""
        return [
            self._vouched(Entry(file, row, self.as_written(file, row)))
            for file in files
            for row in file.gates
        ]

    def has_run(self, gate: str) -> bool:
        """Return True if this gate, as it is defined, has a local result on this state."""
        wanted = Authority.LOCAL, self._checkout.policy.definition(gate)
        return any(
            (one.authority, one.definition) == wanted
            for one in self.ledger_context.current(Kind.EXECUTION, gate)
        )

    def binding_fault(self, file: Evidence, row: Row) -> str:
        """Whether an evidence/3 row is whole, and speaks of its own record's target."""
        if row.record_id != record_id(dict(row.written)):
            return "its record_id is not the digest of the row"
        bound = projection(
            dict(file.target_state), declaration(self._checkout.policy_3, row.name).target
        )
        if row.written.get("definition") != "undeclared" and row.target_projection != bound:
            return "its target_projection is not its record's target"
        return ""

    def _with_evidence_3(self, record: Record, file: Evidence, row: Row) -> Record:
        now = self._checkout.position
        target = Target(_ANOTHER, _ANOTHER)
        if file.is_at(now) and row.target_projection.get(REPOSITORY, vars(now)) == vars(now):
            target = replace(record.target, runtime="")
        runtime = row.target_projection.get(RUNTIME)
        if isinstance(runtime, dict):
            target = replace(target, runtime=str(runtime.get("manifest_sha256")))

        artifacts = [Artifact(artifact.path, artifact.sha256 or "") for artifact in row.artifacts]
        if not artifacts:
            artifacts = [Artifact("", digest or "") for digest in row.artifact_refs]

        contract = CONTRACT
        compatibility = file.verifier.get("compatibility")
        if compatibility != COMPATIBILITY:
            contract = f"{compatibility}, which does not mix with {COMPATIBILITY}"

        execution = row.record_id if row.kind is Kind.EXECUTION else row.execution_ref
        detail = {ROW: execution, DOUBT: self.binding_fault(file, row)}
        return replace(
            record, target=target, artifacts=tuple(artifacts), contract=contract, detail=detail
        )

    def _ci_source(self, file: Evidence, row: Row) -> CiSource:
        if file.v3:
            return replace(
                shaped(CiSource, dict(file.source), file.path), saved=True, own_commit=""
            )
        # Evidence/2 keeps no chain: it was checked when the run was imported.
        ci, head = trusted_ci(self._checkout.policy), file.position.head
        step = Step(row.step or "", _CONCLUSIONS.get(row.status))
        run = shaped(
            CiSource, {key: file.source.get(key) for key in ("run_id", "event")}, file.path
        )
        id = run.run_id or 0
        return CiSource(
            ci.repository,
            id,
            1,
            ci.workflow,
            ci.job,
            id,
            1,
            head,
            run.event,
            head,
            (step,),
            saved=True,
        )

    def _vouched(self, entry: Entry) -> Entry:
        record, file = entry.record, entry.file
        if file.drift or not file.is_at(self._checkout.position):
            return entry  # it is refused anyway
        here = [
            one
            for one in self.ledger_context.current(record.kind, record.name)
            if one.authority is record.authority
        ]
        twins = [
            one
            for one in here
            if one.status is record.status and (not file.v3 or self._same_3(one, record))
        ]
        if twins:
            twin = next(
                (one for one in reversed(twins) if one.definition == record.definition), twins[0]
            )
            definition = twin.definition if record.definition != _ANOTHER else _ANOTHER
            detail = {**record.detail, **twin.detail}
            return replace(
                entry, record=replace(record, id=twin.id, definition=definition, detail=detail)
            )
        at = entry.row.at or file.recorded_at
        ours = [
            one
            for one in self._history(record.kind)
            if one.authority is record.authority and one.at <= at
        ]
        if not ours and not file.v3 and self._workspace.run_context is RunContext.LOCAL:
            return replace(entry, old=True)
        if not here and any((one.name, one.status) == (record.name, record.status) for one in ours):
            return replace(entry, moved=True)
        doubt = record.detail.get(DOUBT) or _NOT_IN_LEDGER
        return replace(entry, record=replace(record, detail={**record.detail, DOUBT: doubt}))

    def _same_3(self, sealed: Record, claimed: Record) -> bool:
        if claimed.authority is Authority.CI and source_3(source_of(sealed)) != source_3(
            source_of(claimed)
        ):
            return False
        digests = {artifact.sha256 for artifact in claimed.artifacts}
        same_artifacts = not digests or digests == {
            artifact.sha256 for artifact in sealed.artifacts
        }
        return same_artifacts and claimed.target.runtime in ("", sealed.target.runtime)
