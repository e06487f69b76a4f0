"""Finding the harness that git does not show, and that the base therefore never had."""

import re
from posixpath import basename

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.change.settings import settings_in
from toprope.checks.crossrun.results import Report
from toprope.checks.crossrun.runners.conventions import Role
from toprope.system.process import project_environment

_BUILD_OUTPUT = r"(^|/)(build|dist|out|lib|target)/"


def with_hidden_harness(roles: FileRoles, change: GitChange, gate: Report) -> FileRoles:
    """Return `roles` with the ignored files and the variables that can change a test's result."""
    files = {*_loaded_by_runner(roles, change, gate), *_ignored_harness(roles, change)}
    environment = project_environment()
    variables = {}
    for name in roles.runner.variables:
        value = environment.get(name, "")
        if not roles.runner.is_harmless(name, value):
            variables[name] = value
    return roles.with_hidden(sorted(files), variables)


def _loaded_by_runner(roles: FileRoles, change: GitChange, gate: Report) -> list[str]:
    """Return the plugins and files of tests that the gate used, and that are not in the state."""
    submodules = tuple(f"{folder}/" for folder in change.snapshot.nested)
    found = []
    for path in (*gate.plugins, *roles.files_with_results):
        if path in change.entries or path.startswith(submodules) or re.search(_BUILD_OUTPUT, path):
            continue
        if (change.root / path).is_file():
            found.append(path)
    return found


def _ignored_harness(roles: FileRoles, change: GitChange) -> list[str]:
    ignored = [path.removesuffix("/") for path in change.ignored]
    # Tools keep settings in folders such as .cargo and .mvn, which git lists only as a whole.
    for path in list(ignored):
        if basename(path).startswith("."):
            ignored += [f"{path}/{file.name}" for file in (change.root / path).glob("*config*")]
    found = [path for path in ignored if _is_harness(roles, path)]
    for name in roles.runner.package_files:
        found += roles.runner.harness_among([f"{path}/{name}" for path in ignored], change.entries)
    return [path for path in found if (change.root / path).is_file()]


def _is_harness(roles: FileRoles, path: str) -> bool:
    keys = roles.runner.settings.get(basename(path))
    if keys:
        text = roles.change.read_new(path)
        return text.is_lost or bool(settings_in(path, text.value, keys))
    if roles.role(path) is Role.HARNESS or roles.runner.harness_among([path], roles.change.entries):
        return True
    return bool(roles.is_named_as_tests(path)) and _may_reach_other_tests(roles, path)


def _may_reach_other_tests(roles: FileRoles, path: str) -> bool:
    outline = roles.new_outline(path)
    if outline is None:
        return bool(roles.is_code(path))
    return bool(outline.leaks)
