"""toprope decides whether a coding agent's "done" is backed by evidence.

The public Python API is what `__all__` names. It is imported on first use, because the hooks start
on every agent turn.
"""

from toprope.version import __version__

__all__ = ["Verdict", "__version__", "status", "verify"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from toprope.api import Verdict, status, verify


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'toprope' has no attribute {name!r}")
    from toprope import api

    return getattr(api, name)
