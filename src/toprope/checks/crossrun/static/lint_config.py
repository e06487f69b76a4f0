"""Where the settings of a linter, type checker or coverage floor changed, does the change pass under the base's?"""

import posixpath
import re
from collections.abc import Iterator, Sequence

from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.change.settings import differs_in, settings_in
from toprope.checks.crossrun.scratch.commands import directly, installs
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.checks.crossrun.static.checkers import Checker, starts
from toprope.checks.crossrun.static.ignore_files import IGNORE_FILES, newly_hidden, revealing
from toprope.core.globs import matcher
from toprope.core.verdict import Code, Reason, join_truncated
from toprope.system.output import printable

EXCERPT_LINES = 10
_SETTINGS_FILE = r"\.(toml|ini|cfg|jsonc?|ya?ml)$|rc$|ignore$|config\.\w+$"


def loosened_settings(executor: Executor, checker: Checker) -> Iterator[Reason]:
    files = _changed_settings(executor, checker)
    reasons = list(_with_base_settings(executor, checker, files))
    yield from reasons
    # The base's settings are kept where they passed, or two loosenings could each cover for the
    # other.
    yield from _with_hidden_files(executor, checker, [] if reasons else files)


def _with_hidden_files(
    executor: Executor, checker: Checker, settings: Sequence[str]
) -> Iterator[Reason]:
    change = executor.change
    if not checker.skips_ignored:
        return
    hidden = newly_hidden(change, checker.skips_ignored)
    if not hidden:
        return
    command = directly([call for call in executor.calls if starts(checker, call)], joint=" && ")
    held = executor.check(command, {**change.as_on_base(settings), **revealing(change, hidden)})
    if held.exit_code == 0:
        return
    edited = [path for path in change.paths if path.rpartition("/")[2] in IGNORE_FILES]
    edit = "\n".join(map(change.diff, edited))
    if held.exit_code is None or executor.check(command, {}).exit_code != 0:
        message = f"an ignore file hides this from {checker.name}, which does not run in a copy"
        reason = Reason(Code.CROSSRUN_UNAVAILABLE, join_truncated(hidden), message, edit=edit)
    else:
        message = f"an ignore file hides this from {checker.name}, which fails when it sees it"
        reason = Reason(
            Code.HARNESS_CHANGED,
            join_truncated(hidden),
            message,
            edit=edit,
            path=hidden[0],
            excerpt=_excerpt(held.output),
        )
    yield reason.about(checker.name, hidden)


def _excerpt(output: str) -> str:
    return "\n".join(printable(output).strip().splitlines()[-EXCERPT_LINES:])


def _with_base_settings(
    executor: Executor, checker: Checker, files: Sequence[str]
) -> Iterator[Reason]:
    change = executor.change
    if not files:
        return
    calls = [call for call in executor.calls if starts(checker, call)]
    is_part_of_a_run = checker.floor and not installs(executor.calls)
    command = executor.gate.command if is_part_of_a_run else directly(calls, joint=" && ")
    held = executor.check(command, change.as_on_base(files))
    if held.exit_code == 0:
        return
    subject, edit = join_truncated(files), "\n".join(map(change.diff, files))
    content = [
        _part(checker, path, text)
        for path in files
        for text in (change.old_text(path), change.new_text(path))
    ]
    if held.exit_code is None or executor.check(command, {}).exit_code != 0:
        message = f"the settings of {checker.name} changed, and it does not run in a copy, so the base's were not tried"
        yield Reason(Code.CROSSRUN_UNAVAILABLE, subject, message, edit=edit).about(
            checker.name, content
        )
    else:
        message = f"{checker.name} fails with the base's settings, and passes with the change's"
        reason = Reason(
            Code.HARNESS_CHANGED,
            subject,
            message,
            edit=edit,
            path=files[0],
            excerpt=_excerpt(held.output),
        )
        yield reason.about(checker.name, content)


def _changed_settings(executor: Executor, checker: Checker) -> list[str]:
    change = executor.change
    words = [
        word.rpartition("=")[2]
        for call in executor.calls
        if starts(checker, call)
        for word in call.argv[1:]
    ]
    named = [f"./{word}" for word in words if re.search(_SETTINGS_FILE, word)]
    named = [path for path in named if path.rpartition("/")[2] not in IGNORE_FILES]
    is_own = matcher((*checker.files, *named))

    def differs(path: str) -> bool:
        if path.rpartition("/")[2] in checker.settings:
            return differs_in(checker.settings, path, change.old_text(path), change.new_text(path))
        return bool(is_own(path))

    files = [
        path
        for path in (*change.paths, *change.ignored)
        if not path.endswith("/") and differs(path)
    ]
    if not checker.floor:
        files += [path for path in _extended(change, checker, named) if path not in files]
    said = " ".join(
        [
            *words,
            *(word for call in executor.calls for word in call.argv),
            *map(change.old_text, files),
        ]
    )
    if (
        checker.name == "coverage"
    ):  # a runner's settings change for many reasons, and this check takes a whole run
        about = (
            r"(?i)cov|omit|exclude|thresh|under|lines|branches|functions|statements|include|source"
        )
        edits = (
            line
            for path in files
            for line in change.diff(path).splitlines()[2:]
            if line.startswith(("+", "-"))
        )
        files = (
            files
            if any(re.search(about, line) for line in edits) or any("coverage" in f for f in files)
            else []
        )
    return files if re.search(checker.floor, said) else []


def _extended(change: GitChange, checker: Checker, named: Sequence[str]) -> list[str]:
    """The changed files that the checker's settings build on, such as ruff's `extend` or a
    tsconfig's `extends`.
    """
    changed = [path for path in change.paths if re.search(_SETTINGS_FILE, path)]
    changed = [
        path
        for path in changed
        if path.rpartition("/")[2] not in (*checker.settings, *IGNORE_FILES)
    ]
    if not changed:
        return []
    waiting = list(filter(matcher((*checker.files, *checker.settings, *named)), change.entries))
    extended = []
    for path in waiting:  # grows while it is read
        text = _part(checker, path, change.new_text(path))
        for listed in re.findall(r"""\bextends?["']?\s*[:=]\s*(\[[^\]]*\]|\S+)""", text):
            for name in re.findall(r"[\w./-]+", listed):
                parent = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                for file in (parent, f"{parent}.json"):
                    if file in change.entries and file not in extended:
                        extended.append(file)
                        waiting.append(file)
    return [path for path in changed if path in extended]


def _part(checker: Checker, path: str, text: str) -> str:
    keys = checker.settings.get(path.rpartition("/")[2])
    return repr(settings_in(path, text, keys)) if keys else text
