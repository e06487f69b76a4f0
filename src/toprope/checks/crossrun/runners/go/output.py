"""Reading the events of `go test -json`, and printing them as plain `go test` would."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.compiled import RunnerOutput, StandInConfig
from toprope.checks.crossrun.runners.go.modules import Package
from toprope.checks.crossrun.runners.stubbing import CompileError, explain_stub
from toprope.checks.crossrun.runners.text import brief
from toprope.values import replace

MOST_LINES_KEPT = 200  # of what one test prints

_ENDS = {"pass": TestOutcome.PASSED, "fail": TestOutcome.FAILED, "skip": TestOutcome.SKIPPED}
_BAD_OUTCOMES = (TestOutcome.FAILED, TestOutcome.CUT_OFF)
_ERROR = r"(?m)^(?:vet: )?(\S.*?\.go):(\d+):(\d+): (.*)"
_MISSING = (
    r"undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)|unknown field (\w+)"
    r"|undeclared name: (\w+)"
    r"|(?:provides package|providing package|^package|could not import) \S*?(\w+)(?:[;: ]|$)"
)
_FRAMING = r"\s*(=== (RUN|PAUSE|CONT|NAME|ATTR)|--- (PASS|FAIL|SKIP):)"


class _Run:
    """The events of one package."""

    def __init__(self) -> None:
        self.outcomes: dict[str, TestOutcome] = {}
        self.printed: dict[str, list[str]] = {}  # by test; the package's own lines have no name
        self.end: TestOutcome | None = None
        self.unbuilt = ""  # the import path of what did not build
        self.concluded = False  # the test program printed its own last word
        self.timed_out = False

    def take(self, action: str, test: str, output: str) -> None:
        if action == "output":
            self._take_output(test, output)
        elif not test:
            self.end = _ENDS.get(action, self.end)
        elif self.outcomes.get(test) is TestOutcome.FAILED:
            return  # with -count it runs again, and the failure stands
        elif action == "run":
            self.outcomes[test] = TestOutcome.CUT_OFF
        elif action in _ENDS:
            self.outcomes[test] = _ENDS[action]

    def _take_output(self, test: str, output: str) -> None:
        lines = self.printed.setdefault(test, [])
        lines.append(output)
        half = MOST_LINES_KEPT // 2
        del lines[half:-half]
        if output.startswith("panic: test timed out"):
            self.timed_out = True
        if test:
            return
        if output in ("PASS\n", "FAIL\n"):
            self.concluded = True
        if not self.unbuilt and re.search(r"^FAIL\s.*\[(build|setup) failed\]$", output):
            self.unbuilt = output.split()[1]

    def own_lines(self, test: str) -> list[str]:
        """Return what a test printed, without the lines that go puts around it."""
        return [line for line in self.printed.get(test, []) if not re.match(_FRAMING, line)]

    def failed_tests(self) -> list[str]:
        return [test for test, outcome in self.outcomes.items() if outcome is TestOutcome.FAILED]


class Transcript:
    """The output of one run of `go test`."""

    def __init__(
        self, packages: Mapping[str, Package], config: StandInConfig, as_json: bool, verbose: bool
    ) -> None:
        self._packages = packages
        self._config = config
        self._as_json = as_json
        self._verbose = verbose
        self._runs: dict[str, _Run] = {}
        # By the import path that was built. Before Go 1.24 that is not said, and is empty.
        self._build_lines: dict[str, list[str]] = {}

    def read(self, line: str) -> str:
        """Take in one line, and return what to print for it."""
        try:
            event = json.loads(line)
            action = event["Action"]
        except (ValueError, KeyError, TypeError):
            self._build_lines.setdefault("", []).append(line)
            return line
        test = event.get("Test", "")
        shown: str = event.get("Output", "")
        if action.startswith("build-"):
            self._build_lines.setdefault(event.get("ImportPath", ""), []).append(shown)
        else:
            run = self._runs.setdefault(event.get("Package", ""), _Run())
            run.unbuilt = event.get("FailedBuild", run.unbuilt)
            if not test.startswith("Benchmark"):
                run.take(action, test, shown)
                if not self._verbose:
                    shown = _quiet_output(run, action, test)
        if self._as_json:
            return line
        return shown

    def compile_errors(self, built: str | None = None) -> list[CompileError]:
        """Return the errors in building one import path, or all of them."""
        text = ""
        for name, lines in self._build_lines.items():
            if built is None or name in (built, ""):
                text += "".join(lines)
        errors = []
        for path, line, column, message in re.findall(_ERROR, text):
            file = self._config.from_root(os.path.abspath(path))
            missing = _missing_name(message)
            in_tests = file.endswith("_test.go")
            errors.append(CompileError(file, int(line), int(column), message, missing, in_tests))
        return errors

    def forget_unbuilt(self) -> list[str]:
        """Drop and return the packages that did not build, which are to have another try."""
        unbuilt = [path for path, run in self._runs.items() if run.unbuilt]
        for path in unbuilt:
            del self._runs[path]
        self._build_lines = {}
        return unbuilt

    @property
    def interrupted(self) -> dict[str, set[str]]:
        """The packages that a test brought down, each with the tests that had their turn."""
        found = {}
        for path, run in self._runs.items():
            if run.end is TestOutcome.FAILED and not run.concluded and not run.timed_out:
                done = _had_their_turn(run)
                if done:
                    found[path] = done
        return found

    def output(self, exit_code: int, is_narrowed: bool) -> RunnerOutput:
        """Return the results. `is_narrowed` says that a package may have had no test to run."""
        results: list[TestResult] = []
        problems = []
        for path, run in self._runs.items():
            package = self._packages.get(path, Package("", {}))
            results += _results(package, run)
            has_failed = run.end is TestOutcome.FAILED
            if run.unbuilt or (has_failed and not run.outcomes):
                results += [self._broken(path, place, run) for place in package.places]
            elif has_failed:
                if not any(outcome in _BAD_OUTCOMES for outcome in run.outcomes.values()):
                    cause = brief(run.printed.get("", [])[-4:-1])
                    problems.append(f"{path} fails outside its tests: {cause}")
            elif _ended_silently(package, run, is_narrowed):
                if self._has_declined(package, run):
                    for place in package.places:
                        results.append(TestResult(path, TestOutcome.SKIPPED, place))
                else:
                    problems.append(
                        f"the test program of {path} ended before it had reported its tests"
                    )
        if exit_code and not self._runs and self._build_lines:
            problems.append(f"go ran no tests: {brief(self._build_lines.get('', []))}")
        return RunnerOutput(tuple(results), next(iter(problems), ""))

    def _has_declined(self, package: Package, run: _Run) -> bool:
        """Return True if a package's TestMain chose to run no test, while other packages ran."""
        if not package.may_decline or run.outcomes:
            return False
        return self._config.in_corner or any(other.outcomes for other in self._runs.values())

    def _broken(self, path: str, place: str, run: _Run) -> TestResult:
        """Return the result of a package that failed before any test."""
        if run.unbuilt:
            errors = self.compile_errors(run.unbuilt)
            if errors:
                return errors[0].as_result(place, path)
        lines = self._build_lines.get(run.unbuilt, []) + run.printed.get("", [])
        # With no error to show, what did not build is absent, or has only tests in this corner.
        import_path = run.unbuilt.partition(" ")[0]
        missing = import_path.rpartition("/")[2]
        result = TestResult(path, TestOutcome.FAILED, place, message=brief(lines), missing=missing)
        return explain_stub(result, "".join(lines))


