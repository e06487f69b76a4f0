"""Choosing the strongest protection that the system offers for one work tree."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from toprope.system.git import Git
from toprope.system.isolation.links import link_targets
from toprope.system.isolation.sandbox import Protection, Sandbox, protections_to_try
from toprope.values import replace


def paths_to_protect(git: Git, further: Iterable[str] = ()) -> tuple[str, ...]:
    """Return the work tree, its repository, all that its links lead to, and any `further` paths."""
    paths = [str(git.root), *link_targets(str(git.root)), *further]
    if (git.root / ".git").is_file():  # a linked work tree, or a submodule
        common = git.root / git.text("rev-parse", "--git-common-dir")
        paths.append(os.path.realpath(common))
    return tuple(dict.fromkeys(paths))


def strongest_sandbox(
    protected: tuple[str, ...],
    scratch: Path,
    writable: Sequence[str] = (),
    in_place: tuple[Path, Path] | None = None,
) -> Sandbox:
    """Return the first sandbox that is seen to work.

    `in_place` names the work tree and a folder of files to show in place of its own. Only an
    overlay can do that; `Sandbox.work_tree` says whether it is done.
    """

    def candidates() -> Iterator[Sandbox]:
        for protection in protections_to_try():
            sandbox = Sandbox(protection, protected, scratch, tuple(writable))
            if in_place and protection is Protection.OVERLAY:
                yield replace(sandbox, work_tree=str(in_place[0]), replacements=str(in_place[1]))
            yield sandbox

    return next(sandbox for sandbox in candidates() if sandbox.works())
