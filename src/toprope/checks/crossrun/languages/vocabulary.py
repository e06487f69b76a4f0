"""The words and patterns by which the cross-run's heuristics read a language without parsing it."""

from toprope.values import dataclass


@dataclass(frozen=True)
class Vocabulary:
    """What one language calls things.

    A function is known by the last part of its name. A `str` is a regular expression, and is
    `patterns.NEVER` for something that the language does not have.
    """

    # --- What a test calls ---

    # Built-in functions that tests often call, and that are no part of the source.
    built_ins: frozenset[str]
    # Matched at the start of a function's name: it belongs to an assertion.
    assertion_call: str
    # Common functions that cannot be a helper that asserts, such as those that print.
    never_asserts: frozenset[str]
    # Functions that read a file.
    file_reads: frozenset[str]
    # Functions that return the source text of their argument.
    source_reads: frozenset[str]
    # Functions that ask whether a name exists, without running what it names.
    name_queries: frozenset[str]
    # Functions, classes and modules that start another program.
    starts_a_program: frozenset[str]

    # --- What a file defines. Each pattern captures the name in its only group. ---

    # A function, type or module, at any depth.
    routine: str
    # The same, or a declared variable or constant.
    definition: str
    # What can be called on a value, where `routine` does not find it.
    methods: tuple[str, ...]
    # What another file can use by its name alone.
    global_names: tuple[str, ...]
    # A constant, at any depth.
    constant: str
    # A variable inside a function.
    local_variable: str
    # Fields, keys and parameters. The group may hold several names.
    fields: tuple[str, ...]

    # --- Imports and modules ---

    # The words that come before a module's name on a line that imports it.
    import_keywords: tuple[str, ...]
    # What follows a module's name where all its names are imported, up to and with the star.
    imports_all: str
    # A name that is imported under another. It captures the original and then the alias.
    import_alias: str
    # Searched for in the form of an import: the importer names what it takes from a project's file.
    relative_import: str
    # Searched for in a file: it imports the test runner.
    runner_import: str
    # The end of a file's path that is no part of its module's name.
    module_file: str

    # --- What a line of source does ---

    # Searched for: it makes a running test an expected failure.
    expected_failure: str
    # Matched at the start: it changes another module as this one loads.
    patch_on_import: str
    # Searched for: it opens a file to read it.
    opens_a_file: str

    # --- Punctuation. These become parts of larger patterns: no flags and no capturing groups. ---

    # A string on one line, with its quote marks.
    string: str
    # The end of the text before a string that names code, such as a module or a mock's target.
    before_code_string: str
    # What stands between a value or module and the name of its member.
    member_access: str
    # What follows a function's name where it is defined.
    after_function_name: str
    # What moving an item changes in a fenced example of its documentation.
    ignored_in_example: str


def words(text: str) -> frozenset[str]:
    """Return the words of a list that is written with spaces between them."""
    return frozenset(text.split())
