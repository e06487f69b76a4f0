"""Making a runbook of a document, and finding what in it is wrong or would not be enforced."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from toprope.checks.plans.actions import UNKNOWN
from toprope.checks.plans.document import Document, Place
from toprope.checks.plans.verifiers.registry import Registry
from toprope.core.codec import did_you_mean, digest
from toprope.core.plan import OnFail, Risk, Runbook, Source, Step, Tier
from toprope.core.verdict import counted
from toprope.system.errors import Refusal

T = TypeVar("T")

ENVIRONMENTS = ("staging", "production", "development", "test", "local")
MOST_STEPS = 200
MOST_FAULTS_SHOWN = 10
LONGEST_SECONDS = 365 * 24 * 3600

_SPOKEN = {
    "missing": "is missing",
    "string": "must be text",
    "tuple": "must be a list",
    "int": "must be a whole number",
    "bool": "must be true or false",
    "dict": "must be a mapping",
    "dataclass": "must be a mapping",
}


@dataclass(frozen=True)
class Declaration:
    """An agent's own plan, as it is written."""

    intent: str
    steps: tuple[Step, ...]
    environment: str = "staging"
    owner_id: str = "unknown"
    agent_id: str = "unknown"
    risk_level: Risk = Risk.MEDIUM
    requires_human_signoff: bool = False
    shadow: bool = False


@dataclass(frozen=True)
class Amendment:
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class RunbookProblem:
    code: str
    message: str
    field: str
    step_id: str | None = None


class Rejected(Refusal):
    def __init__(self, faults: list[RunbookProblem]) -> None:
        lines = [fault.message for fault in faults[:MOST_FAULTS_SHOWN]]
        if more := len(faults) - len(lines):
            lines.append(f"and {counted(more, 'more fault')}")
        unknown = any(fault.code == "verification_method.unknown" for fault in faults)
        super().__init__("\n".join(lines), "toprope verifiers" if unknown else "")
        self.faults = faults


def read_runbook(document: Document, known: Registry) -> Runbook:
    runbook = _shaped(Runbook, document)
    faults = _if_empty(document, "template_id", runbook.template_id)
    # Whatever the file says of itself, it is the team's.
    return replace(
        runbook, steps=_checked(runbook.steps, document, known, faults), source=Source.TEMPLATE
    )


def read_declaration(document: Document, known: Registry) -> tuple[Declaration, Runbook]:
    plan = _shaped(Declaration, document)
    faults = _if_empty(document, "intent", plan.intent)
    if plan.environment not in ENVIRONMENTS:
        problem = f"is not known{did_you_mean(plan.environment, ENVIRONMENTS)}"
        faults.append(_fault(document, "environment.unknown", ("environment",), problem))
    runbook = Runbook(
        template_id=f"rb-declared-{plan_hash(plan)[:12]}",
        name=" ".join(plan.intent.split())[:100],
        steps=_checked(plan.steps, document, known, faults),
        description=plan.intent,
        risk_level=plan.risk_level,
        allowed_environments=(plan.environment,),
        requires_human_signoff=plan.requires_human_signoff,
        shadow=plan.shadow,
        source=Source.DECLARED,
    )
    return plan, runbook


def read_amendment(document: Document, known: Registry) -> tuple[Step, ...]:
    return _checked(_shaped(Amendment, document).steps, document, known, [])


def plan_hash(plan: Declaration | Runbook) -> str:
    return digest(plan).removeprefix("sha256:")


def unenforced(document: Document, kind: type, steps: tuple[Step, ...]) -> Iterator[str]:
    """A line for each field of a valid document that has no effect."""
    yield from _unknown_keys(document, (), document.data, kind)
    for at, (step, written) in enumerate(zip(steps, document.data["steps"], strict=True)):
        yield from _unknown_keys(document, ("steps", at), written, Step)
        if step.verification_tier is not Tier.TIER1:
            where = document.at(("steps", at, "verification_tier"))
            yield (
                f"{where}verification_tier {step.verification_tier} is not enforced: "
                "no model looks at a step"
            )
        if step.on_fail is OnFail.BLOCK and step.on_fail_max_retries:
            where = document.at(("steps", at, "on_fail_max_retries"))
            yield (
                f"{where}on_fail_max_retries is not enforced with on_fail: block, "
                "which sets no limit"
            )


