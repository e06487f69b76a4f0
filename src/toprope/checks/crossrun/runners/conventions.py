"""What a test runner's files are, which can be known without running it."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto


class Role(Enum):
    SOURCE = auto()
    TESTS = auto()  # with their data and helpers
    HARNESS = auto()
    MIXED = auto()  # source whose inline tests changed


class Conventions:
    name: str
    code: tuple[str, ...]  # patterns, as a policy writes them, for the files that it loads as code
    test_modules: tuple[str, ...]  # for files that define tests
    harness: tuple[str, ...] = ()  # for files that are harness as a whole
    # For files that are harness in part, such as a manifest: the keys or sections that are. See `settings_in`.
    settings: Mapping[str, tuple[str, ...]] = {}
    manifests: tuple[
        str, ...
    ] = ()  # for files that a build needs as source, yet are harness in part. See `blend`.
    builds: tuple[str, ...] = ()  # for ignored files that a copy makes anew, and never borrows
    variables: tuple[str, ...] = ()  # environment variables through which it takes options
    builds_all = False  # one file that does not compile stops other files' tests, and any file can reach them

    def is_harmless(self, variable: str, value: str) -> bool:
        """Whether this value of one of `variables` cannot change a result."""
        return not value.strip()

    def merge_manifest(
        self, path: str, source: str, tests: str, exists: Callable[[str], bool]
    ) -> str:
        """One version of a manifest with the harness of another. `exists` knows the files that go with the first."""
        return source

    def harness_among(self, added: Sequence[str], files: Mapping[str, str]) -> list[str]:
        """Those added files that are harness for where they stand among all `files`, whatever their name."""
        return []