def _ended_silently(package: Package, run: _Run, is_narrowed: bool) -> bool:
    """Return True if a package with test files ended without the reports that were due."""
    if run.end is TestOutcome.SKIPPED or not package.files_by_test:
        return False
    if not run.concluded:
        return True
    return package.has_tests and not run.outcomes and not is_narrowed


def _results(package: Package, run: _Run) -> Iterator[TestResult]:
    with_failed_subtest = {test.rpartition("/")[0] for test in run.failed_tests()}
    for test, outcome in run.outcomes.items():
        name, _, subtest = test.partition("/")
        lines = run.own_lines(test)
        # A test that fails only because a subtest does is not a second failure.
        has_own_failure = re.search(r"_test\.go:\d+: ", "".join(lines))
        if outcome is TestOutcome.FAILED and test in with_failed_subtest and not has_own_failure:
            outcome = TestOutcome.PASSED
        file = package.files_by_test.get(name, package.folder)
        # The test itself has params too, so that it does not stand for a subtest that is gone.
        result = TestResult(test, outcome, file, name, f"/{subtest}")
        if outcome is TestOutcome.FAILED:
            lines = lines or run.own_lines(name)  # a subtest's panic is printed for its parent
            result = explain_stub(replace(result, message=_message(lines)), "".join(lines))
        yield result


def _message(lines: list[str]) -> str:
    """Return what a failed test printed before any stack, without the places in its file."""
    kept = []
    for line in lines:
        if line.startswith(("goroutine ", "[signal")):
            break
        kept.append(re.sub(r"^\s*\S+\.go:\d+: ", "", line))
    return brief(kept)


def _missing_name(message: str) -> str:
    found = re.search(_MISSING, message)
    if found:
        return "".join(found.groups(""))
    return ""


def _had_their_turn(run: _Run) -> set[str]:
    """Return the tests that need not run again after a panic."""
    done = {test.partition("/")[0] for test in run.failed_tests()}
    if not done:  # any of those that started may be to blame
        return {test.partition("/")[0] for test in run.outcomes}
    for test, outcome in run.outcomes.items():
        # Those that were cut off are parallel tests, which were waiting.
        if "/" not in test and outcome is not TestOutcome.CUT_OFF:
            done.add(test)
    return done


def _quiet_output(run: _Run, action: str, test: str) -> str:
    """Return what go prints for an event without -v: only a summary at a package's end."""
    if test or action not in _ENDS:
        return ""
    own = run.printed.get("", [])
    if run.end is not TestOutcome.FAILED:
        return "".join(own[-1:])
    lines = []
    for name, outcome in run.outcomes.items():
        if outcome in _BAD_OUTCOMES:
            printed = [line for line in run.printed.get(name, []) if not line.startswith("=== ")]
            lines += sorted(printed, key=lambda line: "--- FAIL" not in line)
    return "".join([*lines, *own])
