"""Following npm, pnpm, yarn and bun, and the programs that run their scripts, into package.json."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from toprope.shell.expansion import Expansion, Line
from toprope.shell.files import Files, Script, inside
from toprope.shell.json_files import read_json
from toprope.shell.walk import Step
from toprope.shell.wrappers import program
from toprope.shell.yaml_files import Unreadable, read_yaml, table

_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
# The settings of package managers that can turn every script into nothing.
_NPMRC_SETTING = r"(?m)^\s*(?:script-shell|node-options)\s*=.*"
_NPMRC_CONTEXT = r"""(?m)^\s*(?:["'](?:script-shell|node-options)|workspaces?(?![\w-])).*"""
_SHELL_SETTING = r"(?mi)^\W*(?:script-?shell|node-?options)\b.*"


def follow_package_tool(expansion: Expansion, step: Step) -> Iterator[Line]:
    """Record the package scripts that a step runs, and yield their command lines."""
    tool = program(step.argv)
    if tool == "concurrently":
        for word in step.argv[1:]:
            command = re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", word)
            yield Line(command, step.folder, is_guess=True)
    elif tool in ("run-s", "run-p", "npm-run-all"):
        names = [word for word in step.argv[1:] if not word.startswith("-")]
        yield from _follow_scripts(expansion, step, step.folder, names, ())
    else:
        yield from _follow_manager(expansion, step)


def _follow_manager(expansion: Expansion, step: Step) -> Iterator[Line]:
    folder, arguments = _folder_option(step)
    operands = [word for word in arguments if not word.startswith("-")]
    if operands[:1] in (["run"], ["run-script"]):
        operands = operands[1:]
    if not operands:
        return
    name = operands[0]
    extra = [word for word in arguments[arguments.index(name) + 1 :] if word != "--"]
    script = "test" if name == "t" else name
    yield from _follow_scripts(expansion, step, folder, [script], extra)

    # All but npm run a dependency's program by its name.
    package = _package_files(expansion.files, folder)[-1]
    if program(step.argv) != "npm" and script not in _scripts_in(expansion, package):
        expansion.add_invocation([name, *extra], folder, step)


def _folder_option(step: Step) -> tuple[str, list[str]]:
    """Return the folder that a tool is told to work in, and its other arguments."""
    arguments = []
    for word in step.argv[1:]:
        arguments += word.split("=", 1) if word.startswith("--") else [word]
    for at, word in enumerate(arguments[:-1]):
        if word in _FOLDER_OPTIONS:
            folder = inside(step.folder, arguments[at + 1]) or step.folder
            return folder, arguments[:at] + arguments[at + 2 :]
    return step.folder, step.argv[1:]


def _follow_scripts(
    expansion: Expansion, step: Step, folder: str, names: Sequence[str], extra: Sequence[str]
) -> Iterator[Line]:
    *absent, path = _package_files(expansion.files, folder)
    for nearer in absent:  # one that is added there would be used instead
        expansion.scripts.setdefault(nearer, Script(nearer, None))
    folder = posixpath.dirname(path) or "."
    scripts = _scripts_in(expansion, path)
    for name in names:
        label = f"{path} script {name}"
        if not expansion.is_first(label, step):
            continue
        pattern = re.escape(re.sub(r"\$(\w+|\{[^{}]*\})", "*", name)).replace(r"\*", ".*")
        named = [key for key in scripts if re.fullmatch(pattern, key)]
        run = []
        for key in named:
            run += [stage for stage in (f"pre{key}", key, f"post{key}") if stage in scripts]
        if label not in expansion.scripts:
            text = "\n".join(f"{key}: {scripts[key]}" for key in run)
            expansion.scripts[label] = Script(path, text or None)
            if step.is_guess:
                expansion.guessed_labels.add(label)
        for key in run:
            arguments = extra if key in named else ()
            yield Line(f"{scripts[key]} {shlex.join(arguments)}", folder)
    _record_settings(expansion, folder)


def _package_files(files: Files, folder: str) -> list[str]:
    """Return each package.json that is looked for from `folder` upwards. The last one is used."""
    paths = [inside(folder, "package.json") or "package.json"]
    while folder != "." and files.text(paths[-1]) is None:
        folder = posixpath.dirname(folder) or "."
        paths.append(inside(folder, "package.json") or "package.json")
    return paths


def _scripts_in(expansion: Expansion, path: str) -> dict[str, object]:
    try:
        package = read_json(path, expansion.files.text(path))
    except Unreadable as error:
        expansion.doubts.append(f"{error}, so its scripts were not followed")
        return {}
    return table(package.get("scripts"))


def _record_settings(expansion: Expansion, folder: str) -> None:
    files = expansion.files
    for place in (folder, "."):
        path = inside(place, ".npmrc") or ".npmrc"
        text = files.text(path) or ""
        settings = "\n".join(re.findall(_NPMRC_SETTING, text))
        context = "\n".join(re.findall(_NPMRC_CONTEXT, text))
        expansion.scripts[path] = Script(path, settings, context)

    path = "pnpm-workspace.yaml"
    expansion.scripts[f"{path} script shell"] = Script(path, _pnpm_settings(files, path))
    lines = re.findall(_SHELL_SETTING, files.text(".yarnrc") or "")
    expansion.scripts[".yarnrc script shell"] = Script(".yarnrc", "\n".join(lines))


def _pnpm_settings(files: Files, path: str) -> str:
    """Return pnpm's settings for the scripts' shell, or the whole file if it cannot be read."""
    text = files.text(path) or ""
    try:
        settings = read_yaml(files, path, text)
    except Unreadable:
        return text
    names = [name for name in settings if re.match(_SHELL_SETTING, name)]
    return "\n".join(f"{name}: {settings[name]}" for name in names)