def _unknown_keys(
    document: Document, place: Place, written: dict[str, Any], kind: type
) -> Iterator[str]:
    names = [field.name for field in fields(kind)]
    for name in [name for name in written if name not in names][:MOST_FAULTS_SHOWN]:
        near = did_you_mean(name[:100], names)
        advice = near if "did you mean" in near else ""
        if name.startswith("min_"):
            advice = "; a threshold goes under expect"
        where = document.at((*place, name))
        yield f"{where}{name[:100]!r} is not a known field, and is not enforced{advice}"


def _shaped(kind: type[T], document: Document) -> T:
    try:
        return TypeAdapter(kind).validate_python(_tidied(document.data))
    except ValidationError as error:
        raise Rejected(list(_shape_faults(document, (), error))) from error


def _tidied(data: Any) -> Any:
    """A key with nothing after it is as good as left out, and a number may serve as an id."""
    if not isinstance(data, dict):
        return data
    given = {name: value for name, value in data.items() if value is not None}
    given |= {
        name: str(given[name])
        for name in ("step_id", "version")
        if type(given.get(name)) in (int, float)
    }
    return given | (
        {"steps": list(map(_tidied, given["steps"]))}
        if isinstance(given.get("steps"), list)
        else {}
    )


def _shape_faults(
    document: Document, within: Place, error: ValidationError
) -> Iterator[RunbookProblem]:
    for one in error.errors()[: 10 * MOST_FAULTS_SHOWN]:
        place, kind = (*within, *one["loc"]), one["type"].partition("_")[0]
        problem = _SPOKEN.get(kind) or re.sub("^Input should", "must", one["msg"])
        if kind == "extra":
            problem = "is nothing that this verifier takes; see: toprope verifiers"
        elif kind != "missing" and isinstance(one["input"], str | int | float):
            problem += f", not {str(one['input'])[:60]!r}"
        name = next((part for part in reversed(place) if isinstance(part, str)), "plan")
        yield _fault(
            document, f"{name}.{'missing' if kind == 'missing' else 'invalid'}", place, problem
        )


def _checked(
    steps: tuple[Step, ...], document: Document, known: Registry, faults: list[RunbookProblem]
) -> tuple[Step, ...]:
    """The steps, with what they expect in its proper types."""
    if not steps or len(steps) > MOST_STEPS:
        code, problem = (
            ("steps.too_many", f"are more than {MOST_STEPS}")
            if steps
            else ("steps.empty", "is empty")
        )
        raise Rejected([*faults, _fault(document, code, ("steps",), problem)])
    typed = []
    for at, step in enumerate(steps):
        for code, problem in _step_faults(step, steps[:at], known):
            faults.append(
                _fault(document, code, ("steps", at, code.partition(".")[0]), problem, step.step_id)
            )
        if verifier := known.verifiers.get(step.verification_method):
            try:
                expect = verifier.expect.model_validate(step.expect).model_dump(
                    mode="json", exclude_unset=True
                )
                typed.append(replace(step, expect=expect))
            except ValidationError as error:
                faults += _shape_faults(document, ("steps", at, "expect"), error)
    if faults:
        raise Rejected(faults)
    return tuple(typed)


def _step_faults(
    step: Step, before: tuple[Step, ...], known: Registry
) -> Iterator[tuple[str, str]]:
    if (
        not re.fullmatch(r"[^\s/.-]([^/]{0,98}[^\s/])?", step.step_id)
        or not step.step_id.isprintable()
    ):
        yield (
            "step_id.invalid",
            "must be 1 to 100 characters with no slash, and not start with a hyphen or a dot",
        )
    if any(other.step_id == step.step_id for other in before):
        yield "step_id.duplicate", f"repeats {step.step_id!r}"
    if step.verification_method not in known.verifiers:
        yield (
            "verification_method.unknown",
            f"is unknown: {known.why_unknown(step.verification_method)}",
        )
    if not 0 <= (step.max_ring or 0) <= UNKNOWN:
        yield "max_ring.invalid", f"must be from 0 to {UNKNOWN}"
    if step.timeout_seconds is not None and not 0 < step.timeout_seconds <= LONGEST_SECONDS:
        yield "timeout_seconds.invalid", "must be above 0 and at most a year"
    if (step.on_fail_max_retries or 0) < 0:
        yield "on_fail_max_retries.invalid", "must not be below 0"


def _if_empty(document: Document, field: str, value: str) -> list[RunbookProblem]:
    return [] if value.strip() else [_fault(document, f"{field}.empty", (field,), "is empty")]


def _fault(
    document: Document, code: str, place: Place, problem: str, step_id: str | None = None
) -> RunbookProblem:
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(
        "."
    )
    return RunbookProblem(
        code, f"{document.at(place)}{field or 'the document'} {problem}", field, step_id
    )
