"""A repository as the Ladder sees it: the work tree's policy, and the contract in force."""

import os
from collections.abc import Mapping
from functools import cached_property, partial

from toprope.core.policy.ci import EVIDENCE_3
from toprope.core.policy.model import Policy
from toprope.core.policy.pair import PolicyPair
from toprope.ladder.definitions import as_evidence_3, governing_gates
from toprope.ladder.formats import AUTHORITY, LARGEST_RECORD, Json, shaped
from toprope.ladder.position import Position, position
from toprope.store.policy.parse import POLICY_FILE, PolicyFile, read_policy
from toprope.store.runtime_inputs import json_digest, runtime_facts
from toprope.store.snapshot import read_file
from toprope.system.errors import Refusal
from toprope.system.json_file import read_object
from toprope.values import dataclass, field, replace
from toprope.workflows.workspace import Workspace


class AsProposed(Workspace):
    """Runs and reads gates as the work tree's policy defines them, as the Ladder does.

    A policy that differs from the base's still bars READY until a person approves it.
    """

    def read_policies(self) -> PolicyPair:
        policies = super().read_policies()
        return replace(policies, inherited=policies.proposed)


@dataclass(frozen=True)
class Activation:
    schema: str
    authority: str
    qualified: tuple[str, ...] = ()
    out_of_scope: Mapping[str, str] = field(default_factory=dict)


class Checkout:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.root = workspace, workspace.root
        self.folder = workspace.store.folder
        self.activation_path = self.folder / "authority.json"
        self.policy_file: PolicyFile | None = read_policy(partial(read_file, self.root))
        self.adopted = bool(self.policy_file and self.policy_file.policy.evidence == EVIDENCE_3)

    @property
    def policy(self) -> Policy:
        if not self.policy_file:
            raise Refusal(
                f"this work tree has no {POLICY_FILE}, so nothing is required", "toprope init"
            )
        return self.policy_file.policy

    @cached_property
    def policy_3(self) -> Policy:
        return as_evidence_3(self.policy)

    @cached_property
    def gates_3(self) -> dict[str, Json]:
        return governing_gates(self.policy_3, self.read_spec)

    @cached_property
    def activation(self) -> Activation | None:
        """Return the activation, or None if there is no such file.

        One that is damaged, or that the policy does not adopt, is refused.
        """
        if not os.path.lexists(path := self.activation_path):
            return None
        try:
            activation = shaped(Activation, read_object(path, LARGEST_RECORD), path)
            if (activation.schema, activation.authority) != (AUTHORITY, EVIDENCE_3):
                raise Refusal(f"{path} does not activate {EVIDENCE_3}")
        except Refusal as error:
            raise Refusal(error.message, "write it anew: toprope activate RECORD...") from error
        if not self.adopted:
            fix = (
                f'add evidence = "{EVIDENCE_3}" to the policy as a reviewed change,'
                " or move that file away"
            )
            raise Refusal(f"{path} activates {EVIDENCE_3}, which the policy does not adopt", fix)
        return activation

    def require_sound(self) -> None:
        """Refuse before anything runs or is recorded what could not be written down afterwards."""
        if self.activation or self.adopted:
            self.gates_3  # noqa: B018 - reading it checks the specifications

    @cached_property
    def position(self) -> Position:
        return position(self.workspace.git)

    def target_state(self, at: Position) -> Json:
        facts = runtime_facts(self.policy, self.root) if self.policy_file else {}
        target: Json = {"repository": dict(vars(at))}
        if facts:
            target["runtime"] = {"manifest_sha256": json_digest(facts), "facts": facts}
        return target

    def read_spec(self, path: str, spec_root: str) -> bytes:
        root, folder = self.root.resolve(), (self.root / spec_root).resolve()
        if not (
            folder.is_relative_to(root) and (self.root / path).resolve().is_relative_to(folder)
        ):
            raise Refusal(f"the specification {path} resolves outside its spec_root")
        if (data := read_file(self.root, path)) is None:
            raise Refusal(
                f"the specification {path} is not there", "restore it, or correct spec_files"
            )
        return data
