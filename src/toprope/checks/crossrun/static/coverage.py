"""The changed lines that no test runs: measured, or said to be unmeasured."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.scheduler import Corner, Scheduler
from toprope.core.details import Coverage, Lines
from toprope.system.errors import Refusal
from toprope.system.files import MIB, read_text

LARGEST_REPORT_BYTES = 256 * MIB
_CLOCK_TICK_NS = 20_000_000  # file times come from a coarser clock than ours

# For each file as a report names it: its lines that can run, and whether they did.
Hits = dict[str, dict[int, bool]]


def measure(corners: Scheduler, gate_began_ns: int) -> Coverage:
    """From the report that the gate is declared to write, or else from a measured run in the copy."""
    roles, executor, root = corners.roles, corners.executor, corners.executor.change.root
    files = [path for path in roles.code if path in executor.change.entries]
    reports: list[Path] = []
    if named := executor.gate.coverage:
        reports = [
            file
            for file in root.glob(named)
            if file.stat().st_ctime_ns >= gate_began_ns - _CLOCK_TICK_NS
        ]
        problem = "" if reports else f"the gate did not write {named}"
    elif files and roles.runner.measures_coverage:
        problem = corners.run(Corner.CONTROL, None, cover=files).problem
        reports = (
            list(corners.last_launch.reports.rglob("*.lcov"))
            if corners.last_launch and not problem
            else []
        )
    else:
        problem = 'have the gate write an LCOV or Cobertura file, and name it in the gate: coverage = "PATH"'
    try:
        hits = read_hits(reports)
    except Refusal as refusal:
        hits, problem = {}, refusal.message
    return _coverage_of(
        executor.change,
        files,
        hits,
        [root, executor.tree.root] if executor.was_used else [root],
        problem,
    )


def read_hits(reports: Sequence[Path]) -> Hits:
    """LCOV or Cobertura files, joined."""
    hits: Hits = {}
    for report in reports:
        text = read_text(report, LARGEST_REPORT_BYTES)
        for file, line, ran in (
            _cobertura(report, text) if text.lstrip().startswith("<") else _lcov(text)
        ):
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
    covered, uncovered, unmeasured = [], [], []
    for path in files:
        added = change.added_lines(path)
        if (lines := _lines_of(path, hits, roots, change.entries)) is None:
            unmeasured += [path] * any(text.strip() for text in added.values())
        else:
            covered.append(Lines(path, tuple(number for number in added if lines.get(number))))
            uncovered.append(
                Lines(path, tuple(number for number in added if lines.get(number) is False))
            )
    return Coverage(
        sum(len(lines.numbers) for lines in covered + uncovered),
        tuple(lines for lines in uncovered if lines.numbers),
        tuple(unmeasured),
        (problem or "the coverage report does not speak of it") if unmeasured else "",
        tuple(covered),
    )


def _lines_of(
    path: str, hits: Hits, roots: Sequence[Path], files: Collection[str]
) -> Mapping[int, bool] | None:
    """Reports name files from the root, absolutely, from a source folder, or under a module's name."""
    exact = [hits[name] for name in (path, *(f"{root}/{path}" for root in roots)) if name in hits]
    near = []
    for name, lines in hits.items():
        if not (f"/{name}".endswith(f"/{path}") or path.endswith(f"/{name}")):
            continue
        spellings = [name, *(name.removeprefix(f"{root}/") for root in roots)]
        if not any(spelling in files for spelling in spellings):  # or it is another file's entry
            near.append(lines)
    return exact[0] if exact else near[0] if len(near) == 1 else None
