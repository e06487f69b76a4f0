"""The vocabulary for a file of no known language: what the common languages say, all at once."""

from toprope.checks.crossrun.languages.patterns import (
    AS_ALIAS,
    ASSIGNS_A_MEMBER,
    BOUND_FUNCTION,
    BRACED_METHOD,
    CAPITALIZED_CONSTANT,
    FIELD,
    OPEN_CALL,
    QUOTED_STRING,
    READ_CALL,
    RECEIVER,
    UNINDENTED_ASSIGNMENT,
)
from toprope.checks.crossrun.languages.vocabulary import Vocabulary, words

_ROUTINES = "def|class|fn|func|function|struct|enum|trait|type|interface|mod"
_DECLARED_GLOBAL = (
    r"(?m)^(?:(?:export|default|pub|pub\(\w+\)|public|abstract|final|async|unsafe|const) +)*"
    r"(?:def|class|fn|func|function|struct|enum|trait|type|interface|const|let|var|static)"
    r"[ *]+(\w+)\b(?! *= *require\()"
)
_IMPORT = r"\b(?:from|import(?: +[\w.]+)?)\s*$"
_MOCKS_OR_LOADS = r"patch(?:\.\w+)?|\w*attr|\w*[mM]ock(?:Module)?|spy(?:On)?|import\w*|require\w*"

GENERAL = Vocabulary(
    built_ins=words("len str int list dict set tuple range sorted isinstance repr print"),
    assertion_call=(
        r"(?i:_?(assert|expect(?!ed)|raises|approx|warns|(strict|deep)*equal$|errorf?$|fatalf?$))"
        r"|to(Be|Equal|StrictEqual|Have|Throw|Match|Contain|Satisfy|Return|String$|Fixed$)"
    ),
    never_asserts=words(
        "bool all any type float abs round format __import__ Boolean "
        "log debug info warn warning pprint println eprintln dbg Log Logf Print Printf Println"
    ),
    file_reads=words("read read_text readlines readFileSync readFile read_to_string ReadFile"),
    source_reads=words("getsource"),
    name_queries=words(
        "hasattr getattr dir vars callable find_spec import_module signature hasOwn keys"
    ),
    starts_a_program=words(
        "subprocess runpy Popen check_output system Command ProcessBuilder "
        "exec execSync execFile execFileSync spawn spawnSync"
    ),
    routine=rf"\b(?:{_ROUTINES}) +{RECEIVER}(\w+)",
    definition=rf"\b(?:{_ROUTINES}|const|let|var|static) +{RECEIVER}(\w+)",
    methods=(BRACED_METHOD, BOUND_FUNCTION),
    global_names=(_DECLARED_GLOBAL, UNINDENTED_ASSIGNMENT, r"\bexports\.(\w+) *="),
    constant=CAPITALIZED_CONSTANT,
    local_variable=r"(?m)^[ \t]+(?:(?:let|const|var|mut) +)*(\w+) *:?= ",
    fields=(FIELD, r"\b(?:def|function) +\w+\(([^)]*)\)"),
    import_keywords=("import", "from", "require", "use", "mod", "extends"),
    imports_all=r"(?: import |::|\.)\*",
    import_alias=AS_ALIAS,
    relative_import=r"\./",
    runner_import=r"(?m)^(import|from) _?pytest\b",
    module_file=r"(/(mod|lib|main))?\.\w+$",
    expected_failure=r"(?i)xfail|expectedFailure",
    patch_on_import=rf"(?!module\.|exports\.){ASSIGNS_A_MEMBER}|setattr\(|\w.*\.start\(\)",
    opens_a_file=rf"{READ_CALL}|include_str!",
    string=QUOTED_STRING,
    before_code_string=rf"{_IMPORT}|\b(?:{_MOCKS_OR_LOADS}){OPEN_CALL}",
    member_access=r"\.|::",
    after_function_name=r"\s*[(=<\[]",
    ignored_in_example=r"//[/!](?: #)?(?: +use [^;]*;)?|\b[a-z_]\w*::",
)
