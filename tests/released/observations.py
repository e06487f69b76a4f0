"""Every observation, and the file in a release's folder that holds its facts."""

from pathlib import Path

from tests.released import (
    approvals,
    command_line,
    history,
    hooks,
    imports,
    policies,
    servers,
    stored,
)

GOLDEN = Path(__file__).with_name("golden")

QUICK = [
    command_line.commands,
    history.everyday_json,
    history.verifiers,
    imports.python_names,
    policies.policy_digests,
    policies.policy_ids,
    approvals.script_ids,
    approvals.no_witness_ids,
    approvals.linter_ids,
    approvals.special_case_ids,
]
SLOW = [
    command_line.exit_codes,
    hooks.hooks,
    servers.http,
    servers.mcp,
    imports.plugin,
    history.history_json,
    history.solve_json,
    approvals.python_test_ids,
    approvals.python_support_ids,
    approvals.harness_ids,
    approvals.unavailable_ids,
    approvals.node_ids,
    approvals.go_ids,
    approvals.cargo_ids,
]
# These also take the folder in which the release stored its ledger and bundle.
OF_STORED_FILES = [stored.stored_ledger, stored.stored_bundle]


def observe(observation, project, folder):
    if observation in OF_STORED_FILES:
        return observation(project, folder)
    return observation(project)


def facts_file(observation, folder, python_version):
    name = observation.__name__
    if observation is approvals.python_test_ids:
        name += f"-{python_version}"
    return folder / f"{name}.txt"
