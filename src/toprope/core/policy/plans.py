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
    deploy_id_field: str = (
        ""  # the field of the JSON answer, or the header, that names what is deployed
    )
    timeout_seconds: float = 10


@dataclass(frozen=True)
class PlanPolicy:
    required: bool = False
    shadow: bool = False
    runbooks: str = ""  # their folder
    test_gates: tuple[
        str, ...
    ] = ()  # gates that run tests although no runner is recognised in them
    tools: Mapping[str, tuple[str, ...]] = field(
        default_factory=dict
    )  # a team's names for groups of tools
    verifiers: Mapping[str, str] = field(
        default_factory=dict
    )  # the command that a verifier is bound to
    databases: Mapping[str, Database] = field(default_factory=dict)
    services: Mapping[str, Service] = field(default_factory=dict)
