"""What the JavaScript runners share: a plugin that Node.js preloads, and its events."""

import json
import os
import re
import shlex
from pathlib import Path

from toprope.checks.crossrun.incremental.observation import Observation
from toprope.checks.crossrun.results import Report, told_apart
from toprope.checks.crossrun.runners.node.loads import loaded_by
from toprope.checks.crossrun.runners.node.observation import observation_in
from toprope.checks.crossrun.runners.node.results import SUFFIX, TestEvent, results_of
from toprope.checks.crossrun.runners.protocol import Launch, Runner, events_in
from toprope.core.codec import decode
from toprope.system.process import Finished
from toprope.values import replace

_PRELOAD = str(Path(__file__).parent / "plugin" / "preload.cjs")
_PRELOAD_OPTION = f"--require {json.dumps(_PRELOAD, ensure_ascii=False)}"
_CHANGES_RESULTS = (
    r"(^|\s)(-r|-C|--(require|import|(experimental.)?loader|conditions|env.file"
    r"|unhandled.rejections|test.(?!reporter|concurrency)))"
)
_OPTIONAL_IMPORT = r"""["'](\.[^"'\n]*)["']\)?; /\* may be absent \*/"""
_MODULE_ENDINGS = ("js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "json", "vue", "svelte")
# It stays on PATH for the processes that Node.js starts in turn.
_NODE_SHIM = f"""\
real=$(command -v node)
[ -z "$TOPROPE_NODE" ] || export NODE_OPTIONS={shlex.quote(_PRELOAD_OPTION)}" $NODE_OPTIONS"
PATH="${{0%/*}}:$PATH" exec "$real" "$@"
"""


class JavaScriptRunner(Runner):
    plugin: str  # the name that its plugin gives to files of events
    measures_coverage = True

    def instrument(self, launch: Launch) -> Launch:
        if "TOPROPE_NODE" not in launch.env:  # one preload serves all the runners
            launch = _preloading(launch)
        if _resets_node_options(launch) and not (launch.reports / "shim-node").exists():
            launch = launch.shimming("node", _NODE_SHIM)
        return launch

    def arguments_for(self, path: str) -> tuple[str, ...]:
        return (path,)

    def collect(self, launch: Launch, finished: Finished) -> Report:
        runs = []
        plugins = []
        problems = []
        isolated = True
        for file in sorted(launch.reports.glob(f"{self.plugin}-*.jsonl")):
            problem = f"{self.name} ended before it had reported its tests"
            tests = []
            for event in events_in(file):
                if "outcome" in event:
                    test = decode(TestEvent, event)
                    if not test.file and not test.error:  # the runner only printed the cause
                        test = replace(test, error=finished.output)
                    tests.append(test)
                plugins += event.get("plugins", ())
                isolated = isolated and event.get("isolated", True)
                problem = event.get("problem", problem)
            runs.append(told_apart(results_of(tests, launch)))
            problems.append(problem)
        if not runs:
            return Report()
        report = replace(Report.of_runs(runs, problems), loaded=loaded_by(launch))
        return replace(report, plugins=tuple(dict.fromkeys(plugins)), isolated=isolated)

    def observe(self, launch: Launch) -> Observation | None:
        return observation_in(launch.reports, launch.root)

    def is_harmless(self, variable: str, value: str) -> bool:
        return not re.search(_CHANGES_RESULTS, value)


def _preloading(launch: Launch) -> Launch:
    files = None
    if launch.selection is not None:
        files = list(launch.selection)  # whole files, because the tests of one share its state
    carried = None
    if launch.carried is not None:
        carried = sorted(launch.carried)
    config = {
        "root": str(launch.root),
        "lasting": str(launch.lasting),
        "option": _PRELOAD_OPTION,
        "in_corner": launch.in_corner,
        "notes_loads": not launch.in_corner and not launch.in_copy,
        "files": files,
        "carried": carried,
        "cover": launch.cover,
        "outer_test": launch.env.get("PYTEST_CURRENT_TEST", ""),
    }
    (launch.reports / "node-config.json").write_text(json.dumps(config))
    options = f"{_PRELOAD_OPTION} {launch.env.get('NODE_OPTIONS', '')}".strip()
    launch = launch.setting(TOPROPE_NODE=str(launch.reports), NODE_OPTIONS=options)
    if not launch.in_copy:
        return launch
    _stand_in_for_absent_modules(launch)
    return launch.setting(
        TS_NODE_LOG_ERROR="true",  # or a type error fails a whole file
        pnpm_config_verify_deps_before_run="false",  # or pnpm installs into borrowed packages
    )


def _resets_node_options(launch: Launch) -> bool:
    """Return True if the gate sets NODE_OPTIONS itself, and so would lose the plugin."""
    if any("NODE_OPTIONS" in call.variables for call in launch.calls):
        return True
    npmrc = launch.on_disk(launch.root / ".npmrc")
    return npmrc.is_file() and b"node-options" in npmrc.read_bytes()


def _stand_in_for_absent_modules(launch: Launch) -> None:
    """Write an empty module for each optional import that has none.

    No syntax makes an import optional in every runner.
    """
    for name in launch.rewritten:
        file = launch.root / name
        text = launch.on_disk(file).read_text(errors="replace")
        for module in re.findall(_OPTIONAL_IMPORT, text):
            path = Path(os.path.normpath(file.parent / module))
            if _module_exists(launch, path):
                continue
            if not re.search(f"{SUFFIX}$", path.name):
                path = Path(f"{path}{file.suffix}")
            _write_empty_module(launch, path)


def _module_exists(launch: Launch, path: Path) -> bool:
    stem = re.sub(f"{SUFFIX}$", "", str(path))
    found = [launch.on_disk(Path(f"{stem}.{ending}")) for ending in _MODULE_ENDINGS]
    found.append(launch.on_disk(path))
    return any(each.is_file() or each.is_dir() for each in found)


def _write_empty_module(launch: Launch, path: Path) -> None:
    if not path.is_relative_to(launch.root):
        return
    own = launch.own_files / path.relative_to(launch.root)
    if not own.resolve().is_relative_to(launch.own_files):  # a link leads out of the copy
        return
    for place in (own, *own.parents):
        if place.is_char_device():  # an overlay's mark that it is absent
            place.unlink()
    own.parent.mkdir(parents=True, exist_ok=True)
    text = ""
    if path.suffix in (".ts", ".mts", ".tsx"):
        text = "export {};\n"
    own.write_text(text)
