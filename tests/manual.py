"""The commands that the manual shows, so that tests can run them."""

import re
import shlex
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (CHECKOUT / page).read_text())


def commands(page):
    """The arguments of each `$ toprope ...` line in the page's console blocks, in order."""
    text = "\n".join(blocks(page, "console")).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^\$ toprope (.*)", text)]
