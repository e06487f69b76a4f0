"""Sorting a change into source, tests and harness, as one runner sees them."""

import re
from collections.abc import Collection, Iterable
from functools import cache, cached_property

from toprope.checks.crossrun.change.files import Content, Overlay
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.change.parsed import Reading
from toprope.checks.crossrun.change.settings import differs_in, settings_in
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.outline import Outline
from toprope.checks.crossrun.results import Report
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.runners.protocol import Runner
from toprope.core.globs import matcher
from toprope.core.policy.model import CrossRunPolicy
from toprope.core.test_paths import DATA_FOLDERS, MAYBE_TEST_FOLDERS, TEST_FOLDERS
from toprope.system.process import project_environment

# Source all the same, but a change to these alone needs no witness.
_PROSE = (
    *(
        "*.md",
        "*.rst",
        "*.adoc",
        "/*.txt",
        "LICEN[SC]E*",
        "COPYING*",
        "AUTHORS*",
        "CHANGE*",
        "NEWS*",
        "PKG-INFO",
    ),
    *("/docs", "/doc", "/.*", "verification.toml", "*.{png,jpg,gif,svg}"),
)
_in_samples = matcher(("testdata", "test_data", "test-data", "__fixtures__", "__snapshots__"))
_PATCH = r"(?!module\.|exports\.)\w+(\.\w+|\[.*\])+ *=(?!=)|setattr\(|\w.*\.start\(\)"


