"""An audit supplies the version file that a build would write, and only inside its copy."""

import runpy

import pytest

from toprope.workflows.audit.version_files import supply_version_files


def declaring(repo, path):
    manifest = f'[tool.setuptools_scm]\nversion_file = "{path}"\n'
    return repo.begin({"pyproject.toml": manifest, ".gitignore": "_version.py\n", "a/b.py": ""})


def test_a_missing_version_file_gets_a_stand_in_once(repo):
    (notice,) = supply_version_files(declaring(repo, "a/_version.py").root)
    assert "a/_version.py" in notice.message
    assert runpy.run_path(repo.root / "a/_version.py")["version"] == "0.0.0"
    assert supply_version_files(repo.root) == []


@pytest.mark.parametrize("path", ["../outside/_version.py", "link/_version.py", "a/tracked.py"])
def test_nothing_is_written_outside_the_copy_or_where_git_would_see_it(repo, path):
    outside = repo.root.parent / "outside"
    outside.mkdir()
    (repo.root / "link").symlink_to(outside)
    assert supply_version_files(declaring(repo, path).root) == []
    assert not (repo.root / path).exists()
