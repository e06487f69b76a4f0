"""What is known of test runners and their files without running anything."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto

# Files among a corner's reports. The first tells its runner to wait for the second.
HELD = "held"
RELEASED = "released"  # holds the selection


class Role(Enum):
    SOURCE = auto()
    TESTS = auto()  # with their data and helpers
    HARNESS = auto()
    MIXED = auto()  # source whose inline tests changed


class Conventions:
    """One runner's command and files. File patterns are written as in a policy."""

    name: str
    # A regular expression for how its command begins, as `normalize_command` spells it.
    command = ""
    # The files that it loads as code.
    code: tuple[str, ...]
    # The files that define tests.
    test_modules: tuple[str, ...]
    # The files that are harness as a whole.
    harness: tuple[str, ...] = ()
    # For files that are harness in part, the keys or sections that are. See `settings_in`.
    settings: Mapping[str, tuple[str, ...]] = {}
    # The files that a build needs as source, yet are harness in part. See `merge_manifest`.
    manifests: tuple[str, ...] = ()
    # The ignored files that a copy builds anew, and never borrows.
    builds: tuple[str, ...] = ()
    # The environment variables through which it takes options.
    variables: tuple[str, ...] = ()
    # The names of the files that make a folder importable, so that it may shadow the runner.
    package_files: tuple[str, ...] = ()
    # The variables that a corner takes over from the gate's run of this runner.
    inherited_variables: tuple[str, ...] = ()
    # A run starts with a build, which may take long. The compiler says which name is missing.
    compiles = False
    # Tests may stand in any file of source, so a result does not make its file a file of tests.
    source_may_hold_tests = False
    # Files of tests use each other's names without importing them.
    tests_share_names = False
    # A corner can start early, and wait before its tests. See early.py.
    can_be_held = False
    # Until it is released, such a corner needs to know only the files of its tests.
    selects_when_released = False

    def is_harmless(self, variable: str, value: str) -> bool:
        """Return True if this value of one of `variables` cannot change a result."""
        return not value.strip()

    def merge_manifest(
        self, path: str, source: str, tests: str, exists: Callable[[str], bool]
    ) -> str:
        """Return the manifest `source` with the harness of its other version, `tests`.

        `exists` knows the files that go with `source`.
        """
        return source

    def harness_among(self, added: Sequence[str], files: Mapping[str, str]) -> list[str]:
        """Return the added files that are harness because of where they stand among `files`."""
        return []


class CompiledConventions(Conventions):
    """The conventions of a runner that builds the whole project before it runs a test."""

    compiles = True
    source_may_hold_tests = True
    tests_share_names = True


class Toolchain:
    """A family of runners, with the tools that install and build for them.

    Commands are regular expressions for how a command begins, as `normalize_command` spells it.
    """

    # Its runners, each by the name of the module in its package that has the `RUNNER`.
    runners: Mapping[str, Conventions]
    # What `init` calls the projects that it knows.
    project_kinds: tuple[str, ...]
    # Manifests, lock files and settings that can change a result, beyond its runners' own.
    project_files: tuple[str, ...] = ()
    # The folders of installed packages, which git ought to ignore.
    environments: tuple[str, ...] = ()
    # The folders in a project where its programs are installed.
    program_folders: tuple[str, ...] = ()
    # Commands that may start a runner in a way that cannot be read from the command.
    may_start: tuple[str, ...] = ()
    # Commands that write to the installed packages, which a copy only borrows.
    installs: tuple[str, ...] = ()
    # Commands that would build an environment of their own in each corner.
    builds_environment: tuple[str, ...] = ()
    # Commands that compile what a runner then runs.
    build_steps: tuple[str, ...] = ()

    def admitting_plugin(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        """Return a command's arguments without the options that would shut the plugin out."""
        return argv
