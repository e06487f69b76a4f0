"""Finding the files that a shell pattern matches, in a commit or in the work tree."""

import os
from functools import cache, partial

from toprope.shell.files import ANY_FOLDER, Finder, find_among, find_nothing, is_pattern
from toprope.system.git import Git


def commit_finder(git: Git, commit: str) -> Finder:
    if not commit:
        return find_nothing
    tree = cache(partial(git.tree, commit))
    return lambda pattern: find_among(tree(), pattern)


def work_tree_finder(git: Git) -> Finder:
    """Return a finder that finds ignored files too, except in a search of every folder."""
    listed = cache(partial(git.fields, "ls-files", "-z", "-co", "--exclude-standard"))

    def find(pattern: str) -> list[str]:
        if pattern.startswith(ANY_FOLDER):
            found = find_among(listed(), pattern)
        elif is_pattern(pattern):
            from glob import glob  # `status` seldom needs it

            found = sorted(glob(pattern, root_dir=git.root, include_hidden=True))
        else:
            found = [pattern]
        return [path for path in found if os.path.exists(git.root / path)]

    return find
