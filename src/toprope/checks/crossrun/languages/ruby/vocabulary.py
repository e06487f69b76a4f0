"""What Ruby and RSpec call things."""

from toprope.checks.crossrun.languages.patterns import (
    CAPITALIZED_CONSTANT,
    NEVER,
    QUOTED_STRING,
    SUFFIX,
)
from toprope.checks.crossrun.languages.vocabulary import Vocabulary, words

_ROUTINE = r"(?:def +(?:self\.)?|(?:class|module) +(?:\w+::)*)"
_ATTRIBUTES = r"\battr_(?:reader|writer|accessor)\b"
_MATCHERS = (
    "eq|eql|equal|be|match|match_array|include|contain_exactly|cover|satisfy|all|output"
    "|raise_error|raise_exception|throw_symbol|start_with|end_with|respond_to|change|receive"
)
_CHAINED = "to|not_to|to_not|should|should_not|is_expected|and|or|by|from|of|with"

VOCABULARY = Vocabulary(
    built_ins=words("subject described_class let new each map to_s to_a to_h lambda proc"),
    assertion_call=(rf"assert|refute|expect(?!ed)|(be|have|yield|an?)_|({_MATCHERS}|{_CHAINED})$"),
    never_asserts=words("puts print p pp warn format inspect sleep"),
    file_reads=words("read readlines binread foreach"),
    source_reads=words("source source_location"),
    name_queries=words(
        "respond_to respond_to? const_defined? method_defined? instance_methods methods constants"
    ),
    starts_a_program=words("system spawn exec popen popen3 capture2 capture2e capture3 Open3"),
    routine=rf"\b{_ROUTINE}(\w+)",
    definition=rf"(?m)(?:\b{_ROUTINE}|{_ATTRIBUTES} +:|^[ \t]*(?=[A-Z]\w* *=[^=~]))(\w+)",
    methods=(rf"{_ATTRIBUTES} +:(\w+)", r"\b(?:alias|alias_method|define_method)[ (]+:?(\w+)"),
    global_names=(r"\b(?:class|module) +(?:\w+::)*(\w+)", r"(?m)^def +(\w+)"),
    constant=CAPITALIZED_CONSTANT,
    local_variable=r"(?m)^[ \t]+([a-z_]\w*) *= ",
    fields=(r"\b(\w+):(?!:)", r"@(\w+)", rf"{_ATTRIBUTES}(.*)", r"\bdef +[\w.?!]+\(([^)]*)\)"),
    import_keywords=("require", "require_relative", "load"),
    # A file that is required gives all its names.
    imports_all=r"""(?:\.rb)?["']""",
    import_alias=NEVER,
    relative_import=NEVER,
    runner_import=r"""(?m)^\s*require[ (]+["']rspec\b""",
    module_file=SUFFIX,
    expected_failure=r"^\s*pending\b",
    patch_on_import=r"[A-Z][\w:]*\.(prepend|include|class_eval|define_method|configure)\b",
    opens_a_file=r"\b(?:File|IO)\.(?:read\w*|binread|foreach|open)\b|\.load_file\b",
    string=QUOTED_STRING,
    before_code_string=r"\b(?:require\w*|load|stub_const|\w+_double)[ (]+$",
    member_access=r"\.|::",
    after_function_name=r"[?!=]?(?:\s*[(;=]|[ \t]*(?:\n|$))",
    ignored_in_example=NEVER,
)
