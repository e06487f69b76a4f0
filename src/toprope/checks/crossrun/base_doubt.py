"""Whether the base's corner had the base's own packages and build.

Without them, a test that fails there may fail for the change's sake.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress

from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.environment.requirements import absent_requirement
from toprope.checks.crossrun.examination import Examination
from toprope.checks.crossrun.results import TestOutcome
from toprope.checks.crossrun.runners.packages import UnreadableManifest
from toprope.checks.crossrun.scratch.manifests import INSTALLED_FROM, changed_requirements
from toprope.core.codec import digest
from toprope.core.details import CrossRun, Execution
from toprope.core.policy.model import BUILD, Policy
from toprope.core.verdict import join_truncated
from toprope.store.packages import stamp_installs
from toprope.values import replace

_NATIVE_SOURCE = r"\.(c|h|cc|cpp|cxx|hpp|pyx|pxd|rs|f|f90|zig|cu)$"
_SET_BUILD = "[environment] build would make the base's"


def without_doubtful_failures(run: CrossRun, examination: Examination) -> CrossRun:
    """Return the record, blaming the base for nothing that it may not have done."""
    if not run.failed_on_base:
        return run
    doubt = _doubt_of_install(examination) or _doubt_of_corner(examination)
    if not doubt:
        return run
    return replace(run, failed_on_base=(), base_doubt=doubt)


def _doubt_of_install(examination: Examination) -> str:
    """Return which listed package the tests lack here, as they do in a new worktree; or nothing."""
    if not examination.gate.loaded.modules:
        return ""
    project = examination.project
    with suppress(UnreadableManifest, ImportError):
        for test in examination.gate.having(TestOutcome.FAILED):
            absent = absent_requirement(project, test)
            if absent:
                return absent
    return ""


def _doubt_of_corner(examination: Examination) -> str:
    """Return what the base's corner lacked of its own, or nothing."""
    executor = examination.executor
    change = executor.change
    changed = changed_requirements(change, INSTALLED_FROM)
    if changed and not executor.sets_up:
        return _doubt_of_packages(changed, "[environment] setup would install the base's")
    if changed and executor.why_base_borrowed:
        return _doubt_of_packages(changed, executor.why_base_borrowed)
    if executor.builds or examination.suite.runner.compiles:
        return ""
    source = examination.roles.source
    withheld = executor.built_from(dict.fromkeys(change.paths), source)
    loaded = examination.gate.loaded
    if loaded.modules:
        used = loaded.modules | loaded.files
        withheld = {path for path in withheld if os.path.realpath(change.root / path) in used}
    if withheld:
        names = join_truncated(sorted(withheld))
        return f"the tests use {names}, built from the change; {_SET_BUILD}"
    return _doubt_of_native_code(source)


def doubt_of_a_copy(change: GitChange, policy: Policy, gate: Execution) -> str:
    """Return what a whole copy of the base lacks of its own to run a gate, or nothing."""
    changed = changed_requirements(change, INSTALLED_FROM)
    if changed:
        return _doubt_of_packages(changed, "the gate was tried on the base with those")
    if BUILD in policy.steps or not gate.packages:
        return ""
    return _doubt_of_native_code(change.paths)


def _doubt_of_packages(manifests: Collection[str], remedy: str) -> str:
    names = join_truncated(sorted(manifests))
    return f"the change edits {names}, and only its packages are installed; {remedy}"


def _doubt_of_native_code(changed: Collection[str]) -> str:
    native = sorted(path for path in changed if re.search(_NATIVE_SOURCE, path))
    if not native:
        return ""
    return f"the change edits {join_truncated(native)}, and only its build is at hand; {_SET_BUILD}"


def base_environment(examination: Examination) -> str:
    """Return a digest of all but the base's files that its failures may depend on."""
    executor = examination.executor
    installed = [stamp_installs(executor.change.root, folder) for folder in executor.packages]
    return digest([installed, examination.policy.steps, _doubt_of_corner(examination)])
