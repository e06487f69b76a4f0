"""A change that only respells code has no witnesses, and needs none. Parsers load only at need."""

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.witnesses import Sift
from toprope.checks.crossrun.matrix import Matrix
from toprope.checks.crossrun.results import TestResult
from toprope.core.verdict import Notice, Reason


def without_followers(sift: Sift, roles: FileRoles, rewired: list[TestResult]) -> Sift:
    """Return `sift`, made to reject also the old tests that only follow a rename or a move."""
    keys = {test.key for test in rewired}

    def sifted(
        matrix: Matrix, witnesses: list[TestResult]
    ) -> tuple[list[TestResult], list[Reason | Notice]]:
        followers = [test for test in witnesses if test.key in keys or _is_respelled(roles, test)]
        hollow, findings = sift(matrix, [test for test in witnesses if test.key not in keys])
        return hollow + followers, findings

    return sifted


def is_same_code(roles: FileRoles) -> bool:
    """Return True if the changed source is known to do what the base's does."""
    if not roles.code:
        return False
    try:
        from toprope.checks.crossrun.following.same_code import is_only_respelled

        return is_only_respelled(roles)
    except (ImportError, RecursionError):
        return False


def _is_respelled(roles: FileRoles, witness: TestResult) -> bool:
    if not witness.missing or witness.file not in roles.by_path:
        return False
    try:
        from toprope.checks.crossrun.following.same_code import misses_only_a_new_spelling

        return misses_only_a_new_spelling(roles, witness)
    except ImportError:
        return False
