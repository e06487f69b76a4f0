"""What the gate loaded that a fresh clone would not have."""

from toprope.checks.crossrun.examination import Examination
from toprope.checks.crossrun.hollow.uncommitted import uncommitted_files
from toprope.checks.crossrun.hollow.undeclared import UndeclaredImports
from toprope.checks.crossrun.runners.packages import UnreadableManifest
from toprope.core.policy.checks import Level
from toprope.core.verdict import Code, Notice, NoticeCode, Reason


def missing_from_a_clone(examination: Examination) -> list[Reason | Notice]:
    project = examination.project
    level_of = examination.policy.level_of
    findings: list[Reason | Notice] = []
    if not project.change.paths:
        return findings
    if examination.gate_passed and level_of(Code.UNCOMMITTED_FILE) is not Level.OFF:
        findings += uncommitted_files(project, examination)
    if project.loaded.modules and level_of(Code.UNDECLARED_DEPENDENCY) is not Level.OFF:
        try:
            findings += UndeclaredImports(project).reasons()
        except (UnreadableManifest, ImportError) as error:
            message = f"new imports were not compared with the manifests: {error}"
            findings.append(Notice(NoticeCode.NOT_CHECKED, message))
    return findings
