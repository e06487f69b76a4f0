"""Seeing through the programs that only start another one: `env`, `timeout`, `uv run`, `npx` and their like."""

import re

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
    ("poetry", "run"): (),
    ("pipenv", "run"): (),
    ("pdm", "run"): (),
    ("hatch", "run"): (),
    ("conda", "run"): ("-n", "--name", "-p", "--prefix"),
}


def program(words: list[str] | tuple[str, ...]) -> str:
    """The name of the program that a command starts."""
    return words[0].rpartition("/")[2] if words else ""


def unwrap(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """The variables that a command sets, and the command that is finally started."""
    variables: dict[str, str] = {}
    while words:
        if assignment := re.fullmatch(r"(?s)([A-Za-z_]\w*)=(.*)", words[0]):
            variables[assignment[1]], words = assignment[2], words[1:]
            continue
        opening = next(
            (key for key in ((program(words), *words[1:2]), (program(words),)) if key in _WRAPPERS),
            None,
        )
        if opening is None:
            break
        words = words[len(opening) :]
        while words and words[0].startswith("-") and words[0] != "-m":
            words = words[2 if words[0] in _WRAPPERS[opening] else 1 :]
        if opening == ("timeout",):
            words = words[1:]
    return variables, ["python", *words] if words[:1] == ["-m"] else words


def normalize_command(words: tuple[str, ...]) -> str:
    """A command with its program's plain name first: `bin/python3 -m coverage run -m pytest -q` is `pytest -q`."""
    line = " ".join(
        (
            re.sub(r"^(python|pypy)[\d.]*$|^\$\W?\w*(PYTHON|PY)\w*\W?$", "python", program(words)),
            *words[1:],
        )
    )
    return re.sub(
        r"^(?:python(?: -[WX] \S+| -[a-zA-Z]\S*)*? -m ?)?(?:coverage run(?: \S+)*? -m )?", "", line
    )
