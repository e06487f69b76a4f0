"""What cargo and go share: toprope stands in for their program on PATH, starts the real one, and reads along."""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from toprope.checks.crossrun.results import Report, Selection, TestOutcome, TestResult
from toprope.checks.crossrun.runners.protocol import Launch, Runner
from toprope.core.codec import canonical, decode, digest
from toprope.system.process import Finished, find_program
from toprope.values import dataclass, replace


@dataclass(frozen=True)
class ProbeConfig:
    """What the stand-in needs to know of a `Launch`."""

    root: str
    work_tree: str
    reports: str
    lasting: str
    gate: str  # a digest of its command
    in_corner: bool
    selection: Mapping[str, tuple[str, ...]] | None
    cover: bool
    in_copy: bool

    def inside(self, path: str | Path) -> str:
        """An absolute path from the repository's root, which itself is empty."""
        found = os.path.relpath(os.path.realpath(path), os.path.realpath(self.root))
        return "" if found == "." else found


@dataclass(frozen=True)
class RunnerOutput:
    results: tuple[TestResult, ...] = ()
    problem: str = ""
    parent: int = 0  # the process that started this run
    may_be_retry: bool = False  # it was started as a wrapper starts the tests that failed


class CompiledRunner(Runner):
    program: str
    subcommand: str  # a pattern for the start of the arguments that run tests

    def drive(
        self, program: str, arguments: list[str], orders: ProbeConfig
    ) -> tuple[int, RunnerOutput]:
        """Run the tests, in the stand-in's process. Gives the real program's exit code."""
        raise NotImplementedError

    def is_retry(self, arguments: list[str]) -> bool:
        """Whether these are the arguments with which a wrapper runs failed tests again."""
        return False

    def retries(self, launch: Launch) -> bool:
        """Whether the command has a wrapper run failed tests again."""
        return False

    def instrument(self, launch: Launch) -> Launch:
        places = (launch.root, launch.work_tree, launch.reports, launch.lasting)
        root, work_tree, reports, lasting = map(str, places)
        gate, selection = digest(launch.gate.command)[-12:], _sorted(launch.selection)
        orders = ProbeConfig(
            root,
            work_tree,
            reports,
            lasting,
            gate,
            launch.in_corner,
            selection,
            bool(launch.cover),
            launch.in_copy,
        )
        (file := launch.reports / f"orders-{self.program}.json").write_text(canonical(orders))
        path = [os.path.abspath(folder) for folder in sys.path if folder]
        start = (
            f"import sys; sys.path[:] = {path!r}; from {__name__} import main; main(*sys.argv[1:])"
        )
        stand_in = shlex.join(
            [sys.executable, "-ISB", "-c", start, type(self).__module__, str(file)]
        )
        run = (
            '{ case " $* " in *" test "* | *" t "*) exec '
            + stand_in
            + ' "$real" "$@" ;; esac; exec "$real" "$@"; }'
        )
        launch = launch.shimming(self.program, f"real={self.program}\n{run}")
        # A program that is named by its path is not sought on PATH.
        (by_path := launch.reports / f"{self.program}-by-path").write_text(
            f"#!/bin/sh\nreal=$1\nshift\n{run}\n"
        )
        by_path.chmod(0o755)
        named = rf"""(?<![^\s;&|(])(?=(?:[\w$~.{{}}/-]*|"[^"=]*|'[^'=]*)/{self.program}["']? (?:\+\S+ )?t(?:est)?\b)"""
        return replace(
            launch, command=re.sub(named, lambda _: f"{shlex.quote(str(by_path))} ", launch.command)
        )

    def collect(self, launch: Launch, finished: Finished) -> Report:
        cut_short = RunnerOutput(problem=f"{self.name} ended before it had reported its tests")
        texts = [
            file.read_text() for file in sorted(launch.reports.glob(f"heard-{self.program}-*.json"))
        ]
        heard = [
            decode(RunnerOutput, json.loads(text)) if text.endswith("}") else cut_short
            for text in texts
        ]
        if not heard:
            return Report()
        runs: list[list[TestResult]] = []
        last_run_of: dict[int, list[TestResult]] = {}
        for each in heard:
            if each.may_be_retry and each.parent in last_run_of and self.retries(launch):
                _apply_retry(last_run_of[each.parent], each.results)
            else:
                runs.append(list(each.results))
                last_run_of[each.parent] = runs[-1]
        return Report.of_runs(runs, [each.problem for each in heard])


def _apply_retry(run: list[TestResult], retry: Sequence[TestResult]) -> None:
    """Have the passes of a retry replace the failures that it ran again."""
    passed = {result.key: result for result in retry if result.outcome is TestOutcome.PASSED}
    run[:] = [result for result in run if result.key not in passed]
    run += [replace(result, retried=True) for result in passed.values()]
    run += [result for result in retry if result.key not in passed]


def main(module: str, orders_file: str, program: str, *arguments: str) -> None:
    runner: CompiledRunner = import_module(module).RUNNER
    orders = decode(ProbeConfig, json.loads(Path(orders_file).read_text()))
    if not re.match(runner.subcommand, " ".join(arguments)) or not find_program(program):
        os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", program, *arguments])
    name = f"heard-{runner.program}-{time.monotonic_ns():020}-{os.getpid()}.json"
    file = Path(orders.reports, name)
    file.touch()
    exit_code, heard = runner.drive(program, list(arguments), orders)
    heard = replace(heard, parent=os.getppid(), may_be_retry=runner.is_retry(list(arguments)))
    file.write_text(canonical(heard))
    sys.exit(exit_code)


def without(arguments: Sequence[str], flags: str, valued: str = "(?!)") -> list[str]:
    """Less the options that match `flags`, and those that match `valued` together with their value."""
    kept, words = [], iter(arguments)
    for word in words:
        if re.fullmatch(valued, word):
            next(words, None)
        elif not re.fullmatch(rf"{flags}|(?:{valued})=.*", word):
            kept.append(word)
    return kept


def value_of(arguments: Sequence[str], option: str) -> str | None:
    """The value that the last option to match has."""
    found = None
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, is_joined, value = word.partition("=")
        if re.fullmatch(option, name):
            found = value if is_joined else following
    return found


def brief(lines: Iterable[str]) -> str:
    return "\n".join([line.strip()[:300] for line in lines if line.strip()][:6])


def text_at(path: str | Path) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _sorted(selection: Selection | None) -> dict[str, tuple[str, ...]] | None:
    return (
        None
        if selection is None
        else {file: tuple(sorted(names)) for file, names in selection.items()}
    )
