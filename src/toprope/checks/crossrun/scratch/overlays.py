"""The files that each corner has in place of the work tree's."""

from posixpath import dirname

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.files import Content, Overlay
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.matrix import Corner
from toprope.checks.crossrun.runners.conventions import Role


def overlay_for(corner: Corner, roles: FileRoles, change: GitChange) -> Overlay:
    """Return a corner's files. The harness goes with the tests."""
    from_base = {
        Role.SOURCE: corner.has_base_source,
        Role.TESTS: corner.has_base_tests,
        Role.HARNESS: corner.has_base_tests,
        Role.MIXED: corner is Corner.BASELINE,
    }
    files = change.as_on_base(path for path, role in roles.by_path.items() if from_base[role])
    if corner.has_base_source != corner.has_base_tests:
        files |= _merged_files(corner, roles)
    if corner.has_base_tests:
        files |= dict.fromkeys(roles.hidden_files)
    return files


def _merged_files(corner: Corner, roles: FileRoles) -> dict[str, Content | None]:
    """Return the files that have source from one side, and tests or harness from the other."""
    change = roles.change
    read_source, read_tests, source_files = change.new_text, change.old_text, change.entries
    if corner.has_base_source:
        read_source, read_tests, source_files = change.old_text, change.new_text, change.tree
    files: dict[str, Content | None] = {}
    for path in (*roles.changed(Role.MIXED), *roles.manifests):
        source = read_source(path)
        tests = read_tests(path)
        if not source:
            files[path] = None
        elif path not in roles.manifests:
            files[path] = Content(language_of(path).merge_inline_tests(source, tests).encode())
        elif tests:
            merged = roles.runner.merge_manifest(path, source, tests, source_files.__contains__)
            files[path] = Content(merged.encode())
    return files


def orphaned_in(corner: Corner, roles: FileRoles) -> list[str]:
    """Return the files and packages whose tests a corner lacks along with their source."""
    if corner.has_base_source == corner.has_base_tests:
        return []
    source_files = roles.change.tree if corner.has_base_source else roles.change.entries
    files = [path for path in roles.changed(Role.MIXED) if path not in source_files]
    packages = [dirname(path) for path in roles.manifests if path not in source_files]
    return [place for place in files + packages if place]
