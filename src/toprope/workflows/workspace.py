"""A repository opened for a verdict: its base, policy, ledger and present state."""

import os
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from toprope.core.advice import sentence
from toprope.core.codec import encode
from toprope.core.context import RuleContext
from toprope.core.decide import apply_rules
from toprope.core.policy.model import REVIEW, Policy, WitnessDemand
from toprope.core.policy.pair import PolicyPair
from toprope.core.policy.review import ReviewPolicy
from toprope.core.records import ABOUT_ITEM, ABOUT_WORK, ANSWERS, Authority, Kind, Record, Status
from toprope.core.state import RunContext, State
from toprope.core.verdict import Code, Reason, Verdict
from toprope.store.base import USUAL_DEFAULT_BRANCHES, Base, Branches, choose_base
from toprope.store.conflicts import require_no_conflicts
from toprope.store.folder import FOLDER, LEDGER_FILE, Store
from toprope.store.inputs import input_digests
from toprope.store.ledger import SET_ASIDE, Ledger
from toprope.store.packages import are_unchanged
from toprope.store.policy.work_tree import policies_of
from toprope.store.runtime_inputs import with_runtime_inputs
from toprope.store.scan import Scan, begun_scan, scan
from toprope.store.shared_answers import SharedAnswers
from toprope.store.snapshot import Snapshot, take_snapshot
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.values import replace
from toprope.workflows.harness_files import harness_files

if TYPE_CHECKING:
    from toprope.store.steps import FailedStep
    from toprope.system.isolation.sandbox import Sandbox

_MOST_EARLIER_REVIEWS = 20


class _Cache:
    """What a workspace has read since it was last refreshed. None means not read yet."""

    def __init__(self) -> None:
        self.branches: Branches | None = None
        self.work_records: list[Record] | None = None
        self.base: Base | None = None
        self.base_files: dict[str, bytes | None] = {}
        self.policies: PolicyPair | None = None
        self.snapshot: Snapshot | None = None
        self.state: State | None = None
        self.lineage: set[str] | None = None
        self.protected_edits: dict[tuple[str, ...], tuple[Reason, ...]] = {}  # by the patterns


