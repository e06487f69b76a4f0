"""npm, pnpm, yarn and bun: the scripts of package.json."""

import json
import re
from collections.abc import Iterator
from functools import partial

from toprope.shell.expand import expand
from toprope.store.snapshot import read_file
from toprope.system.process import find_program
from toprope.workflows.setup.detect.project import Guess, Project

_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock*": "bun"}
_SCRIPTS = {
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types"),
    "tests": ("test",),
}


def gates(project: Project) -> Iterator[Guess]:
    try:
        package = dict(json.loads(project.text("package.json")))
        scripts = {name: str(line) for name, line in package.get("scripts", {}).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return
    declared = str(package.get("packageManager")).partition("@")[0]
    locked = next((manager for lock, manager in _LOCKS.items() if project.has(lock)), "npm")
    manager = declared if declared in ("npm", *_LOCKS.values()) else locked
    needs = "" if find_program(manager) else f"install {manager}"
    if (package.get("dependencies") or package.get("devDependencies")) and not project.has(
        "node_modules", ".pnp.*"
    ):
        needs = needs or f"{manager} install"
    if "no test specified" in scripts.get("test", ""):
        del scripts["test"]
    for gate, names in _SCRIPTS.items():
        for name in [name for name in names if name in scripts][:1]:
            off = (
                "the script rewrites files" if re.search(r"--(fix|write)\b", scripts[name]) else ""
            )
            yield Guess(
                gate,
                manager,
                _command(manager, name, scripts[name]),
                _outputs(project, name),
                off,
                needs,
            )
    if "test" not in scripts and project.has(
        "test/*.*js", "*.test.*js", "src/**/*.test.*js", "tests/*.test.*js"
    ):
        yield Guess("tests", "node", "node --test")


def _command(manager: str, name: str, script: str) -> str:
    command = f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"
    # These would wait for edits for ever.
    if watch := re.search(r"\bjest\b.*--(watchAll|watch)\b(?!=false)", script):
        return f"{command}{' --' * (manager == 'npm')} --{watch[1]}=false"
    return f"CI=true {command}" if re.search(r"\b(react-scripts|craco) test\b", script) else command


def _outputs(project: Project, name: str) -> tuple[str, ...]:
    followed = expand(f"npm run {name}", partial(read_file, project.folder)).scripts.values()
    script = "\n".join(script.text or "" for script in followed if script.path == "package.json")
    written = {"/coverage/": r"--coverage|\b(c8|nyc)\b", "*.tsbuildinfo": r"\btsc\b"}
    return project.not_ignored(
        *(output for output, sign in written.items() if re.search(sign, script))
    )
