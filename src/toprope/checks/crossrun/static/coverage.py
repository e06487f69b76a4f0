"""The changed lines that no test runs: measured, or said to be unmeasured."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.scheduler import Scheduler
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.core.details import Coverage, Lines
from toprope.system.errors import Refusal
from toprope.system.files import MIB, read_text

LARGEST_REPORT_BYTES = 256 * MIB
_CLOCK_TICK_NS = 20_000_000  # file times come from a coarser clock than ours
_HOW_TO_MEASURE = (
    'have the gate write an LCOV or Cobertura file, and name it in the gate: coverage = "PATH"'
)

# For each file as a report names it: its lines that can run, and whether they did.
Hits = dict[str, dict[int, bool]]


def measure(scheduler: Scheduler, executor: Executor, suite: Suite, gate_began_ns: int) -> Coverage:
    """Return the changed lines' coverage, from the gate's own report or a run in the copy."""
    change = executor.change
    files = [path for path in scheduler.roles.code if path in change.entries]
    reports: list[Path] = []
    problem = _HOW_TO_MEASURE
    if executor.gate.coverage:
        reports, problem = _written_by_gate(change.root, executor.gate.coverage, gate_began_ns)
    elif files and suite.runner.measures_coverage:
        reports, problem = scheduler.measure_coverage(files)
    try:
        hits = read_hits(reports)
    except Refusal as refusal:
        hits = {}
        problem = refusal.message
    roots = [change.root]
    if executor.was_used:
        roots.append(executor.tree.root)
    return _coverage_of(change, files, hits, roots, problem)


def _written_by_gate(root: Path, pattern: str, began_ns: int) -> tuple[list[Path], str]:
    """Return the reports that this run of the gate wrote, or why there are none."""
    since = began_ns - _CLOCK_TICK_NS
    reports = [file for file in root.glob(pattern) if file.stat().st_ctime_ns >= since]
    if not reports:
        return [], f"the gate did not write {pattern}"
    return reports, ""


def read_hits(reports: Sequence[Path]) -> Hits:
    """Read LCOV or Cobertura files, and join them."""
    hits: Hits = {}
    for report in reports:
        text = read_text(report, LARGEST_REPORT_BYTES)
        entries = _cobertura(report, text) if text.lstrip().startswith("<") else _lcov(text)
        for file, line, ran in entries:
            lines = hits.setdefault(os.path.normpath(file.strip().replace("\\", "/")), {})
            if line:
                lines[line] = lines.get(line, False) or ran
    return hits


def _lcov(text: str) -> Iterator[tuple[str, int, bool]]:
    file = ""
    for found in re.finditer(r"(?m)^(?:SF:([^\r\n]+)|DA:(\d{1,9}),(-?[\d.]+))", text):
        file = found[1] or file
        yield file, int(found[2] or 0), bool((found[3] or "").strip("0."))


def _cobertura(report: Path, text: str) -> Iterator[tuple[str, int, bool]]:
    try:
        root = ElementTree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", text))
        folders = [source.text or "" for source in root.iter("source")]
        for file in root.iter("class"):
            named = [os.path.join(folder.strip(), file.get("filename", "")) for folder in folders]
            path = next(filter(os.path.exists, named), file.get("filename", ""))
            yield path, 0, False
            for line in file.iter("line"):
                yield path, int(line.get("number", "")), float(line.get("hits", "0")) > 0
    except (ElementTree.ParseError, ValueError) as error:
        raise Refusal(f"{report.name} is not a Cobertura report: {error}") from error


def _coverage_of(
    change: GitChange, files: Sequence[str], hits: Hits, roots: Sequence[Path], problem: str
) -> Coverage:
    changed = 0
    covered = []
    uncovered = []
    unmeasured = []
    for path in files:
        added = change.added_lines(path)
        lines = _lines_of(path, hits, roots, change.entries)
        if lines is None:
            if any(text.strip() for text in added.values()):
                unmeasured.append(path)
            continue
        can_run = [number for number in added if number in lines]
        changed += len(can_run)
        covered.append(Lines(path, tuple(number for number in can_run if lines[number])))
        missed = tuple(number for number in can_run if not lines[number])
        if missed:
            uncovered.append(Lines(path, missed))
    why_unmeasured = ""
    if unmeasured:
        why_unmeasured = problem or "the coverage report does not speak of it"
    return Coverage(changed, tuple(uncovered), tuple(unmeasured), why_unmeasured, tuple(covered))


def _lines_of(
    path: str, hits: Hits, roots: Sequence[Path], files: Collection[str]
) -> Mapping[int, bool] | None:
    """Return a file's lines in the reports, or None if no single entry is about it.

    Reports name files from the root, absolutely, from a source folder, or under a module's name.
    """
    for name in (path, *(f"{root}/{path}" for root in roots)):
        if name in hits:
            return hits[name]
    near = []
    for name, lines in hits.items():
        if not (f"/{name}".endswith(f"/{path}") or path.endswith(f"/{name}")):
            continue
        spellings = [name, *(name.removeprefix(f"{root}/") for root in roots)]
        if not any(spelling in files for spelling in spellings):  # or it is another file's entry
            near.append(lines)
    if len(near) == 1:
        return near[0]
    return None
