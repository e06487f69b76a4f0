"""What Go calls things."""

from toprope.checks.crossrun.languages.patterns import (
    BRACED_METHOD,
    CAPITALIZED_CONSTANT,
    FIELD,
    NEVER,
    QUOTED_STRING,
    READ_CALL,
    RECEIVER,
    SUFFIX,
)
from toprope.checks.crossrun.languages.vocabulary import Vocabulary, words

VOCABULARY = Vocabulary(
    built_ins=words("len int print"),
    assertion_call=r"(?i)_?(assert|expect(?!ed)|approx|(deep)?equal$|errorf?$|fatalf?$)",
    never_asserts=words("bool any println Log Logf Print Printf Println"),
    file_reads=words("ReadFile readFile read"),
    source_reads=frozenset(),
    name_queries=frozenset(),
    starts_a_program=words("exec Command"),
    routine=rf"\b(?:func|type) +{RECEIVER}(\w+)",
    definition=rf"\b(?:func|type|const|var) +{RECEIVER}(\w+)",
    methods=(BRACED_METHOD,),
    global_names=(r"(?m)^(?:func|type|const|var) +(\w+)",),
    constant=CAPITALIZED_CONSTANT,
    local_variable=r"(?m)^[ \t]+(?:(?:const|var) +)?(\w+) *:?= ",
    fields=(FIELD,),
    import_keywords=("import",),
    imports_all=NEVER,
    import_alias=NEVER,
    relative_import=r"\./",
    runner_import=NEVER,
    module_file=SUFFIX,
    expected_failure=NEVER,
    patch_on_import=NEVER,
    opens_a_file=READ_CALL,
    string=QUOTED_STRING,
    before_code_string=r"\bimport(?: +[\w.]+)?\s*$",
    member_access=r"\.",
    after_function_name=r"\s*[(=\[]",
    ignored_in_example=NEVER,
)
