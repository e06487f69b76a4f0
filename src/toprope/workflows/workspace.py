"""A repository opened for a verdict: its base, exam, ledger and present state."""

import os
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from toprope.core.codec import encode
from toprope.core.context import RuleContext
from toprope.core.decide import decide
from toprope.core.policy.model import REVIEW, Policy, WitnessDemand
from toprope.core.policy.pair import PolicyPair
from toprope.core.policy.review import ReviewPolicy
from toprope.core.records import ABOUT_ITEM, ABOUT_WORK, Authority, Kind, Record, Status
from toprope.core.state import RunContext, State
from toprope.core.verdict import Verdict
from toprope.store.base import USUAL_DEFAULT_BRANCHES, Base, Branches, choose_base
from toprope.store.changes import changed_paths
from toprope.store.conflicts import require_no_conflicts
from toprope.store.folder import FOLDER, LEDGER_FILE, Store
from toprope.store.inputs import input_digests
from toprope.store.ledger import SET_ASIDE, Ledger
from toprope.store.policy.work_tree import policies_of
from toprope.store.runtime_inputs import with_runtime_inputs
from toprope.store.scan import Scan, begun_scan, scan
from toprope.store.snapshot import Snapshot, take_snapshot
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.values import replace

if TYPE_CHECKING:
    from toprope.system.isolation.sandbox import Sandbox


