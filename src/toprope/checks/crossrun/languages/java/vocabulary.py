"""What Java calls things."""

from toprope.checks.crossrun.languages.vocabulary import NEVER, SUFFIX, Vocabulary, words

VOCABULARY = Vocabulary(
    file_reads=words("read readFile"),
    source_reads=frozenset(),
    name_queries=frozenset(),
    never_asserts=words("abs round format log debug info warn warning println"),
    expected_failure=NEVER,
    patch_on_import=NEVER,
    import_keywords=("import", "extends"),
    imports_all=r"\.\*",
    module_file=SUFFIX,
)
