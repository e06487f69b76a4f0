"""What Python calls things."""

from toprope.checks.crossrun.languages.patterns import (
    AS_ALIAS,
    ASSIGNS_A_MEMBER,
    CAPITALIZED_CONSTANT,
    FIELD,
    NEVER,
    OPEN_CALL,
    QUOTED_STRING,
    READ_CALL,
    SUFFIX,
    UNINDENTED_ASSIGNMENT,
)
from toprope.checks.crossrun.languages.vocabulary import Vocabulary, words

_DEFINITION = r"\b(?:def|class|type) +(\w+)"

VOCABULARY = Vocabulary(
    built_ins=words("len str int list dict set tuple range sorted isinstance repr print"),
    assertion_call=r"(?i)_?(assert|expect(?!ed)|raises|approx|warns|equal$|error$|fatal$)",
    never_asserts=words(
        "bool all any type float abs round format __import__ log debug info warn warning pprint"
    ),
    file_reads=words("read read_text readlines"),
    source_reads=words("getsource"),
    name_queries=words("hasattr getattr dir vars callable find_spec import_module signature keys"),
    starts_a_program=words("subprocess runpy Popen check_output system Command exec spawn"),
    routine=_DEFINITION,
    definition=_DEFINITION,
    methods=(),
    global_names=(rf"(?m)^(?:async +)?{_DEFINITION}", UNINDENTED_ASSIGNMENT),
    constant=CAPITALIZED_CONSTANT,
    local_variable=r"(?m)^[ \t]+(\w+) *:?= ",
    fields=(FIELD, r"\bdef +\w+\(([^)]*)\)"),
    import_keywords=("import", "from"),
    imports_all=r" import \*",
    import_alias=AS_ALIAS,
    relative_import=NEVER,
    runner_import=r"(?m)^(import|from) _?pytest\b",
    module_file=SUFFIX,
    expected_failure=r"(?i)xfail|expectedFailure",
    patch_on_import=rf"{ASSIGNS_A_MEMBER}|setattr\(|\w.*\.start\(\)",
    opens_a_file=READ_CALL,
    string=QUOTED_STRING,
    before_code_string=(
        rf"\b(?:patch(?:\.\w+)?|\w*attr|\w*[mM]ock|spy|import\w*){OPEN_CALL}|\bparametrize\($"
    ),
    member_access=r"\.",
    after_function_name=r"\s*[(=\[]",
    ignored_in_example=NEVER,
)
