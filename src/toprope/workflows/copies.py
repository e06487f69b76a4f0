"""A copy of the repository in which an agent or an audit can work without touching the user's."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from toprope.checks.crossrun.borrow import Taken, built_from, is_environment, products, tracked_files
from toprope.checks.crossrun.change import Change
from toprope.checks.crossrun.site import Site
from toprope.evidence.snapshot import take_snapshot
from toprope.system.git import Git
from toprope.system.process import find_program, project_environment
from toprope.system.scratch import scratch_folder
from toprope.values import dataclass
from toprope.workflows.workspace import Workspace


@dataclass(frozen=True)
class IsolatedCopy:
    root: Path  # a git repository with the same HEAD, detached, and the same files
    env: Mapping[str, str]  # in which its code imports its own source


@contextmanager
def isolated_copy(workspace: Workspace) -> Iterator[IsolatedCopy]:
    """The present state and its ignored build products. Installed dependencies are linked, not copied."""
    change = Change(workspace.git, workspace.snapshot, workspace.base.commit)
    with _copy(change, tracked_files(change, must_be_own=bool) | products(change)) as copy:
        yield copy


@contextmanager
def checked_out(git: Git, commit: str) -> Iterator[IsolatedCopy]:
    """Another commit, with those of the work tree's build products that were not made from what differs in it."""
    change = Change(git, take_snapshot(git), commit)
    borrowed = products(change)
    stale = built_from(change, borrowed, set(change.paths), change.paths)
    submodules = tuple(f"{folder}/" for folder in change.snapshot.nested)
    borrowed |= {path: how for path, how in tracked_files(change, bool).items() if path.startswith(submodules)}
    with _copy(change, {path: how for path, how in borrowed.items() if path not in stale}) as copy:
        Git(copy.root).text("-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--force", "--detach", commit)
        yield copy


@contextmanager
def _copy(change: Change, files: Taken) -> Iterator[IsolatedCopy]:
    with scratch_folder() as folder:
        site = Site(change, folder, links_large_files=False)
        site.arrange(files)
        with (site.root / ".git/info/exclude").open("a", errors="surrogateescape") as exclude:
            # `.venv/` does not match a link, and another commit may not ignore it at all.
            exclude.writelines(f"\n/{path.rstrip('/')}" for path in (*change.ignored, *change.environments))
        env = site.environment(project_environment()) | {"UV_NO_SYNC": "1"}
        if own := [site.mapped(path) for path in _editable_folders(change)]:
            env["PYTHONPATH"] = os.pathsep.join(filter(None, (env.get("PYTHONPATH"), *own)))
        yield IsolatedCopy(site.root, env)


def _editable_folders(change: Change) -> list[str]:
    """The folders of the work tree from which an editable install imports."""
    environments = [change.root / path for path in change.ignored if is_environment(f"{change.root}/{path}")]
    environments += [Path(found).parents[1] for name in ("python", "python3") if (found := find_program(name))]
    inside, folders = rf"{re.escape(str(change.root))}(?:/[^'\"\n]*)?", []
    for site in (site for environment in environments for site in environment.glob("lib/*/site-packages")):
        for file in site.glob("*.pth"):
            folders += re.findall(rf"(?m)^{inside}$", file.read_text(errors="replace"))
        for file in (*site.glob("__editable__*.py"), *site.glob("_editable_impl*.py")):  # these name the packages
            packages = re.findall(rf"['\"]({inside})['\"]", file.read_text(errors="replace"))
            folders += [os.path.dirname(package.removesuffix("/__init__.py")) for package in packages]
    return [folder for folder in dict.fromkeys(folders) if not os.path.exists(f"{folder}/__init__.py")]
