"""What the gate loaded that is not what the tree asks for."""

import os
from collections.abc import Iterator

from toprope.checks.crossrun.environment.elsewhere import other_checkouts, outdated_copies
from toprope.checks.crossrun.environment.project import Project, mismatch
from toprope.checks.crossrun.environment.requirements import unmet_requirements
from toprope.checks.crossrun.environment.stale import stale_products
from toprope.checks.crossrun.examination import Examination
from toprope.core.verdict import Notice, NoticeCode, Reason


def environment_mismatches(examination: Examination) -> list[Reason | Notice]:
    if not examination.gate.loaded.modules:
        return []
    project = examination.project
    findings = [
        *other_checkouts(project, examination.began_ns),
        *outdated_copies(project),
        *stale_products(project),
        *_edited_packages(project, examination.began_ns),
    ]
    try:
        findings += unmet_requirements(project)
    except ImportError as error:
        message = f"the installed versions were not checked: toprope lacks {error.name}"
        findings.append(Notice(NoticeCode.NOT_CHECKED, message))
    return findings


def _edited_packages(project: Project, began_ns: int) -> Iterator[Reason | Notice]:
    """Yield one finding for each package, which is about its latest edit."""
    edits = project.packages.edits(project.base_time_ns)
    edits.sort(key=lambda edit: os.stat(edit.file).st_ctime_ns)
    for edit in {edit.package: edit for edit in edits}.values():
        message = f"the tests loaded {project.shown(edit.file)}, which {edit.evidence}"
        edited_ns = os.stat(edit.file).st_ctime_ns
        # The gate's own writes, and an edit that is older than the base, are not the change's.
        if edit.may_be_meant or not project.base_time_ns <= edited_ns < began_ns:
            yield Notice(NoticeCode.ENVIRONMENT, f"{message}; to restore it: {edit.command}")
        else:
            work = f"make that edit in the project's own code, and run `{edit.command}`"
            yield mismatch(edit.package, message, work)
