"""What differs between a commit and the work tree."""

import os
import re
from collections.abc import Mapping

from toprope.evidence.snapshot import Snapshot
from toprope.system.git import Git

_TEST_LIKE = r"(?i)(^|[/._-])(tests?|specs?|conftest)[/._-]"


def changed_paths(git: Git, snapshot: Snapshot, tree: Mapping[str, str], absent_tests: bool = False) -> list[str]:
    """The paths that were added, edited or removed since the commit whose `Git.tree` is `tree`.

    What git itself made different on checkout is no change: converted line ends, large-file pointers, the absent part
    of a sparse checkout, and modes on a file system that has none. With `absent_tests`, the tests that a sparse
    checkout leaves out count as removed all the same, because a gate does not run them.
    """
    now = snapshot.entries
    changed = {path for path, _ in now.items() ^ tree.items()}
    if edited := [
        p for p in changed if now.get(p, "")[:3] == tree.get(p, "")[:3] == "100" and not {"\n", "\r"} & set(p)
    ]:
        request = b"".join(b"./" + os.fsencode(path) + b"\n" for path in edited)
        stored = git.raw("hash-object", "--stdin-paths", stdin=request).decode().split()
        same = [path for path, blob in zip(edited, stored, strict=True) if blob == tree[path][7:]]
        modes_count = not same or git.maybe("config", "--type=bool", "core.fileMode") != "false"
        changed -= {path for path in same if not modes_count or now[path][:6] == tree[path][:6]}
    if changed - now.keys() and git.maybe("config", "--type=bool", "core.sparseCheckout") == "true":
        absent = {line[2:] for line in git.fields("ls-files", "-z", "-t") if line[0] == "S"} - now.keys()
        changed -= {path for path in absent if not (absent_tests and re.search(_TEST_LIKE, path))}
    return sorted(changed)
