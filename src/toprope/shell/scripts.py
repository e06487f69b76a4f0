"""Finding the script files that a step runs: directly, or through a shell or an interpreter."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

from toprope.shell import shell
from toprope.shell.expansion import Expansion, Line
from toprope.shell.files import ANY_FOLDER, Script, inside, is_pattern, pattern_inside
from toprope.shell.walk import Step, shell_operand
from toprope.shell.wrappers import INTERPRETER, program

_OTHER_INTERPRETERS = ("tsx", "ts-node", "pwsh")
_INTERPRETER_VARIABLE = r"\$\{?\w*(PYTHON|NODE|SHELL|BASH)\w*\}?"
_PRELOADS = ("-r", "--require", "--import", "--loader")
_VALUE_OPTIONS = ("-W", "-X", "-o", "-O", *_PRELOADS)
_SCRIPT_ENDINGS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_VARIABLE = r"\$(?:\w+|\{[^{}]*\})"
_OWN_FOLDER = r"""\$\(dirname "?\$\{?(0|BASH_SOURCE[^)"]*)\}?"?\)"""
_PATTERN_FOR_TESTS = r"(?i)(^|[/._-])(tests?|specs?)[/._-]"
_NAME_OF_ONE_TEST = r"test_.+|.+[_.](test|spec)\.\w+"


def follow_scripts(expansion: Expansion, step: Step, script_folder: str) -> Iterator[Line]:
    """Record the scripts that a step runs, and yield the text of those that a shell reads."""
    for word, is_shell in _script_words(step.argv):
        path = inside(step.folder, word)
        if path and step.is_turn and not _without_tests(expansion, "", [path]):
            continue
        if path:
            yield from _follow_script(expansion, step, word, path, is_shell)
        is_outside = word.startswith(("/", "~", "$HOME/", "${HOME}/"))
        if is_outside or expansion.files.text(path) is not None:
            continue
        if is_shell or word.endswith(_SCRIPT_ENDINGS) or word.startswith("$"):
            for candidate in _candidates(expansion, step, word, is_shell, script_folder):
                yield from _follow_script(expansion, step.as_guess(), word, candidate, is_shell)


def module_of(argv: Sequence[str]) -> str:
    """Return the module that `python -m` runs, or nothing for any other command."""
    if "-m" not in argv or not _is_interpreter(program(argv)):
        return ""
    operand = _operand(argv)
    if ("-m", operand) in pairwise(argv):
        return operand
    return ""


def _script_words(argv: list[str]) -> Iterator[tuple[str, bool]]:
    """Yield each word that may name a script, and whether a shell is told to read it."""
    module = module_of(argv)
    # `python -m` looks in the current folder first. The cross-run judges what shadows a runner.
    if module and module not in ("pytest", "unittest") and re.fullmatch(r"\w+(\.\w+)*", module):
        for ending in (".py", "/__main__.py"):
            yield module.replace(".", "/") + ending, False
    if "/" in argv[0] or argv[0].endswith(_SCRIPT_ENDINGS):
        yield argv[0], False

    name = program(argv)
    if name in (*shell.SHELLS, "source", "."):
        operand, is_line = shell_operand(argv)
        if operand and not is_line:
            yield operand, True
    elif _is_interpreter(name):
        if not module and name != "bun":  # bun is read as a package manager
            yield from _interpreted(argv)
    elif "$" in name and re.fullmatch(_INTERPRETER_VARIABLE, name) and "-m" not in argv:
        yield from _interpreted(argv)  # as in `$PYTHON check.py`


def _is_interpreter(name: str) -> bool:
    return name in _OTHER_INTERPRETERS or bool(re.fullmatch(INTERPRETER, name))


def _interpreted(argv: list[str]) -> Iterator[tuple[str, bool]]:
    for option, value in pairwise(argv):
        if option in _PRELOADS and value.startswith("."):
            yield value, False
    if argv[1:2] not in (["-c"], ["-e"], ["test"]) and "--test" not in argv:
        yield _operand(argv), False


