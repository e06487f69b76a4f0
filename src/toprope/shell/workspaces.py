"""Finding the packages of an npm, pnpm or yarn workspace."""

import posixpath
import re
from typing import Any

from toprope.shell.expansion import Expansion
from toprope.shell.files import ANY_FOLDER, Files, inside, pattern_inside
from toprope.shell.json_files import read_json
from toprope.shell.yaml_files import Unreadable, read_yaml, strings_in, table


def package_files(expansion: Expansion, folder: str) -> list[str]:
    """Return each package.json that the lock file or the patterns of a workspace list."""
    files = expansion.files
    try:
        members = [
            *_npm_members(files, folder),
            *_pnpm_members(files, folder),
            *_yarn_members(files, folder),
        ]
        paths = [inside(folder, posixpath.join(member, "package.json")) for member in members]
        paths += _found_by_patterns(files, folder)
    except Unreadable as error:
        expansion.doubts.append(f"{error}, so every package.json was taken for the workspace's")
        paths = list(files.find(ANY_FOLDER + "package.json"))
    return [path for path in dict.fromkeys(paths) if path and "node_modules/" not in path]


def _npm_members(files: Files, folder: str) -> list[str]:
    packages = table(_json(files, folder, "package-lock.json").get("packages"))
    return [member for member in packages if member and "node_modules/" not in member]


def _pnpm_members(files: Files, folder: str) -> list[str]:
    # A lock file has megabytes, which PyYAML would take seconds over. The importers come before
    # the registry's packages, and only their names are needed.
    text = files.text(inside(folder, "pnpm-lock.yaml")) or ""
    start = re.split(r"(?m)^packages:", text)[0]
    lock = read_yaml(files, "pnpm-lock.yaml", re.sub(r"(?m)^   .*\n?", "", start))
    return [member for member in table(lock.get("importers")) if member != "."]


def _yarn_members(files: Files, folder: str) -> list[str]:
    # Only the workspace's own entries are parsed. Yarn 1 writes none, and its lock is not YAML.
    text = files.text(inside(folder, "yarn.lock")) or ""
    entries = [entry for entry in text.split("\n\n") if "@workspace:" in entry]
    members = []
    for entry in read_yaml(files, "yarn.lock", "\n".join(entries)).values():
        member = str(table(entry).get("resolution")).partition("@workspace:")[2]
        if member not in ("", "."):
            members.append(member)
    return members


def _found_by_patterns(files: Files, folder: str) -> list[str]:
    text = files.text(inside(folder, "pnpm-workspace.yaml")) or ""
    patterns = strings_in(_json(files, folder, "package.json").get("workspaces"))
    patterns += strings_in(read_yaml(files, "pnpm-workspace.yaml", text).get("packages"))
    paths: list[str] = []
    for pattern in patterns:
        for levels in dict.fromkeys(pattern.replace("**", way) for way in ("*", "*/*", "*/*/*")):
            from_root = pattern_inside(folder, f"{levels}/package.json")
            if from_root:
                paths += files.find(from_root)
    return paths


def _json(files: Files, folder: str, name: str) -> dict[str, Any]:
    return read_json(name, files.text(inside(folder, name)))
