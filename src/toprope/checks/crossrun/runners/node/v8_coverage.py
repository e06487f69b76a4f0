"""Line coverage from what V8 itself counts, for runners that load files as they are written."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from toprope.checks.crossrun.results import Report
from toprope.checks.crossrun.runners.node.runner import JavaScriptRunner
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.system.process import Finished

_UP_TO_FIRST_CODE = r"[\s(){}\[\],;]*+(?!//)\S"


class CountedByV8(JavaScriptRunner):
    def instrument(self, launch: Launch) -> Launch:
        launch = super().instrument(launch)
        if launch.cover:
            launch = launch.setting(NODE_V8_COVERAGE=str(launch.reports / "v8"))
        return launch

    def collect(self, launch: Launch, finished: Finished) -> Report:
        if launch.cover:
            (launch.reports / "v8.lcov").write_text("".join(_lcov_lines(launch)))
        return super().collect(launch, finished)


def _lcov_lines(launch: Launch) -> Iterator[str]:
    paths_by_url = {(launch.root / path).resolve().as_uri(): path for path in launch.cover}
    for file in (launch.reports / "v8").glob("*.json"):
        with suppress(ValueError):  # a killed process may leave half a file
            for script in json.loads(file.read_bytes())["result"]:
                path = paths_by_url.get(script["url"])
                if path:
                    yield from _script_lines(path, launch.root / path, script)


def _script_lines(path: str, file: Path, script: dict[str, Any]) -> Iterator[str]:
    ranges = []
    for function in script["functions"]:
        ranges += function["ranges"]
    if not ranges:
        return
    text = file.read_bytes().decode("utf-8-sig", "replace")
    text = re.sub(r"[^\0-\uffff]", "__", text)  # V8 counts UTF-16 units
    added_length = ranges[0]["endOffset"] - len(text)
    if not 0 <= added_length <= len(f"\n\n//# sourceURL={script['url']}"):
        return  # what ran was compiled from this file, and has other offsets
    code = re.sub(r"(?ms)^\s*/\*.*?\*/", _blanked, text)
    yield f"SF:{path}\n"
    offset = 0
    for number, line in enumerate(code.split("\n"), 1):
        first = re.match(_UP_TO_FIRST_CODE, line)
        if first:
            yield f"DA:{number},{_count_at(offset + first.end(), ranges)}\n"
        offset += len(line) + 1


def _blanked(comment: re.Match[str]) -> str:
    return re.sub(r".", " ", comment[0])


def _count_at(offset: int, ranges: list[dict[str, int]]) -> int:
    """Return how often the innermost range around an offset ran."""
    around = [each for each in ranges if each["startOffset"] < offset <= each["endOffset"]]
    innermost = min(around, key=lambda each: each["endOffset"] - each["startOffset"])
    return innermost["count"]
