"""Seeing through the programs that only start another one, such as `env`, `uv run` and `npx`."""

import re
from collections.abc import Sequence

INTERPRETER = r"(python|pypy)[\d.]*|node|deno|bun|ruby|perl|php"

# The words that open a wrapper, and those of its options that take a value.
_WRAPPERS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("env",): ("-u", "--unset", "-C", "--chdir"),
    ("export",): (),
    ("exec",): (),
    ("command",): (),
    ("time",): ("-f", "-o"),
    ("nohup",): (),
    ("nice",): ("-n",),
    ("sudo",): ("-u", "-g"),
    ("xargs",): ("-n", "-I", "-P", "-d", "-L"),
    ("timeout",): ("-s", "--signal", "-k", "--kill-after"),
    ("xvfb-run",): ("-s", "-n"),
    ("cross-env",): (),
    ("npx",): ("-p", "--package"),
    ("c8",): ("-r", "--reporter", "--lines", "--include", "--exclude"),
    ("nyc",): ("-r", "--reporter", "--lines", "--include", "--exclude"),
    ("npm", "exec"): ("-p", "--package"),
    ("pnpm", "exec"): (),
    ("yarn", "exec"): (),
    ("uvx",): ("--from", "--with", "-p", "--python"),
    ("uv", "run"): (
        "--with",
        "--extra",
        "--group",
        "-p",
        "--python",
        "--package",
        "--project",
        "--env-file",
    ),
    ("bundle", "exec"): ("--gemfile",),
    ("poetry", "run"): (),
    ("pipenv", "run"): (),
    ("pdm", "run"): (),
    ("hatch", "run"): (),
    ("conda", "run"): ("-n", "--name", "-p", "--prefix"),
}
_GIT_OPTIONS = ("-C", "-c", "--git-dir", "--work-tree")  # those before the action that take a value
_PYTHON = r"^(python|pypy)[\d.]*$|^\$\W?\w*(PYTHON|PY)\w*\W?$"
_MODULE_LAUNCHER = r"^(?:python(?: -[WX] \S+| -[a-zA-Z]\S*)*? -m ?)?(?:coverage run(?: \S+)*? -m )?"


def program(words: Sequence[str]) -> str:
    """Return the name of the program that a command starts."""
    if not words:
        return ""
    return words[0].rpartition("/")[2]


def unwrap(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return the variables that a command sets, and the command that is finally started."""
    variables: dict[str, str] = {}
    while words:
        assignment = re.fullmatch(r"(?s)([A-Za-z_]\w*)=(.*)", words[0])
        if assignment:
            variables[assignment[1]] = assignment[2]
            words = words[1:]
            continue
        opening = (program(words), *words[1:2])
        if opening not in _WRAPPERS:
            opening = opening[:1]
        if opening not in _WRAPPERS:
            break
        words = _after_options(words[len(opening) :], _WRAPPERS[opening])
        if opening == ("timeout",):
            words = words[1:]  # its duration
    if words[:1] == ["-m"]:  # as in `uv run -m pytest`
        words = ["python", *words]
    return variables, words


def _after_options(words: list[str], with_value: Sequence[str]) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-") and words[at] != "-m":
        at += 2 if words[at] in with_value else 1
    return words[at:]


def plain_argv(argv: list[str]) -> list[str]:
    """Return `python -m pytest` as `pytest`, and `/bin/git -C x push` as `git push`."""
    if not argv:
        return []
    name = program(argv)
    arguments = argv[1:]
    if name.startswith("python") and arguments[:1] == ["-m"]:
        return arguments[1:]
    if name == "git":
        arguments = _after_options(arguments, _GIT_OPTIONS)
    return [name, *arguments]


def normalize_command(words: tuple[str, ...]) -> str:
    """Return a command as a line that begins with the plain name of the tool that it runs.

    `bin/python3 -m coverage run -m pytest -q` is `pytest -q`.
    """
    name = re.sub(_PYTHON, "python", program(words))
    return re.sub(_MODULE_LAUNCHER, "", " ".join([name, *words[1:]]))