class Workspace:
    """Each part is read when it is first needed, and raises a `Refusal` with a reason code if it cannot be had.

    `store` puts the ledger somewhere else than in the repository, for a run that trusts no earlier record.
    """

    def __init__(
        self,
        folder: Path,
        base: str | None = None,
        store: Path | None = None,
        run_context: RunContext | None = None,
    ) -> None:
        self.git = Git.around(folder)
        self.root = self.git.root
        self.store = Store(store or self.root / FOLDER)
        self.ledger = Ledger(self.store)
        in_ci = os.environ.get("GITHUB_ACTIONS") or os.environ.get("GITLAB_CI")
        self.run_context = run_context or (RunContext.CI if in_ci else RunContext.LOCAL)
        self._named_base = base
        self.sandbox: Sandbox | None = None  # set where this repository is a copy of the user's

    @property
    def protected(self) -> tuple[str, ...]:
        """The paths outside this repository that nothing run for it may change."""
        if not self.sandbox:
            return ()
        return self.sandbox.protected

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.git)

    @cached_property
    def _standing(self) -> list[Record]:
        return self.ledger.standing()

    @property
    def start(self) -> Record | None:
        """The record that pins this branch. Renaming the default branch does not lose it."""
        starts = {
            record.target.branch: record for record in self._standing if record.kind is Kind.START
        }
        names = [self.branches.current]
        if self.branches.current == self.branches.default:
            names += [name for name in USUAL_DEFAULT_BRANCHES if not self.branches.commit_of(name)]
        return next((starts[name] for name in names if name in starts), None)

    @property
    def own_claims(self) -> list[Record]:
        """This branch's start, if it has one, and the claims made on it since."""
        records: list[Record] = []
        start = self.start
        for record in self._standing:
            if record is start:
                records = [record]
            elif record.kind is Kind.CLAIM and record.target.branch == self.branches.current:
                records.append(record)
        return records

    @cached_property
    def base(self) -> Base:
        return choose_base(
            self.git, self.branches, self._named_base, self.start.target.base if self.start else ""
        )

    @cached_property
    def read_base(self) -> Callable[[str], bytes | None]:
        return (
            cache(partial(self.git.file, self.base.commit))
            if self.base.commit
            else lambda path: None
        )

    @cached_property
    def policies(self) -> PolicyPair:
        return policies_of(self.git, self.base.commit, self.read_base, self.store)

    @property
    def policy(self) -> Policy:
        """The policy that rules."""
        return self.policies.effective(self._standing)

    @property
    def outputs(self) -> list[str]:
        """What gates may write. Declaring more is a person's decision, and no drift for the agent meanwhile."""
        return list(dict.fromkeys([*self.policy.outputs, *self.policies.proposed.outputs]))

    def take_snapshot(self, scanned: Scan | None = None) -> Snapshot:
        """A new snapshot of the work tree. It does not replace `snapshot`."""
        snapshot = take_snapshot(self.git, self.outputs, self.store, scanned)
        if self.store.folder.parent == self.root and holds_ledger(snapshot.starting_with(".")):
            message = "the ledger is committed to the repository, and evidence that comes with a change is not trusted"
            raise Refusal(message, f"{SET_ASIDE}, then: git rm -r --cached {FOLDER}", "bad-ledger")
        return snapshot

    @cached_property
    def snapshot(self) -> Snapshot:
        self.policies  # noqa: B018 - read while a scan that was begun goes on
        begun = begun_scan(self.store)
        scanned = (begun and begun.result()) or scan(self.git, self.store)
        require_no_conflicts(self.git, scanned[1])
        return self.take_snapshot(scanned)

    def state_of(self, snapshot: Snapshot) -> State:
        state = State(
            snapshot.id,
            snapshot.content,
            snapshot.head,
            self.branches.current,
            self.base.commit,
            self.base.chosen_from,
            self.run_context,
            input_digests(self.policy, snapshot, self.store),
            entry=lambda path: snapshot.entries.get(path),
        )
        return with_runtime_inputs(state, self.policy, self.root)

    @cached_property
    def state(self) -> State:
        return self.state_of(self.snapshot)

    def changed_since(self, commit: str) -> list[str]:
        """The paths in which the work tree differs from a commit. With HEAD, none means a clean tree."""
        return changed_paths(self.git, self.snapshot, self.git.tree(commit) if commit else {})

    def refresh(self) -> None:
        """Forget all that was read, after anything that may have changed the tree or taken time."""
        if begun := begun_scan(self.store):
            begun.result()
        for name, attribute in vars(Workspace).items():
            if isinstance(attribute, cached_property):
                vars(self).pop(name, None)

    def record(
        self,
        kind: Kind,
        name: str,
        authority: Authority,
        detail: object = None,
        status: Status | None = None,
        source: str = "",
    ) -> Record:
        """Add a record about the present state. `detail` is a dataclass."""
        record = Record(
            kind,
            name,
            authority,
            self.state.target(),
            status,
            source or authority,
            detail=encode(detail, stored=True) or {},
        )
        vars(self).pop("_standing", None)
        return self.ledger.append(record)

    def context(self) -> RuleContext:
        """The records that bear on the present state and work."""
        names = [*self.policy.gate_names, *self.policy.judgment_rungs, REVIEW]
        standing = [
            record
            for record in self._standing
            if record.kind in ABOUT_ITEM or self._is_this_work(record)
        ]
        context = RuleContext(
            self.policies,
            self.policy,
            self.state,
            standing + self.ledger.about_state(self.state, names),
        )
        crossruns = context.all(Kind.CROSSRUN)
        # Comparing with the base costs a question to git, so it waits until a cross-run against this base is lacking.
        if self.state.base == self.state.head and not any(
            record.target.base == self.state.base for record in crossruns
        ):
            has_runner = any(
                "runner" in record.detail for record in context.current(Kind.EXECUTION)
            )
            settings = self.policy.crossrun
            demanded = settings.coverage_floor or settings.witness is WitnessDemand.ALWAYS
            if (has_runner or demanded) and not self.changed_since(self.state.base):
                return replace(context, state=replace(self.state, is_base=True))
        return context

    def verdict(self, own: ReviewPolicy | None = None) -> Verdict:
        """`own` stands in for the demands in the user's settings, which are read only if there is a review."""
        context = self.context()
        if own is None and any(record.kind is Kind.MODEL for record in context.records):
            from toprope.checks.review.settings import own_demands

            own = own_demands()
        return decide(
            replace(self.policies, own=own) if own else self.policies,
            context.state,
            context.records,
        )

    def _is_this_work(self, record: Record) -> bool:
        """Work stays with its branch, and follows into a branch that continues it: switching drops no finding."""
        assert record.kind in ABOUT_WORK
        branch = record.target.branch
        if branch == self.branches.current:
            return True
        if record.target.head not in self._lineage:
            return False
        tip = self.branches.commit_of(branch) or record.target.head
        return branch == self.branches.default or tip in self._lineage

    @cached_property
    def _lineage(self) -> set[str]:
        head, base = self.state.head, self.base.commit
        return {
            base,
            *(
                self.git.text("rev-list", f"{base}..{head}").split()
                if base and head and head != base
                else ()
            ),
        }


def holds_ledger(paths: Iterable[str]) -> bool:
    """Whether these paths would bring a ledger or its key along: also as a link, or on a disk that ignores case."""
    return not {FOLDER, f"{FOLDER}/{LEDGER_FILE}", f"{FOLDER}/key"}.isdisjoint(
        map(str.lower, paths)
    )
