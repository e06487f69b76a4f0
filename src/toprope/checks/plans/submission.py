"""The evidence contract of a step: what has been sent, what is still missing, and who wants it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from toprope.checks.plans.document import DEEPEST_DOCUMENT
from toprope.checks.plans.verifiers.contract import Verifier
from toprope.core.plan import Source, Step
from toprope.core.verdict import join_truncated
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.system.output import masked

LARGEST_EVIDENCE = MIB
THE_RUNBOOK = "the runbook"


@dataclass(frozen=True)
class Gap:
    missing: Mapping[str, list[str]] = field(default_factory=dict)  # each key, and who wants it
    hints: list[str] = field(default_factory=list)
    message: str = ""


def accumulated(kept: Mapping[str, Any], sent: Mapping[str, Any]) -> dict[str, Any]:
    """All that was sent, with the latest value of each key. A null takes a key back."""
    level: list[Any] = [sent]
    for _ in range(DEEPEST_DOCUMENT):
        children = (
            child
            for node in level
            for child in (node.values() if isinstance(node, Mapping) else node)
        )
        level = [child for child in children if isinstance(child, dict | list)]
    if level:
        raise Refusal(f"the evidence is nested deeper than the limit of {DEEPEST_DOCUMENT} levels")
    merged = {name: value for name, value in {**kept, **sent}.items() if value is not None}
    try:
        size = len(json.dumps(merged, ensure_ascii=False, allow_nan=False).encode())
    except ValueError as error:
        raise Refusal(
            "the evidence holds what JSON cannot: NaN, an infinity or broken Unicode"
        ) from error
    if size > LARGEST_EVIDENCE:
        fix = (
            "send a path or an id in place of the content; "
            "a null takes back a key that was sent before"
        )
        raise Refusal(
            f"a step's evidence is larger than the limit of {LARGEST_EVIDENCE // MIB} MiB", fix
        )
    return merged


def masked_evidence(value: Any) -> Any:
    text = "\n".join(_texts(value))
    if masked(text) == text:  # one search, since there may be very many values
        return value
    if isinstance(value, Mapping):
        return {name: masked_evidence(item) for name, item in value.items()}
    return list(map(masked_evidence, value)) if isinstance(value, list) else masked(text)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def needed_keys(step: Step, source: Source, verifier: Verifier | None) -> dict[str, list[str]]:
    """Return each evidence key that a step needs, with who asks for it.

    In an agent's own plan the verifier's keys suffice. A runbook's keys are the team's, so they
    are needed too.
    """
    needs = {}
    if verifier:
        needs = {name: [step.verification_method] for name in verifier.required}
    if source is Source.TEMPLATE:
        for name in dict.fromkeys(step.required_evidence):
            needs.setdefault(name, []).append(THE_RUNBOOK)
    return needs


def key_hints(step: Step, keys: list[str]) -> list[str]:
    """For those of the verifier's `keys` that the step does not list."""
    return [
        f"Hint: your plan's required_evidence should include '{name}' "
        f"for the {step.verification_method} verifier."
        for name in keys
        if name not in step.required_evidence
    ]


def gap_in(
    evidence: Mapping[str, Any],
    sent: Mapping[str, Any],
    step: Step,
    source: Source,
    verifier: Verifier,
) -> Gap:
    """Return what the evidence lacks. A value that is blank or of the wrong type is missing."""
    needs = needed_keys(step, source, verifier)
    wrong = _wrong_types(evidence, verifier)
    missing = {name: who for name, who in needs.items() if _is_blank(evidence.get(name))}
    missing |= {name: needs.get(name, [verifier.name]) for name in wrong}
    hints = key_hints(step, [name for name in verifier.required if name in missing])
    hints += [
        f"Hint: '{name}' is kept, but sets nothing: "
        "thresholds come from the step's expect, never from the evidence."
        for name in sent
        if name in verifier.expect.model_fields and name not in verifier.evidence.model_fields
    ]
    wanted = "; and ".join(
        f"{name}{wrong.get(name, '')}, which {_wants(who)}" for name, who in missing.items()
    )
    kept = [name[:100] for name in evidence if name not in missing]
    lines = [
        f"Step {step.step_id} needs {wanted}."
        + (f" You sent {join_truncated(kept, 8)} (kept)." if kept else "")
    ]
    lines += [
        f"Get {name} with: {verifier.obtain[name]}" for name in missing if name in verifier.obtain
    ]
    return Gap(missing, hints, "\n".join(lines) if missing else "")


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _wrong_types(evidence: Mapping[str, Any], verifier: Verifier) -> dict[str, str]:
    try:
        verifier.evidence.model_validate(evidence)
    except ValidationError as error:
        faults = (one for one in error.errors() if one["loc"] and one["type"] != "missing")
        return {str(one["loc"][0]): f" ({one['msg'].replace('Input', 'it', 1)})" for one in faults}
    return {}


def _wants(who: list[str]) -> str:
    return " and ".join(f"{one} requires" if one == THE_RUNBOOK else f"{one} reads" for one in who)
