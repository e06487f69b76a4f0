"""Whether the change passes a linter, type checker or coverage floor under the base's settings."""

from collections.abc import Sequence
from posixpath import basename

from toprope.checks.crossrun.change.files import Overlay
from toprope.checks.crossrun.scratch.commands import directly, installs
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.checks.crossrun.static.checker_settings import changed_settings, own_part
from toprope.checks.crossrun.static.checkers import Checker
from toprope.checks.crossrun.static.ignore_files import IGNORE_FILES, newly_hidden, revealing
from toprope.core.verdict import Code, Reason, join_truncated
from toprope.system.output import printable
from toprope.values import dataclass, replace

EXCERPT_LINES = 10


@dataclass(frozen=True)
class _Failure:
    """A checker did not pass in the copy with some files put back."""

    is_observed: bool  # it ended, and it passes in the same copy with the change's files
    excerpt: str


def loosened_settings(executor: Executor, checker: Checker) -> list[Reason]:
    files = changed_settings(executor.change, checker, executor.calls)
    reasons = _with_base_settings(executor, checker, files)
    if reasons:
        return reasons + _with_hidden_files(executor, checker, [])
    # Keep the base's settings, or two loosenings could each cover for the other.
    return _with_hidden_files(executor, checker, files)


def _with_base_settings(executor: Executor, checker: Checker, files: Sequence[str]) -> list[Reason]:
    change = executor.change
    if not files:
        return []
    command = _command_of(executor, checker)
    if checker.floor and not installs(executor.calls):  # it is a part of the whole run
        command = executor.gate.command
    failure = _failure(executor, command, change.as_on_base(files))
    if not failure:
        return []
    message = f"{checker.name} fails with the base's settings, and passes with the change's"
    if not failure.is_observed:
        message = (
            f"the settings of {checker.name} changed, and it does not run in a copy,"
            " so the base's were not tried"
        )
    content = []
    for path in files:
        content.append(own_part(checker, path, change.old_text(path)))
        content.append(own_part(checker, path, change.new_text(path)))
    edit = "\n".join(map(change.diff, files))
    return [_reason(failure, files, message, edit).about(checker.name, content)]


def _with_hidden_files(
    executor: Executor, checker: Checker, settings: Sequence[str]
) -> list[Reason]:
    change = executor.change
    if not checker.skips_ignored:
        return []
    hidden = newly_hidden(change, checker.skips_ignored)
    if not hidden:
        return []
    overlay = {**change.as_on_base(settings), **revealing(change, hidden)}
    failure = _failure(executor, _command_of(executor, checker), overlay)
    if not failure:
        return []
    ending = "fails when it sees it" if failure.is_observed else "does not run in a copy"
    message = f"an ignore file hides this from {checker.name}, which {ending}"
    edit = "\n".join(change.diff(path) for path in change.paths if basename(path) in IGNORE_FILES)
    return [_reason(failure, hidden, message, edit).about(checker.name, hidden)]


def _command_of(executor: Executor, checker: Checker) -> str:
    return directly(list(filter(checker.is_started_by, executor.calls)), joint=" && ")


def _failure(executor: Executor, command: str, overlay: Overlay) -> _Failure | None:
    """Run a checker with `overlay`, and if it does not pass, without it as a control."""
    held = executor.check(command, overlay)
    if held.exit_code == 0:
        return None
    is_observed = held.exit_code is not None and executor.check(command, {}).exit_code == 0
    last_lines = printable(held.output).strip().splitlines()[-EXCERPT_LINES:]
    return _Failure(is_observed, "\n".join(last_lines))


def _reason(failure: _Failure, files: Sequence[str], message: str, edit: str) -> Reason:
    reason = Reason(Code.CROSSRUN_UNAVAILABLE, join_truncated(files), message, edit=edit)
    if not failure.is_observed:
        return reason
    return replace(reason, code=Code.HARNESS_CHANGED, path=files[0], excerpt=failure.excerpt)
