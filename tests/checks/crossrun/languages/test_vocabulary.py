"""What every language's vocabulary must be, for the judges to use it."""

import re
import subprocess
import sys

import pytest

from toprope.checks.crossrun.languages import _MODULES, vocabulary_of
from toprope.checks.crossrun.languages.general import GENERAL

PATHS = [f"a.{suffixes[0]}" for suffixes in _MODULES.values()]


def test_only_a_file_of_no_known_language_has_the_general_vocabulary():
    assert vocabulary_of("Cart.kt") is GENERAL
    assert vocabulary_of("Makefile") is GENERAL
    assert [path for path in PATHS if vocabulary_of(path) is GENERAL] == []


def test_no_vocabulary_needs_a_parser():
    program = (
        "import sys\n"
        "sys.modules['tree_sitter'] = None\n"
        "from toprope.checks.crossrun.languages import vocabulary_of\n"
        "print(len([vocabulary_of(path) for path in sys.argv[1:]]))\n"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, *PATHS], text=True)
    assert int(printed) == len(PATHS)


@pytest.mark.parametrize("path", [*PATHS, "Cart.kt"])
def test_patterns_capture_what_their_users_expect(path):
    vocabulary = vocabulary_of(path)
    capture_a_name = [
        vocabulary.routine,
        vocabulary.definition,
        vocabulary.constant,
        vocabulary.local_variable,
        *vocabulary.methods,
        *vocabulary.global_names,
        *vocabulary.fields,
    ]
    assert [each for each in capture_a_name if re.compile(each).groups > 1] == []
    assert re.compile(vocabulary.import_alias).groups in (0, 2)
    parts_of_patterns = [
        vocabulary.string,
        vocabulary.before_code_string,
        vocabulary.member_access,
        vocabulary.after_function_name,
        vocabulary.ignored_in_example,
        vocabulary.imports_all,
    ]
    assert [each for each in parts_of_patterns if re.compile(f"a(?:{each})").groups] == []


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.lua"])
def test_a_patch_is_told_from_a_long_chain_of_lookups(path):
    lookups = "rows" + "[0].cells" * 60
    assert re.match(vocabulary_of(path).patch_on_import, f"{lookups} = 1")
    assert not re.match(vocabulary_of(path).patch_on_import, f"{lookups} == 1")
