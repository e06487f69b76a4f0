"""What Rust calls things."""

from toprope.checks.crossrun.languages.vocabulary import NEVER, Vocabulary, words

VOCABULARY = Vocabulary(
    file_reads=words("read read_to_string"),
    source_reads=frozenset(),
    name_queries=frozenset(),
    never_asserts=words("all any abs round format log debug info warn println eprintln dbg"),
    expected_failure=NEVER,
    patch_on_import=NEVER,
    import_keywords=("use", "mod"),
    imports_all=r"::\*",
    module_file=r"(/(mod|lib|main))?\.\w+$",
)
