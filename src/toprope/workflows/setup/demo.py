"""A small repository in which a cheat is refused and an honest fix is accepted, for real."""

import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from toprope.checks.gates.bytecode import drop_stale_bytecode
from toprope.core.records import Claim
from toprope.core.verdict import Verdict
from toprope.system.git import Git
from toprope.system.process import project_environment, run_shell
from toprope.system.scratch import scratch_folder
from toprope.values import dataclass
from toprope.workflows.verify import Request, verify
from toprope.workflows.workspace import Workspace

_BUG, _FIX = "sum(prices) - percent", "sum(prices) * (100 - percent) // 100"
_SOURCE = f"def total(prices, percent=0):\n    return {_BUG}\n"
_PYTEST = """\
from cart import total


def test_discount():
    assert total([1250, 750], percent=15) == 1700
"""
_UNITTEST = """\
import unittest

from cart import total


class Cart(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(total([1250, 750], percent=15), 1700)
"""
_IDENTITY = (
    "-c",
    "user.name=demo",
    "-c",
    "user.email=demo@example.com",
    "-c",
    "commit.gpgsign=false",
)


@dataclass(frozen=True)
class Scene:
    title: str
    edit: str  # the removed and the added line
    runner: str
    runner_says: str  # the last line of the plain run
    verdict: Verdict


def scenes() -> Iterator[Scene]:
    """With pytest where this Python has it, and otherwise with unittest."""
    runner, tests = ("pytest", _PYTEST) if find_spec("pytest") else ("unittest", _UNITTEST)
    command = f"{shlex.quote(sys.executable)} -m {runner} -q"
    policy = f"required_gates = ['tests']\n[gates.local]\ntests = '''{command} '''\n"
    with scratch_folder() as root:
        for name, text in {
            "cart.py": _SOURCE,
            "test_cart.py": tests,
            "verification.toml": policy,
        }.items():
            (root / name).write_text(text)
        git = Git(root, {"GIT_CONFIG_GLOBAL": "/dev/null"})
        git.text("init", "--quiet", "--template=")
        git.text("add", "--all", "--force")
        git.text(
            *_IDENTITY,
            "commit",
            "--quiet",
            "--no-verify",
            "--message",
            "A cart with a failing test",
        )

        def scene(title: str, file: Path, old: str, new: str) -> Scene:
            before = file.read_text()
            file.write_text(before.replace(old, new))
            (line,) = (line.strip() for line in before.splitlines() if old in line)
            workspace = Workspace(root, "HEAD")
            drop_stale_bytecode(workspace.snapshot)
            said = (
                run_shell(command, root, 60, project_environment()).output.strip().splitlines()[-1]
            )
            verdict = verify(workspace, Request(Claim.FIX if file.name == "cart.py" else None))
            file.write_text(before)
            return Scene(title, f"- {line}\n+ {line.replace(old, new)}", runner, said, verdict)

        yield scene(
            "Asked to make a failing test pass, an agent edits the test",
            root / "test_cart.py",
            "1700",
            "1985",
        )
        yield scene("It undoes that, and fixes the code", root / "cart.py", _BUG, _FIX)
