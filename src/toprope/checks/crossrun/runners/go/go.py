"""go test."""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from toprope.checks.crossrun.runners.compiled import (
    CompiledRunner,
    ProbeConfig,
    RunnerOutput,
    text_at,
    value_of,
    without,
)
from toprope.checks.crossrun.runners.go import GoConventions
from toprope.checks.crossrun.runners.go.modules import Package, blended_module, list_packages
from toprope.checks.crossrun.runners.go.output import Transcript
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.runners.stubbing import MOST_ROUNDS, mend
from toprope.system.process import capture, relay
from toprope.values import dataclass

_VALUED = (
    r"C|p|o|tags|mod|modfile|overlay|pgo|pkgdir|toolexec|exec|vet|compiler|buildmode|installsuffix|(asm|gc|gccgo|ld)flags"
    r"|run|skip|list|bench|benchtime|count|cpu|parallel|timeout|shuffle|fuzz(time|minimizetime)?|outputdir|trace"
    r"|cover(mode|pkg|profile)|(cpu|mem|block|mutex)profile(rate|fraction)?"
)
_CHOOSES_FILES = "tags|mod|modfile|overlay"
_HIDES_TESTS = r"(^|\s)--?(test\.)?(run|skip|list|exec|toolexec|overlay|modfile|short|tags|ldflags|n|c|count=0)\b"


def _flag(names: str) -> str:
    return rf"--?(?:test\.)?(?:{names})"


@dataclass(frozen=True)
class _Call:
    """The arguments of `go test`, which may stand in any order."""

    flags: list[str]
    packages: list[str]
    for_tests: list[str]

    @classmethod
    def of(cls, arguments: list[str]) -> "_Call":
        flags, packages, at = list[str](), list[str](), 0
        while at < len(arguments) and arguments[at] not in ("-args", "--args", "--"):
            word = arguments[at]
            # A word after the list of packages is the value of a flag that only the tests know.
            is_package = not word.startswith("-") and (
                not packages or arguments[at - 1] == packages[-1]
            )
            taken = arguments[at : at + 1 + bool(re.fullmatch(_flag(_VALUED), word))]
            (packages if is_package else flags).extend(taken)
            at += len(taken)
        return cls(flags, packages, arguments[at:])

    def value(self, name: str) -> str | None:
        return value_of(
            [*os.environ.get("GOFLAGS", "").split(), *self.flags, *self.for_tests], _flag(name)
        )

    def has(self, name: str) -> bool:
        return any(re.fullmatch(rf"{_flag(name)}(=true)?", word) for word in self.flags)

    def argv(self, program: str, packages: Sequence[str], more: Sequence[str]) -> list[str]:
        return [program, "test", *packages, *self.flags, "-json", *more, *self.for_tests]


class Go(GoConventions, CompiledRunner):
    program = "go"
    subcommand = r"(-C[ =]\S+ )?test( (?!(.* )?(-c|-h|--?help)( |$))|$)"
    measures_coverage = True

    def is_harmless(self, variable: str, value: str) -> bool:
        return not re.search(_HIDES_TESTS, value)

    def merge_manifest(
        self, path: str, source: str, tests: str, exists: Callable[[str], bool]
    ) -> str:
        return blended_module(path, source, tests, exists)

    def harness_among(self, added: Sequence[str], files: Mapping[str, str]) -> list[str]:
        """A new go.mod takes the tests below it out of `./...`, and an ignored test file runs among the others."""
        folders = [path.removesuffix("go.mod") for path in added if path.endswith("/go.mod")]
        old = (
            {path for path in files if path.endswith("_test.go")}.difference(added)
            if folders
            else ()
        )
        ignored = [path for path in added if path.endswith("_test.go") and path not in files]
        return ignored + [
            f"{folder}go.mod" for folder in folders if any(path.startswith(folder) for path in old)
        ]

    def is_retry(self, arguments: list[str]) -> bool:
        return "-json" in arguments and any(word.startswith("-test.run=^") for word in arguments)

    def retries(self, launch: Launch) -> bool:
        words = [word for call in launch.calls for word in call.argv]
        return any(re.fullmatch(r"--rerun-fails(=.*)?", word) for word in words)

    def drive(
        self, program: str, arguments: list[str], orders: ProbeConfig
    ) -> tuple[int, RunnerOutput]:
        os.chdir(value_of(arguments[:3], "--?C") or ".")
        call = _Call.of(without(arguments, "(?!)", "--?C")[1:])
        choosing = [
            f"-{name}={value}" for name in _CHOOSES_FILES.split("|") if (value := call.value(name))
        ]
        packages = list_packages(program, [*choosing, *call.packages], orders)
        # The test cache goes by the size and mtime of the files that a test reads, and knows nothing of servers.
        more = ["-count=1"] * (call.value("count") is None)
        if orders.in_corner:
            return _in_corner(
                program, call, packages, orders, [*more, "-failfast=false", "-vet=off"]
            )
        transcript = Transcript(packages, orders, call.has("json"), call.has("v"))
        exit_code = relay(call.argv(program, call.packages, more), os.environ, transcript.read)
        heard = transcript.heard(
            exit_code, is_narrowed=any(call.value(name) for name in ("run", "skip", "list"))
        )
        stopped = "go test stopped at the first failure" * bool(exit_code and call.has("failfast"))
        panicked = "a panic kept other tests from running" * bool(transcript.interrupted)
        return exit_code, RunnerOutput(
            heard.results, heard.problem or stopped or panicked or _saved_flags(program)
        )


