"""A Python project's packages: those that it lists, and those that the gate's Python had."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from posixpath import basename, dirname

from toprope.checks.crossrun.runners.packages import (
    BINARY,
    Edit,
    Manifest,
    Packages,
    Requirement,
    Tree,
    UnreadableManifest,
    folders_above,
    in_folder,
)
from toprope.checks.crossrun.runners.python.installed import Distribution, distributions_in
from toprope.checks.crossrun.runners.python.manifests import (
    LOCK_FILE,
    MANIFEST,
    PROJECT_FILES,
    normal_name,
    read_manifest,
)
from toprope.checks.crossrun.runners.text import text_at

# Of Pythons older or newer than the one that runs toprope.
_ALSO_STANDARD = (
    "__main__ _typeshed aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression"
    " crypt distutils imghdr imp lib2to3 nntplib parser pipes profiling smtpd sndhdr telnetlib test"
    " uu xdrlib"
)
# For packages that are not installed, and whose name does not show their module's.
_PACKAGE_OF_MODULE = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "bson": "pymongo",
    "cv2": "opencv",
    "fitz": "pymupdf",
    "gi": "pygobject",
    "googleapiclient": "google-api-python-client",
    "mpl_toolkits": "matplotlib",
    "MySQLdb": "mysqlclient",
    "pkg_resources": "setuptools",
    "rest_framework": "djangorestframework",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "win32api": "pywin32",
    "win32com": "pywin32",
}
_SYNC_COMMANDS = {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm install",
    "Pipfile": "pipenv install --dev",
}


class PythonPackages(Packages):
    def is_manifest(self, path: str) -> bool:
        return bool(MANIFEST.search(path))

    def is_lock_file(self, path: str) -> bool:
        return bool(LOCK_FILE.search(path))

    def manifest(self, tree: Tree, path: str) -> Manifest:
        return read_manifest(path, tree.text(path))

    def project_of(self, manifest: str) -> str:
        return re.sub(r"(^|/)(requirements|reqs)$", "", dirname(manifest))

    def manifests_for(self, tree: Tree, source: str) -> list[Manifest]:
        above = [folder.rstrip("/") for folder in folders_above(source)]
        every = list(filter(self.is_manifest, tree.files))
        projects = {dirname(path) for path in every if basename(path) in PROJECT_FILES}
        others = tuple(f"{folder}/" for folder in projects.difference(above))
        paths = [path for folder in above for path in every if self.project_of(path) == folder]
        manifests = [self.manifest(tree, path) for path in paths]
        if not any(manifest.is_list for manifest in manifests):
            return []
        waiting = [path for path in every if not path.startswith(others)]
        waiting += [path for manifest in manifests for path in manifest.includes]
        while waiting:
            path = waiting.pop()
            if path in tree.files and path not in paths:
                paths.append(path)
                manifests.append(self.manifest(tree, path))
                waiting += manifests[-1].includes
        return manifests

    def package_of(self, module: str) -> str:
        name = module.partition(".")[0]
        if name in sys.stdlib_module_names or name in _ALSO_STANDARD.split():
            return ""
        return name

    def unlisted(self, module: str, source: str, manifests: Sequence[Manifest]) -> str:
        name = self.package_of(module)
        providers = [each.name for each in self._installed.values() if each.provides(module)]
        if self._is_own(name, anywhere=not providers):
            return ""
        listed = self._listed(manifests)
        if listed.intersection(providers):
            return ""
        # Another package may give the same module, as psycopg2-binary does.
        unknown = listed.difference(each.name for each in self._installed.values() if each.files)
        if not providers:
            unknown.update(each for each in listed if self._is_editable(each))
        if any(_may_provide(package, name) for package in unknown):
            return ""
        return min(providers, default=_PACKAGE_OF_MODULE.get(name, name))

    def modules_of(self, name: str) -> set[str]:
        if name in self._installed:
            return self._installed[name].top_names
        return {name.replace("-", "_")}

    def installed_version(self, name: str, manifest: str) -> str:
        if name not in self._installed:
            return ""
        return self._installed[name].version

    def allows(self, requirement: Requirement, version: str) -> bool:
        if requirement.versions in ("", f"=={version}"):
            return True
        from packaging.specifiers import SpecifierSet  # imported here to keep start-up fast
        from packaging.version import Version

        try:
            ranges = [SpecifierSet(each) for each in requirement.versions.split("||")]
            return any(each.contains(Version(version), prereleases=True) for each in ranges)
        except ValueError:
            return True

    def applies(self, requirement: Requirement) -> bool:
        if not requirement.marker:
            return True
        from packaging.markers import Marker  # imported here to keep start-up fast

        system = {}
        found = re.search(r"/python(3\.\d+)", " ".join(self.loaded.package_folders))
        if found:
            system = {"python_version": found[1], "python_full_version": f"{found[1]}.99"}
        try:
            return Marker(requirement.marker).evaluate(system)
        except ValueError:
            return False

    def was_loaded(self, name: str) -> bool:
        distribution = self._installed.get(name)
        if not distribution:
            return False
        return not self._loaded_from[distribution.folder].isdisjoint(distribution.files)

    def install_command(self, manifest: str) -> str:
        if manifest.endswith((".txt", ".in", ".pip")) or basename(manifest).startswith("pylock"):
            return f"{self._pip} install -r {shlex.quote(manifest)}"
        for folder in folders_above(manifest):
            for name, command in _SYNC_COMMANDS.items():
                if folder + name in self.tree.files:
                    return in_folder(folder, command)
        return self.link_command(manifest)

    def link_command(self, source: str) -> str:
        for folder in folders_above(source):
            if self._is_project(folder):
                return f"{self._pip} install -e {shlex.quote(f'./{folder}'.rstrip('/'))}"
        return f"{self._pip} install -e ."

    def way_home(self, source: str) -> str:
        if any(folder.startswith(f"{self.root}/") for folder in self.loaded.package_folders):
            return f"run `{self.link_command(source)}`"
        # An install into a shared environment would take it away from the other checkout.
        folders = folders_above(source)
        top = next((each for each in folders if f"{each}__init__.py" not in self.tree.files), "")
        path = shlex.quote(str(self.root / top))
        return f"give this checkout an environment of its own, or run `export PYTHONPATH={path}`"

    def build_command(self, folder: str, script: str) -> str:
        if script or not self._is_project(folder):
            return ""
        return self.link_command(f"{folder}setup.py")

    @cached_property
    def installed_copies(self) -> dict[str, str]:
        copies = {}
        for project, own in self._own_distributions():
            for name in self._loaded_from[own.folder].intersection(own.files):
                places = [project + folder + name for folder in ("", "src/", "lib/", "python/")]
                for place in places:
                    if place in self.tree.files:
                        copies[f"{own.folder}/{name}"] = place
                if re.search(BINARY, name):
                    copies[f"{own.folder}/{name}"] = project + name
        return copies

    def edits(self, base_ns: int) -> list[Edit]:
        found = []
        loaded = [name for names in self._loaded_from.values() for name in names]
        top_names = {"".join(name.partition("/")[:2]) for name in loaded}
        for each in self._installed.values():
            if not each.may_have(top_names):
                continue
            for name in each.edited_among(self._loaded_from[each.folder], base_ns):
                # Two packages may both have the file, and then the later one's stands.
                beside = [one for one in self._installed.values() if one.folder == each.folder]
                if any(other.has_recorded(name) for other in beside):
                    continue
                pin = shlex.quote(f"{each.name}=={each.version}")
                command = f"{self._pip} install --force-reinstall --no-deps {pin}"
                evidence = "was edited: it lacks the hash that its installer recorded"
                if not each.files[name]:
                    evidence = "was written after the package was installed"
                found.append(Edit(each.name, f"{each.folder}/{name}", evidence, command))
        return found

    @cached_property
    def _installed(self) -> dict[str, Distribution]:
        return distributions_in(self.loaded.package_folders)

    @cached_property
    def _loaded_from(self) -> dict[str, set[str]]:
        """The modules that came from each folder of packages, named from it."""
        names = {}
        for folder in self.loaded.package_folders:
            inside = [path for path in self.loaded.modules if path.startswith(f"{folder}/")]
            names[folder] = {path[len(folder) + 1 :] for path in inside}
        return names

    @cached_property
    def _pip(self) -> str:
        """The command that installs into the gate's environment."""
        for folder in self.loaded.package_folders:
            prefix = os.path.normpath(f"{folder}/../../..")
            settings = text_at(f"{prefix}/pyvenv.cfg")
            if re.search(r"(?m)^uv =", settings):
                return f"VIRTUAL_ENV={shlex.quote(prefix.removeprefix(f'{self.root}/'))} uv pip"
            if settings:
                python = f"{prefix}/bin/python".removeprefix(f"{self.root}/")
                return f"{shlex.quote(python)} -m pip"
        return "python -m pip"

    def _own_distributions(self) -> Iterator[tuple[str, Distribution]]:
        """Yield the folder of each of the repository's projects that is installed, and as what."""
        for path in self.tree.files:
            if not path.endswith(PROJECT_FILES) or basename(path) not in PROJECT_FILES:
                continue
            try:
                name = self.manifest(self.tree, path).project
            except UnreadableManifest:  # such as a template; nothing was installed from it
                continue
            if name in self._installed:
                yield folders_above(path)[0], self._installed[name]

    def _is_project(self, folder: str) -> bool:
        return any(folder + name in self.tree.files for name in PROJECT_FILES)

    def _is_editable(self, name: str) -> bool:
        return name in self._installed and any(
            ".pth" in each for each in self._installed[name].files
        )

    def _is_own(self, name: str, anywhere: bool) -> bool:
        """Return True if the project has such a module: `anywhere`, or outside a package."""
        module = re.compile(rf"(.*/)??{re.escape(name)}(/.*)?(\.[\w-]+)?\.(py[ix]?|so|c|cpp|rs)")
        inside = [path for path in self.loaded.modules if path.startswith(f"{self.root}/")]
        loaded = [path for path in inside if not path.startswith(self.loaded.package_folders)]
        for path in (*self.tree.files, *loaded):
            found = name in path and module.fullmatch(path.removeprefix(f"{self.root}/"))
            if not found:
                continue
            if anywhere or f"{found[1] or ''}__init__.py" not in self.tree.files:
                return True
        return False

    def _listed(self, manifests: Sequence[Manifest]) -> set[str]:
        """Return the packages that the manifests ask for: by name, or as another one's extra."""
        waiting = [each for manifest in manifests for each in manifest.requirements]
        seen = set()
        while waiting:
            requirement = waiting.pop()
            if requirement not in seen and requirement.name in self._installed:
                waiting += self._installed[requirement.name].brings(requirement.extras)
            seen.add(requirement)
        names = {manifest.project for manifest in manifests if manifest.project}
        for each in seen:
            names.add(each.name)
            if each.name not in self._installed:  # an extra is often named for what it brings
                names.update(map(normal_name, each.extras))
        return names


def _may_provide(package: str, module: str) -> bool:
    """Guess from the names alone whether a package has a module, as PyYAML has yaml."""
    package = package.replace("-", "")
    module = normal_name(_PACKAGE_OF_MODULE.get(module, module)).replace("-", "")
    core = re.sub(r"^(python|django|py)", "", package)
    return module in package or (len(core) > 2 and core in module)


PACKAGES = PythonPackages
