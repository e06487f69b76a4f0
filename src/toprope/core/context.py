"""All that a rule may look at."""

from collections.abc import Iterator, Sequence

from toprope.core.policy.model import Policy
from toprope.core.policy.pair import PolicyPair
from toprope.core.records import Authority, Kind, Record
from toprope.core.state import State
from toprope.core.verdict import Notice, Reason, Row
from toprope.values import dataclass

Statements = Iterator[Row | Reason | Notice]


@dataclass(frozen=True)
class RuleContext:
    policies: PolicyPair
    policy: Policy  # the one in force
    state: State
    records: Sequence[Record]  # of one kind and name: oldest first

    def all(self, kind: Kind, name: str | None = None) -> list[Record]:
        return [
            record for record in self.records if record.kind is kind and name in (None, record.name)
        ]

    def latest(self, kind: Kind, name: str | None = None) -> Record | None:
        """Return the last record of this kind and name, whichever state it speaks of."""
        records = self.all(kind, name)
        if not records:
            return None
        return records[-1]

    def current(self, kind: Kind, name: str | None = None) -> list[Record]:
        """Return the records that speak of this state."""
        return [record for record in self.all(kind, name) if self.speaks_of_state(record)]

    def speaks_of_state(self, record: Record) -> bool:
        return record.target.state == self.state.id or bool(self.carried_over(record))

    def carried_over(self, record: Record) -> str:
        """Return why a record of another state counts for this one; empty for any other record."""
        target, state = record.target, self.state
        if target.state == state.id or record.authority is Authority.CI:
            return ""
        if self.policy.state.survive_commit and target.content == state.content:
            return "carried over: same content, new HEAD"
        ran_here = record.kind in (Kind.EXECUTION, Kind.CROSSRUN)
        if ran_here and target.inputs and target.inputs == state.inputs.get(record.name):
            return "carried over: its inputs are unchanged"
        return ""
