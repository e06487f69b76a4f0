"""go test."""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from toprope.checks.crossrun.runners.arguments import value_of, without
from toprope.checks.crossrun.runners.compiled import CompiledRunner, RunnerOutput, StandInConfig
from toprope.checks.crossrun.runners.conventions import HELD, RELEASED
from toprope.checks.crossrun.runners.go import GoConventions
from toprope.checks.crossrun.runners.go.modules import (
    PATIENCE_SECONDS,
    Package,
    blended_module,
    list_packages,
)
from toprope.checks.crossrun.runners.go.output import Transcript
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.runners.stubbing import MOST_ROUNDS, stub_out
from toprope.checks.crossrun.runners.text import text_at
from toprope.system.process import capture, relay
from toprope.values import dataclass

_TAKES_A_VALUE = (
    r"C|p|o|tags|mod|modfile|overlay|pgo|pkgdir|toolexec|exec|vet|compiler|buildmode"
    r"|installsuffix|(asm|gc|gccgo|ld)flags|run|skip|list|bench|benchtime|count|cpu|parallel"
    r"|timeout|shuffle|fuzz(time|minimizetime)?|outputdir|trace|cover(mode|pkg|profile)"
    r"|(cpu|mem|block|mutex)profile(rate|fraction)?"
)
_CHOOSES_FILES = ("tags", "mod", "modfile", "overlay")
_HIDES_TESTS = "run|skip|list|exec|toolexec|overlay|modfile|short|n|c|count=0"
_MAY_HIDE_TESTS = f"{_HIDES_TESTS}|tags|ldflags"
# A block of a coverage profile: package, file, first line, last line and how often it ran.
_PROFILE_BLOCK = r"(?m)^(.+)/(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$"
_WHEN_RELEASED = f'until [ -e "${{0%/*}}/{RELEASED}" ]; do sleep 0.02; done; exec "$@"\n'


def _flag(names: str) -> str:
    """Return a regular expression for each way to spell these flags."""
    return rf"--?(?:test\.)?(?:{names})"


def _has_flag(flags: str, names: str) -> bool:
    return bool(re.search(rf"(^|\s){_flag(names)}\b", flags))


@dataclass(frozen=True)
class _Call:
    """A call of `go test`, whose arguments may stand in any order."""

    program: str
    flags: list[str]
    packages: list[str]
    for_tests: list[str]

    @classmethod
    def parse(cls, program: str, arguments: list[str]) -> "_Call":
        flags: list[str] = []
        packages: list[str] = []
        at = 0
        while at < len(arguments) and arguments[at] not in ("-args", "--args", "--"):
            word = arguments[at]
            # A word after the list of packages is the value of a flag that only the tests know.
            may_be_package = not packages or arguments[at - 1] == packages[-1]
            at += 1
            if may_be_package and not word.startswith("-"):
                packages.append(word)
                continue
            flags.append(word)
            if re.fullmatch(_flag(_TAKES_A_VALUE), word):
                flags += arguments[at : at + 1]
                at += 1
        return cls(program, flags, packages, arguments[at:])

    def value(self, name: str) -> str | None:
        words = [*os.environ.get("GOFLAGS", "").split(), *self.flags, *self.for_tests]
        return value_of(words, _flag(name))

    def has(self, name: str) -> bool:
        return any(re.fullmatch(rf"{_flag(name)}(=true)?", word) for word in self.flags)

    def run(self, packages: Sequence[str], more: Sequence[str], transcript: Transcript) -> int:
        argv = [self.program, "test", *packages, *self.flags, "-json", *more, *self.for_tests]
        return relay(argv, os.environ, transcript.read)


class Go(GoConventions, CompiledRunner):
    program = "go"
    subcommand = r"(-C[ =]\S+ )?test( (?!(.* )?(-c|-h|--?help)( |$))|$)"
    measures_coverage = True

    def is_harmless(self, variable: str, value: str) -> bool:
        return not _has_flag(value, _MAY_HIDE_TESTS)

    def merge_manifest(
        self, path: str, source: str, tests: str, exists: Callable[[str], bool]
    ) -> str:
        return blended_module(path, source, tests, exists)

    def harness_among(self, added: Sequence[str], files: Mapping[str, str]) -> list[str]:
        # A test file that git ignores still runs among the others.
        found = [path for path in added if path.endswith("_test.go") and path not in files]
        # A new go.mod takes the tests below it out of `./...`.
        modules = [path for path in added if path.endswith("/go.mod")]
        if modules:
            old_tests = {path for path in files if path.endswith("_test.go")}.difference(added)
            for module in modules:
                if any(path.startswith(module.removesuffix("go.mod")) for path in old_tests):
                    found.append(module)
        return found

    def is_retry(self, arguments: list[str]) -> bool:
        return "-json" in arguments and any(word.startswith("-test.run=^") for word in arguments)

    def retries(self, launch: Launch) -> bool:
        lines = [" ".join(call.argv) for call in launch.calls]
        return any(re.search(r" --rerun-fails(=| |$)", line) for line in lines)

    def drive(
        self, program: str, arguments: list[str], config: StandInConfig
    ) -> tuple[int, RunnerOutput]:
        os.chdir(value_of(arguments[:3], "--?C") or ".")
        call = _Call.parse(program, without(arguments, valued="--?C")[1:])
        choosing = [f"-{name}={call.value(name)}" for name in _CHOOSES_FILES if call.value(name)]
        packages = list_packages(program, [*choosing, *call.packages], config)
        more = []
        if call.value("count") is None:
            # The test cache trusts the size and mtime of files, and knows nothing of servers.
            more.append("-count=1")
        if Path(config.reports, HELD).exists():
            # Go builds each test program, and hands it to this one to start.
            waiting = Path(config.reports, "exec-when-released")
            waiting.write_text(_WHEN_RELEASED)
            more.append(f"-exec=sh '{waiting}' {call.value('exec') or ''}")
        if config.in_corner:
            return _run_corner(call, packages, config, [*more, "-failfast=false", "-vet=off"])
        return _run_gate(call, packages, config, more)


