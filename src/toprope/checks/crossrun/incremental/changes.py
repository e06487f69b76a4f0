"""Which of a trace's needs are no longer as they were."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from posixpath import splitext

from toprope.checks.crossrun.incremental.fingerprints import Fingerprints
from toprope.checks.crossrun.incremental.observation import Need, Unseen
from toprope.checks.crossrun.incremental.trace import EVERY_NEED, Trace
from toprope.core.globs import matcher
from toprope.store.snapshot import Snapshot
from toprope.values import dataclass

_PROSE = ("*.{md,markdown,rst,adoc}", "{README,LICENCE,LICENSE,COPYING,AUTHORS,CHANGELOG}{,.txt}")
# Launchers and TLS libraries read these where no runner sees it.
_READ_UNSEEN = (".env", ".env.*", "*.{pem,crt,cer,key}")
_LANGUAGES = (".py", ".pyi", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
_FOLDERS_OWN_MODULE = ("/__init__", "/index")


@dataclass(frozen=True)
class Change:
    needs: int  # a mask; `EVERY_NEED` if it may affect any test
    why: str


def differing_paths(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _ in old.items() ^ new.items()})


def is_prose(path: str) -> bool:
    return any(map(matcher(_PROSE), [path.rpartition("/")[2]]))


def changes_since(
    trace: Trace, snapshot: Snapshot, is_harness: Callable[[str], object]
) -> Iterator[Change]:
    paths = differing_paths(trace.entries, snapshot.entries)
    for path in paths:
        if is_harness(path) or matcher(_READ_UNSEEN)(path):
            yield Change(EVERY_NEED, f"{path} changed")
    yield from changes_in_files(trace, snapshot.entries, snapshot.read)

    now = Fingerprints(snapshot)
    for need, fingerprint in trace.fingerprints.items():
        if now.of(need) != fingerprint:
            yield Change(trace.mask_of([need]), _described(need))


def changes_in_files(
    trace: Trace, entries: Mapping[str, str], read: Callable[[str], bytes | None]
) -> Iterator[Change]:
    """Yield the changes that follow from these being the files, and that no fingerprint shows."""
    paths = differing_paths(trace.entries, entries)
    came_or_went = [path for path in paths if path not in entries or path not in trace.entries]
    for path in came_or_went:
        package = path.removesuffix("__init__.py")
        if package != path and any(module.startswith(package) for module in trace.modules):
            yield Change(EVERY_NEED, f"{path} was added or removed")  # modules get other names
    shadowed = {name: path for path in came_or_went for name in _module_names(path)}
    for need in trace.needs:
        subject = need[1:]
        if need[0] == Need.ANYTHING:
            yield Change(trace.mask_of([need]), f"it {subject}")
        elif need[0] == Need.MODULE and subject in shadowed:
            yield Change(trace.mask_of([need]), f"{shadowed[subject]} was added or removed")
        elif need[0] == Need.UNSEEN:
            for path in _among(Unseen(subject), paths, came_or_went)[:1]:
                yield Change(trace.mask_of([need]), f"{path} changed, and may be read unseen")

    modules = [path for path in paths if path in trace.modules]
    if modules:
        # Imported here, since a turn that changes only prose does without a parser.
        from toprope.checks.crossrun.incremental.modules import changes_in_module

        for path in modules:
            yield from changes_in_module(trace, path, read(path))


def _among(unseen: Unseen, paths: Sequence[str], came_or_went: Sequence[str]) -> list[str]:
    match unseen:
        case Unseen.ALL:
            return list(paths)
        case Unseen.NEW_FILES:
            return list(came_or_went)
        case Unseen.NEW_PROSE:
            return list(filter(is_prose, came_or_went))
        case Unseen.SOURCE:
            return [path for path in paths if not is_prose(path)]
        case Unseen.DATA:
            return [path for path in paths if not is_prose(path) and not path.endswith(_LANGUAGES)]


def _module_names(path: str) -> list[str]:
    """Return the names under which an import might find this file."""
    if is_prose(path):
        return []
    stem = splitext(path)[0]
    names = []
    for name in {stem, *map(stem.removesuffix, _FOLDERS_OWN_MODULE)}:
        parts = name.split("/")
        names += ["/".join(parts[start:]) for start in range(len(parts))]
    return names


def _described(need: str) -> str:
    subject = need[1:]
    match need[0]:
        case Need.VARIABLE:
            return f"the variable {subject} changed"
        case Need.PROGRAM:
            return f"PATH leads to another {subject}"
        case Need.LISTING:
            return f"a file was added to {subject} or removed from it"
    return f"{subject} changed"
