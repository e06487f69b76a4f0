"""What JavaScript calls things."""

from toprope.checks.crossrun.languages.vocabulary import NEVER, SUFFIX, Vocabulary, words

VOCABULARY = Vocabulary(
    file_reads=words("read readFile readFileSync"),
    source_reads=frozenset(),
    name_queries=words("hasOwn keys"),
    never_asserts=words("Boolean all any abs round format log debug info warn warning"),
    expected_failure=NEVER,
    patch_on_import=r"(?!module\.|exports\.)\w+(\.\w+|\[.*\])+ *=(?!=)|\w.*\.start\(\)",
    import_keywords=("import", "from", "require", "extends"),
    imports_all=NEVER,
    module_file=SUFFIX,
)
