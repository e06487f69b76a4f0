"""Real Chromium, for the tests of a page."""

import json
import os
import pty
import subprocess
import sys
from contextlib import contextmanager

from tests.programs import need, need_file

# Without these, Chromium calls its maker's servers at every start.
FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)
TIMEOUT_MS = 60_000


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    program = need("chromium")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*FLAGS, "--disable-lcd-text"]
        )  # smaller pictures


@contextmanager
def tab(browser, address, width=1180, **options):
    """An open page. A script error, or anything that the content policy blocks, fails the test."""
    with browser.new_context(viewport={"width": width, "height": 800}, **options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on(
            "console",
            lambda said: "Content Security Policy" in said.text and errors.append(said.text),
        )
        page.goto(address)
        yield page
        assert not errors


@contextmanager
def serving_on_a_terminal(root, *options):
    """`toprope serve` as a person starts it. Yields the process and what it printed."""
    keyboard, terminal = pty.openpty()
    argv = [sys.executable, "-m", "toprope", "-C", root, "serve", "--port", "0", "--json", *options]
    with subprocess.Popen(argv, cwd=root.parent, stdin=terminal, stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


def accessibility_faults(page):
    """What axe-core finds, low contrast included."""
    page.evaluate(need_file("axe.js").read_text())
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [
        f"{fault['id']}: {json.dumps(node['target'])}" for fault in found for node in fault["nodes"]
    ]