def _operand(argv: Sequence[str]) -> str:
    """Return an interpreter's first argument that is neither an option nor an option's value."""
    for before, word in pairwise(argv):
        if word.startswith(("-", "+")):
            continue
        if before not in _VALUE_OPTIONS and not re.fullmatch(r"-[a-z]+o", before):
            return word
    return ""


def _candidates(
    expansion: Expansion, step: Step, word: str, is_shell: bool, script_folder: str
) -> list[str]:
    """Return the files that may be meant by a pattern, or by a path with a variable in it."""
    files = expansion.files
    pattern = pattern_inside(step.folder, word)
    if pattern and is_pattern(pattern):
        paths = _without_tests(expansion, pattern, files.find(pattern))
        expansion.matches[pattern] = paths
        if step.argv[0] in ("source", "."):  # a new file here runs inside the gate's own shell
            expansion.scripts[pattern] = Script(pattern, "\n".join(paths))
        return paths

    paths = []
    ending = re.split(_VARIABLE, word)[-1]
    if "$" not in word or ending.startswith("/"):
        for folder in (step.folder, script_folder, "."):
            path = inside(folder, ending.lstrip("/"))
            if path:
                paths.append(path)
    is_a_script = is_shell or word.endswith(_SCRIPT_ENDINGS)
    if "$" not in word or not is_a_script or any(map(files.text, paths)):
        return paths

    name = re.sub(_VARIABLE, "*", word.rpartition("/")[2])
    if name == "activate":  # of a virtual environment
        return paths
    if name.startswith("*"):
        expansion.doubts.append("it runs a script whose name is worked out as it runs")
        return paths
    found = files.find(ANY_FOLDER + name)
    if is_pattern(name):
        found = _without_tests(expansion, name, found)
    return [*paths, *found]


def _without_tests(expansion: Expansion, pattern: str, paths: Sequence[str]) -> list[str]:
    """Return those scripts, found by a pattern or listed in a loop, that belong to the gate.

    Honest work edits tests and the code that they source, and the cross-run judges that. A step
    that is only called test, such as ci/test.sh under ci/*.sh, is no test.
    """
    kept = []
    for path in paths:
        is_test = (
            re.search(_PATTERN_FOR_TESTS, pattern)
            or re.fullmatch(_NAME_OF_ONE_TEST, posixpath.basename(path))
            or expansion.is_under_test(path)
        )
        if is_test:
            expansion.test_patterns.add(pattern or path)
        else:
            kept.append(path)
    return kept


def _follow_script(
    expansion: Expansion, step: Step, word: str, path: str, is_shell: bool
) -> Iterator[Line]:
    is_again = not expansion.is_first(path, step)
    if path not in expansion.scripts:
        expansion.scripts[path] = Script.whole(path, expansion.files.read)
    text = expansion.scripts[path].text
    if not text or not (is_shell or _is_shell_script(path, text)):
        return
    operands = []
    if word in step.argv:
        operands = step.argv[step.argv.index(word) + 1 :]
    if not expansion.is_first((path, step.folder, *operands), step):
        return
    expansion.shell_scripts.add(path)
    own_folder = posixpath.relpath(posixpath.dirname(f"/{path}"), f"/{step.folder}")
    text = re.sub(r'"\$@"|\$[@*]', lambda _: shlex.join(operands), text)
    text = re.sub(_OWN_FOLDER, lambda _: own_folder, text)
    yield Line(text, step.folder, step.is_guess or is_again, script=path)


def _is_shell_script(path: str, text: str) -> bool:
    if path.endswith((".sh", ".bash")) or re.match(r"#!.*\b(ba|z|da|k)?sh\b", text):
        return True
    # A shell runs a text file that names no interpreter itself.
    return "." not in posixpath.basename(path) and not text.startswith("#!") and "\0" not in text
