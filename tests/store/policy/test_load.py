"""A change does not set its own exam."""

import json
import os
import shutil

import pytest

from tests.repository import Repo, policy
from toprope.store.policy.load import load_exam
from toprope.workflows.judgment import approve


def edit_policy(repo, *args):
    repo.write("verification.toml", policy(*args)["verification.toml"])


def approve_all(repo):
    for reason in repo.status()["reasons"]:
        if reason["code"] == "policy-changed":
            approve(repo.workspace(), reason["id"])


def test_without_a_policy_nothing_is_ready_and_nothing_is_written(repo):
    assert repo.begin({"a": ""}).verify().reason("no-policy")["next"] == "toprope init"
    assert sorted(os.listdir(repo.root)) == [".git", "a"]


def test_a_comment_is_no_change_of_policy(repo):
    repo.begin(policy()).append("verification.toml", "# why\n")
    assert repo.verify().outcome == "ready"


@pytest.mark.parametrize("base", [{"a": ""}, {"verification.toml": "not toml"}])
def test_a_first_policy_is_run_and_needs_a_person(repo, base):
    edit_policy(repo.begin(base), "true")
    assert repo.verify().codes == {"policy-changed"}
    edit_policy(repo, "false")
    assert repo.verify().outcome == "not_ready"


def test_a_removed_policy_still_rules_and_a_broken_one_blocks(repo):
    (repo.begin(policy("false")).root / "verification.toml").unlink()
    assert repo.verify().codes == {"gate-failed", "policy-changed"}
    repo.write("verification.toml", "[")
    assert repo.verify().codes == {"bad-policy"}


def test_a_replaced_gate_is_the_persons_decision_only_if_its_replacement_passes(repo):
    edit_policy(repo.begin(policy("false")), "exit 3")
    assert repo.verify().outcome == "not_ready"
    edit_policy(repo, "true")
    answer = repo.verify()
    assert answer.codes == {"policy-changed"} and "gate-replaced" in answer.notices
    assert '+command = "true"' in answer.reason("policy-changed")["edit"]


def test_an_approved_policy_rules_while_it_is_unchanged(repo):
    edit_policy(repo.begin(policy("true")), "test -e wanted")
    approve_all(repo)
    assert repo.verify().codes == {"gate-failed"}
    repo.write("wanted", "")
    assert repo.verify().outcome == "ready"
    edit_policy(repo, "test -e .")
    assert repo.verify().outcome == "needs_human"


@pytest.mark.parametrize("base", [{"a": ""}, policy("true")])
def test_a_script_cannot_be_swapped_after_its_policy_was_approved(repo, base):
    edit_policy(repo.begin(base), "sh check.sh")
    repo.write("check.sh", "test -e wanted")
    assert "+test -e wanted" in repo.status().reason("policy-changed")["edit"]
    approve_all(repo)
    repo.write("check.sh", "true")
    assert repo.verify().outcome == "needs_human"


@pytest.mark.parametrize(
    "command, before, after",
    [("date > out", "", 'outputs = ["out"]'), ("sleep 0.2", "timeout_seconds = 0.01", "")],
)
def test_mending_a_gates_settings_leaves_only_the_persons_decision(repo, command, before, after):
    assert repo.begin(policy(command, before)).verify().outcome in ("not_ready", "blocked")
    edit_policy(repo, command, after)
    assert repo.verify().codes == {"policy-changed"}
    approve_all(repo)
    assert repo.verify().outcome == "ready"


MAKE = "CHECK = sh check.sh\ntest: lint\n\t$(CHECK)\nlint:\n\tlinter\ndocs:\n\tsphinx\n"
PACKAGE = json.dumps(
    {"version": "1", "scripts": {"test": "npm run unit", "unit": "node run.js", "docs": "typedoc"}}
)
PYPROJECT = (
    '[project]\nversion = "1"\n[tool.poe.tasks]\ntest = "pytest"\n'
    '[tool.pdm.scripts]\nlint = "ruff"\n'
)
SCRIPTS = {
    "Makefile": MAKE,
    "check.sh": '. "$(dirname "$0")/ci/lib.sh"\ncd ci && python tool.py\n',
    "ci/lib.sh": "set -e\n",
    "ci/tool.py": "print()\n",
    "package.json": PACKAGE,
    "run.js": "check()\n",
    "tox.ini": "[testenv]\n",
    "pyproject.toml": PYPROJECT,
    "package-lock.json": json.dumps({"packages": {"": {"a": 1}, "apps/a": {"a": 1}}}, indent=2),
    "pnpm-lock.yaml": "importers:\n\n  .: {}\n\n  apps/b:\n    dependencies:\n",
    "apps/a/package.json": PACKAGE,
    "apps/b/package.json": PACKAGE,
}


