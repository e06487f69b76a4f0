"""Joining what several runs measured of the changed lines."""

from collections.abc import Iterable, Sequence

from toprope.core.details import Coverage, Lines


def joined_coverage(measured: Sequence[Coverage]) -> Coverage:
    """A line is covered if any run reached it, and a file is unmeasured only if no run speaks of it."""
    ran = _by_path(lines for coverage in measured for lines in coverage.covered)
    missed = _by_path(lines for coverage in measured for lines in coverage.uncovered)
    covered = tuple(Lines(path, tuple(sorted(numbers))) for path, numbers in ran.items())
    uncovered = tuple(
        Lines(path, tuple(sorted(n)))
        for path in missed
        if (n := missed[path] - ran.get(path, set()))
    )
    silent = {
        path: c.problem
        for c in measured
        for path in c.unmeasured
        if path not in ran and path not in missed
    }
    changed = sum(len(lines.numbers) for lines in covered + uncovered)
    return Coverage(changed, uncovered, tuple(silent), next(iter(silent.values()), ""), covered)


def _by_path(each: Iterable[Lines]) -> dict[str, set[int]]:
    numbers: dict[str, set[int]] = {}
    for lines in each:
        numbers.setdefault(lines.path, set()).update(lines.numbers)
    return numbers
