"""Linters, type checkers and coverage floors, and where their settings are. Those settings are their harness."""

import re
from collections.abc import Mapping, Sequence

from toprope.shell.invocation import Invocation
from toprope.shell.wrappers import normalize_command
from toprope.values import dataclass, field


@dataclass(frozen=True)
class Checker:
    name: str
    opening: str  # how a command that starts it begins
    files: tuple[str, ...]
    settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # as `Runner.settings`
    floor: str = ""  # for a part of a test run: what in its settings or command shows that it can fail the gate
    skips_ignored: tuple[
        str, ...
    ] = ()  # the kinds of file that it skips if an ignore file lists them


_PYTHON = ("*.{py,pyi,ipynb}",)
_SCRIPTS = ("*.{js,jsx,cjs,mjs,ts,tsx,cts,mts,vue,svelte,astro}",)
_WEB = (*_SCRIPTS, "*.{json,jsonc,css,scss,less,html,graphql,md,mdx,yml,yaml}")


def _python(
    name: str, *files: str, opening: str = "", section: str = "", skips_ignored: bool = False
) -> Checker:
    ini = (section or name,)
    settings = {"pyproject.toml": (f"tool.{name}",), "setup.cfg": ini, "tox.ini": ini}
    return Checker(name, opening or name, files, settings, skips_ignored=_PYTHON * skips_ignored)


_LINTERS = (
    _python("ruff", "ruff.toml", ".ruff.toml", skips_ignored=True),
    _python("flake8", ".flake8"),
    _python("mypy", "mypy.ini", ".mypy.ini", opening="d?mypy", skips_ignored=True),
    _python("pyright", "pyrightconfig.json", opening="(based)?pyright"),
    _python("ty", "ty.toml", skips_ignored=True),
    _python("pylint", ".pylintrc", "pylintrc", "pylintrc.toml"),
    _python("black", skips_ignored=True),
    _python("isort", ".isort.cfg", skips_ignored=True),
    _python("bandit", ".bandit"),
    _python("importlinter", ".importlinter", opening="lint-imports"),
    Checker(
        "eslint",
        "eslint",
        ("eslint.config.*", ".eslintrc*", ".eslintignore"),
        {"package.json": ("eslintConfig",)},
        skips_ignored=_SCRIPTS,
    ),
    Checker(
        "prettier",
        "prettier",
        (".prettier*", "prettier.config.*"),
        {"package.json": ("prettier",)},
        skips_ignored=_WEB,
    ),
    Checker("tsc", "(vue-)?tsc(?=.* --noEmit)", ("tsconfig*.json",)),
    Checker("biome", "biome", ("biome.json*",), skips_ignored=_WEB),
    Checker(
        "clippy",
        "cargo clippy",
        ("clippy.toml", ".clippy.toml"),
        {"Cargo.toml": ("lints", "workspace.lints")},
    ),
    Checker("rustfmt", "cargo fmt", ("rustfmt.toml", ".rustfmt.toml")),
    Checker("golangci-lint", "golangci-lint", (".golangci.*",)),
    Checker("shellcheck", "shellcheck", (".shellcheckrc",)),
)
_PYTHON_FLOOR = ("coverage", "tool:pytest", "pytest")
CHECKERS = (
    *_LINTERS,
    Checker(
        "tsc", "(vue-)?tsc(?!.* --noEmit)", ("tsconfig*.json",), floor="."
    ),  # as a build step, a copy must run it
    Checker(
        "pre-commit",
        "pre[-_]commit|prek",
        (".pre-commit-config.yaml", *(file for linter in _LINTERS for file in linter.files)),
        {
            name: tuple(key for linter in _LINTERS for key in linter.settings.get(name, ()))
            for name in ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
        },
    ),
    Checker(
        "coverage",
        r"coverage|pytest",
        (".coveragerc", "pytest.ini", "pytest.toml"),
        {
            "pyproject.toml": ("tool.coverage", "tool.pytest"),
            "setup.cfg": _PYTHON_FLOOR,
            "tox.ini": _PYTHON_FLOOR,
        },
        floor="fail[-_]under",
    ),
    Checker(
        "coverage",
        "jest|vitest|node|mocha",
        ("jest.config.*", "vite.config.*", "vitest.config.*", ".c8rc*", ".nycrc*"),
        {"package.json": ("jest", "c8", "nyc")},
        floor="coverageThreshold|thresholds|check-coverage",
    ),
)


def starts(checker: Checker, call: Invocation) -> bool:
    return bool(re.match(rf"(?:{checker.opening})(?: |$)", normalize_command(call.argv)))


def is_checker(call: Invocation) -> bool:
    return any(starts(checker, call) for checker in CHECKERS if not checker.floor)


def checkers_in(calls: Sequence[Invocation]) -> list[Checker]:
    return [checker for checker in CHECKERS if any(starts(checker, call) for call in calls)]
