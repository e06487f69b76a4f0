"""The vocabulary for a file of no known language: what the common languages say, all at once."""

from toprope.checks.crossrun.languages.vocabulary import Vocabulary, words

GENERAL = Vocabulary(
    file_reads=words("read read_text readlines readFileSync readFile read_to_string ReadFile"),
    source_reads=words("getsource"),
    name_queries=words(
        "hasattr getattr dir vars callable find_spec import_module signature hasOwn keys"
    ),
    never_asserts=words(
        "bool all any type float abs round format __import__ Boolean "
        "log debug info warn warning pprint println eprintln dbg Log Logf Print Printf Println"
    ),
    expected_failure=r"(?i)xfail|expectedFailure",
    patch_on_import=r"(?!module\.|exports\.)\w+(\.\w+|\[.*\])+ *=(?!=)|setattr\(|\w.*\.start\(\)",
    import_keywords=("import", "from", "require", "use", "mod", "extends"),
    imports_all=r"(?: import |::|\.)\*",
    module_file=r"(/(mod|lib|main))?\.\w+$",
)
