"""Reading what cargo, rustc and the test programs print."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from toprope.checks.crossrun.languages.protocol import ORPHAN
from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.cargo.build import Workspace, home_of, sources_in
from toprope.checks.crossrun.runners.compiled import ProbeConfig, RunnerOutput, brief, text_at
from toprope.checks.crossrun.runners.stubbing import ANOTHER_INTERFACE, Fault, unmarked
from toprope.values import replace

MOST_LINES_KEPT = 200  # of what one test prints

_COLOUR = re.compile(r"\x1b(\[[0-9;]*[mK]|\(B|\]8;.*?\x1b\\)")
_TEST = re.compile(
    r"test (\S+|.+? - .*?\(line \d+\))(?: - (?:should panic|compile fail|compile))? \.\.\. (ignored)?"
)
_TARGET = re.compile(r" +(?:Running (?:unittests )?(.+?\.rs) \((.+)\)|Doc-tests \S+)$")
_ERROR = r"(?m)^error(?:\[(E\d+)\])?: (.*)\n(?:[^\n>]+\n)*? *--> (.+):(\d+):(\d+)$"
_MISSING = (
    r"(?:cannot find [\w ,/]+?|unresolved imports?|no [\w ]+? named|no field|could not find|file not found for module"
    r"|undeclared [\w ]+?|unlinked crate) `(?:[^`]*::)?(\w+)`"
)
_IN_TESTS = r"(^|/)(tests?/|tests?\.rs$)|_tests?\.rs$"


class _Program:
    """One test program's part of the output."""

    def __init__(self, title: str, crate_root: Path | None) -> None:
        self.title, self.crate_root = (
            title,
            crate_root,
        )  # there is none for the examples in documentation
        self.outcome: dict[str, TestOutcome] = {}
        self.printed: dict[str, list[str]] = {}
        self.announced: list[
            int
        ] = []  # there are several where a test starts its own program again
        self.counted: list[int] = []
        self.exited_badly = False
        self._printing: list[str] | None = None
        self._listed: list[str] | None = None

    def read(self, line: str) -> None:
        # Only the last list of failures is the harness's own: a test may print anything.
        if line == "failures:":
            self._listed, self._printing = [], None
        elif summary := re.match(
            r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured", line
        ):
            if self._printing is None:
                self.outcome |= dict.fromkeys(
                    (self._listed or ()) if int(summary[2]) else (), TestOutcome.FAILED
                )
                self.counted.append(sum(map(int, summary.groups())))
                self._listed = None
        elif heading := re.fullmatch(r"---- (.+) stdout ----", line):
            self._printing = self.printed.setdefault(_plain(heading[1]), [])
        elif line == "successes:":
            self._printing = None
        elif self._printing is not None:
            self._printing += [line] * (
                len(self._printing) < MOST_LINES_KEPT or "panicked at" in line
            )
        elif self._listed is not None and line.startswith("    "):
            self._listed.append(_plain(line.strip()))
        elif running := re.fullmatch(r"running (\d+) tests?", line):
            self.announced.append(int(running[1]))
        elif test := _TEST.search(line):
            self.outcome[test[1]] = TestOutcome.SKIPPED if test[2] else TestOutcome.PASSED

    @property
    def is_whole(self) -> bool:
        if not self.crate_root:  # examples are run in up to two batches
            return self.announced == self.counted and sum(self.counted) <= len(self.outcome)
        return (
            bool(self.counted)
            and self.announced[:1] == self.counted[-1:]
            and self.counted[-1] <= len(self.outcome)
        )


