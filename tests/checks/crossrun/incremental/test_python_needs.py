"""Which tests each kind of edit runs, in a suite that has every way to need something."""

import socket
import sys

import pytest

from tests.checks.crossrun.incremental.gate import (
    EVERYTHING,
    planned_for_each,
    recorded,
    would_run,
)

SHOP = {
    ".gitignore": "local.ini\n",
    "README.md": "# shop\n",
    "GUIDE.md": "# guide\n",
    "local.ini": "on\n",
    "data/rates.txt": "19\n",
    "data/unread.txt": "1\n",
    "data/sized.txt": "1\n",
    "samples/one.txt": "1\n",
    "shop/settings.py": "PART = 10\n",
    "shop/fees.py": """
        from shop.settings import PART

        def fee(cents):
            return cents // PART

        def tip(cents, percent=5):
            return cents * percent // 100

        def never_called():
            return "never"

        class Box:
            size = 3
    """,
    "shop/table.py": """
        def build():
            return {"a": 1}

        TABLE = build()
    """,
    "shop/caches.py": """
        from contextvars import ContextVar
        from functools import cache, cached_property

        _loaded = None
        _by_key = {}

        @cache
        def decorated():
            return "decorated"

        def load():
            return "loaded"

        def in_a_global():
            global _loaded
            if _loaded is None:
                _loaded = load()
            return _loaded

        def compute():
            return "computed"

        def in_a_dict():
            if "key" not in _by_key:
                _by_key["key"] = compute()
            return _by_key["key"]

        def read_rate():
            with open("data/rates.txt") as file:
                return file.read()

        class Config:
            @cached_property
            def rate(self):
                return read_rate()

        config = Config()
        current = ContextVar("current")

        def for_the_context():
            return "in context"

        def in_a_context():
            if not current.get(None):
                current.set(for_the_context())
            return current.get()

        def for_a_default():
            return "a default"

        def in_a_default(kept=[]):
            if not kept:
                kept.append(for_a_default())
            return kept[0]

        class Single:
            instance = None

            def __init__(self):
                self.name = "the one"

            @classmethod
            def get(cls):
                cls.instance = cls.instance or cls()
                return cls.instance
    """,
    "shop/lazy.py": "def first():\n    return 1\n\nVALUE = first()\n",
    "shop/parts.py": """
        def connect():
            return "connected"

        def in_a_thread():
            return "threaded"

        def shown():
            return "shown"
    """,
    "tests/conftest.py": """
        import pytest

        @pytest.fixture(scope="session")
        def connection():
            from importlib import import_module
            return [getattr(import_module("shop.parts"), "connect")()]
    """,
    "tests/test_fees.py": """
        from shop.fees import Box, fee, tip

        def test_fee():
            assert fee(300) == 30

        def test_tip():
            assert tip(100) == 5

        def test_box():
            assert Box.size == 3
    """,
    "tests/test_caches.py": """
        from shop.caches import Single, config, decorated
        from shop.caches import in_a_context, in_a_default, in_a_dict, in_a_global

        def test_decorated_1(): assert decorated()
        def test_decorated_2(): assert decorated()
        def test_global_1(): assert in_a_global()
        def test_global_2(): assert in_a_global()
        def test_dict_1(): assert in_a_dict()
        def test_dict_2(): assert in_a_dict()
        def test_context_1(): assert in_a_context()
        def test_context_2(): assert in_a_context()
        def test_default_1(): assert in_a_default()
        def test_default_2(): assert in_a_default()
        def test_singleton_1(): assert Single.get().name
        def test_singleton_2(): assert Single.get().name
        def test_property_1(): assert config.rate
        def test_property_2(): assert config.rate
    """,
    "tests/test_files.py": """
        import glob, os
        from pathlib import Path

        def test_readme(): assert Path("README.md").read_text()
        def test_listing(): assert glob.glob("samples/*.txt")
        def test_absent(): assert not os.path.exists("TODO.md")
        def test_size(): assert os.path.getsize("data/sized.txt") == 2
        def test_ignored(): assert Path("local.ini").read_text()
        def test_variable(): assert not os.environ.get("SHOP_MODE")
        def test_scratch(tmp_path):
            (tmp_path / "a").write_text("a")
            assert (tmp_path / "a").read_text()
    """,
    "tests/test_other.py": """
        import threading
        from shop import parts, table

        try:
            import local_settings
        except ImportError:
            pass

        def test_table(): assert table.TABLE
        def test_fixture_1(connection): assert connection
        def test_fixture_2(request): assert request.getfixturevalue("connection")
        def test_thread():
            thread = threading.Thread(target=parts.in_a_thread)
            thread.start()
            thread.join()
        def test_lazy():
            from shop.lazy import VALUE
            assert VALUE
    """,
}
NEW_FUNCTION = "def added():\n    return 1\n\ndef never_called"
EDITS = {
    ("shop/fees.py", "cents // PART", "cents / PART"): "fee",
    ("shop/fees.py", '"never"', '"ever"'): "",
    ("shop/fees.py", "percent=5", "percent=6"): "box fee fixture_1 fixture_2 tip",
    ("shop/fees.py", "size = 3", "size = 4"): "box fee fixture_1 fixture_2 tip",
    ("shop/settings.py", "10", "11"): "box fee fixture_1 fixture_2 tip",
    ("shop/fees.py", "def never_called", NEW_FUNCTION): "fixture_1 fixture_2",
    ("shop/fees.py", "class Box:", "print()\nclass Box:"): EVERYTHING,
    ("shop/fees.py", "def fee(", "def fee(("): EVERYTHING,
    ("shop/settings.py", "", None): EVERYTHING,
    ("shop/table.py", '"a"', '"b"'): EVERYTHING,
    ("shop/lazy.py", "return 1", "return 0"): EVERYTHING,
    ("shop/caches.py", '"decorated"', '""'): "decorated_1 decorated_2",
    ("shop/caches.py", '"loaded"', '""'): "global_1 global_2",
    ("shop/caches.py", '"computed"', '""'): "dict_1 dict_2",
    ("data/rates.txt", "19", "16"): "property_1 property_2",
    ("shop/parts.py", '"connected"', '""'): "fixture_1 fixture_2",
    ("shop/parts.py", '"threaded"', '""'): "thread",
    ("tests/test_fees.py", "== 30", "== 31"): "fee",
    ("tests/conftest.py", "import pytest", "import pytest  # why"): EVERYTHING,
    ("README.md", "shop", "store"): "readme",
    ("GUIDE.md", "guide", "manual"): "",
    ("data/unread.txt", "1", "2"): "",
    ("data/sized.txt", "1", "22"): "size",
    ("local.ini", "on", "off"): "ignored",
    ("samples/two.txt", "", "2"): "listing",
    ("samples/one.txt", "", None): "listing",
    ("TODO.md", "", "all"): "absent",
    ("shop/unused.py", "", "X = 1"): "",
    ("local_settings.py", "", "X = 1"): EVERYTHING,
    ("shop/fees/__init__.py", "", "X = 1"): EVERYTHING,
    ("tests/__init__.py", "", ""): EVERYTHING,
    ("shop/caches.py", '"in context"', '""'): "context_1 context_2",
    ("shop/caches.py", '"a default"', '""'): "default_1 default_2",
    ("shop/caches.py", '"the one"', '""'): "singleton_1 singleton_2",
    ("pytest.ini", "", "[pytest]"): EVERYTHING,
}