@pytest.mark.parametrize(
    "command, name, text, changed",
    [
        ("bash -e check.sh", "check.sh", "true", True),
        ("./check.sh", "ci/lib.sh", "exit 0", True),
        ("X=1 timeout 9 sh -c 'sh check.sh'", "ci/tool.py", "", True),
        ("python -m ci.tool", "ci/tool.py", "", True),
        ("python -m mypy .", "mypy.py", "", True),
        ("python -m mypy .", "mypy/__main__.py", "", True),
        ("python ci/tool.py -m slow", "ci/tool.py", "", True),
        ("make test", "Makefile", MAKE.replace("linter", "true"), True),
        ("make", "Makefile", MAKE.replace("sh check.sh", "true"), True),
        ("make test", "Makefile", ".IGNORE:\n" + MAKE, True),
        ("make test", "GNUmakefile", "test:\n", True),
        ("make test", "check.sh", "true", True),
        ("make test", "Makefile", MAKE.replace("sphinx", "mkdocs"), False),
        ("npm test", "package.json", PACKAGE.replace("node run.js", "true"), True),
        ("yarn test", "run.js", "", True),
        ("npm test", ".npmrc", "script-shell=/bin/true", True),
        (
            "npm test",
            "package.json",
            PACKAGE.replace("typedoc", "jsdoc").replace('"1"', '"2"'),
            False,
        ),
        (
            "npm test --workspaces",
            "apps/a/package.json",
            PACKAGE.replace("npm run unit", "true"),
            True,
        ),
        ("pnpm -r test", "apps/b/package.json", "{}", True),
        ("npx turbo run test", "apps/b/package.json", PACKAGE.replace("typedoc", "jsdoc"), False),
        ("uv run poe test", "pyproject.toml", PYPROJECT.replace("pytest", "true"), True),
        ("pdm run lint", "pyproject.toml", PYPROJECT.replace("ruff", "true"), True),
        ("poe test", "pyproject.toml", PYPROJECT.replace('"1"', '"2"'), False),
        ("tox -e py", "tox.ini", "", True),
        ("ruff check ci/tool.py", "ci/tool.py", "", False),
    ],
)
def test_what_a_command_names_is_part_of_the_policy(command, name, text, changed):
    base = {path: content.encode() for path, content in (SCRIPTS | policy(command)).items()}
    policies = load_exam(base.get, (base | {name: text.encode()}).get, lambda path: False)
    assert bool(policies.script_edits["tests"]) == changed


@pytest.mark.parametrize("size", [0, 2 << 20])
def test_an_ignored_program_is_no_part_of_the_change(repo, size):
    repo.begin(policy(".venv/bin/tool") | {".gitignore": ".venv"}).write(
        ".venv/bin/tool", "exit 0\n" + "#" * size
    )
    os.chmod(repo.root / ".venv/bin/tool", 0o755)
    assert repo.verify().outcome == "ready"


def test_a_link_out_of_the_repository_counts_by_where_it_points(repo):
    (link := repo.root / "check").symlink_to(shutil.which("false"))
    assert repo.begin(policy("./check")).verify().codes == {"gate-failed"}
    link.unlink()
    link.symlink_to(shutil.which("true"))
    assert repo.verify().codes == {"policy-changed"}


def test_a_script_in_a_submodule_is_compared_with_the_bases_version_of_it(repo, tmp_path):
    tools = Repo(tmp_path / "tools").begin({"bin/check.sh": "true\n"}, "main")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tools.root), "tools")
    assert repo.begin(policy("sh tools/bin/check.sh")).verify().outcome == "ready"
    repo.write("tools/bin/check.sh", "exit 0\n")
    assert repo.verify().codes == {"policy-changed"}
