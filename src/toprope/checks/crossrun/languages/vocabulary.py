"""The words and patterns by which the cross-run's heuristics read a language without parsing it."""

from toprope.values import dataclass

NEVER = r"(?!)"  # the pattern for something that a language does not have
SUFFIX = r"\.\w+$"


@dataclass(frozen=True)
class Vocabulary:
    """What one language calls things. A function is known by the last part of its name."""

    # Functions that read a file.
    file_reads: frozenset[str]
    # Functions that return the source text of their argument.
    source_reads: frozenset[str]
    # Functions that ask whether a name exists, without running what it names.
    name_queries: frozenset[str]
    # Common functions that cannot be a helper that asserts, such as those that print.
    never_asserts: frozenset[str]
    # Searched for in a line of source: it makes a running test an expected failure.
    expected_failure: str
    # Matched at the start of a line of source: it changes another module as this one loads.
    patch_on_import: str
    # The words that come before a module's name on a line that imports it.
    import_keywords: tuple[str, ...]
    # What follows a module's name where all its names are imported, up to and with the star.
    imports_all: str
    # The end of a file's path that is no part of its module's name.
    module_file: str


def words(text: str) -> frozenset[str]:
    """Return the words of a list that is written with spaces between them."""
    return frozenset(text.split())
