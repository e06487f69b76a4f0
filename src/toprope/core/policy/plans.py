"""The policy's `[plans]` table."""

from collections.abc import Mapping

from toprope.values import dataclass, field


@dataclass(frozen=True)
class Database:
    url: str = ""
    url_env: str = ""  # the variable that holds the URL, so that no password is committed
    table: str = ""  # where applied migrations are listed, if it is none of the usual tables
    column: str = ""


@dataclass(frozen=True)
class Service:
    health_url: str
    # The field of the JSON answer, or the header, that names what is deployed.
    deploy_id_field: str = ""
    timeout_seconds: float = 10


@dataclass(frozen=True)
class PlanPolicy:
    required: bool = False
    shadow: bool = False
    runbooks: str = ""  # their folder
    # Gates that run tests although no runner is recognised in them.
    test_gates: tuple[str, ...] = ()
    # A team's names for groups of tools.
    tools: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The command that each verifier is bound to.
    verifiers: Mapping[str, str] = field(default_factory=dict)
    databases: Mapping[str, Database] = field(default_factory=dict)
    services: Mapping[str, Service] = field(default_factory=dict)
