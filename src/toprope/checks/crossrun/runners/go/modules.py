"""Go's packages, and the files that define modules."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from toprope.checks.crossrun.runners.compiled import ProbeConfig, text_at
from toprope.system.process import capture
from toprope.values import dataclass

_PATIENCE_SECONDS = 600  # go may first have to fetch modules
_LISTING = '{{.ImportPath}}\t{{.Dir}}\t{{join .TestGoFiles "\\t"}}\t{{join .XTestGoFiles "\\t"}}'
_TEST = r"(?m)^func +((?:Test|Fuzz|Example)\w*)\("


@dataclass(frozen=True)
class Package:
    folder: str  # from the repository's root
    homes: Mapping[str, str]  # the file of each test
    main: str = ""  # the text of its TestMain

    def selected(self, selection: Mapping[str, Collection[str]] | None) -> set[str] | None:
        """The names of its tests that are asked for; None for all."""
        if selection is None or any(
            f"{self.folder}/".startswith(f"{place}/") or not place for place in selection
        ):
            return None
        own = {
            file: names
            for file, names in selection.items()
            if file.rpartition("/")[0] == self.folder
        }
        in_whole_files = {
            name for name, file in self.homes.items() if file in own and not own[file]
        }
        return in_whole_files.union(*own.values())

    @property
    def places(self) -> list[str]:
        """Where a result for all its tests stands. One for its folder would speak for the packages below it too."""
        return sorted(set(self.homes.values())) or [self.folder] * bool(self.folder)

    @property
    def may_decline(self) -> bool:
        """Whether its TestMain runs the tests only under a condition, such as a database being there."""
        return bool(re.search(r"(?s)\bif\b.*\.Run\(\)", self.main))


def list_packages(program: str, arguments: list[str], orders: ProbeConfig) -> dict[str, Package]:
    """By import path, each with the test files that the build constraints let in."""
    listed = capture(
        [program, "list", "-e", "-f", _LISTING, *arguments], Path.cwd(), _PATIENCE_SECONDS
    ).stdout
    packages = {}
    for path, folder, *files in (
        line.split("\t") for line in os.fsdecode(listed).splitlines() if "\t" in line
    ):
        texts = {
            orders.inside(f"{folder}/{file}"): text_at(f"{folder}/{file}") for file in files if file
        }
        homes = {name: file for file, text in texts.items() for name in re.findall(_TEST, text)}
        main = re.findall(
            r"(?ms)^func TestMain\(\w+ \*testing\.M\).*?(?:^\}|\Z)", "\n".join(texts.values())
        )
        if folder:
            packages[path] = Package(orders.inside(folder), homes, "".join(main))
    return packages


def blended_module(path: str, source: str, tests: str, exists: Callable[[str], bool]) -> str:
    """go.mod, go.sum or go.work, with the modules that the other version's tests need, and all that they were in."""
    if path.endswith(".sum"):
        return "".join(f"{line}\n" for line in sorted({*source.splitlines(), *tests.splitlines()}))
    ours, theirs = _directives(source), _directives(tests)
    known = {tuple(words[:2]) for words in ours}
    kept = [words for words in ours if words[0] != "ignore"] + [
        words for words in theirs if words[0] == "ignore"
    ]
    for words in theirs:
        module = os.path.normpath(
            os.path.join(os.path.dirname(path), words[-1].strip('"'), "go.mod")
        )
        is_needed = words[0] == "require" or (words[0] == "use" and exists(module))
        replaces_needed = words[0] == "replace" and ("require", *words[1:2]) not in known
        is_there = not words[-1].startswith(".") or exists(module)
        if tuple(words[:2]) not in known and (is_needed or (replaces_needed and is_there)):
            kept.append(words)
    return "".join(
        " ".join(words) + "\n"
        for words in sorted(kept, key=lambda words: (words[0] != "module", words))
    )


def _directives(text: str) -> list[list[str]]:
    found, block = [], list[str]()
    for line in text.splitlines():
        words = re.sub(r"(^|\s)//.*", "", line).replace("(", " (").split()
        if words[-1:] == ["("] or words == [")"]:
            block = words[:-1]
        elif words:
            found.append(block + words)
    return found
