"""Whether a gate's command keeps its meaning when some of its tests are left out."""

import re

from toprope.checks.crossrun.detection import DetectedTools
from toprope.checks.crossrun.incremental.observation import Need
from toprope.checks.crossrun.static.checkers import is_checker
from toprope.shell.invocation import Invocation
from toprope.shell.wrappers import normalize_command, program

# These only start the commands of a file that has been followed, or do nothing to a result.
_PACKAGE_SCRIPT = r"(npm|pnpm|yarn)( -\S+)* (run|run-script|t|test\S*)( |$)"
_PLAIN_WORDS = r"(make|bash|sh|set|echo|true|exit)( |$)"


def why_no_test_is_carried(tools: DetectedTools) -> str:
    """Return why this gate always runs whole and is not traced; empty if it need not."""
    if len(tools.suites) != 1 or len(tools.suites[0].calls) != 1:
        return "it does not start exactly one test runner that toprope knows"
    suite = tools.suites[0]
    if not suite.runner.is_incremental:
        return f"toprope cannot see what each test of {suite.runner.name} needs"
    if tools.gate.junit or tools.gate.coverage:
        return "it writes a report of all its tests"
    for call in _others(tools):
        line = normalize_command(call.argv)
        is_followed = re.match(_PACKAGE_SCRIPT, line) or re.match(_PLAIN_WORDS, line)
        is_script = call.argv[0].endswith(".sh") and call.argv[0].lstrip("./") in tools.scripts
        if not (is_followed or is_script or is_checker(call)):
            return f"it also runs {program(call.argv)}, which may prepare or use what the tests do"
    return ""


def only_runs_tests(tools: DetectedTools) -> bool:
    """Return True if the command has nothing to say once all its tests are carried."""
    return all(re.match(_PACKAGE_SCRIPT, normalize_command(each.argv)) for each in _others(tools))


def needs_of_command(tools: DetectedTools) -> list[str]:
    needs = [f"{Need.FILE}{path}" for path in tools.scripts]
    for call in tools.calls:
        if "/" not in call.argv[0]:
            needs.append(f"{Need.PROGRAM}{call.argv[0]}")
        for name in re.findall(r"\$\{?(\w+)", " ".join([tools.gate.command, *call.argv])):
            needs.append(f"{Need.VARIABLE}{name}")
    return needs


def _others(tools: DetectedTools) -> list[Invocation]:
    return [call for call in tools.calls if call not in tools.suites[0].calls]
