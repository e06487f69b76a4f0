"""Which paths hold tests, judged by their names alone."""

import re

# Folders and files that always go with the tests, in the patterns of a policy.
TEST_FOLDERS = (
    "tests",
    "/test",
    "**/src/test",
    "__tests__",
    "testdata",
    "test_data",
    "test-data",
    "__snapshots__",
    "__mocks__",
    "__fixtures__",
    "*.snap",
    "*.snapshot",
    "*.golden",
)
# Products also give their packages these names, so they go with the tests only if they hold one.
MAYBE_TEST_FOLDERS = r"(?:.*/)?(?:test|specs?|e2e|test[_-][^/]+|[^/]+[_-]tests?)/|testing/"
# Often test data, and sometimes the product's own: these go with the tests unless they are code.
DATA_FOLDERS = ("fixtures", "golden", "goldens", "snapshots", "expected", "cassettes")

_SIGNS_OF_A_TEST = (
    r"(?i:(^|[/._-])(tests?|conftest)[/._-])",
    r"(^|/)(testing|testdata|testsuites?|testcases|unittests?)/",
    r"(^|/)__(snapshots|mocks|fixtures)__/",
    r"(^|/)(src/it|\w+Tests?)/",
    # In Python a "spec" is nearly always the product's.
    r"(?i:(^|[/._-])specs?/|[._-]spec\.|(^|/)spec_helper\.)(?!(.*\.)?py$)",
    r"(Tests?|TestCase|IT)\.\w+$",
    r"Spec\.(kt|scala|groovy|swift|cs|php)$",
    r"(^|/)Test[A-Z]\w*\.(java|kt|scala|groovy)$",
    r"\.(bats|t|feature|snap|snapshot|golden)$",
)
# A regular expression to search a path for. Plugins, which cannot import toprope, are handed it.
# Maven and Gradle keep only the product under src/main, whatever its packages are called.
TEST_PATH = rf"^(?!(.*/)?src/main/).*?({'|'.join(_SIGNS_OF_A_TEST)})"

# Names under which a runner finds a file of tests by itself. The group is the part that is free.
_TEST_FILE_NAMES = (
    r"(?:^|/)test_([^/]*)\.py$",
    r"([^/]*)_test\.(?:py|go)$",
    r"([^/]*)\.(?:test|spec)\.[cm]?[jt]sx?$",
    r"(?:^|/)(?:tests?|__tests__)/([^/]*)\.(?:rs|[cm]?[jt]sx?)$",
    r"([^/]*)Tests?\.java$",
    r"([^/]*)_spec\.rb$",
)


def looks_like_test(path: str) -> bool:
    """Return True if a path from the root is named like a test, a test's helper or its data."""
    return re.search(TEST_PATH, path) is not None


def match_test_file_name(path: str) -> re.Match[str] | None:
    """Match a path that a runner would collect tests from. Group 1 is the free part of its name."""
    for pattern in _TEST_FILE_NAMES:
        found = re.search(pattern, path)
        if found:
            return found
    return None
