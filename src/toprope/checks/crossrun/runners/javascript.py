"""What the JavaScript runners share: a probe that Node.js preloads, and the events that it writes."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from toprope.checks.crossrun.results import Report, told_apart
from toprope.checks.crossrun.runners.javascript_results import RunnerOutput, results_of
from toprope.checks.crossrun.runners.protocol import Launch, Runner, events_in
from toprope.core.codec import decode
from toprope.system.process import Finished
from toprope.values import replace

ANY = "{js,cjs,mjs,jsx,ts,cts,mts,tsx}"
SCRIPTS = ("scripts.pretest", "scripts.test")
_OPTION = f"--require {json.dumps(str(Path(__file__).parents[1] / 'probes/node/preload.cjs'), ensure_ascii=False)}"
_SUFFIX = r"\.[cm]?[jt]sx?$"
_CHANGES_RESULTS = (
    r"(^|\s)(-r|-C|--(require|import|(experimental.)?loader|conditions|env.file|unhandled.rejections"
    r"|test.(?!reporter|concurrency)))"
)


class JavaScriptRunner(Runner):
    module: str  # the name of its probe
    code = (f"*.{ANY}", "*.{vue,svelte}")
    test_modules: tuple[str, ...] = (f"*.{{test,spec}}.{ANY}",)
    harness: tuple[str, ...] = (f"{{setupTests,setup-tests,test-setup,test.setup}}.{ANY}",)
    settings: Mapping[str, tuple[str, ...]] = {"package.json": SCRIPTS}
    variables: tuple[str, ...] = ("NODE_OPTIONS",)
    measures_coverage = True

    def instrument(self, launch: Launch) -> Launch:
        if "TOPROPE_NODE" not in launch.env:  # one probe serves all the runners
            launch = _preloading(launch)
        # A command that sets NODE_OPTIONS itself would lose the probe.
        is_reset = any(
            "NODE_OPTIONS" in call.variables for call in launch.calls
        ) or _npm_sets_options(launch)
        if is_reset and not (launch.reports / "shim-node").exists():
            options = f'[ -z "$TOPROPE_NODE" ] || export NODE_OPTIONS={shlex.quote(_OPTION)}" $NODE_OPTIONS"'
            launch = launch.shimming(
                "node",
                f'real=$(command -v node)\n{options}\nPATH="${{0%/*}}:$PATH" exec "$real" "$@"',
            )
        return launch

    def collect(self, launch: Launch, finished: Finished) -> Report:
        runs, plugins, problems, isolated = [], [], [], True
        for file in sorted(launch.reports.glob(f"{self.module}-*.jsonl")):
            problem = f"{self.name} ended before it had reported its tests"
            heard = []
            for event in events_in(file):
                if "outcome" in event:
                    test = decode(RunnerOutput, event)
                    if not test.file and not test.error:
                        test = replace(test, error=finished.output)
                    heard.append(test)
                plugins += event.get("plugins", ())
                isolated = isolated and event.get("isolated", True)
                problem = event.get("problem", problem)
            runs.append(told_apart(results_of(heard, launch)))
            problems.append(problem)
        if not problems:
            return Report()
        report = Report.of_runs(runs, problems)
        return replace(report, plugins=tuple(dict.fromkeys(plugins)), isolated=isolated)

    def is_harmless(self, variable: str, value: str) -> bool:
        return not re.search(_CHANGES_RESULTS, value)


def _preloading(launch: Launch) -> Launch:
    orders = {
        "root": str(launch.root),
        "lasting": str(launch.lasting),
        "option": _OPTION,
        "in_corner": launch.in_corner,
        "files": None
        if launch.selection is None
        else list(launch.selection),  # tests of one file share its state
        "cover": launch.cover,
        "outer_test": launch.env.get("PYTEST_CURRENT_TEST", ""),
    }
    (launch.reports / "node-orders.json").write_text(json.dumps(orders))
    options = f"{_OPTION} {launch.env.get('NODE_OPTIONS', '')}".strip()
    launch = launch.setting(TOPROPE_NODE=str(launch.reports), NODE_OPTIONS=options)
    if not launch.in_copy:
        return launch
    _stand_in_for_absent_modules(launch)
    # A type error would fail a whole file; and pnpm would install into packages that are only borrowed.
    return launch.setting(TS_NODE_LOG_ERROR="true", pnpm_config_verify_deps_before_run="false")


def _npm_sets_options(launch: Launch) -> bool:
    settings = launch.on_disk(launch.root / ".npmrc")
    return settings.is_file() and b"node-options" in settings.read_bytes()


def _stand_in_for_absent_modules(launch: Launch) -> None:
    """Give a loosened file an empty module, as no syntax makes an import optional in every runner."""
    for name in launch.rewritten:
        file = launch.root / name
        text = launch.on_disk(file).read_text(errors="replace")
        for module in re.findall(r"""["'](\.[^"'\n]*)["']\)?; /\* may be absent \*/""", text):
            path = Path(os.path.normpath(file.parent / module))
            if not _module_exists(launch, path):
                has_suffix = re.search(_SUFFIX, path.name)
                _write_empty_module(launch, path if has_suffix else Path(f"{path}{file.suffix}"))


def _module_exists(launch: Launch, path: Path) -> bool:
    stem = re.sub(_SUFFIX, "", str(path))
    endings = ("js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "json", "vue", "svelte")
    found = [launch.on_disk(Path(f"{stem}.{ending}")) for ending in endings]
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