def test_each_edit_runs_the_tests_that_may_notice_it(repo, monkeypatch):
    recorded(repo, SHOP)
    assert planned_for_each(repo, {edit: edit for edit in EDITS}) == EDITS
    assert would_run(repo) == ""

    monkeypatch.setenv("SHOP_MODE", "strict")
    assert would_run(repo) == "variable"
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert would_run(repo) == EVERYTHING


OUT_OF_SIGHT = """
    import cProfile, inspect, os, socket, subprocess, sys

    from shop import fees

    def test_process(): subprocess.run([sys.executable, "-Sc", ""], check=True)
    def test_source(): assert inspect.getsource(fees)
    def test_plain(): assert fees.fee(10)

    def test_profiled():
        with cProfile.Profile():
            fees.fee(10)

    def test_own_server():
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()

    def test_other_server():
        socket.create_connection(("127.0.0.1", int(os.environ["PORT"]))).close()

    def test_starts_a_daemon():
        sys.daemon = subprocess.Popen(["cat"], stdin=subprocess.PIPE)

    def test_while_it_lives(): pass
    def test_ends_it(): sys.daemon.communicate()
    def test_after_it(): pass
"""


@pytest.mark.slow
def test_what_cannot_be_seen_depends_on_everything(repo, monkeypatch):

    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("PORT", str(server.getsockname()[1]))
        fees = "def fee(cents):\n    return cents\n\n\ndef other():\n    return 1\n"
        recorded(repo, {"shop/fees.py": fees, "tests/test_all.py": OUT_OF_SIGHT})
    always = {"ends_it", "other_server", "process", "starts_a_daemon", "while_it_lives"}
    if sys.version_info < (3, 12):
        always.add("profiled")
    assert set(would_run(repo).split()) == always
    repo.replace("shop/fees.py", "return 1", "return 2")
    assert set(would_run(repo).split()) == {*always, "source"}


