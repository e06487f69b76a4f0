"""Where cargo keeps a workspace's files and builds, and keeping those builds true to the files."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from toprope.checks.crossrun.runners.compiled import ProbeConfig, text_at, value_of
from toprope.store.folder import BUILDS, FOLDER
from toprope.system.errors import Refusal
from toprope.system.process import capture
from toprope.values import dataclass

_PATIENCE_SECONDS = 600  # rustup may first have to fetch the toolchain


@dataclass(frozen=True)
class Workspace:
    root: Path
    target: Path
    manifests: tuple[Path, ...] = ()

    def build_elsewhere(self, orders: ProbeConfig) -> dict[str, str]:
        """The variables that give a copy its own builds. They outlast it only where there are dependencies to keep."""
        folder = Path(orders.lasting, "cargo")
        kept = Path(orders.work_tree, FOLDER, BUILDS)
        if "\nsource = " in text_at(self.root / "Cargo.lock") and os.access(kept, os.W_OK):
            folder = kept / orders.gate
        folder = folder / orders.inside(self.root).replace("/", "-")
        folder.mkdir(parents=True, exist_ok=True)
        self.forget_stale_builds(folder)
        with suppress(OSError):  # for tests that look for a program in target/debug
            if self.root.is_relative_to(orders.root):
                (self.root / "target").symlink_to(folder)
        return {"CARGO_TARGET_DIR": str(folder), "CARGO_BUILD_BUILD_DIR": str(folder)}

    def forget_stale_builds(self, target: Path) -> None:
        """Cargo rebuilds where a source's mtime is later than the build. Have it do so where only the ctime is."""
        for fingerprints in [*target.glob("*/.fingerprint"), *target.glob("*/*/.fingerprint")]:
            units = {unit.name.rpartition("-")[2]: unit for unit in fingerprints.iterdir()}
            for listing in [
                *fingerprints.parent.glob("deps/*.d"),
                *fingerprints.parent.glob("build/*/*.d"),
            ]:
                if (unit := units.get(listing.stem.rpartition("-")[2])) and self._is_stale(
                    unit, listing
                ):
                    shutil.rmtree(unit, ignore_errors=True)

    def _is_stale(self, unit: Path, listing: Path) -> bool:
        with suppress(OSError):  # cargo notices a file that is gone
            built = (unit / "invoked.timestamp").stat().st_mtime_ns
            own = (
                os.stat(self.root / path)
                for path in sources_in(listing)
                if "/registry/src/" not in path
            )
            return any(status.st_mtime_ns <= built < status.st_ctime_ns for status in own)
        return False

    @property
    def has_own_harness(self) -> bool:
        return any(
            re.search(r"\bharness *= *false", text_at(manifest)) for manifest in self.manifests
        )


def find_workspace(program: str, arguments: list[str]) -> Workspace:
    """As cargo sees it. If it cannot, the tests will say why."""
    argv = [
        program,
        *(word for word in arguments[:1] if word.startswith("+")),
        "metadata",
        "--no-deps",
        "--offline",
    ]
    if manifest := value_of(arguments, "--manifest-path"):
        argv += ["--manifest-path", manifest]
    try:
        found = json.loads(
            capture([*argv, "--format-version=1"], Path.cwd(), _PATIENCE_SECONDS).stdout
        )
    except (ValueError, Refusal):
        return Workspace(Path.cwd(), Path("target"))
    target, builds = (
        found["target_directory"],
        found.get("build_directory", found["target_directory"]),
    )
    builds = builds if builds != target else value_of(arguments, "--target-dir") or target
    manifests = tuple(Path(package["manifest_path"]) for package in found["packages"])
    return Workspace(Path(found["workspace_root"]), Path(builds), manifests)


def sources_in(listing: Path) -> list[str]:
    """The files that rustc read for one build, from the workspace's root. The crate's own root comes first."""
    return [path.replace("\\ ", " ") for path in re.findall(r"(?m)^([^#\n].*):$", text_at(listing))]


def home_of(crate_root: Path, test: str) -> tuple[Path, str]:
    """The file that defines the test at a path such as `a::b::tests::sum`, and its path within that file."""
    file, folder, inside = crate_root, crate_root.parent, list[str]()
    *modules, name = test.split("::")
    for module in modules:
        word = module.removeprefix("r#")
        declared = re.search(
            rf"((?:#\[.*\]\s*)*)(?:pub(?:\(.*\))? +)?\bmod +(?:r#)?{re.escape(word)} *;",
            text_at(file),
        )
        moved = declared and re.search(r'\bpath *= *"(.*?)"', declared[1])
        places = [folder / f"{word}.rs", folder / word / "mod.rs"]
        if moved:
            places = [(folder if inside else file.parent) / moved[1]]
        if found := next((place for place in places if declared and place.is_file()), None):
            file, inside = found, []
            folder = found.parent if moved else folder / word
        else:
            inside, folder = [*inside, module], folder / word
    return file, "::".join([*inside, name])
