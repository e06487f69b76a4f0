"""The repository as `decide` sees it."""

from collections.abc import Callable, Mapping
from enum import StrEnum

from toprope.core.records import Target
from toprope.values import dataclass, field

FROM_HEAD = "HEAD"  # `base_from` where nothing older could be taken


class RunContext(StrEnum):
    LOCAL = "local"
    CI = "ci"
    PULL_REQUEST = "pull-request"  # the Action: rungs are listed but not required


@dataclass(frozen=True)
class State:
    id: str  # covers HEAD and `content`
    content: str  # covers every file that is not ignored
    head: str = ""  # empty before the first commit
    branch: str = ""  # empty when HEAD is detached
    base: str = ""
    base_from: str = ""
    run_context: RunContext = RunContext.LOCAL
    inputs: Mapping[str, str] = field(
        default_factory=dict
    )  # by gate, for those that declare inputs
    runtime: str = ""  # digest of the runtime facts; empty where there are none to read
    artifacts: Mapping[str, str] = field(
        default_factory=dict
    )  # digest of each declared artifact that exists
    is_base: bool = False  # nothing differs from the base; worked out only where a rule turns on it
    entry: Callable[[str], str | None] = field(
        default=lambda path: None, compare=False
    )  # a file's mode and blob

    def target(self, gate: str = "") -> Target:
        inputs = self.inputs.get(gate, "")
        return Target(
            self.id, self.content, self.head, self.branch, self.base, inputs, self.runtime
        )
