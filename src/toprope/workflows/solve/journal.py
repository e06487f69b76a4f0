"""A run's events: each is kept in the repository's ledger, and told to whoever listens."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from toprope.core.events import SOLVE, Event, EventType, Stage
from toprope.core.records import Authority, Kind, Record
from toprope.core.verdict import Verdict
from toprope.system.errors import Refusal
from toprope.system.output import masked
from toprope.workflows.workspace import Workspace

Listener = Callable[[Event], None]


class Journal:
    def __init__(self, home: Workspace, listener: Listener) -> None:
        self.run = os.urandom(4).hex()
        self.revision = 0
        self._home = home
        self._listener = listener
        self._stage: Stage | None = None

    @property
    def is_agents_turn(self) -> bool:
        return self._stage in (Stage.IMPLEMENT, Stage.REPAIR)

    @property
    def may_be_spending(self) -> bool:
        return self.is_agents_turn or self._stage in (Stage.WITNESS, Stage.REVIEW)

    def begin(self, stage: Stage) -> None:
        self._stage = stage
        self.tell(EventType.STAGE_STARTED, stage=stage, revision=self.revision)

    def end(self, message: str, result: Verdict | None = None, **more: Any) -> None:
        """Finish the stage that is under way, if one is."""
        stage = self._stage
        self._stage = None
        if stage:
            self.tell(
                EventType.STAGE_FINISHED,
                message,
                result,
                stage=stage,
                revision=self.revision,
                **more,
            )

    def tell(
        self, type: EventType, message: str = "", result: Verdict | None = None, **more: Any
    ) -> None:
        event = new_event(type, self.run, message, result, **more)
        with suppress(Refusal):  # a ledger that cannot be written is no reason to lose the work
            self._home.record(Kind.EVENT, SOLVE, Authority.LOCAL, event)
        self._listener(event)

    def keep(self, record: Record, judge: Workspace) -> None:
        """Copy a record of the judged copy, with its log, into the repository's own ledger."""
        target = replace(record.target, branch=self._home.branches.current)
        with suppress(Refusal):
            self._home.ledger.append(
                replace(record, target=target, log=self.keep_log_of(judge, record.log))
            )

    def keep_log_of(self, judge: Workspace, log: str) -> str:
        if not log:
            return ""
        return self.keep_log(judge.store.read_log(log) or "")

    def keep_log(self, output: str) -> str:
        if not output.strip():
            return ""
        return self._home.store.keep_log(output)


def new_event(
    type: EventType, run: str, message: str, result: Verdict | None = None, **more: Any
) -> Event:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return Event(
        type,
        run,
        now,
        masked(message),
        verdict=result.verdict if result else None,
        result=result,
        **more,
    )