class FileRoles:
    def __init__(
        self,
        change: GitChange,
        runner: Runner,
        policy: CrossRunPolicy,
        scripts: Collection[str],
        gate: Report,
    ) -> None:
        self.change, self.runner = change, runner
        self._gate, self._scripts, self.is_isolated = gate, scripts, gate.isolated
        self._overrides = [
            (matcher(policy.harness), Role.HARNESS),
            (matcher(policy.tests), Role.TESTS),
            (matcher(policy.source), Role.SOURCE),
        ]
        self.is_code, self._is_harness = matcher(runner.code), matcher(runner.harness)
        self._named_as_tests = matcher(runner.test_modules)
        self._in_tests, self._in_data = matcher(TEST_FOLDERS), matcher(DATA_FOLDERS)
        self._with_results = {result.file for result in gate.results.values()}
        self.old_reading = cache(lambda path: Reading(path, change.read_old(path)))
        self.new_reading = cache(lambda path: Reading(path, change.read_new(path)))

    def old_outline(self, path: str) -> Outline | None:
        return self.old_reading(path).outline

    def new_outline(self, path: str) -> Outline | None:
        return self.new_reading(path).outline

    @cached_property
    def by_path(self) -> dict[str, Role]:
        """Of each changed file."""
        return {path: self._role_of_change(path) for path in self.change.paths}

    def changed(self, *roles: Role) -> list[str]:
        return [path for path, role in self.by_path.items() if role in roles]

    @cached_property
    def source(self) -> list[str]:
        return self.changed(Role.SOURCE, Role.MIXED)

    @cached_property
    def code(self) -> list[str]:
        """The changed source that is in the runner's language."""
        return list(filter(self.is_code, self.source))

    @property
    def needs_witness(self) -> bool:
        is_prose = matcher(_PROSE)
        return any(
            not is_prose(path) and not self._only_tests_changed(path) for path in self.source
        )

    @cached_property
    def added_code(self) -> list[str]:
        return [line for path in self.code for line in self.change.added_lines(path).values()]

    @cached_property
    def source_patches_on_import(self) -> bool:
        """Whether added source changes another module as it loads. A test that imports it then acts as harness."""
        return any(re.match(_PATCH, line) for line in self.added_code)

    def role(self, path: str) -> Role:
        """Of any file, by its path."""
        for matches, role in self._overrides:
            if matches(path):
                return role
        if self._is_harness(path) or path in self._placed_as_harness:
            return Role.HARNESS
        is_data = self._in_data(path) and not self.is_code(path)
        in_tests = self._in_tests(path) or path.startswith(self._folders_with_tests)
        return Role.TESTS if self._named_as_tests(path) or in_tests or is_data else Role.SOURCE

    @cached_property
    def _folders_with_tests(self) -> tuple[str, ...]:
        named = filter(self._named_as_tests, {*self.change.tree, *self.change.entries})
        return tuple(
            {
                found[0]
                for path in (*named, *self._with_results)
                if (found := re.match(MAYBE_TEST_FOLDERS, path))
            }
        )

    def is_test_module(self, path: str) -> bool:
        """Whether a file of tests defines some itself, rather than serving others as a helper or as data."""
        return bool(self._named_as_tests(path)) or path in self._with_results

    def is_data(self, path: str) -> bool:
        """Whether a file lies in a folder of samples that tests read, even if it looks like code."""
        return bool(self._in_data(path) or _in_samples(path))

    @cached_property
    def hidden_files(self) -> list[str]:
        """Harness and tests that git ignores, and that the base therefore never had."""
        loaded = [
            path for path in (*self._gate.plugins, *self._with_results) if self._is_unseen(path)
        ]
        ignored = [path.removesuffix("/") for path in self.change.ignored]
        # Tools keep their settings in folders such as .cargo and .mvn, which git lists only as a whole.
        dotted = (self.change.root / path for path in ignored if re.search(r"(^|/)\.[^/]+$", path))
        ignored += [
            str(file.relative_to(self.change.root))
            for folder in dotted
            for file in folder.glob("*config*")
        ]
        shadowing = self.runner.harness_among(
            [f"{path}/__init__.py" for path in ignored], self.change.entries
        )
        found = [path for path in ignored if self._is_hidden_harness(path)] + loaded
        return sorted(
            {*found, *(path for path in shadowing if (self.change.root / path).is_file())}
        )

    @cached_property
    def hidden_variables(self) -> list[str]:
        environment = project_environment()
        return [
            name
            for name in self.runner.variables
            if not self.runner.is_harmless(name, environment.get(name, ""))
        ]

    def overlay(self, base_source: bool, base_tests: bool) -> Overlay:
        """A corner. The harness goes with the tests."""
        from_base = {Role.SOURCE: base_source, Role.MIXED: base_source and base_tests}
        files = self.change.as_on_base(
            path for path, role in self.by_path.items() if from_base.get(role, base_tests)
        )
        for path in self.changed(Role.MIXED) if base_source != base_tests else ():
            old, new = self.change.old_text(path), self.change.new_text(path)
            blend = language_of(path).merge_inline_tests(
                *((old, new) if base_source else (new, old))
            )
            files[path] = Content(blend.encode()) if (old if base_source else new) else None
        for path in self._manifests if base_source != base_tests else ():
            old, new = self.change.old_text(path), self.change.new_text(path)
            source, tests = (old, new) if base_source else (new, old)
            known = self.change.tree if base_source else self.change.entries
            if not source:
                files[path] = None
            elif tests:
                files[path] = Content(
                    self.runner.merge_manifest(path, source, tests, known.__contains__).encode()
                )
        return files | dict.fromkeys(self.hidden_files if base_tests else ())

    def orphaned(self, base_source: bool, base_tests: bool) -> list[str]:
        """The files and packages whose tests a corner lacks, because it lacks the source that they stand in."""
        known = self.change.tree if base_source else self.change.entries
        absent = [
            path for path in (*self.changed(Role.MIXED), *self._manifests) if path not in known
        ]
        places = (path.rpartition("/")[0] if path in self._manifests else path for path in absent)
        return [place for place in places if place and base_source != base_tests]

    def id_of(self, file: str, name: str) -> str:
        """A test of an outline, as the runner spells it."""
        return next(
            (test.id for test in self._gate.tests() if (test.file, test.name) == (file, name)),
            f"{file}::{name}",
        )

    def test_files(self, files: Iterable[str]) -> list[str]:
        """Those of `files` that are code of the tests or the harness."""
        return [path for path in files if self.is_code(path) and self.role(path) is not Role.SOURCE]

    @cached_property
    def _manifests(self) -> list[str]:
        is_manifest = matcher(self.runner.manifests)
        own = (
            path
            for path in self.change.paths
            if is_manifest(path) and self.role(path) is not Role.TESTS
        )
        return [path for path in own if not any(matches(path) for matches, _ in self._overrides)]

    def _changes_harness(self, manifest: str) -> bool:
        old, new = self.change.old_text(manifest), self.change.new_text(manifest)
        exists = self.change.entries.__contains__
        return (
            bool(old and new)
            and len(
                {self.runner.merge_manifest(manifest, new, tests, exists) for tests in (old, new)}
            )
            > 1
        )

    @cached_property
    def _placed_as_harness(self) -> set[str]:
        added = [path for path in self.change.paths if path not in self.change.tree]
        return {
            *self._gate.plugins,
            *self.runner.harness_among(added, self.change.entries),
        }

    def _role_of_change(self, path: str) -> Role:
        role = self.role(path)
        if role is not Role.SOURCE or any(matches(path) for matches, _ in self._overrides):
            return role
        is_shared = path.rpartition("/")[2] in self.runner.settings
        if (is_shared or path in self._manifests) and self._is_lost(path):
            return Role.HARNESS  # the runner may read what toprope cannot
        if path in self._manifests:
            return Role.HARNESS if self._changes_harness(path) else role
        if not (
            is_shared or path in self._scripts or self.is_code(path) or path in self._with_results
        ):
            return role
        old, new = self.change.old_text(path), self.change.new_text(path)
        if differs_in(self.runner.settings, path, old, new) if is_shared else path in self._scripts:
            return Role.HARNESS
        if self._has_tests_by_content(path):
            return Role.TESTS
        if self._is_lost(path):
            return role  # a blend of the two versions would leave the file out of a corner
        inline = language_of(path).inline_tests
        may_run = self.runner.builds_all or not self._with_results.isdisjoint(self._source_files)
        return Role.MIXED if may_run and self.is_code(path) and inline(old) != inline(new) else role

    def _is_lost(self, path: str) -> bool:
        return self.change.read_old(path).is_lost or self.change.read_new(path).is_lost

    def _has_tests_by_content(self, path: str) -> bool:
        """Whether a file with a name like source is all the same one that the runner is set to collect as tests."""
        if self.runner.builds_all:
            return False
        if path in self._with_results:
            outline = self.new_outline(path)
            return bool(outline and outline.tests) or (
                not self.is_code(path) and path.endswith((".test", ".feature"))
            )
        is_gone = path not in self.change.entries
        return (
            is_gone
            and bool(self._source_files)
            and bool((outline := self.old_outline(path)) and outline.tests)
        )

    @cached_property
    def _source_files(self) -> list[str]:
        """The files with results that have no name of a test file."""
        return [path for path in self._with_results if path and self.role(path) is Role.SOURCE]

    def _only_tests_changed(self, path: str) -> bool:
        old, new = self.change.old_text(path), self.change.new_text(path)
        blend = language_of(path).merge_inline_tests
        return (
            self.by_path[path] is Role.MIXED and blend(old, new).split() == blend(new, new).split()
        )

    def _is_unseen(self, path: str) -> bool:
        nested = tuple(f"{folder}/" for folder in self.change.snapshot.nested)
        is_file = path not in self.change.entries and (self.change.root / path).is_file()
        return (
            is_file
            and not path.startswith(nested)
            and not re.search(r"(^|/)(build|dist|out|lib|target)/", path)
        )

    def _is_hidden_harness(self, path: str) -> bool:
        if keys := self.runner.settings.get(path.rpartition("/")[2]):
            text = self.change.read_new(path)
            return text.is_lost or bool(settings_in(path, text.value, keys))
        shadows = self.runner.harness_among([path], self.change.entries)
        acts = self._named_as_tests(path) and self._may_leak(path)
        return (
            bool(self.role(path) is Role.HARNESS or shadows or acts)
            and (self.change.root / path).is_file()
        )

    def _may_leak(self, path: str) -> bool:
        outline = self.new_outline(path)
        if outline is None:
            return bool(self.is_code(path))
        return bool(outline.leaks)
