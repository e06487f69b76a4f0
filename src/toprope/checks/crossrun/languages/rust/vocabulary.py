"""What Rust calls things."""

from toprope.checks.crossrun.languages.patterns import (
    AS_ALIAS,
    BRACED_METHOD,
    CAPITALIZED_CONSTANT,
    FIELD,
    NEVER,
    QUOTED_STRING,
    READ_CALL,
)
from toprope.checks.crossrun.languages.vocabulary import Vocabulary, words

_ROUTINES = "fn|struct|enum|trait|type|mod"
_DECLARED_GLOBAL = (
    r"(?m)^(?:(?:pub|pub\(\w+\)|default|async|unsafe|const) +)*"
    r"(?:fn|struct|enum|trait|type|const|static) +(\w+)"
)
_DOC_COMMENT = r"//[/!](?: #)?"

VOCABULARY = Vocabulary(
    built_ins=words("len set range sorted print"),
    assertion_call=r"(?i)_?(assert|expect(?!ed)|approx|equal$|error$)",
    never_asserts=words("all any abs round format log debug info warn println eprintln dbg"),
    file_reads=words("read read_to_string"),
    source_reads=frozenset(),
    name_queries=frozenset(),
    starts_a_program=words("subprocess Command exec spawn"),
    routine=rf"\b(?:{_ROUTINES}) +(\w+)",
    definition=rf"\b(?:{_ROUTINES}|const|let|static) +(\w+)",
    methods=(BRACED_METHOD,),
    global_names=(_DECLARED_GLOBAL,),
    constant=CAPITALIZED_CONSTANT,
    local_variable=r"(?m)^[ \t]+(?:(?:let|const|mut) +)*(\w+) *= ",
    fields=(FIELD,),
    import_keywords=("use", "mod"),
    imports_all=r"::\*",
    import_alias=AS_ALIAS,
    relative_import=NEVER,
    runner_import=NEVER,
    module_file=r"(/(mod|lib|main))?\.\w+$",
    expected_failure=NEVER,
    patch_on_import=NEVER,
    opens_a_file=rf"{READ_CALL}|include_str!",
    string=QUOTED_STRING,
    before_code_string=NEVER,
    member_access=r"\.|::",
    after_function_name=r"\s*[(=<]",
    ignored_in_example=rf"{_DOC_COMMENT}(?: +use [^;]*;)?|\b[a-z_]\w*::",
)
