"""The verifiers and runbooks to plan with. Outside a repository there are only toprope's own."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toprope.checks.plans import library
from toprope.checks.plans.library import Entry
from toprope.checks.plans.verifiers import attested
from toprope.checks.plans.verifiers.registry import registry
from toprope.core.codec import did_you_mean
from toprope.core.plan import Risk, Runbook
from toprope.core.policy.plans import PlanPolicy
from toprope.core.verdict import Code
from toprope.store.snapshot import read_file
from toprope.system.errors import Refusal
from toprope.workflows.plans.runs import NotFound
from toprope.workflows.plans.views import (
    StepGuide,
    VerifierView,
    guide_to,
    plan_hints,
    verifier_view,
)
from toprope.workflows.workspace import Workspace


@dataclass(frozen=True)
class Verifiers:
    verifiers: list[VerifierView]
    broken: dict[str, str]


@dataclass(frozen=True)
class RunbookSummary:
    template_id: str
    name: str
    version: str
    risk_level: Risk
    steps_count: int
    requires_human_signoff: bool
    path: str


@dataclass(frozen=True)
class Runbooks:
    runbooks: list[RunbookSummary]
    errors: list[str]  # of the files that cannot be used


@dataclass(frozen=True, kw_only=True)
class RunbookView(Runbook):
    steps: tuple[StepGuide, ...]
    path: str
    hints: list[str]


@dataclass(frozen=True)
class Checked:
    files: list[str]
    errors: list[str]
    warnings: list[str]


class Catalogue:
    def __init__(self, workspace: Workspace | None) -> None:
        self._workspace = workspace
        try:
            self._policy = workspace.policy.plans if workspace else PlanPolicy()
        except Refusal as refusal:
            if refusal.code != Code.NO_POLICY:
                raise
            self._policy = PlanPolicy()
        self.known = registry(self._policy)

    @classmethod
    def around(cls, folder: Path, base: str | None = None) -> "Catalogue":
        try:
            workspace = Workspace(folder, base)
        except Refusal:
            return cls(None)
        return cls(workspace)

    def verifiers(self, name: str = "") -> Verifiers:
        if name and name not in self.known.verifiers:
            raise NotFound(self.known.why_unknown(name), "toprope verifiers")
        chosen = [
            verifier for verifier in self.known.verifiers.values() if name in ("", verifier.name)
        ]
        return Verifiers(list(map(verifier_view, chosen)), dict(self.known.broken))

    def runbooks(self) -> Runbooks:
        entries = self._by_id().values()
        summaries = [_summary(entry.runbook, entry.path) for entry in entries if entry.runbook]
        return Runbooks(summaries, [entry.error for entry in entries if entry.error])

    def usable(self) -> list[Runbook]:
        return [entry.runbook for entry in self._by_id().values() if entry.runbook]

    def runbook(self, name: str) -> RunbookView:
        entry, runbook = self.find(name)
        hints = [*plan_hints(runbook.steps, self.known), *entry.unenforced]
        written = vars(runbook).copy()
        written["steps"] = tuple(
            guide_to(step, runbook.source, self.known) for step in runbook.steps
        )
        return RunbookView(**written, path=entry.path, hints=hints)

    def find(self, name: str) -> tuple[Entry, Runbook]:
        """The runbook with this id or path, as the base has it."""
        entries = self._by_id()
        entry = entries.get(name) or next(
            (e for e in entries.values() if name in (e.path, Path(e.path).stem)), None
        )
        if entry and entry.runbook:
            return entry, entry.runbook
        if entry:
            raise Refusal(
                entry.error,
                "correct it on the default branch, with the help of: toprope runbooks --check",
            )
        if any(name in (draft.template_id, draft.path) for draft in self._drafts()):
            message = (
                f"runbook {name} is not in the base, "
                "and runbooks come from the base, like the policy"
            )
            raise NotFound(
                message, "get it onto the default branch; until then: toprope plan declare FILE"
            )
        raise NotFound(
            f"there is no runbook {name[:200]!r}{did_you_mean(name[:200], entries)}",
            "toprope runbooks",
        )

    def check(self, name: str = "") -> Checked:
        """The work tree's runbooks, for their author; or only the one with this id or path."""
        entries = [*library.shipped(self.known), *self._drafts()]
        if name and os.path.isfile(name):
            entries = [library.read_entry(name, read_file(Path(), name) or b"", self.known)]
        elif name:
            entries = [entry for entry in entries if entry.template_id == name] or [
                self.find(name)[0]
            ]
        ours = [entry for entry in entries if not entry.path.startswith(library.SHIPPED)]
        warnings = [
            warning
            for at, entry in enumerate(ours)
            for warning in self._warnings(entry, ours[at + 1 :])
        ]
        return Checked(
            [entry.path for entry in entries],
            [entry.error for entry in entries if entry.error],
            warnings,
        )

    def _warnings(self, entry: Entry, later: list[Entry]) -> Iterator[str]:
        yield from entry.unenforced
        if winners := [other.path for other in later if other.template_id == entry.template_id]:
            yield f"{entry.path}: it is not used, because {winners[-1]} has the same template_id"
        unbound = {verifier.name for verifier in attested.VERIFIERS} - self._policy.verifiers.keys()
        for step in entry.runbook.steps if entry.runbook else ():
            where = f"{entry.path}, step {step.step_id}"
            yield from (f"{where}: {hint}" for hint in plan_hints((step,), self.known))
            if step.verification_method in unbound:
                yield (
                    f"{where}: {step.verification_method} is an attestation "
                    "until [plans.verifiers] binds a command"
                )

    def _by_id(self) -> dict[str, Entry]:
        """A team's runbook replaces a built-in one of the same id, and the last file name wins."""
        entries, workspace = library.shipped(self.known), self._workspace
        if workspace and workspace.base.commit:
            paths = workspace.git.tree(workspace.base.commit)
            entries += library.of_the_team(
                paths, workspace.read_base, self._folder(workspace), self.known
            )
        return {entry.template_id: entry for entry in entries}

    def _drafts(self) -> list[Entry]:
        if not (workspace := self._workspace):
            return []
        paths = set(
            workspace.git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        )
        folder = self._folder(workspace)
        return list(
            library.of_the_team(
                paths, lambda path: read_file(workspace.root, path), folder, self.known
            )
        )

    def _folder(self, workspace: Workspace) -> str:
        folder = self._policy.runbooks or library.folder_from_environment(workspace.root)
        if os.path.normpath(folder).partition("/")[0] == ".." or os.path.isabs(folder):
            fix = (
                "commit them, and name their folder from the root "
                "in [plans] runbooks or STEPPROOF_RUNBOOKS_DIR"
            )
            raise Refusal(
                f"runbooks come from the base, and their folder {folder} is outside the repository",
                fix,
            )
        return folder


def _summary(runbook: Runbook, path: str) -> RunbookSummary:
    steps, signoff = len(runbook.steps), runbook.requires_human_signoff
    return RunbookSummary(
        runbook.template_id, runbook.name, runbook.version, runbook.risk_level, steps, signoff, path
    )
