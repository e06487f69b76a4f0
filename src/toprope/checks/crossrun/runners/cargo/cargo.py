"""cargo test: unit tests in source files, integration tests, and examples in documentation."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.outline import Outline
from toprope.checks.crossrun.runners.cargo import CargoConventions
from toprope.checks.crossrun.runners.cargo.build import Workspace, find_workspace
from toprope.checks.crossrun.runners.cargo.manifest import blended_manifest
from toprope.checks.crossrun.runners.cargo.output import Transcript
from toprope.checks.crossrun.runners.compiled import (
    CompiledRunner,
    ProbeConfig,
    RunnerOutput,
    text_at,
    without,
)
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.runners.stubbing import MOST_ROUNDS, mend
from toprope.system.process import relay

_CHANGES_BEHAVIOUR = (
    r"--cfg|--test|--extern|debug.assertions|overflow.checks|panic|opt-level|(^|\s)-O\b|(^|\s)@"
)
_CHOOSES_TARGETS = r"--(lib|doc|all-targets|(bin|example|test)s?|bench(es)?)(=.*)?"
_SERVES_OTHER_FILES = r"#!?\[cfg\([^\]]*\btest\b.*?\](?!\s*mod \w+ *\{)"
_VALUED = (
    r"-[pjFZC]|--(package|exclude|features|jobs|target(-dir)?|profile|manifest-path|config|color|bin|example|test|bench"
    r"|message-format|lockfile-path|skip|test-threads|format|logfile)"
)


class Cargo(CargoConventions, CompiledRunner):
    program = "cargo"
    subcommand = r"(\+\S+ )?((--config|--color|-Z) \S+ |-\S+ )*t(est)?( (?!(.* )?(--no-run|--list|--help|-h)( |$))|$)"
    runs_in_place = False  # sccache is a daemon; and kept builds rely on a copy's new file times
    keeps_builds = True

    def is_harmless(self, variable: str, value: str) -> bool:
        if variable.endswith("FLAGS"):
            return not re.search(_CHANGES_BEHAVIOUR, value)
        return not value.strip() or value.endswith("sccache")

    def merge_manifest(
        self, path: str, source: str, tests: str, exists: Callable[[str], bool]
    ) -> str:
        folder = path.removesuffix("Cargo.toml")
        return blended_manifest(
            source, tests, lambda member: exists(os.path.normpath(f"{folder}{member}/Cargo.toml"))
        )

    def instrument(self, launch: Launch) -> Launch:
        if launch.in_copy:  # the command's other steps must not build where the gate does either
            builds = str(launch.lasting / "cargo")
            launch = launch.setting(CARGO_TARGET_DIR=builds, CARGO_BUILD_BUILD_DIR=builds)
        return super().instrument(launch)

    def drive(
        self, program: str, arguments: list[str], orders: ProbeConfig
    ) -> tuple[int, RunnerOutput]:
        own, for_tests = _split(arguments)
        # Only at its usual verbosity does cargo name each test and the program that holds it.
        own = without(own, r"-q|--quiet|-v+|--verbose")
        for_tests = without(for_tests, "-q|--quiet", "--format")
        env = {**os.environ, "CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false"}
        if orders.in_corner:
            own, for_tests = _for_corner(own, for_tests, orders)
        if orders.in_copy:
            offline = ["--offline"] * bool({"--frozen", "--offline"} & set(own))
            own = (
                without(own, "--locked|--frozen|--offline", "--target-dir|--message-format")
                + offline
            )
        workspace = find_workspace(program, own)
        if orders.in_copy:
            env |= workspace.build_elsewhere(orders)
        else:
            workspace.forget_stale_builds(workspace.target)
        return _until_it_builds(
            [program, *own, *["--"] * bool(for_tests), *for_tests], env, workspace, orders
        )


def _until_it_builds(
    argv: list[str], env: dict[str, str], workspace: Workspace, orders: ProbeConfig
) -> tuple[int, RunnerOutput]:
    for _ in range(MOST_ROUNDS):
        transcript = Transcript(workspace, orders)
        exit_code = relay(argv, env, transcript.read)
        if not (orders.in_copy and (faults := transcript.faults())):
            break
        # Tests of one version leave imports and functions of the other unused, which a crate may deny.
        if transcript.denies_lints and "--cap-lints" not in (flags := env.get("RUSTFLAGS", "")):
            env["RUSTFLAGS"] = f"{flags} --cap-lints=warn"
        elif not mend(orders.root, faults):
            break
    return exit_code, transcript.heard(exit_code, goes_on="--no-fail-fast" in argv)


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    at = arguments.index("--") if "--" in arguments else len(arguments)
    return arguments[:at], arguments[at + 1 :]


def _for_corner(
    own: list[str], for_tests: list[str], orders: ProbeConfig
) -> tuple[list[str], list[str]]:
    """Go on after a failure, and leave out what is not asked for. What the gate leaves out stays out."""
    own = [*without(own, "--no-fail-fast"), "--no-fail-fast"]
    for_tests = without(for_tests, "--no-?capture|--show-output")
    if orders.selection is None:
        return own, for_tests
    asked = {
        file: (text_at(Path(orders.root, file)), names) for file, names in orders.selection.items()
    }
    if not all(file.endswith(".rs") for file in asked):
        return own, for_tests
    has_examples = any(
        any(name.startswith("doc::") for name in names)
        if names
        else re.search(r"```|~~~|(///|//!)     |doc *=", text)
        for text, names in asked.values()
    )
    if has_examples:
        return own, for_tests
    if not any(re.fullmatch(_CHOOSES_TARGETS, word) for word in own):
        own.append("--tests")
    is_filtered = len(without([*own, *for_tests], r"[-+].*", _VALUED)) > 1 or "--exact" in for_tests
    return own, for_tests + ([] if is_filtered else _filters(asked))


def _filters(asked: Mapping[str, tuple[str, Sequence[str]]]) -> list[str]:
    """Parts of names that match at least the tests asked for; none where the files may define or serve others."""
    filters: set[str] = set()
    for file, (text, names) in asked.items():
        outline = None if names else language_of(file).outline(text)
        if not names and (
            not outline or _may_generate_tests(outline) or re.search(_SERVES_OTHER_FILES, text)
        ):
            return []
        modules = (
            f"{name}::" for name in re.findall(r"\bmod +(\w+) *;", text) if "tests" in file + name
        )
        filters.update(names or (*(outline.tests if outline else ()), *modules))
    return sorted(filters) if len(filters) < 500 else []


def _may_generate_tests(outline: Outline) -> bool:
    return any(re.match(r"[\w:]*(# \[.*?\] )*(\w+ :: )*\w+ !", s.form) for s in outline.statements)


RUNNER = Cargo()
