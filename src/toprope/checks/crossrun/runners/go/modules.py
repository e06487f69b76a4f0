"""Go's packages, and the files that define modules."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from toprope.checks.crossrun.runners.compiled import StandInConfig
from toprope.checks.crossrun.runners.text import text_at
from toprope.system.process import capture
from toprope.values import dataclass

PATIENCE_SECONDS = 600  # go may first have to fetch modules
_LISTING = '{{.ImportPath}}\t{{.Dir}}\t{{join .TestGoFiles "\\t"}}\t{{join .XTestGoFiles "\\t"}}'
_TEST = r"(?m)^func +((?:Test|Fuzz|Example)\w*)\("
_TEST_MAIN = r"(?ms)^func TestMain\(\w+ \*testing\.M\).*?(?:^\}|\Z)"


@dataclass(frozen=True)
class Package:
    folder: str  # from the repository's root
    files_by_test: Mapping[str, str]
    main: str = ""  # the text of its TestMain

    def selected(self, selection: Mapping[str, Collection[str]] | None) -> set[str] | None:
        """Return the names of its tests that are selected, or None for all."""
        if selection is None:
            return None
        selected: set[str] = set()
        for place, names in selection.items():
            if not place or f"{self.folder}/".startswith(f"{place}/"):
                return None
            if place.rpartition("/")[0] != self.folder:
                continue
            if names:
                selected.update(names)
            else:
                selected.update(test for test, file in self.files_by_test.items() if file == place)
        return selected

    @property
    def places(self) -> list[str]:
        """Where to put a result for all its tests.

        Its files are preferred, since a result for its folder speaks for the packages below too.
        """
        if self.files_by_test:
            return sorted(set(self.files_by_test.values()))
        if self.folder:
            return [self.folder]
        return []

    @property
    def has_tests(self) -> bool:
        return any(name.startswith("Test") and name != "TestMain" for name in self.files_by_test)

    @property
    def may_decline(self) -> bool:
        """Whether its TestMain runs the tests only on a condition, such as having a database."""
        return bool(re.search(r"(?s)\bif\b.*\.Run\(\)", self.main))


def list_packages(program: str, arguments: list[str], config: StandInConfig) -> dict[str, Package]:
    """Return packages by import path, each with the tests that the build constraints let in."""
    argv = [program, "list", "-e", "-f", _LISTING, *arguments]
    listing = os.fsdecode(capture(argv, Path.cwd(), PATIENCE_SECONDS).stdout)
    packages = {}
    for line in listing.splitlines():
        if "\t" not in line:
            continue
        import_path, folder, *files = line.split("\t")
        if folder:
            packages[import_path] = _read_package(folder, files, config)
    return packages


def _read_package(folder: str, files: Sequence[str], config: StandInConfig) -> Package:
    files_by_test = {}
    main = ""
    for file in filter(None, files):
        text = text_at(f"{folder}/{file}")
        path = config.from_root(f"{folder}/{file}")
        for test in re.findall(_TEST, text):
            files_by_test[test] = path
        main += "".join(re.findall(_TEST_MAIN, text))
    return Package(config.from_root(folder), files_by_test, main)


def blended_module(path: str, source: str, tests: str, exists: Callable[[str], bool]) -> str:
    """Return go.mod, go.sum or go.work with the modules that the other version's tests need."""
    if path.endswith(".sum"):
        lines = sorted({*source.splitlines(), *tests.splitlines()})
        return "".join(f"{line}\n" for line in lines)

    def has_module(folder: str) -> bool:
        module = os.path.join(os.path.dirname(path), folder.strip('"'), "go.mod")
        return exists(os.path.normpath(module))

    ours = _directives(source)
    known = {tuple(words[:2]) for words in ours}
    # `ignore` takes packages out of `./...`, so it is harness.
    kept = [words for words in ours if words[0] != "ignore"]
    for words in _directives(tests):
        is_new = tuple(words[:2]) not in known
        if words[0] == "ignore" or (is_new and _is_needed(words, known, has_module)):
            kept.append(words)
    kept.sort(key=lambda words: (words[0] != "module", words))
    return "".join(" ".join(words) + "\n" for words in kept)


def _is_needed(
    words: list[str], known: Collection[tuple[str, ...]], has_module: Callable[[str], bool]
) -> bool:
    """Return True if the tests' version of a module needs a directive that the other lacks."""
    verb = words[0]
    target = words[-1]
    if verb == "use":
        return has_module(target)
    if verb == "replace" and ("require", *words[1:2]) not in known:
        return not target.startswith(".") or has_module(target)
    return verb == "require"


def _directives(text: str) -> list[list[str]]:
    """Return the words of each directive. One in a block starts with the block's verb."""
    found = []
    block: list[str] = []
    for line in text.splitlines():
        words = re.sub(r"(^|\s)//.*", "", line).replace("(", " (").split()
        if words[-1:] == ["("] or words == [")"]:
            block = words[:-1]
        elif words:
            found.append(block + words)
    return found
