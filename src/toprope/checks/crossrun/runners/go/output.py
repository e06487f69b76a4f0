"""Reading the events of `go test -json`, and printing them as plain `go test` would."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.compiled import ProbeConfig, RunnerOutput, brief
from toprope.checks.crossrun.runners.go.modules import Package
from toprope.checks.crossrun.runners.stubbing import Fault, unmarked
from toprope.values import replace

MOST_LINES_KEPT = 200  # of what one test prints

_ENDS = {"pass": TestOutcome.PASSED, "fail": TestOutcome.FAILED, "skip": TestOutcome.SKIPPED}
_ERROR = r"(?m)^(?:vet: )?(\S.*?\.go):(\d+):(\d+): (.*)"
_MISSING = (
    r"undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)|unknown field (\w+)|undeclared name: (\w+)"
    r"|(?:provides package|providing package|^package|could not import) \S*?(\w+)(?:[;: ]|$)"
)
_FRAMING = r"\s*(=== (RUN|PAUSE|CONT|NAME|ATTR)|--- (PASS|FAIL|SKIP):)"


class _Run:
    """One package's."""

    def __init__(self) -> None:
        self.outcome: dict[str, TestOutcome] = {}
        self.printed: dict[str, list[str]] = {}  # by test; the package's own lines have no name
        self.end: TestOutcome | None = None
        self.unbuilt = ""  # what did not build
        self.concluded = self.timed_out = False

    def take(self, action: str, test: str, output: str) -> None:
        if action == "output":
            lines = self.printed.setdefault(test, [])
            lines.append(output)
            del lines[MOST_LINES_KEPT // 2 : -MOST_LINES_KEPT // 2]
            self.concluded |= not test and output in ("PASS\n", "FAIL\n")
            self.timed_out |= output.startswith("panic: test timed out")
            if not test and re.search(r"^FAIL\s.*\[(build|setup) failed\]$", output):
                self.unbuilt = self.unbuilt or output.split()[1]
        elif not test:
            self.end = _ENDS.get(action, self.end)
        elif self.outcome.get(test) is not TestOutcome.FAILED and action in (
            "run",
            *_ENDS,
        ):  # with -count it runs again
            self.outcome[test] = _ENDS.get(action, TestOutcome.CUT_OFF)


class Transcript:
    def __init__(
        self, packages: Mapping[str, Package], orders: ProbeConfig, as_json: bool, verbose: bool
    ) -> None:
        self._packages, self._orders, self._as_json, self._verbose = (
            packages,
            orders,
            as_json,
            verbose,
        )
        self._runs: dict[str, _Run] = {}
        self._build: dict[str, list[str]] = {}  # by what was built; before Go 1.24 that is not said

    def read(self, line: str) -> str:
        """Take in one line, and give back what to print for it."""
        try:
            event = json.loads(line)
            action, test, output = event["Action"], event.get("Test", ""), event.get("Output", "")
        except (ValueError, KeyError, TypeError):
            self._build.setdefault("", []).append(line)
            return line
        if action.startswith("build-"):
            self._build.setdefault(event.get("ImportPath", ""), []).append(output)
            return line if self._as_json else str(output)
        run = self._runs.setdefault(event.get("Package", ""), _Run())
        run.unbuilt = event.get("FailedBuild", run.unbuilt)
        if not test.startswith("Benchmark"):
            run.take(action, test, output)
        if self._as_json or self._verbose or test.startswith("Benchmark"):
            return line if self._as_json else str(output)
        return "" if test or action not in _ENDS else _summary(run)

    def faults(self, built: str | None = None) -> list[Fault]:
        """Of one build, or of all."""
        texts = (
            "".join(lines)
            for name, lines in self._build.items()
            if built is None or name in (built, "")
        )
        found = []
        for path, line, column, message in re.findall(_ERROR, "".join(texts)):
            missing = (
                "".join(name or "" for name in named.groups())
                if (named := re.search(_MISSING, message))
                else ""
            )
            file = self._orders.inside(os.path.abspath(path))
            found.append(
                Fault(file, int(line), int(column), message, missing, file.endswith("_test.go"))
            )
        return found

    def forget_unbuilt(self) -> list[str]:
        """The packages that did not build, whose result is to be that of another try."""
        unbuilt = [path for path, run in self._runs.items() if run.unbuilt]
        self._runs = {path: run for path, run in self._runs.items() if not run.unbuilt}
        self._build = {}
        return unbuilt

    @property
    def interrupted(self) -> dict[str, set[str]]:
        """The packages that a test brought down before their end, each with the tests that had their turn."""
        return {
            path: done
            for path, run in self._runs.items()
            if run.end is TestOutcome.FAILED
            and not run.concluded
            and (done := _had_their_turn(run))
        }

    def heard(self, exit_code: int, is_narrowed: bool) -> RunnerOutput:
        results, problems = list[TestResult](), []
        for path, run in self._runs.items():
            package = self._packages.get(path, Package("", {}))
            results += self._results(package, run)
            has_tests = any(
                name.startswith("Test") and name != "TestMain" for name in package.homes
            )
            is_silent = not run.concluded or (has_tests and not run.outcome and not is_narrowed)
            if run.unbuilt or (run.end is TestOutcome.FAILED and not run.outcome):
                results += (self._broken(path, place, run) for place in package.places)
            elif run.end is TestOutcome.FAILED and not {
                TestOutcome.FAILED,
                TestOutcome.CUT_OFF,
            } & set(run.outcome.values()):
                problems.append(
                    f"{path} fails outside its tests: {brief(run.printed.get('', [])[-4:-1])}"
                )
            elif (
                run.end is not TestOutcome.FAILED
                and run.end is not TestOutcome.SKIPPED
                and is_silent
                and package.homes
            ):
                others_ran = self._orders.in_corner or any(
                    each.outcome for each in self._runs.values()
                )
                if package.may_decline and not run.outcome and others_ran:
                    results += (
                        TestResult(path, TestOutcome.SKIPPED, place) for place in package.places
                    )
                else:
                    problems.append(
                        f"the test program of {path} ended before it had reported its tests"
                    )
        if exit_code and not self._runs and self._build:
            problems.append(f"go ran no tests: {brief(self._build.get('', []))}")
        return RunnerOutput(tuple(results), next(iter(problems), ""))

    def _broken(self, path: str, place: str, run: _Run) -> TestResult:
        if faults := self.faults(run.unbuilt) if run.unbuilt else []:
            return faults[0].failing(place, path)
        said = self._build.get(run.unbuilt, []) + run.printed.get("", [])
        missing = run.unbuilt.partition(" ")[0].rpartition("/")[
            2
        ]  # such as a package that has only tests here
        return unmarked(
            TestResult(path, TestOutcome.FAILED, place, message=brief(said), missing=missing),
            "".join(said),
        )

    def _results(self, package: Package, run: _Run) -> Iterator[TestResult]:
        explained = {
            test.rpartition("/")[0]
            for test, outcome in run.outcome.items()
            if outcome is TestOutcome.FAILED
        }
        for test, outcome in run.outcome.items():
            name, _, params = test.partition("/")
            said = [line for line in run.printed.get(test, []) if not re.match(_FRAMING, line)]
            # A test that fails only because a subtest does is not a second failure.
            if (
                outcome is TestOutcome.FAILED
                and test in explained
                and not re.search(r"_test\.go:\d+: ", "".join(said))
            ):
                outcome = TestOutcome.PASSED
            if (
                not said and outcome is TestOutcome.FAILED
            ):  # a subtest's panic is printed for its parent
                said = [line for line in run.printed.get(name, []) if not re.match(_FRAMING, line)]
            message = brief(
                re.sub(r"^\s*\S+\.go:\d+: ", "", line) for line in _before_the_stack(said)
            )
            # The test itself has a row too, so that it does not stand for a subtest that is gone.
            result = TestResult(
                test, outcome, package.homes.get(name, package.folder), name, f"/{params}"
            )
            yield (
                unmarked(replace(result, message=message), "".join(said))
                if outcome is TestOutcome.FAILED
                else result
            )


def _had_their_turn(run: _Run) -> set[str]:
    """Parallel tests that were waiting when another panicked have not."""
    ended = {
        test
        for test, outcome in run.outcome.items()
        if "/" not in test and outcome is not TestOutcome.CUT_OFF
    }
    culprits = {
        test.partition("/")[0]
        for test, outcome in run.outcome.items()
        if outcome is TestOutcome.FAILED
    }
    return (
        set()
        if run.timed_out
        else ended | culprits
        if culprits
        else {test.partition("/")[0] for test in run.outcome}
    )


def _before_the_stack(lines: list[str]) -> list[str]:
    return lines[
        : next(
            (at for at, line in enumerate(lines) if line.startswith(("goroutine ", "[signal"))),
            None,
        )
    ]


def _summary(run: _Run) -> str:
    """Without -v, go prints one line for a package that passes."""
    own = run.printed.get("", [])
    if run.end is not TestOutcome.FAILED:
        return "".join(own[-1:])
    failed = (
        run.printed.get(test, [])
        for test, outcome in run.outcome.items()
        if outcome in (TestOutcome.FAILED, TestOutcome.CUT_OFF)
    )
    lines = (
        line
        for printed in failed
        for line in sorted(printed, key=lambda line: "--- FAIL" not in line)
    )
    return "".join([*(line for line in lines if not line.startswith("=== ")), *own])
