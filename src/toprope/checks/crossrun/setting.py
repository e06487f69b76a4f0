"""What a run in a copy is made with."""

import hashlib
from collections.abc import Collection, Mapping

from toprope.checks.crossrun.change.files import Overlay
from toprope.values import dataclass


@dataclass(frozen=True)
class Setting:
    files: Overlay  # in place of the work tree's
    withheld: Collection[str]  # build products
    commands: tuple[str, ...]  # each is tried until one starts the runner
    env: Mapping[str, str]

    def laid_over(self, entries: Mapping[str, str]) -> dict[str, str]:
        """Return the work tree's entries as the run has them."""
        files = dict(entries)
        for path in (*self.withheld, *self.files):
            files.pop(path, None)
        for path, content in self.files.items():
            if content:
                blob = b"blob %d\0%s" % (len(content.data), content.data)
                # As git names it, so that a file is the same whether or not the change edits it.
                files[path] = f"{content.mode} {hashlib.sha1(blob).hexdigest()}"
        return files
