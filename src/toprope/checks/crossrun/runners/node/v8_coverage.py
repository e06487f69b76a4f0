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


class CountedByV8(JavaScriptRunner):
    def instrument(self, launch: Launch) -> Launch:
        launch = super().instrument(launch)
        return (
            launch.setting(NODE_V8_COVERAGE=str(launch.reports / "v8")) if launch.cover else launch
        )

    def collect(self, launch: Launch, finished: Finished) -> Report:
        if launch.cover:
            (launch.reports / "v8.lcov").write_text("".join(_records(launch)))
        return super().collect(launch, finished)


def _records(launch: Launch) -> Iterator[str]:
    wanted = {(launch.root / path).resolve().as_uri(): path for path in launch.cover}
    for file in (launch.reports / "v8").glob("*.json"):
        with suppress(ValueError):  # a killed process may leave half a file
            for script in json.loads(file.read_bytes())["result"]:
                if path := wanted.get(script["url"]):
                    yield from _record(path, launch.root / path, script)


def _record(path: str, file: Path, script: dict[str, Any]) -> Iterator[str]:
    ranges = [each for function in script["functions"] for each in function["ranges"]]
    # V8 counts UTF-16 units.
    text = re.sub(r"[^\0-\uffff]", "__", file.read_bytes().decode("utf-8-sig", "replace"))
    if not ranges or not 0 <= ranges[0]["endOffset"] - len(text) <= len(
        f"\n\n//# sourceURL={script['url']}"
    ):
        return  # what ran was compiled from it, and has other offsets
    code = re.sub(r"(?ms)^\s*/\*.*?\*/", lambda comment: re.sub(r".", " ", comment[0]), text)
    yield f"SF:{path}\n"
    offset = 0
    for number, line in enumerate(code.split("\n"), 1):
        if first := re.match(r"[\s(){}\[\],;]*+(?!//)\S", line):
            around = [
                each
                for each in ranges
                if each["startOffset"] < offset + first.end() <= each["endOffset"]
            ]
            yield f"DA:{number},{min(around, key=lambda each: each['endOffset'] - each['startOffset'])['count']}\n"
        offset += len(line) + 1
