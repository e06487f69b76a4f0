"""The role of each file, as one runner sees it: source, tests or harness."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from posixpath import basename

from toprope.checks.crossrun.change.files import Change
from toprope.checks.crossrun.change.parsed import Reading
from toprope.checks.crossrun.change.settings import differs_in
from toprope.checks.crossrun.languages import language_of, vocabulary_of
from toprope.checks.crossrun.languages.outline import Outline
from toprope.checks.crossrun.results import Report
from toprope.checks.crossrun.runners.conventions import Conventions, Role
from toprope.core.globs import matcher
from toprope.core.policy.model import CrossRunPolicy
from toprope.core.test_paths import DATA_FOLDERS, MAYBE_TEST_FOLDERS, TEST_FOLDERS

# Source all the same, but a change to these alone needs no witness.
_PROSE = (
    "*.{md,rst,adoc,png,jpg,gif,svg}",
    "{LICENCE,LICENSE,COPYING,AUTHORS,CHANGE,NEWS}*",
    "PKG-INFO",
    "/*.txt",
    "/{doc,docs}",
    "/.*",
    "verification.toml",
)
_SAMPLE_FOLDERS = ("testdata", "test_data", "test-data", "__fixtures__", "__snapshots__")
_TESTS_THAT_ARE_NO_CODE = (".test", ".feature")

Explained = tuple[Role, str]  # a role, and why a file has it


class FileRoles:
    def __init__(
        self,
        change: Change,
        runner: Conventions,
        policy: CrossRunPolicy,
        scripts: Collection[str],
        gate: Report,
    ) -> None:
        self.change = change
        self.runner = runner
        self.is_isolated = gate.isolated
        self.is_code = matcher(runner.code)
        self.is_named_as_tests = matcher(runner.test_modules)
        self.files_with_results = {result.file for result in gate.results.values()}
        self.old_reading = cache(lambda path: Reading(path, change.read_old(path)))
        self.new_reading = cache(lambda path: Reading(path, change.read_new(path)))
        # Harness that git does not show: ignored files, and options in the environment.
        self.hidden_files: Sequence[str] = []
        self.hidden_variables: Mapping[str, str] = {}
        self._gate = gate
        self._scripts = scripts
        self._policy_roles = [
            (matcher(policy.harness), Role.HARNESS),
            (matcher(policy.tests), Role.TESTS),
            (matcher(policy.source), Role.SOURCE),
        ]
        self._is_harness = matcher(runner.harness)
        self._in_test_folder = matcher(TEST_FOLDERS)
        self._in_data_folder = matcher(DATA_FOLDERS)
        self._in_sample_folder = matcher(_SAMPLE_FOLDERS)

    def with_hidden(self, files: Sequence[str], variables: Mapping[str, str]) -> "FileRoles":
        """Return these roles together with the harness that git does not show."""
        roles = copy(self)
        roles.hidden_files = files
        roles.hidden_variables = variables
        return roles

    def old_outline(self, path: str) -> Outline | None:
        return self.old_reading(path).outline

    def new_outline(self, path: str) -> Outline | None:
        return self.new_reading(path).outline

    @cached_property
    def explained(self) -> dict[str, Explained]:
        """The role of each changed file, and why it has it."""
        return {path: self._role_of_change(path) for path in self.change.paths}

    @cached_property
    def by_path(self) -> dict[str, Role]:
        """The role of each changed file."""
        return {path: role for path, (role, _) in self.explained.items()}

    def changed(self, *roles: Role) -> list[str]:
        return [path for path, role in self.by_path.items() if role in roles]

    @cached_property
    def source(self) -> list[str]:
        return self.changed(Role.SOURCE, Role.MIXED)

    @cached_property
    def code(self) -> list[str]:
        """The changed source that is in the runner's language."""
        return list(filter(self.is_code, self.source))

    @cached_property
    def manifests(self) -> list[str]:
        """The changed files that a build needs as source, yet are harness in part."""
        found = []
        for path in filter(matcher(self.runner.manifests), self.change.paths):
            if self.role(path) is not Role.TESTS and not self._role_by_policy(path):
                found.append(path)
        return found

    @cached_property
    def non_prose(self) -> list[str]:
        """The changed source, less documents and pictures."""
        is_prose = matcher(_PROSE)
        return [path for path in self.source if not is_prose(path)]

    @cached_property
    def needs_witness(self) -> bool:
        """True if source changed, other than prose and the tests inside source files."""
        return not all(map(self._only_inline_tests_changed, self.non_prose))

    @cached_property
    def source_patches_on_import(self) -> bool:
        """True if added source changes another module as it loads, and so acts as harness."""
        for path in self.code:
            patch = vocabulary_of(path).patch_on_import
            if any(re.match(patch, line) for line in self.change.added_lines(path).values()):
                return True
        return False

    def role(self, path: str) -> Role:
        """Return the role of any file, by its path alone."""
        role, _ = self._role_by_path(path)
        return role

    def is_test_module(self, path: str) -> bool:
        """Return True if a file defines tests itself, and is not their helper or data."""
        return bool(self.is_named_as_tests(path)) or path in self.files_with_results

    def is_data(self, path: str) -> bool:
        """Return True if a file lies among samples that tests read, even if it looks like code."""
        return bool(self._in_data_folder(path) or self._in_sample_folder(path))

    def test_files(self, files: Iterable[str]) -> list[str]:
        """Return those of `files` that are code of the tests or the harness."""
        return [path for path in files if self.is_code(path) and self.role(path) is not Role.SOURCE]

    def id_of(self, file: str, name: str) -> str:
        """Return the id of a test in an outline, as the runner spells it."""
        for test in self._gate.tests():
            if (test.file, test.name) == (file, name):
                return test.id
        return f"{file}::{name}"

    def _role_by_policy(self, path: str) -> Role | None:
        for matches, role in self._policy_roles:
            if matches(path):
                return role
        return None

    def _role_by_path(self, path: str) -> Explained:
        by_policy = self._role_by_policy(path)
        if by_policy:
            return by_policy, "the policy says so"
        if self._is_harness(path):
            return Role.HARNESS, "the runner reads files of that name"
        if path in self._harness_by_place:
            return Role.HARNESS, "the runner loaded it as a plugin, or it shadows the runner"
        if self.is_named_as_tests(path):
            return Role.TESTS, "it is named like a file of tests"
        if self._in_test_folder(path) or path.startswith(self._folders_with_tests):
            return Role.TESTS, "it lies in a folder of tests"
        if self._in_data_folder(path) and not self.is_code(path):
            return Role.TESTS, "it lies in a folder of test data"
        return Role.SOURCE, "nothing marks it as tests or harness"

    def _role_of_change(self, path: str) -> Explained:
        """Return a changed file's role. One that is source by its path may not be by its edit."""
        role, why = self._role_by_path(path)
        if role is not Role.SOURCE or self._role_by_policy(path):
            return role, why
        if path in self.manifests or basename(path) in self.runner.settings:
            if self._is_lost(path):
                return Role.HARNESS, "the runner may read settings from it, and toprope cannot"
            if self._runner_settings_changed(path):
                return Role.HARNESS, "the runner's part of it changed"
            if path in self.manifests:
                return role, "the runner's part of it is unchanged"
        elif path in self._scripts:
            return Role.HARNESS, "the gate runs it as a script"
        elif not self.is_code(path) and path not in self.files_with_results:
            return role, why
        if self._has_tests_by_content(path):
            return Role.TESTS, "the runner takes tests from it"
        if self._inline_tests_changed(path):
            return Role.MIXED, "the tests inside it changed"
        return role, why

    def _runner_settings_changed(self, path: str) -> bool:
        old = self.change.old_text(path)
        new = self.change.new_text(path)
        if path not in self.manifests:
            return differs_in(self.runner.settings, path, old, new)
        if not old or not new:
            return False
        exists = self.change.entries.__contains__
        with_old_harness = self.runner.merge_manifest(path, new, old, exists)
        return with_old_harness != self.runner.merge_manifest(path, new, new, exists)

    def _is_lost(self, path: str) -> bool:
        return self.change.read_old(path).is_lost or self.change.read_new(path).is_lost

    def _has_tests_by_content(self, path: str) -> bool:
        """Return True if the runner collects a file as tests, although it is named like source."""
        if self.runner.source_may_hold_tests:
            return False
        if path in self.files_with_results:
            outline = self.new_outline(path)
            if outline and outline.tests:
                return True
            return not self.is_code(path) and path.endswith(_TESTS_THAT_ARE_NO_CODE)
        if path in self.change.entries or not self._runs_tests_from_source:
            return False
        outline = self.old_outline(path)  # the file is gone
        return bool(outline and outline.tests)

    def _inline_tests_changed(self, path: str) -> bool:
        # A merge of two versions, one of which cannot be read, would leave it out of a corner.
        if not self.is_code(path) or self._is_lost(path):
            return False
        if not self.runner.source_may_hold_tests and not self._runs_tests_from_source:
            return False
        inline_tests = language_of(path).inline_tests
        return inline_tests(self.change.old_text(path)) != inline_tests(self.change.new_text(path))

    def _only_inline_tests_changed(self, path: str) -> bool:
        if self.by_path[path] is not Role.MIXED:
            return False
        old = self.change.old_text(path)
        new = self.change.new_text(path)
        merge = language_of(path).merge_inline_tests
        return merge(old, new).split() == merge(new, new).split()

    @cached_property
    def _runs_tests_from_source(self) -> bool:
        return any(path and self.role(path) is Role.SOURCE for path in self.files_with_results)

    @cached_property
    def _folders_with_tests(self) -> tuple[str, ...]:
        """The folders whose names may mean tests, and that do hold some."""
        named = filter(self.is_named_as_tests, {*self.change.tree, *self.change.entries})
        folders = set()
        for path in (*named, *self.files_with_results):
            found = re.match(MAYBE_TEST_FOLDERS, path)
            if found:
                folders.add(found[0])
        return tuple(folders)

    @cached_property
    def _harness_by_place(self) -> set[str]:
        added = [path for path in self.change.paths if path not in self.change.tree]
        return {*self._gate.plugins, *self.runner.harness_among(added, self.change.entries)}
