"""The files that define a gate: what its command runs, its declared files, and its CI step."""

import posixpath
import re
from collections.abc import Iterator

from toprope.core.globs import matcher
from toprope.core.policy.declared import declaration, trusted_ci
from toprope.core.policy.model import Policy
from toprope.shell.expand import Expansion
from toprope.shell.files import Files, Script
from toprope.store.policy.parse import Reader

# A workflow is searched, not parsed: this runs on every `status`, which has no YAML library.
_LOCAL_USE = r"""(?m)^[ \t-]*uses:[ \t]*["']?\./([^\s"'#]*)"""
_DEFAULT_FOLDER = r"(?m)^ *run: *\n(?: *shell:.*\n)? *working-directory:(.*)"
_LIST_ITEM = r"(?m)^( *)- .*(?:\n(?:\1 .*| *$))*"


def gate_scripts(policy: Policy, gate: str, files: Files) -> Expansion:
    """All that defines a gate. An edit to one of its scripts is `policy-changed`."""
    expansion = Expansion(files, matcher([*policy.crossrun.tests, *policy.crossrun.source]))
    if gate in policy.gates.local:
        expansion.follow(policy.gates.local[gate].command, ".", {}, 0)
        if not policy.gates.local[gate].junit:
            for pattern in sorted(expansion.test_patterns):
                expansion.doubts.append(f"it runs the tests {pattern}, and has no `junit` report")
    for path in map(posixpath.normpath, declaration(policy, gate).spec_files):
        expansion.scripts[path] = Script.whole(path, files.read)
    workflow = trusted_ci(policy).workflow
    if gate in policy.ci_steps and workflow:
        used = _with_local_uses(posixpath.normpath(workflow), files.read)
        for file in used.values():
            defaults = [
                _unquoted(folder) for folder in re.findall(_DEFAULT_FOLDER, file.text or "")
            ]
            for own, command in _commands(file.text or "", policy.ci_steps[gate]):
                for folder in [own] if own else [".", *defaults]:
                    expansion.follow(f"cd {folder}\n{command}", ".", {}, 0)
        expansion.scripts |= used
    return expansion


def _with_local_uses(workflow: str, read: Reader) -> dict[str, Script]:
    """A workflow, and the workflows and actions of this repository that it reaches."""
    found: dict[str, Script] = {}
    waiting = [workflow]
    while waiting:
        if (path := waiting.pop()) not in found:
            found[path] = Script.whole(path, read)
            for used in re.findall(_LOCAL_USE, found[path].text or ""):
                names = [""] if used.endswith((".yml", ".yaml")) else ["action.yml", "action.yaml"]
                waiting += [posixpath.normpath(posixpath.join(used, name)) for name in names]
    return {path: script for path, script in found.items() if not path.startswith(("/", "../"))}


def _commands(workflow: str, step: str) -> Iterator[tuple[str, str]]:
    """The working directory and the `run` text of each step with this name."""
    for item in re.finditer(_LIST_ITEM, workflow):
        text = item[0].replace("- ", "  ", 1)
        indent = " " * (len(text) - len(text.lstrip(" ")))
        keys = dict(re.findall(rf"(?m)^{indent}([\w-]+):(.*(?:\n(?:{indent} .*| *$))*)", text))
        command = re.sub(r"\A *[|>][-+]?", "", keys.get("run", "")).strip()
        command = _unquoted(command) if "\n" not in command else command
        first_line = command.partition("\n")[0]
        if command and step == (_unquoted(keys.get("name", "")) or f"Run {first_line}"):
            yield _unquoted(keys.get("working-directory", "")), command


def _unquoted(value: str) -> str:
    quoted = re.fullmatch(r"""\s*(["'])(.*)\1\s*(?:#.*\s*)*""", value)
    return quoted[2] if quoted else re.sub(r"\s#.*", "", value).strip()
