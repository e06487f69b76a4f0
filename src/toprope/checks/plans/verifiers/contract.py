"""What a verifier is.

A package that adds one imports these names, and lists it in the `toprope.verifiers` group.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from toprope.core.codec import did_you_mean, digest
from toprope.core.context import RuleContext
from toprope.core.plan import Grounds, Question, Run, Step
from toprope.core.rules.plans import unanswered
from toprope.core.verdict import ID_LENGTH
from toprope.store.ledger import Ledger
from toprope.system.errors import Refusal
from toprope.system.git import Git

T = TypeVar("T")


class Evidence(BaseModel):
    """What the agent hands in: pointers to what the verifier then looks at.

    It is never a threshold, a URL or a database.
    """

    model_config = ConfigDict(
        frozen=True, extra="ignore", coerce_numbers_to_str=True, str_strip_whitespace=True
    )


class Expect(BaseModel):
    """What a step's `expect` may set: thresholds and choices, fixed before the work."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


def key(description: str, obtain: str, example: Any, **field: Any) -> Any:
    """A field of an `Evidence` model, with how an agent gets its value."""
    return Field(
        description=description, examples=[example], json_schema_extra={"obtain": obtain}, **field
    )


class Answer(StrEnum):
    PASSED = "passed"
    INCOMPLETE = "incomplete"  # no attempt: a key is missing
    FAILED = "failed"
    BLOCKED = "blocked"  # no attempt: there was no way to look, or it is not this step's turn


@dataclass(frozen=True)
class Result:
    answer: Answer
    message: str
    next: str = ""
    grounds: Grounds = Grounds()
    question: Question | None = None


class Failed(Refusal):
    """The verifier looked, and the step is not done. Any other `Refusal`: it could not look."""


def passed(message: str, grounds: Grounds | None = None) -> Result:
    return Result(Answer.PASSED, message, grounds=grounds or Grounds())


@dataclass(frozen=True)
class Inquiry:
    """All that a verifier may look at."""

    git: Git
    ledger: Ledger
    case: RuleContext
    run: Run
    step: Step
    read_base: Callable[[str], bytes | None]
    changed_since: Callable[[str], list[str]]

    @property
    def root(self) -> Path:
        return self.git.root

    def file(self, path: str) -> Path:
        """The file that evidence names, which must be the repository's own."""
        try:
            found = (self.root / path).resolve()
            if not found.is_relative_to(self.root):
                raise Failed(
                    f"{path} is outside the repository", "name a file in it, from its root"
                )
            if {".git", self.ledger.store.folder.name} & set(found.relative_to(self.root).parts):
                raise Failed(
                    f"{path} belongs to git or to toprope, not to the work",
                    "name a file that you wrote",
                )
            if not found.is_file():
                raise Failed(
                    f"there is no file {path}", "write it, or name it from the repository's root"
                )
        except (OSError, ValueError, RuntimeError) as error:
            raise Failed(f"{path[:200]!r} cannot be the path of a file") from error
        return found

    def configured(self, table: str, known: Mapping[str, T], name: str, example: str) -> T:
        """Return the policy's entry called `name`.

        Without a name, return the entry for the run's environment, or else `default`.
        """
        for wanted in [name] if name else [self.run.environment, "default"]:
            if wanted in known:
                return known[wanted]
        wanted = name or self.run.environment
        raise Refusal(
            f"the policy has no [plans.{table}.{wanted}]{did_you_mean(wanted, known)}",
            f"add it to verification.toml, with {example}; "
            "it counts once a person approves that edit",
        )

    def ask(self, text: str, *content: object) -> Result | None:
        """Put a question to a person. None once they have approved it, for this very `content`."""
        question = Question(digest([self.run.id, self.step.step_id, *content])[-ID_LENGTH:], text)
        if not unanswered(self.case, question):
            return None
        fix = f"a person decides: toprope approve {question.id}; then submit this step again"
        return Result(Answer.BLOCKED, f"waiting for a person: {text}", fix, question=question)


@dataclass(frozen=True)
class Verifier:
    name: str
    description: str
    evidence: type[Evidence]
    check: Callable[
        [Any, Any, Inquiry], Result
    ]  # is given an `evidence`, an `expect` and the inquiry
    expect: type[Expect] = Expect
    edits: bool = False  # the work of such a step is to edit files
    # Is given an `expect` and the inquiry, and returns the value of its one key, or raises Failed.
    find: Callable[[Any, Inquiry], str] | None = None
    runs_gates: bool = False  # `find` reads the results of the gates, so those that are due run
    finds_despite: tuple[str, ...] = ()  # keys that its step once took, and that do not stop `find`

    @property
    def required(self) -> list[str]:
        return [name for name, field in self.evidence.model_fields.items() if field.is_required()]

    @property
    def finds(self) -> list[str]:
        """The keys that it fills in when a step is submitted with no evidence."""
        return self.required if self.find else []

    def is_to_find(self, sent: Mapping[str, Any]) -> bool:
        """Return True if it looks for the evidence itself when this is all that was sent."""
        return bool(self.find) and sent.keys() <= set(self.finds_despite)

    @property
    def schema(self) -> dict[str, Any]:
        return {"required": []} | self.evidence.model_json_schema()

    @property
    def example(self) -> dict[str, Any]:
        fields = self.evidence.model_fields
        return {name: (fields[name].examples or ["..."])[0] for name in self.required}

    @property
    def obtain(self) -> dict[str, str]:
        return {
            name: about["obtain"]
            for name, about in self.schema["properties"].items()
            if "obtain" in about
        }