class Workspace:
    """A repository whose parts are read when they are first needed, and kept until `refresh`.

    A part that cannot be had raises a `Refusal` with a reason code. `store` puts the ledger
    outside the repository, for a run that trusts no earlier record.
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
        self.shared_answers = None
        if not store:
            self.shared_answers = SharedAnswers(self.git.git_dir)
        self.run_context = run_context or _run_context_of_process()
        self.sandbox: Sandbox | None = None  # set where this repository is a copy of the user's
        self.has_other_packages = False  # a copy borrows what was installed for other files
        # How `[environment]` ended in this verification, by its commands and the files' content.
        self.prepared: dict[str, FailedStep | None] = {}
        self._named_base = base
        self._cache = _Cache()

    def refresh(self) -> None:
        """Forget all that was read, after anything that may have changed the tree or taken time."""
        begun = begun_scan(self.store)
        if begun:
            begun.result()  # it is out of date, and is only waited for
        self._cache = _Cache()

    @property
    def protected(self) -> tuple[str, ...]:
        """The paths outside this repository that nothing run for it may change."""
        if not self.sandbox:
            return ()
        return self.sandbox.protected

    @property
    def branches(self) -> Branches:
        if self._cache.branches is None:
            self._cache.branches = Branches(self.git)
        return self._cache.branches

    @property
    def _work_records(self) -> list[Record]:
        if self._cache.work_records is None:
            records = self.ledger.standing()
            if self.shared_answers:
                records = self.shared_answers.joined_with(records)
            self._cache.work_records = records
        return self._cache.work_records

    @property
    def answers(self) -> list[Record]:
        """What people have answered, in any work tree of the repository."""
        return [record for record in self._work_records if record.kind in ANSWERS]

    @property
    def start(self) -> Record | None:
        """The record that pins this branch. Renaming the default branch does not lose it."""
        starts = {}
        for record in self._work_records:
            if record.kind is Kind.START:
                starts[record.target.branch] = record
        names = [self.branches.current]
        if self.branches.current == self.branches.default:
            names += [name for name in USUAL_DEFAULT_BRANCHES if not self.branches.commit_of(name)]
        for name in names:
            if name in starts:
                return starts[name]
        return None

    @property
    def own_claims(self) -> list[Record]:
        """This branch's start, if it has one, and the claims made on it since."""
        records: list[Record] = []
        start = self.start
        for record in self._work_records:
            if record is start:
                records = [record]
            elif record.kind is Kind.CLAIM and record.target.branch == self.branches.current:
                records.append(record)
        return records

    @property
    def base(self) -> Base:
        if self._cache.base is None:
            start = self.start
            pin = ""
            if start:
                pin = start.target.base
            self._cache.base = choose_base(self.git, self.branches, self._named_base, pin)
        return self._cache.base

    def read_base(self, path: str) -> bytes | None:
        """Return a file's content on the base; None if the base has no such file."""
        if not self.base.commit:
            return None
        files = self._cache.base_files
        if path not in files:
            files[path] = self.git.file(self.base.commit, path)
        return files[path]

    def read_policies(self) -> PolicyPair:
        """Read the base's policy and the work tree's. A subclass may supply others."""
        return policies_of(self.git, self.base.commit, self.read_base, self.store)

    def require_policy(self) -> PolicyPair:
        """Return the policies, reading them now if need be. Refuse if there is no valid one."""
        if self._cache.policies is None:
            self._cache.policies = self.read_policies()
        return self._cache.policies

    @property
    def policies(self) -> PolicyPair:
        return self.require_policy()

    @property
    def policy(self) -> Policy:
        """The policy in force."""
        return self.policies.effective(self._work_records)

    @property
    def outputs(self) -> list[str]:
        """What gates may write. Outputs that await a person's approval are no drift meanwhile."""
        return list(dict.fromkeys([*self.policy.outputs, *self.policies.proposed.outputs]))

    def take_snapshot(self, scanned: Scan | None = None) -> Snapshot:
        """Return a new snapshot of the work tree. It does not replace `snapshot`."""
        snapshot = take_snapshot(self.git, self.outputs, self.store, scanned)
        if self.store.folder.parent == self.root and holds_ledger(snapshot.starting_with(".")):
            message = (
                "the ledger is committed to the repository, "
                "and evidence that comes with a change is not trusted"
            )
            advice = sentence(SET_ASIDE, f", then: git rm -r --cached {FOLDER}")
            raise Refusal(message, advice, Code.BAD_LEDGER)
        return snapshot

    @property
    def snapshot(self) -> Snapshot:
        if self._cache.snapshot is None:
            # Reading the policy first lets a scan that was begun at start-up go on meanwhile.
            self.require_policy()
            begun = begun_scan(self.store)
            scanned = (begun and begun.result()) or scan(self.git, self.store)
            require_no_conflicts(self.git, scanned[1])
            self._cache.snapshot = self.take_snapshot(scanned)
        return self._cache.snapshot

    def state_of(self, snapshot: Snapshot) -> State:
        state = State(
            id=snapshot.id,
            content=snapshot.content,
            head=snapshot.head,
            branch=self.branches.current,
            base=self.base.commit,
            base_from=self.base.chosen_from,
            base_kind=self.base.kind,
            run_context=self.run_context,
            inputs=input_digests(self.policy, snapshot, self.store, harness_files),
            entry=lambda path: snapshot.entries.get(path),
            still_has=cache(partial(are_unchanged, self.root, self.store)),
        )
        return with_runtime_inputs(state, self.policy, self.root)

    @property
    def state(self) -> State:
        if self._cache.state is None:
            self._cache.state = self.state_of(self.snapshot)
        return self._cache.state

    def changed_since(self, commit: str) -> list[str]:
        """Return the paths in which the work tree differs from a commit, or from nothing."""
        from toprope.store.changes import changed_paths  # `status` seldom needs it

        if not commit:
            return changed_paths(self.git, self.snapshot, {})
        return changed_paths(self.git, self.snapshot, self.git.tree(commit))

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
        data = encode(detail, stored=True) or {}
        target = self.state.target()
        record = Record(kind, name, authority, target, status, source or authority, detail=data)
        self._cache.work_records = None
        return self.ledger.append(record)

    def context(self) -> RuleContext:
        """Return the policy, the state, and the records that bear on this state and work."""
        policy = self.policy
        records = []
        for record in self._work_records:
            if record.kind in ABOUT_ITEM or self._is_this_work(record):
                records.append(record)
        names = [*policy.gate_names, *policy.judgment_rungs, REVIEW]
        for record in self._with_earlier_reviews(self.ledger.about_state(self.state, names)):
            if record.kind is not Kind.SPEC or self._is_this_work(record):
                records.append(record)

        policies = self.policies
        if policy.protected and self.base.commit:
            policies = replace(policies, protected_edits=self._protected_edits(policy.protected))
        context = RuleContext(policies, policy, self.state, records)
        # Comparing with the base costs a call to git, so it is done only where it matters.
        if _may_turn_on_is_base(context) and not self.changed_since(self.state.base):
            return replace(context, state=replace(self.state, is_base=True))
        return context

    def _with_earlier_reviews(self, records: list[Record]) -> list[Record]:
        """Add the latest reviews, so that no outage and no other branch hides one that failed."""
        if not any(record.kind is Kind.MODEL for record in records):
            return records
        reviews = self.ledger.records(Kind.MODEL, REVIEW, last=_MOST_EARLIER_REVIEWS)
        ids = {record.id for record in reviews}
        return [*(record for record in records if record.id not in ids), *reviews]

    def _protected_edits(self, patterns: tuple[str, ...]) -> tuple[Reason, ...]:
        from toprope.store.policy.protected import protected_edits  # most policies have none

        known = self._cache.protected_edits
        if patterns not in known:
            known[patterns] = protected_edits(self.git, self.snapshot, self.base.commit, patterns)
        return known[patterns]

    def verdict(self, own: ReviewPolicy | None = None) -> Verdict:
        """Return the verdict. `own` stands in for what the user's settings demand of a review."""
        context = self.context()
        if own is None and context.all(Kind.MODEL):
            # Imported here to spare the start-up of `status`.
            from toprope.checks.review.settings import own_demands

            own = own_demands()
        if own:
            context = replace(context, policies=replace(context.policies, own=own))
        return apply_rules(context)

    def _is_this_work(self, record: Record) -> bool:
        """Return True if the record is of this branch, or of one that this branch continues."""
        assert record.kind in ABOUT_WORK
        branch = record.target.branch
        if branch == self.branches.current:
            return True
        if record.target.head not in self._lineage:
            return False
        tip = self.branches.commit_of(branch) or record.target.head
        return branch == self.branches.default or tip in self._lineage

    @property
    def _lineage(self) -> set[str]:
        """The base, and the commits from there to HEAD."""
        if self._cache.lineage is None:
            head = self.state.head
            base = self.base.commit
            commits = {base}
            if base and head and head != base:
                commits.update(self.git.text("rev-list", f"{base}..{head}").split())
            self._cache.lineage = commits
        return self._cache.lineage


def holds_ledger(paths: Iterable[str]) -> bool:
    """Return True if these paths bring a ledger or its key, even as a link or in other case."""
    ledger_paths = {FOLDER, f"{FOLDER}/{LEDGER_FILE}", f"{FOLDER}/key"}
    return any(path.lower() in ledger_paths for path in paths)


def _run_context_of_process() -> RunContext:
    if os.environ.get("GITHUB_ACTIONS") or os.environ.get("GITLAB_CI"):
        return RunContext.CI
    return RunContext.LOCAL


def _may_turn_on_is_base(context: RuleContext) -> bool:
    """Return True if HEAD is the base, and a rule would miss a cross-run against it."""
    state = context.state
    if state.base != state.head:
        return False
    if any(record.target.base == state.base for record in context.all(Kind.CROSSRUN)):
        return False
    settings = context.policy.crossrun
    if settings.coverage_floor or settings.witness is WitnessDemand.ALWAYS:
        return True
    return any("runner" in record.detail for record in context.current(Kind.EXECUTION))
