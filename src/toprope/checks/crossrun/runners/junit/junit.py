"""Any command that writes JUnit XML where its gate's `junit` key says. A corner runs the whole command."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from toprope.checks.crossrun.results import Report, TestResult, told_apart
from toprope.checks.crossrun.runners.junit import JUnitConventions
from toprope.checks.crossrun.runners.junit.builds import blended_gradle, blended_pom
from toprope.checks.crossrun.runners.junit.names import Names
from toprope.checks.crossrun.runners.junit.repeats import with_tries_joined
from toprope.checks.crossrun.runners.junit.xml import read_cases
from toprope.checks.crossrun.runners.protocol import Launch, Runner
from toprope.checks.crossrun.runners.stubbing import MOST_ROUNDS, Fault, mend
from toprope.core.globs import matcher
from toprope.core.test_paths import looks_like_test
from toprope.system.errors import Refusal
from toprope.system.output import printable
from toprope.system.process import Finished

_JAVAC = (
    r"(?m)^(?:\[ERROR\] )?(?!\[)(\S.*?\.java):(?:\[(\d+),(\d+)\] (?:error: )?|(\d+): error: )"
    r"(.*)((?:\n(?!.*\.java:).*){0,3})"
)
_STOPPED = (
    r"The forked VM terminated|There was a timeout in the fork|(?m:^\[INFO\] .* \.+ SKIPPED$)"
)
_HIDES_TESTS = r"-D(\S*[sS]kip|(it\.)?test=|\S*[gG]roups|surefire|failsafe|junit)|(^|\s)(-da|-disableassertions|-pl|-P)"


class JUnit(JUnitConventions, Runner):
    runs_in_place = False  # Gradle, sbt and mvnd hand their work to a daemon

    def is_harmless(self, variable: str, value: str) -> bool:
        return not re.search(
            r"(^|\s)(-[etP]|--(ex|tag|pat|req))" if variable == "SPEC_OPTS" else _HIDES_TESTS, value
        )

    def merge_manifest(
        self, path: str, source: str, tests: str, exists: Callable[[str], bool]
    ) -> str:
        if not path.endswith(".xml"):
            return blended_gradle(source, tests)
        folder = path.removesuffix("pom.xml")
        return blended_pom(
            source, tests, lambda module: exists(os.path.normpath(f"{folder}{module}/pom.xml"))
        )

    def instrument(self, launch: Launch) -> Launch:
        (launch.reports / "earlier.json").write_text(json.dumps(_reports(launch)))
        if not launch.in_corner:
            return launch
        # Else a failure in one module keeps the tests of the next from running.
        return launch.setting(
            MAVEN_OPTS=f"{launch.env.get('MAVEN_OPTS', '')} -Dmaven.test.failure.ignore=true"
        )

    def collect(self, launch: Launch, finished: Finished) -> Report:
        for _ in range(MOST_ROUNDS * launch.in_copy):
            if not (finished.exit_code and mend(str(launch.root), _faults(launch, finished))):
                break
            finished = launch.run(launch.gate.timeout_seconds)
        try:
            results = self._results(launch)
        except Refusal as refusal:
            faults = _faults(launch, finished) if launch.in_corner and finished.exit_code else []
            return (
                Report.of([faults[0].failing("", faults[0].file)])
                if faults
                else Report.of([], refusal.message)
            )
        if finished.exit_code and _stopped_early(launch, finished):
            return Report.of(results, "the build stopped before all its tests had run")
        return Report.of(results)

    def _results(self, launch: Launch) -> list[TestResult]:
        earlier, now = json.loads((launch.reports / "earlier.json").read_text()), _reports(launch)
        if not (written := [path for path, stamp in now.items() if earlier.get(path) != stamp]):
            left = (
                "; what is there is from an earlier run, so have the command run its tests every time"
                * bool(now)
            )
            raise Refusal(f"it wrote no report to {launch.gate.junit}{left}")
        reports = {
            path: cases
            for path in written
            if (cases := read_cases(launch.root / path, path)) is not None
        }
        if not reports:
            raise Refusal(f"{written[0]} is not a JUnit report: it has no <testsuite>")
        names = Names(launch.root, matcher(self.code))
        results: list[TestResult] = []
        orphaned: list[TestResult] = []
        for path, cases in reports.items():
            own = with_tries_joined([names.result(case, path) for case in cases], path, launch.root)
            results += told_apart(result for result in own if result.file)
            orphaned += [result for result in own if not result.file]
        # Without a file, nothing shows that the same name in two reports is the same test.
        return results + told_apart(orphaned)


def _stopped_early(launch: Launch, finished: Finished) -> bool:
    # The reports of the modules that were built say nothing of one that does not compile.
    return bool(re.search(_STOPPED, printable(finished.output)) or _faults(launch, finished))


def _reports(launch: Launch) -> dict[str, str]:
    """The files that the gate's pattern matches, each with what changes when it is written."""
    pattern = os.path.normpath(launch.gate.junit)
    top = launch.root / re.sub(r"[^/]*[*?\[{].*", "", pattern)
    matches, found = matcher([f"./{pattern}"]), [top] * top.is_file()
    for folder, inner, files in os.walk(top):
        inner[:] = [name for name in inner if name not in (".git", "node_modules")]
        paths = (
            Path(folder, name)
            for name in files
            if name.endswith(".xml") or top != launch.root / pattern
        )
        found += [path for path in paths if matches(_named(path, launch).lstrip("/"))]
    stamps = {_named(path, launch): path.stat() for path in sorted(found) if path.is_file()}
    return {path: f"{status.st_ino} {status.st_ctime_ns}" for path, status in stamps.items()}


def _named(path: Path, launch: Launch) -> str:
    return str(path).removeprefix(f"{launch.root}/")


def _faults(launch: Launch, finished: Finished) -> list[Fault]:
    """javac's errors, as it prints them or as Maven does."""
    found = []
    for path, line, column, plain_line, message, more in re.findall(
        _JAVAC, printable(finished.output)
    ):
        file = _named(launch.root / path, launch)
        named = re.search(r"symbol: +\w+ (\w+)|package \S*?(\w+) does not exist", message + more)
        missing = named[1] or named[2] if named else ""
        in_tests = looks_like_test(file)
        found.append(
            Fault(
                file,
                int(line or plain_line),
                int(column or 0),
                f"{message} {missing}",
                missing,
                in_tests,
            )
        )
    return found


RUNNER = JUnit()
