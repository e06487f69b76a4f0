"""Joining what several runs measured of the changed lines."""

from collections.abc import Iterable, Sequence
from itertools import chain

from toprope.core.details import Coverage, Lines


def joined_coverage(measured: Sequence[Coverage]) -> Coverage:
    """Return the measurements as one.

    A line is covered if any run reached it, and a file is unmeasured only if no run speaks of it.
    """
    ran = _by_path(chain.from_iterable(coverage.covered for coverage in measured))
    missed = _by_path(chain.from_iterable(coverage.uncovered for coverage in measured))
    covered = [Lines(path, tuple(sorted(numbers))) for path, numbers in ran.items()]
    uncovered = []
    for path, numbers in missed.items():
        never_run = numbers - ran.get(path, set())
        if never_run:
            uncovered.append(Lines(path, tuple(sorted(never_run))))

    problems = {}
    for coverage in measured:
        for path in coverage.unmeasured:
            if path not in ran and path not in missed:
                problems[path] = coverage.problem
    return Coverage(
        changed=sum(len(lines.numbers) for lines in covered + uncovered),
        uncovered=tuple(uncovered),
        unmeasured=tuple(problems),
        problem=next(iter(problems.values()), ""),
        covered=tuple(covered),
    )


def _by_path(each: Iterable[Lines]) -> dict[str, set[int]]:
    numbers: dict[str, set[int]] = {}
    for lines in each:
        numbers.setdefault(lines.path, set()).update(lines.numbers)
    return numbers
