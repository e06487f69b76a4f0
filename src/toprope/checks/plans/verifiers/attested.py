"""StepProof's other verifiers. Unless bound to a command, they take the agent's word and say so."""

import json
import re
from collections.abc import Callable
from typing import Any

from pydantic import Field

from toprope.checks.plans.verifiers.contract import (
    Evidence,
    Expect,
    Failed,
    Inquiry,
    Result,
    Verifier,
    key,
    passed,
)
from toprope.checks.plans.verifiers.repository import lines_of
from toprope.core.plan import Grounds
from toprope.core.verdict import RowKind

_FROM_DEPLOY = "your deploy tool"
_MOVES = {"move", "guess", "action", "input", "step", "turn", "event"}


class PytestLog(Evidence):
    pytest_output_path: str = key(
        "a file of pytest's output in the repository", "pytest > FILE", "out/pytest.txt"
    )


class Round(Evidence):
    round_number: int = key("N, for the step sN", "toprope plan show", 1)


class PlaytestLog(Evidence):
    playtest_log_path: str = key(
        "a JSON Lines file in the repository", "git status", "playtest.jsonl"
    )


class PullRequestApproved(Evidence):
    pr_url: str = key(
        "the pull request", "gh pr view --json url", "https://github.com/owner/name/pull/7"
    )
    approval_count: int = key("how many reviewers approved", "gh pr view --json reviews", 1)


class SmokeRun(Evidence):
    smoke_run_id: str = key("the run of the smoke tests", "your smoke tests", "smoke-118")


class Rollback(Evidence):
    rollback_deploy_id: str = key("the deploy that rolled back", _FROM_DEPLOY, "deploy-42")
    prior_deploy_id: str = key("the deploy that it went back to", _FROM_DEPLOY, "deploy-40")


class Secret(Evidence):
    secret_id: str = key("the secret's name, never its value", "your secret store", "payments/api")
    new_version: str = key("its new version", "your secret store", "7")
    old_invalidated: bool = key(
        "whether the old version is refused", "a try of the old version", True
    )


class RowCounts(Evidence):
    rows_extracted: int = key("rows read from the source", "a count in the source", 1200)
    rows_loaded: int = key("rows written to the target", "a count in the target", 1200)


class Deployments(Evidence):
    deploy_id: str = key("the deploy that is active", _FROM_DEPLOY, "deploy-42")
    active_deployment_count: int = key("how many are active", _FROM_DEPLOY, 1)


class Connectors(Evidence):
    expected_connector: str = key("the connector that was added", "a look at the code", "billing")
    connector_registry: list[str] | str = key(
        "those that are registered", "a request to the service", ["billing"]
    )


class Environments(Evidence):
    declared_env: str = key("the environment that was deployed to", _FROM_DEPLOY, "staging")
    database_url_env: str = key(
        "the environment of its database", "the service's settings", "staging"
    )


class EnoughTests(Expect):
    min_passed: int = Field(1, ge=1, description="the fewest tests that passed")


class EnoughEntries(Expect):
    min_entries: int = Field(1, ge=1, description="the fewest moves in the log")


class EnoughApprovals(Expect):
    min_approvals: int = Field(1, ge=1, description="the fewest approvals")


def _pytest_log(evidence: PytestLog, expect: EnoughTests, inquiry: Inquiry) -> bool:
    lines = lines_of(inquiry.file(evidence.pytest_output_path))
    summaries = [line for line in lines if re.search(r"\d (passed|failed|error)", line[:1000])]
    if not summaries or re.search(r"\d (failed|error)", summaries[-1]):
        return False
    return int(re.findall(r"(\d{1,9}) passed", summaries[-1])[0]) >= expect.min_passed


def _round_marker(evidence: Round, expect: Expect, inquiry: Inquiry) -> bool:
    marker = f".stepproof/round-{evidence.round_number}-done.txt"
    return inquiry.step.step_id == f"s{evidence.round_number}" and bool(
        lines_of(inquiry.file(marker))
    )


def _playtest_log(evidence: PlaytestLog, expect: EnoughEntries, inquiry: Inquiry) -> bool:
    try:
        entries = [json.loads(line) for line in lines_of(inquiry.file(evidence.playtest_log_path))]
    except (ValueError, RecursionError) as error:
        raise Failed(f"{evidence.playtest_log_path} is not JSON Lines: {error}") from error
    return (
        sum(isinstance(entry, dict) and bool(_MOVES & entry.keys()) for entry in entries)
        >= expect.min_entries
    )


def _has_connector(evidence: Connectors, expect: Expect, inquiry: Inquiry) -> bool:
    registry = evidence.connector_registry
    return evidence.expected_connector in ([registry] if isinstance(registry, str) else registry)


def _attested(
    name: str,
    claim: str,
    evidence: type[Evidence],
    holds: Callable[[Any, Any, Inquiry], bool],
    expect: type[Expect] = Expect,
    about_code: bool = False,
) -> Verifier:
    instead = (
        "use verify_tests_green with a record from toprope verify, or "
        if evidence is PytestLog
        else ""
    )
    execution = (
        f"For an execution, {instead}bind a command in the policy: "
        f'[plans.verifiers] {name} = "COMMAND"'
    )

    def check(sent: Evidence, expected: Expect, inquiry: Inquiry) -> Result:
        if not holds(sent, expected, inquiry):
            raise Failed(f"what you sent does not show that {claim}")
        grounds = Grounds(RowKind.ATTESTATION, inquiry.case.state.content if about_code else "")
        return passed(
            f"an attestation, not an execution: you say that {claim}.\n{execution}", grounds
        )

    description = f"An attestation, unless the policy binds a command to it: {claim}."
    return Verifier(name, description, evidence, check, expect, edits=about_code)


VERIFIERS = (
    _attested(
        "verify_pytest_passed",
        "enough tests passed and none failed",
        PytestLog,
        _pytest_log,
        EnoughTests,
        True,
    ),
    _attested(
        "verify_round_marker", "round N of step sN is marked in .stepproof/", Round, _round_marker
    ),
    _attested(
        "verify_playtest_log",
        "a playtest has enough moves",
        PlaytestLog,
        _playtest_log,
        EnoughEntries,
        True,
    ),
    _attested(
        "verify_pr_approved",
        "the pull request has enough approvals",
        PullRequestApproved,
        lambda sent, expect, _: sent.approval_count >= expect.min_approvals,
        EnoughApprovals,
    ),
    _attested("verify_smoke_logs", "the smoke tests ran", SmokeRun, lambda *_: True),
    _attested("verify_rollback_succeeded", "the rollback succeeded", Rollback, lambda *_: True),
    _attested(
        "verify_secret_rotated",
        "the old secret is refused",
        Secret,
        lambda sent, *_: sent.old_invalidated,
    ),
    _attested(
        "verify_row_counts_match",
        "some rows were extracted, and all were loaded",
        RowCounts,
        lambda sent, *_: sent.rows_extracted == sent.rows_loaded > 0,
    ),
    _attested(
        "verify_single_active_deployment",
        "just one deployment is active",
        Deployments,
        lambda sent, *_: sent.active_deployment_count == 1,
    ),
    _attested(
        "verify_connector_registry", "the connector is registered", Connectors, _has_connector
    ),
    _attested(
        "verify_env_isolation",
        "the service uses its own environment's database",
        Environments,
        lambda sent, *_: sent.declared_env == sent.database_url_env,
    ),
)
