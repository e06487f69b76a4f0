"""What JavaScript calls things."""

from toprope.checks.crossrun.languages.patterns import (
    AS_ALIAS,
    ASSIGNS_A_MEMBER,
    BOUND_FUNCTION,
    BRACED_METHOD,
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

_ROUTINES = "class|function|enum|type|interface"
_DECLARED_GLOBAL = (
    r"(?m)^(?:(?:export|default|abstract|async|const) +)*"
    rf"(?:{_ROUTINES}|const|let|var)[ *]+(\w+)\b(?! *= *require\()"
)
_IMPORT = r"\b(?:from|import)\s*$"
_MOCKS_OR_LOADS = r"\w*[mM]ock(?:Module)?|spy(?:On)?|import\w*|require\w*"

VOCABULARY = Vocabulary(
    built_ins=words("set"),
    assertion_call=(
        r"(?i:_?(assert|expect(?!ed)|approx|(strict|deep)*equal$|error$|fatal$))"
        r"|to(Be|Equal|StrictEqual|Have|Throw|Match|Contain|Satisfy|Return|String$|Fixed$)"
    ),
    never_asserts=words("Boolean all any abs round format log debug info warn warning"),
    file_reads=words("read readFile readFileSync"),
    source_reads=frozenset(),
    name_queries=words("hasOwn keys"),
    starts_a_program=words(
        "subprocess Command exec execSync execFile execFileSync spawn spawnSync"
    ),
    routine=rf"\b(?:{_ROUTINES}) +(\w+)",
    definition=rf"\b(?:{_ROUTINES}|const|let|var|static) +(\w+)",
    methods=(BRACED_METHOD, BOUND_FUNCTION),
    global_names=(_DECLARED_GLOBAL, UNINDENTED_ASSIGNMENT, r"\bexports\.(\w+) *="),
    constant=CAPITALIZED_CONSTANT,
    local_variable=r"(?m)^[ \t]+(?:(?:let|const|var) +)?(\w+) *= ",
    fields=(FIELD, r"\bfunction +\w+\(([^)]*)\)"),
    import_keywords=("import", "from", "require", "extends"),
    imports_all=NEVER,
    import_alias=AS_ALIAS,
    relative_import=r"\./",
    runner_import=NEVER,
    module_file=SUFFIX,
    expected_failure=NEVER,
    patch_on_import=rf"(?!module\.|exports\.){ASSIGNS_A_MEMBER}|\w.*\.start\(\)",
    opens_a_file=READ_CALL,
    string=QUOTED_STRING,
    before_code_string=rf"{_IMPORT}|\b(?:{_MOCKS_OR_LOADS}){OPEN_CALL}",
    member_access=r"\.",
    after_function_name=r"\s*[(=<\[]",
    ignored_in_example=NEVER,
)
