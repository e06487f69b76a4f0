"""What Python calls things."""

from toprope.checks.crossrun.languages.vocabulary import SUFFIX, Vocabulary, words

VOCABULARY = Vocabulary(
    file_reads=words("read read_text readlines"),
    source_reads=words("getsource"),
    name_queries=words("hasattr getattr dir vars callable find_spec import_module signature keys"),
    never_asserts=words(
        "bool all any type float abs round format __import__ log debug info warn warning pprint"
    ),
    expected_failure=r"(?i)xfail|expectedFailure",
    patch_on_import=r"\w+(\.\w+|\[.*\])+ *=(?!=)|setattr\(|\w.*\.start\(\)",
    import_keywords=("import", "from"),
    imports_all=r" import \*",
    module_file=SUFFIX,
)
