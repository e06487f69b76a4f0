"""Holds a corner that was started early, until toprope releases it.

It may import and collect meanwhile. It stops before its first test, or sooner if it is about to do
anything that another run could notice: use a socket, start a program, write outside its copy, or
load native code whose doings no audit event shows.
"""

from __future__ import annotations

import os
import sys
from json import loads
from os.path import exists
from time import sleep
from typing import Any

import toprope_plugin as plugin
from toprope_reads import only_describes_the_machine

_HELD = os.path.join(plugin.REPORTS, "held")
_RELEASED = os.path.join(plugin.REPORTS, "released")  # holds the tests to run
_POLL_SECONDS = 0.005

# Which arguments of each event are paths that it changes.
_CHANGED_PATHS = {
    "os.chmod": (0,),
    "os.chown": (0,),
    "os.link": (1,),
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.rmdir": (0,),
    "os.symlink": (1,),
    "os.truncate": (0,),
    "os.utime": (0,),
    "shutil.rmtree": (0,),
    "sqlite3.connect": (0,),
}
_REACHING_OUT = frozenset(
    [
        "fcntl.flock",
        "fcntl.lockf",
        "os.fork",
        "os.forkpty",
        "os.kill",
        "os.killpg",
        "os.posix_spawn",
        "os.system",
        "socket.connect",
        "socket.sendmsg",
        "socket.sendto",
    ]
)
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# The native code of these packages only computes. A database's driver is not among them.
_ONLY_COMPUTE = """
    _brotli _cffi_backend _time_machine _yaml aiohttp ast_serialize bcrypt black blib2to3
    bottleneck charset_normalizer contourpy coverage cryptography cv2 frozenlist gmpy2 google
    greenlet httptools hypothesis jax jaxlib jiter kiwisolver lazy_object_proxy librt llvmlite
    lxml markupsafe matplotlib ml_dtypes msgpack msgspec multidict mypy numba numexpr numpy
    orjson pandas pendulum PIL propcache psutil pyarrow pydantic pydantic_core regex rpds
    safetensors scipy shapely simplejson skimage sklearn sqlalchemy statsmodels tiktoken
    tokenizers tomli torch ujson websockets wrapt xxhash yaml yarl zope zstandard
""".split()  # noqa: SIM905
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

_own_folders = [plugin.ROOT + os.sep, plugin.REPORTS + os.sep, os.devnull + os.sep]
_is_held = exists(_HELD) and not exists(_RELEASED)
_has_selection = not exists(_HELD)


def start() -> None:
    if _is_held:
        sys.addaudithook(_on_event)


def wait() -> None:
    """Return once the run may go on. The tests that it is to run are then known."""
    global _is_held, _has_selection
    if _has_selection:
        return
    while not exists(_RELEASED):
        sleep(_POLL_SECONDS)
    _is_held = False
    with open(_RELEASED) as file:
        plugin.CONFIG["selection"] = loads(file.read())
    _has_selection = True


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _is_held:
        return
    try:
        may_be_noticed = _may_be_noticed(event, arguments)
    except Exception:  # such as a descriptor in place of a path
        may_be_noticed = True
    # No other run has the random names that tempfile chooses.
    if may_be_noticed and sys._getframe(1).f_globals.get("__name__") != "tempfile":
        wait()


def _may_be_noticed(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        is_open_already = isinstance(arguments[0], int)
        return not is_open_already and bool(arguments[2] & _WRITES) and not _is_own(arguments[0])
    if event == "os.mkdir" and os.path.isdir(arguments[0]):
        return False
    if event == "sqlite3.connect" and os.fsdecode(arguments[0]).startswith("file:"):
        return "mode=memory" not in os.fsdecode(arguments[0])
    if event in _CHANGED_PATHS:
        return not all(_is_own(arguments[at]) for at in _CHANGED_PATHS[event])
    if event == "import":  # it has a file only for a native extension
        return bool(arguments[1]) and not _only_computes(arguments[1])
    if event == "ctypes.dlopen":
        return bool(arguments[0]) and not _only_computes(os.fsdecode(arguments[0]))
    if event == "socket.bind":  # port 0 asks for one that is free
        return not isinstance(arguments[1], tuple) or arguments[1][1] != 0
    if event == "subprocess.Popen":
        return not only_describes_the_machine(arguments[0])
    if event == "tempfile.mkdtemp":
        _own_folders.append(os.path.realpath(arguments[0]) + os.sep)
    return event in _REACHING_OUT


def _is_own(path: Any) -> bool:
    return (os.path.realpath(os.fsdecode(path)) + os.sep).startswith(tuple(_own_folders))


def _only_computes(library: str) -> bool:
    _, is_installed, inside = library.rpartition("-packages" + os.sep)
    if not is_installed:
        return library.startswith(_STANDARD_LIBRARY)
    package = inside.partition(os.sep)[0].partition(".")[0]
    return package in _ONLY_COMPUTE or package.endswith("__mypyc")
