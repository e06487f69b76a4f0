"""The debug log, which `toprope -v` prints on standard error.

Importing `logging` would slow every command, so nothing is logged unless something else has
imported it: `printed`, or a program that uses toprope's Python API.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from toprope.system.output import masked, printable

LOGGER = "toprope"


@contextmanager
def printed() -> Iterator[None]:
    """Print the debug log on standard error while the block runs."""
    import logging

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("debug %(relativeCreated)6d ms  %(message)s"))
    logger = logging.getLogger(LOGGER)
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.setLevel(logging.NOTSET)
        logger.removeHandler(handler)


def is_enabled() -> bool:
    if "logging" not in sys.modules:
        return False
    import logging

    return logging.getLogger(LOGGER).isEnabledFor(logging.DEBUG)


def debug(message: str, *values: object) -> None:
    """Log one line, with known secrets masked. `message` is formatted with `%`."""
    if is_enabled():
        import logging

        line = printable(masked(message % values)).replace("\n", "\\n")
        logging.getLogger(LOGGER).debug("%s", line, stacklevel=2)
