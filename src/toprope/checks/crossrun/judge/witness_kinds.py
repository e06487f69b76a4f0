"""Whether a test fails on the base for its behaviour, or only for a name that is new."""

import re
from posixpath import basename

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import remembered
from toprope.checks.crossrun.judge.matching import definition_of, source_calls
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.results import TestResult
from toprope.values import replace


def classified(test: TestResult, roles: FileRoles) -> TestResult:
    """Return a failure on the base, with `missing` set if and only if it shows no behaviour."""
    asked_about = _only_asks_about(test, roles)
    if asked_about:
        return replace(test, missing=asked_about)
    did_not_load = not test.message or roles.runner.compiles
    if did_not_load or is_new_name(test.missing, roles):
        return test
    # The absence of a name that the change does not introduce is the wrong behaviour itself.
    return replace(test, missing="")


def is_new_name(missing: str, roles: FileRoles) -> bool:
    """Return True if the changed source introduces a name or module that a test missed."""
    parts = re.findall(r"\w+", missing)
    names = parts[-1:]
    if "/" in missing:  # a path, whose last part may be its ending
        names = parts[-2:]
    return not _new_tokens(roles).isdisjoint(names)


def _only_asks_about(test: TestResult, roles: FileRoles) -> str:
    """Return what a test merely looks up: the source's text, or whether a new name exists."""
    if test.file not in roles.by_path:
        return ""
    written = definition_of(test, roles, old=False)
    if not written:
        return ""
    vocabulary = vocabulary_of(test.file)
    texts = {basename(literal).lstrip('"') for literal in written.literals}
    names_source = not texts.isdisjoint(map(basename, roles.code))
    reads_a_file = written.calls & vocabulary.file_reads
    if written.calls & vocabulary.source_reads or (names_source and reads_a_file):
        return "the text of the source"
    queries = vocabulary.name_queries
    if written.calls & queries and source_calls(written) <= queries:
        names = {text.rpartition(".")[2] for text in texts}
        return min(names & _new_tokens(roles), default="")
    return ""


@remembered
def _new_tokens(roles: FileRoles) -> set[str]:
    """Return the words in the added source, and in the paths of its new files."""
    texts: list[str] = []
    for path in roles.source:
        texts += roles.change.added_lines(path).values()
        if path not in roles.change.tree:
            texts.append(path)
    return set(re.findall(r"\w+", " ".join(texts)))