def _run_gate(
    call: _Call, packages: dict[str, Package], config: StandInConfig, more: list[str]
) -> tuple[int, RunnerOutput]:
    transcript = Transcript(packages, config, call.has("json"), call.has("v"))
    exit_code = call.run(call.packages, more, transcript)
    is_narrowed = any(call.value(name) for name in ("run", "skip", "list"))
    output = transcript.output(exit_code, is_narrowed)
    if output.problem:
        problem = output.problem
    elif exit_code and call.has("failfast"):
        problem = "go test stopped at the first failure"
    elif transcript.interrupted:
        problem = "a panic kept other tests from running"
    else:
        problem = _problem_in_saved_flags(call.program)
    return exit_code, RunnerOutput(output.results, problem)


def _run_corner(
    call: _Call, packages: dict[str, Package], config: StandInConfig, more: list[str]
) -> tuple[int, RunnerOutput]:
    """Run the selected tests until each has had its turn.

    A package runs again after what does not compile is stubbed out, and after a panic, which ends
    all its tests.
    """
    wanted, names = _selected(packages, config)
    if names and call.value("run") is None:
        more.append(f"-run={_exactly(names)}")
    profile = Path(config.reports, f"profile-{os.getpid()}")
    if config.cover:
        more += ["-coverpkg=./...", f"-coverprofile={profile}"]
    pending = []
    if wanted or not packages:
        pending.append((wanted, more, 0))
    worst_exit_code = 0
    output = RunnerOutput()
    while pending:
        paths, flags, rounds = pending.pop()
        named = paths
        if not paths or "command-line-arguments" in paths:  # Go's name for a list of files
            named = call.packages
        transcript = Transcript(packages, config, call.has("json"), call.has("v"))
        exit_code = call.run(named, flags, transcript)
        may_stub = config.in_copy and rounds < MOST_ROUNDS
        if may_stub and stub_out(config.root, transcript.compile_errors()):
            pending.append((transcript.forget_unbuilt(), flags, rounds + 1))
        for path, done in transcript.interrupted.items():
            skip = _exactly(done)
            skipped_so_far = value_of(flags, "-skip") or call.value("skip")
            if skipped_so_far:
                skip = f"{skipped_so_far}|{skip}"
            pending.append(([path], [*flags, f"-skip={skip}"], rounds))
        new = transcript.output(exit_code, is_narrowed=True)
        worst_exit_code = max(worst_exit_code, exit_code)
        output = RunnerOutput(output.results + new.results, output.problem or new.problem)
    if config.cover:
        _write_lcov(profile, packages)
    return worst_exit_code, output


def _selected(packages: Mapping[str, Package], config: StandInConfig) -> tuple[list[str], set[str]]:
    """Return the packages to run, and the names of their tests to run, or no names for all."""
    wanted = []
    names: set[str] = set()
    has_whole_package = False
    for path, package in packages.items():
        selected = package.selected(config.selection)
        if selected is None:
            wanted.append(path)
            has_whole_package = True
        elif selected:
            wanted.append(path)
            names |= selected
    if has_whole_package:
        return wanted, set()
    return wanted, names


def _exactly(names: Collection[str]) -> str:
    return f"^({'|'.join(sorted(names))})$"


def _problem_in_saved_flags(program: str) -> str:
    """Say if `go env -w` has saved options that hide tests. No corner can do without those."""
    if os.environ.get("GOFLAGS"):
        return ""
    printed = capture([program, "env", "-json", "GOFLAGS"], Path.cwd(), PATIENCE_SECONDS).stdout
    flags = json.loads(printed or "{}").get("GOFLAGS", "")
    if not _has_flag(flags, _HIDES_TESTS):
        return ""
    return f"GOFLAGS={flags} is saved in Go's own settings; undo it with `go env -u GOFLAGS`"


def _write_lcov(profile: Path, packages: Mapping[str, Package]) -> None:
    with profile.with_suffix(".lcov").open("w") as lcov:
        for package, file, first, last, count in re.findall(_PROFILE_BLOCK, text_at(profile)):
            folder = package
            if package in packages:
                folder = packages[package].folder
            lcov.write(f"SF:{os.path.join(folder, file)}\n")
            for line in range(int(first), int(last) + 1):
                lcov.write(f"DA:{line},{count}\n")


RUNNER = Go()