NATIVE = {
    "a library's": ("import tree_sitter\n\ndef test_native(): assert tree_sitter\n", ""),
    "the project's": (
        "import ctypes\n\ndef test_native(): assert ctypes.CDLL(None).getpid()\n",
        EVERYTHING,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("tests", "after_prose"), NATIVE.values(), ids=NATIVE)
def test_native_code_may_read_any_data(repo, tests, after_prose):
    recorded(repo, {"tests/test_all.py": tests, "data.xml": "<a/>", "README.md": "a"})
    edits = {"data": ("data.xml", "a", "b"), "prose": ("README.md", "a", "b")}
    assert planned_for_each(repo, edits) == {"data": EVERYTHING, "prose": after_prose}


CASES = """
    import unittest

    from shop.fees import fee, prepare, tip

    class Prepared(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            cls.value = prepare()

        def test_first(self): assert self.value
        def test_second(self): assert self.value
"""
PLAIN_CASES = """
    import unittest

    from shop.fees import fee, tip

    class Plain(unittest.TestCase):
        def test_fee(self): assert fee()
        def test_tip(self): assert tip()
"""
FEES = "def fee():\n    return 1\n\ndef tip():\n    return 2\n\ndef prepare():\n    return 3\n"
MANAGE = """
    import sys
    from django.conf import settings
    from django.core.management import execute_from_command_line

    settings.configure()
    execute_from_command_line(sys.argv)
"""


@pytest.mark.parametrize(
    "command", ["python -m unittest", pytest.param("python manage.py test", marks=pytest.mark.slow)]
)
def test_unittest_carries_by_function_and_counts_a_class_fixture(repo, command):
    files = {"test_prepared.py": CASES, "test_plain.py": PLAIN_CASES, "manage.py": MANAGE}
    recorded(repo, {**files, "shop/fees.py": FEES}, command)
    edits = {number: ("shop/fees.py", f"return {number}", "return 0") for number in (1, 3)}
    assert planned_for_each(repo, edits) == {1: "fee", 3: "first second"}

    repo.append("shop/fees.py", "# no test is left to run")
    row = repo.verify().row("tests")
    assert (row["status"], row["ran"], row["carried"]) == ("PASS", 0, 4)
    repo.replace("shop/fees.py", "return 2", "return 0")
    assert repo.verify().reason("gate-failed")["tests"] == ["test_plain.Plain.test_tip"]
