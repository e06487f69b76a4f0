"""Draws docs/page.png from a real run, in Chromium.

Usage, from the checkout: .venv/bin/python -m scripts.screenshot
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.browser import chromium, tab
from tests.manual import CHECKOUT
from tests.reports import story
from tests.repository import Repo

WIDTH = 1100

with tempfile.TemporaryDirectory() as home:
    os.environ.update(
        HOME=home, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )
    Path(home, ".gitconfig").write_text("[user]\nname = dev\nemail = dev@example.com\n")
    repo, file = Repo(Path(home, "shop")), Path(home, "page.html")
    story.tell(repo)
    repo.run("report", "--output", file)
    with chromium() as browser, tab(browser, file.as_uri(), WIDTH, color_scheme="light") as page:
        top = {
            "x": 0,
            "y": 0,
            "width": WIDTH,
            "height": page.locator("#change").bounding_box()["y"] - 4,
        }
        page.screenshot(path=CHECKOUT / "docs/page.png", full_page=True, clip=top)
