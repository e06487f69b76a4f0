"""Confine this process with Linux's overlays or Landlock, then become a command.

    python -ISB launcher.py PLAN [COMMAND...]

PLAN is a file that `sandbox.py` writes. With no command, the exit code says whether the plan can be
carried out. This script starts before every confined command, so it imports nothing of toprope.
"""

import ctypes
import marshal
import os
import signal
import stat
import struct
import sys

CANNOT_CONFINE = 126

_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_MS_RDONLY = 1
_MS_REMOUNT = 32
_MS_BIND = 0x1000
_MS_REC = 0x4000
_MS_PRIVATE = 0x40000

_PR_SET_NO_NEW_PRIVS = 38
_LANDLOCK_CREATE_RULESET = 444
_LANDLOCK_ADD_RULE = 445
_LANDLOCK_RESTRICT_SELF = 446
_LANDLOCK_RULE_PATH_BENEATH = 1
# Writing and truncating. A kernel before 6.2 does not know the second, and refuses the ruleset.
_FILE_RIGHTS = 1 << 1 | 1 << 14
# Removing and making every kind of file, and moving one between folders.
_FOLDER_RIGHTS = _FILE_RIGHTS | sum(1 << bit for bit in range(4, 14))

_libc = ctypes.CDLL(None, use_errno=True)


def main(plan_file: str, *command: str) -> None:
    with open(plan_file, "rb") as file:
        protection, protected, writable, layers = marshal.load(file)
    try:
        if protection == "overlay":
            mount_layers(layers, writable)
        else:
            deny_writes(protected, writable)
        if command:
            # Python ignores these two, and the command would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            os.execv(command[0], command)
    except OSError as error:
        print(f"toprope cannot isolate the command ({protection}): {error}", file=sys.stderr)
        sys.exit(CANNOT_CONFINE)


def mount_layers(layers: list[tuple[str, str, str]], writable: list[str]) -> None:
    """Cover each layer's path with an overlay, in a mount namespace that only we and ours see."""
    folder = os.getcwd()
    options = _enter_namespace()
    # Every path is opened first, because an overlay hides what lies under it.
    overlays = [(path, _handles(path, upper, work)) for path, upper, work in layers]
    covered = [path for path, _, _ in layers]
    # No file can be renamed out of a mount, so a folder that no overlay touches gets none.
    uncovered = [path for path in writable if any(_overlap(path, each) for each in covered)]
    uncovered += _sockets_in(covered)
    originals = [(path, _handle(path)) for path in uncovered]
    for path, (lower, upper, work, view) in overlays:
        settings = f"lowerdir={lower},upperdir={upper},workdir={work},{options}"
        if os.path.isdir(path):
            _mount("overlay", path, "overlay", 0, settings)
        else:
            _cover_file(path, view, settings)
    for path, original in originals:
        _mount(original, path, "", _MS_BIND)
    os.chdir(folder)  # until now, relative paths led to the real files


def _overlap(one: str, other: str) -> bool:
    """Return True if either path is the other, or lies inside it."""
    paths = [os.path.realpath(one), os.path.realpath(other)]
    return os.path.commonpath(paths) in paths


def _enter_namespace() -> str:
    """Make a mount namespace, and return the options that an overlay needs in it."""
    # Without `volatile`, the end of each run would wait for the whole disk to be synced.
    options = "volatile,index=off,metacopy=off"
    user = os.geteuid()
    group = os.getegid()
    if _libc.unshare(_CLONE_NEWNS) == 0:  # root keeps its rights over other users' files
        options += ",redirect_dir=on"
    else:
        _check(_libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS), "unshare")
        _write("/proc/self/setgroups", "deny")
        _write("/proc/self/uid_map", f"{user} {user} 1")
        _write("/proc/self/gid_map", f"{group} {group} 1")
        options += ",userxattr"
    _mount("", "/", "", _MS_REC | _MS_PRIVATE)
    return options


def _handles(path: str, upper: str, work: str) -> list[str]:
    """Return the lower, upper and work folders of an overlay, and a place to mount it aside."""
    lower = path
    if not os.path.isdir(path):
        lower = os.path.dirname(path)
    for name in ("work", "view"):
        os.makedirs(f"{work}/{name}")
    return [_handle(lower), _handle(upper), _handle(f"{work}/work"), _handle(work) + "/view"]


def _cover_file(path: str, view: str, settings: str) -> None:
    """Show one file through an overlay of its folder, or else make it read-only."""
    try:
        _mount("overlay", view, "overlay", 0, settings)
    except OSError:  # such as a folder with other file systems mounted below it
        _mount(path, path, "", _MS_BIND)
        kept = os.statvfs(path).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        _mount("", path, "", _MS_BIND | _MS_REMOUNT | _MS_RDONLY | kept)
    else:
        _mount(f"{view}/{os.path.basename(path)}", path, "", _MS_BIND)


def _sockets_in(folders: list[str]) -> list[str]:
    """Return the servers' sockets in these folders. None can be reached through an overlay."""
    inside = tuple(f"{folder}/" for folder in folders)
    with open("/proc/net/unix", errors="surrogateescape") as table:
        paths = {line.rstrip("\n").split(None, 7)[-1] for line in table}
    present = [path for path in paths if path.startswith(inside) and os.path.exists(path)]
    return [path for path in present if stat.S_ISSOCK(os.lstat(path).st_mode)]


def _handle(path: str) -> str:
    """Return a name for `path` that outlasts mounts on it, and has no comma or colon to escape."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def _mount(source: str, target: str, kind: str, flags: int, settings: str = "") -> None:
    names = [os.fsencode(text) for text in (source, target, kind)]
    _check(_libc.mount(*names, ctypes.c_ulong(flags), settings.encode()), f"mount on {target}")


def deny_writes(protected: list[str], writable: list[str]) -> None:
    """Have Landlock refuse writes to the protected paths.

    Landlock can only allow. So it allows all that stands beside the way from / to each of them.
    """
    handled = struct.pack("=Q", _FOLDER_RIGHTS)
    ruleset = _syscall(_LANDLOCK_CREATE_RULESET, handled, len(handled), 0)
    on_the_way = set()
    for path in protected:
        while path != "/":
            path = os.path.dirname(path)
            on_the_way.add(path)
    neighbours: set[str] = set()
    for folder in on_the_way:
        if os.access(folder, os.R_OK):
            neighbours.update(os.path.join(folder, name) for name in os.listdir(folder))
    for path in neighbours.difference(on_the_way, protected).union(writable, ["/dev"]):
        _allow(ruleset, path)
    _check(_libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))), "prctl")
    _syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0)


def _allow(ruleset: int, path: str) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)  # a link may lead to a protected path
    except OSError:  # it stays denied
        return
    rights = _FILE_RIGHTS
    if stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights = _FOLDER_RIGHTS
    rule = struct.pack("=Qi", rights, descriptor)
    _syscall(_LANDLOCK_ADD_RULE, ruleset, _LANDLOCK_RULE_PATH_BENEATH, rule, 0)
    os.close(descriptor)


def _syscall(*arguments: int | bytes) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    return _check(_libc.syscall(*words), "Landlock")


def _check(result: int, action: str) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{action}: {os.strerror(number)}")
    return result


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