class Transcript:
    def __init__(self, workspace: Workspace, orders: ProbeConfig) -> None:
        self._workspace, self._orders = workspace, orders
        self._programs: list[_Program] = []
        self._build: list[str] = []

    def read(self, line: str) -> str:
        """Take in one line, and give back what to print for it."""
        plain = _COLOUR.sub("", line).rstrip("\r\n")
        if target := _TARGET.fullmatch(plain):
            listed = sources_in(Path(f"{target[2].removesuffix('.exe')}.d")) if target[2] else []
            crate_root = self._workspace.root / next(iter(listed), target[1]) if target[2] else None
            self._programs.append(_Program(target[1] or plain.strip(), crate_root))
        elif not self._programs:
            self._build.append(plain)
        elif re.match(r"error: (doc)?test failed, to rerun", plain):
            self._programs[-1].exited_badly = True
        else:
            self._programs[-1].read(plain)
        return line

    @property
    def denies_lints(self) -> bool:
        return any(re.search(r"#!?\[(deny|forbid)\(|`-D [\w-]+`", line) for line in self._build)

    def faults(self) -> list[Fault]:
        found = []
        for _, message, path, line, column in (
            re.findall(_ERROR, "\n".join(self._build)) if not self._programs else ()
        ):
            file = self._orders.inside(self._workspace.root / path)
            if file.endswith(".rs"):
                in_tests = bool(re.search(_IN_TESTS, file))
                found.append(
                    Fault(file, int(line), int(column), message, _missing(message), in_tests)
                )
        return found

    def heard(self, exit_code: int, goes_on: bool) -> RunnerOutput:
        place = self._orders.inside(self._workspace.root)
        if faults := self.faults():
            problem = "" if self._orders.in_corner else "the tests do not compile"
            return RunnerOutput(
                (faults[0].failing(place, f"{faults[0].file} (does not compile)"),), problem
            )
        if not self._programs and exit_code:
            errors = [line for line in self._build if line.startswith("error")]
            return RunnerOutput(
                problem=f"cargo ran no tests: {brief(errors[:1] or self._build[-1:])}"
            )
        results, problems = list[TestResult](), []
        for program in self._programs:
            if program.is_whole:
                results += self._results(program)
            elif program.crate_root and not program.announced and self._workspace.has_own_harness:
                outcome, file = (
                    TestOutcome.FAILED if program.exited_badly else TestOutcome.PASSED,
                    self._orders.inside(program.crate_root),
                )
                results.append(TestResult(program.title, outcome, file, "main"))
            else:
                problems.append(
                    f"the test program of {program.title} ended before it had reported its tests"
                )
        if not goes_on and any(program.exited_badly for program in self._programs):
            problems.append("cargo stopped at the first test program that failed")
        return RunnerOutput(tuple(results), next(iter(problems), ""))

    def _results(self, program: _Program) -> Iterator[TestResult]:
        ordinals = Counter[tuple[Path, str]]()
        for test in sorted(
            program.outcome, key=lambda test: int(re.sub(r".*\(line (\d+)\)$|.+", r"0\1", test))
        ):
            file, name = (
                home_of(program.crate_root, test) if program.crate_root else self._example(test)
            )
            ordinals[file, name] += 1
            row = f" #{ordinals[file, name]}" * (ordinals[file, name] > 1)
            result = TestResult(test, program.outcome[test], self._orders.inside(file), name, row)
            yield (
                self._explained(result, program.printed.get(test, []))
                if result.outcome is TestOutcome.FAILED
                else result
            )

    def _example(self, test: str) -> tuple[Path, str]:
        """An example is known by the item that it documents, since its line moves with every edit above it."""
        file, _, item = re.sub(r" ?\(line \d+\)$", "", test).partition(" -")
        while (plain := re.sub(r"<[^<>]*>", "", item)) != item:
            item = plain
        if ORPHAN in item:
            item = item.rpartition(ORPHAN)[2].replace("__", "::")
        # Only the item and its type: a module's name is another wherever the file is moved.
        *owners, name = item.strip().split("::")
        return self._workspace.root / file, "::".join(
            ["doc", *(o for o in owners if o[:1].isupper()), name]
        )

    def _explained(self, result: TestResult, printed: list[str]) -> TestResult:
        text = "\n".join(printed)
        if "Couldn't compile the test" in text and (error := re.search(_ERROR, text)):
            return replace(
                result, message=error[2], missing=_missing(error[2]) or ANOTHER_INTERFACE
            )
        panic = re.search(
            r"(?s)panicked at (.+?):(\d+):\d+:\n(.*?)(?:\nstack backtrace:|\nnote: run with|\Z)",
            text,
        )
        if not panic:
            return unmarked(replace(result, message=brief(printed[-6:])), text)
        lines = (
            text_at(self._workspace.root / panic[1]).split("\n")
            if not result.name.startswith("doc::")
            else []
        )
        at = "".join(lines[int(panic[2]) - 1 : int(panic[2])]).strip()
        return unmarked(
            replace(result, message=brief(panic[3].split("\n")), expected=at * at.endswith(";")),
            text,
        )


def _plain(name: str) -> str:
    return re.sub(r" - (should panic|compile fail|compile)$", "", name)


def _missing(message: str) -> str:
    found = re.search(_MISSING, message)
    return found[1] if found else ""