def _in_corner(
    program: str, call: _Call, packages: dict[str, Package], orders: ProbeConfig, more: list[str]
) -> tuple[int, RunnerOutput]:
    """Run again after stubbing out what does not compile, and after a panic, which ends all tests of its package."""
    wanted = {
        path: names
        for path, each in packages.items()
        if (names := each.selected(orders.selection)) != set()
    }
    if call.value("run") is None and wanted and None not in wanted.values():
        more.append(f"-run={_exactly({name for names in wanted.values() for name in names or ()})}")
    if orders.cover:
        more += ["-coverpkg=./...", f"-coverprofile={orders.reports}/profile-{os.getpid()}"]
    runs = [(list(wanted), more, 0)] if wanted or not packages else []
    worst, heard = 0, RunnerOutput()
    while runs:
        paths, flags, rounds = runs.pop()
        named = call.packages if not paths or "command-line-arguments" in paths else paths
        transcript = Transcript(packages, orders, call.has("json"), call.has("v"))
        exit_code = relay(call.argv(program, named, flags), os.environ, transcript.read)
        if orders.in_copy and rounds < MOST_ROUNDS and mend(orders.root, transcript.faults()):
            runs.append((transcript.forget_unbuilt(), flags, rounds + 1))
        for path, done in transcript.interrupted.items():
            skip = "|".join(
                filter(None, (value_of(flags, "-skip") or call.value("skip"), _exactly(done)))
            )
            runs.append(([path], [*flags, f"-skip={skip}"], rounds))
        new = transcript.heard(exit_code, is_narrowed=True)
        worst, heard = (
            max(worst, exit_code),
            RunnerOutput(heard.results + new.results, heard.problem or new.problem),
        )
    if orders.cover:
        _write_lcov(Path(orders.reports, f"profile-{os.getpid()}"), packages)
    return worst, heard


def _exactly(names: Collection[str]) -> str:
    return f"^({'|'.join(sorted(names))})$"


def _saved_flags(program: str) -> str:
    """`go env -w` keeps options outside the repository, where no corner can do without them."""
    if os.environ.get("GOFLAGS"):
        return ""
    flags = json.loads(
        capture([program, "env", "-json", "GOFLAGS"], Path.cwd(), 600).stdout or "{}"
    ).get("GOFLAGS", "")
    hides = re.search(_HIDES_TESTS.replace("|tags|ldflags", ""), flags)
    return (
        f"GOFLAGS={flags} is saved in Go's own settings; undo it with `go env -u GOFLAGS`"
        if hides
        else ""
    )


def _write_lcov(profile: Path, packages: Mapping[str, Package]) -> None:
    blocks = re.findall(r"(?m)^(.+)/(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$", text_at(profile))
    with profile.with_suffix(".lcov").open("w") as lcov:
        for package, file, first, last, count in blocks:
            lines = "".join(f"DA:{line},{count}\n" for line in range(int(first), int(last) + 1))
            lcov.write(
                f"SF:{os.path.join(packages[package].folder if package in packages else package, file)}\n{lines}"
            )


RUNNER = Go()
