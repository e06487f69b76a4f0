"""Where the settings of a linter, type checker or coverage floor changed, does the change pass under the base's?"""

import re
from collections.abc import Iterator

from toprope.checks.crossrun.bench import Bench
from toprope.checks.crossrun.checkers import Checker, starts
from toprope.checks.crossrun.commands import directly, installs
from toprope.checks.crossrun.settings import differs_in, settings_in
from toprope.evidence.globs import matcher
from toprope.evidence.verdict import Code, Reason, some
from toprope.system.output import printable

EXCERPT_LINES = 10


def loosened_settings(bench: Bench, checker: Checker) -> Iterator[Reason]:
    change, files = bench.change, _changed_settings(bench, checker)
    if not files:
        return
    calls = [call for call in bench.calls if starts(checker, call)]
    is_part_of_a_run = checker.floor and not installs(bench.calls)
    command = bench.gate.command if is_part_of_a_run else directly(calls, joint=" && ")
    held = bench.check(command, change.as_on_base(files))
    if held.exit_code == 0:
        return
    subject, edit = some(files), "\n".join(map(change.diff, files))
    content = [_part(checker, path, text) for path in files for text in (change.old_text(path), change.new_text(path))]
    if held.exit_code is None or bench.check(command, {}).exit_code != 0:
        message = f"the settings of {checker.name} changed, and it does not run in a copy, so the base's were not tried"
        yield Reason(Code.CROSSRUN_UNAVAILABLE, subject, message, edit=edit).about(checker.name, content)
    else:
        message = f"{checker.name} fails with the base's settings, and passes with the change's"
        excerpt = "\n".join(printable(held.output).strip().splitlines()[-EXCERPT_LINES:])
        reason = Reason(Code.HARNESS_CHANGED, subject, message, edit=edit, path=files[0], excerpt=excerpt)
        yield reason.about(checker.name, content)


def _changed_settings(bench: Bench, checker: Checker) -> list[str]:
    change = bench.change
    words = [word.rpartition("=")[2] for call in bench.calls if starts(checker, call) for word in call.words[1:]]
    named = [f"./{word}" for word in words if re.search(r"\.(toml|ini|cfg|json|ya?ml)$|rc$|config\.\w+$", word)]
    is_own = matcher((*checker.files, *named))

    def differs(path: str) -> bool:
        if path.rpartition("/")[2] in checker.settings:
            return differs_in(checker.settings, path, change.old_text(path), change.new_text(path))
        return bool(is_own(path))

    files = [path for path in (*change.paths, *change.ignored) if not path.endswith("/") and differs(path)]
    said = " ".join([*words, *(word for call in bench.calls for word in call.words), *map(change.old_text, files)])
    if checker.name == "coverage":  # a runner's settings change for many reasons, and this check takes a whole run
        about = r"(?i)cov|omit|exclude|thresh|under|lines|branches|functions|statements|include|source"
        edits = (line for path in files for line in change.diff(path).splitlines()[2:] if line.startswith(("+", "-")))
        files = files if any(re.search(about, line) for line in edits) or any("coverage" in f for f in files) else []
    return files if re.search(checker.floor, said) else []


def _part(checker: Checker, path: str, text: str) -> str:
    keys = checker.settings.get(path.rpartition("/")[2])
    return repr(settings_in(path, text, keys)) if keys else text
