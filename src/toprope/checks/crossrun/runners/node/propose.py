"""The gates that `init` proposes from the scripts of package.json, for npm, pnpm, yarn and bun."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from toprope.checks.crossrun.runners.project import Guess, Project, needs_install
from toprope.shell.expand import expand
from toprope.store.snapshot import read_file

_MANAGER_BY_LOCK = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock*": "bun"}
_SCRIPTS_BY_GATE = {
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types"),
    "tests": ("test",),
}
_TEST_FILES = ("test/*.*js", "*.test.*js", "src/**/*.test.*js", "tests/*.test.*js")


def propose_gates(project: Project) -> Iterator[Guess]:
    try:
        package = dict(json.loads(project.text("package.json")))
        scripts = {name: str(line) for name, line in package.get("scripts", {}).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return
    if "no test specified" in scripts.get("test", ""):  # what `npm init` writes
        del scripts["test"]
    manager = _manager(project, package)
    needs = _needs(project, package, manager)
    for gate, names in _SCRIPTS_BY_GATE.items():
        present = [name for name in names if name in scripts]
        if not present:
            continue
        name = present[0]
        off = ""
        if re.search(r"--(fix|write)\b", scripts[name]):
            off = "the script rewrites files"
        command = _command(manager, name, scripts[name])
        yield Guess(gate, manager, command, _outputs(project, name), off, needs)
    if "test" not in scripts and project.has(*_TEST_FILES):
        yield Guess("tests", "node", "node --test")


def _manager(project: Project, package: dict[str, Any]) -> str:
    declared = str(package.get("packageManager")).partition("@")[0]
    if declared in ("npm", *_MANAGER_BY_LOCK.values()):
        return declared
    for lock, manager in _MANAGER_BY_LOCK.items():
        if project.has(lock):
            return manager
    return "npm"


def _needs(project: Project, package: dict[str, Any], manager: str) -> str:
    needs = needs_install(manager)
    has_dependencies = package.get("dependencies") or package.get("devDependencies")
    if not needs and has_dependencies and not project.has("node_modules", ".pnp.*"):
        return f"{manager} install"
    return needs


def _command(manager: str, name: str, script: str) -> str:
    command = f"{manager} run {name}"
    if name == "test" and manager != "bun":  # `bun test` is a runner of its own
        command = f"{manager} test"
    # These would wait for edits for ever.
    watch = re.search(r"\bjest\b.*--(watchAll|watch)\b(?!=false)", script)
    if watch:
        if manager == "npm":
            command += " --"
        return f"{command} --{watch[1]}=false"
    if re.search(r"\b(react-scripts|craco) test\b", script):
        return f"CI=true {command}"
    return command


def _outputs(project: Project, name: str) -> tuple[str, ...]:
    """Return what a script, and the scripts that it runs, would leave in the work tree."""
    followed = expand(f"npm run {name}", partial(read_file, project.folder)).scripts.values()
    text = "\n".join(script.text or "" for script in followed if script.path == "package.json")
    written = []
    if re.search(r"--coverage|\b(c8|nyc)\b", text):
        written.append("/coverage/")
    if re.search(r"\btsc\b", text):
        written.append("*.tsbuildinfo")
    return project.not_ignored(*written)
