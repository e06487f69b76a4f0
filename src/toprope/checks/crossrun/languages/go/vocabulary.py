"""What Go calls things."""

from toprope.checks.crossrun.languages.vocabulary import NEVER, SUFFIX, Vocabulary, words

VOCABULARY = Vocabulary(
    file_reads=words("ReadFile readFile read"),
    source_reads=frozenset(),
    name_queries=frozenset(),
    never_asserts=words("bool any println Log Logf Print Printf Println"),
    expected_failure=NEVER,
    patch_on_import=NEVER,
    import_keywords=("import",),
    imports_all=NEVER,
    module_file=SUFFIX,
)
