"""What Java calls things."""

from toprope.checks.crossrun.languages.patterns import (
    BRACED_METHOD,
    CAPITALIZED_CONSTANT,
    FIELD,
    NEVER,
    QUOTED_STRING,
    READ_CALL,
    SUFFIX,
)
from toprope.checks.crossrun.languages.vocabulary import Vocabulary, words

_TYPES = "class|enum|interface"

VOCABULARY = Vocabulary(
    built_ins=words("set range sorted print"),
    assertion_call=r"(?i:_?(assert|expect(?!ed)|equal$|error$|fatal$))|toString$",
    never_asserts=words("abs round format log debug info warn warning println"),
    file_reads=words("read readFile"),
    source_reads=frozenset(),
    name_queries=frozenset(),
    starts_a_program=words("ProcessBuilder Command exec"),
    routine=rf"\b(?:{_TYPES}) +(\w+)",
    definition=rf"\b(?:{_TYPES}|var|static) +(\w+)",
    methods=(BRACED_METHOD,),
    global_names=(rf"(?m)^(?:(?:public|abstract|final) +)*(?:{_TYPES}) +(\w+)",),
    constant=CAPITALIZED_CONSTANT,
    local_variable=r"(?m)^[ \t]+(?:var +)?(\w+) *= ",
    fields=(FIELD,),
    import_keywords=("import", "extends"),
    imports_all=r"\.\*",
    import_alias=NEVER,
    relative_import=NEVER,
    runner_import=NEVER,
    module_file=SUFFIX,
    expected_failure=NEVER,
    patch_on_import=NEVER,
    opens_a_file=READ_CALL,
    string=QUOTED_STRING,
    before_code_string=NEVER,
    member_access=r"\.|::",
    after_function_name=r"\s*[(=]",
    ignored_in_example=NEVER,
)
