"""Who plays which role, and whether that is allowed. It is settled before anything is spent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from toprope.evidence.policy.review import ReviewPolicy
from toprope.evidence.rules.review import dependence
from toprope.evidence.settings import Role, Settings
from toprope.evidence.verdict import Code, Reason


@dataclass(frozen=True)
class Cast:
    worker: tuple[str, ...]  # every name that it is known by; none where it is unknown
    verifier: Role | None
    witness: Role | None
    demands: ReviewPolicy  # the policy's and the user's together

    @classmethod
    def of(cls, settings: Settings, policy: ReviewPolicy) -> "Cast":
        verifier, witness = (role if role != Role() else None for role in (settings.verifier, settings.witness))
        return cls((), verifier, witness or verifier, policy.tightened(settings.demands)).with_worker(
            settings.worker.model
        )

    def with_worker(self, *names: str) -> "Cast":
        return replace(self, worker=tuple(dict.fromkeys(filter(None, (*self.worker, *names)))))

    def objections(self) -> Iterator[Reason]:
        """A reason for each role that must be independent of the worker and is not known to be."""
        for required, role, flag, code in (
            (self.demands.independent_verifier, self.verifier, "verifier", Code.VERIFIER_NOT_INDEPENDENT),
            (self.demands.independent_witness, self.witness, "witness", Code.WITNESS_NOT_INDEPENDENT),
        ):
            why = dependence(self.worker, (role.model,), self.demands.independence) if role else "none is set"
            if required and why:
                title = "witness author" if flag == "witness" else flag
                fix = f"name another model with --{flag} PROVIDER/MODEL"
                fix = fix if self.worker else f"name the worker with --worker MODEL, and another model with --{flag}"
                yield Reason(code, title, f"an independent {title} is required, but {why}", fix)
