"""Workflows, task files and workspaces are read as YAML. Where that fails, more is compared."""

import json
import sys
from functools import partial

import pytest

from tests.repository import policy
from toprope.core.verdict import Notice, Reason
from toprope.shell.files import find_among
from toprope.store.policy.load import load_exam

CI = """
[ci_steps]
build = "Build"
[ci]
repository = "crag/belay"
workflow = "ci.yml"
job = "build"
"""
SCRIPTS = dict.fromkeys(["a.sh", "sub/a.sh", "other.sh"], "false\n")
OTHER_STEP = "      - run: sh other.sh\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def workflow(step, start=""):
    return f"{start}jobs:\n  build:\n    steps:\n{OTHER_STEP}      - {step}\n"


PLAIN = workflow("name: Build\n        run: sh a.sh")


def edits(files, path, parsed=None):
    """Return the kinds of finding that an edit to `path` gives."""
    base = {name: text.encode() for name, text in (policy("true", CI) | SCRIPTS | files).items()}
    work = base | {path: b"true\n"}
    find = partial(find_among, base)
    policies = load_exam(base.get, work.get, lambda path: False, parsed, find, find)
    return {type(found) for found in policies.script_edits["build"]}


@pytest.mark.parametrize(
    "text, path",
    [
        (PLAIN, "a.sh"),
        (workflow("{name: Build, run: sh a.sh}"), "a.sh"),
        (workflow("name: Build\n        run: >\n          sh\n          a.sh"), "a.sh"),
        (workflow("{name: Build, run: *check}", "env: {CHECK: &check sh a.sh}\n"), "a.sh"),
        (workflow("{name: Build, run: sh a.sh, working-directory: sub}"), "sub/a.sh"),
        ("defaults: {run: {working-directory: sub}}\n" + PLAIN, "sub/a.sh"),
        (workflow("{uses: ./sub}"), "sub/action.yml"),
        (workflow("{uses: $/sub}"), "sub/action.yml"),
        (workflow("parallel: [{name: Build, run: sh a.sh}]"), "a.sh"),
        (workflow("{name: '${{ matrix.task }}', run: sh a.sh}"), "a.sh"),
        (workflow("{name: Build, uses: else/retry@v3, with: {command: sh a.sh}}"), "a.sh"),
        (workflow("{name: Build, run: sh $GITHUB_WORKSPACE/a.sh, working-directory: sub}"), "a.sh"),
        (workflow("{name: Build, run: sh a.sh, working-directory: '${{ matrix.d }}'}"), "sub/a.sh"),
    ],
)
def test_a_ci_steps_files_are_found_in_any_spelling(text, path):
    assert Reason in edits({"ci.yml": text}, path)
    assert Reason not in edits({"ci.yml": text}, "other.sh")
    assert (Notice in edits({"ci.yml": text}, path)) == ("matrix.d" in text)


@pytest.mark.parametrize(
    "runs, path",
    [
        ("{using: composite, steps: [{run: sh a.sh}]}", "a.sh"),
        ("{using: composite, steps: [{run: 'sh ${{ github.action_path }}/a.sh'}]}", "sub/a.sh"),
        ("""{using: composite, steps: [{run: '"$GITHUB_ACTION_PATH/a.sh"'}]}""", "sub/a.sh"),
        ("{using: composite, steps: [{uses: $/inner}, {uses: ./sub}]}", "a.sh"),
        ("{using: node24, main: dist/index.js}", "sub/dist/index.js"),
        ("{using: docker, image: Dockerfile}", "sub/Dockerfile"),
    ],
)
def test_what_a_local_action_runs_counts_if_the_gates_step_uses_it(runs, path):
    inner = "runs: {using: composite, steps: [{run: sh a.sh}]}"
    files = {"sub/action.yml": f"runs: {runs}", "inner/action.yaml": inner, path: "false\n"}
    assert edits(files | {"ci.yml": workflow("{name: Build, uses: ./sub}")}, path) == {Reason}
    assert edits(files | {"ci.yml": workflow("{name: Other, uses: ./sub}")}, path) == set()


@pytest.mark.parametrize("fault", ["a: [\n", "a: " + "[" * 2000 + "\n", ALIASES], ids=len)
def test_every_line_of_an_unreadable_workflow_counts(fault):
    assert edits({"ci.yml": PLAIN + fault}, "a.sh") == {Reason, Notice}


def test_without_pyyaml_every_line_counts_unless_the_text_was_parsed_before(monkeypatch):
    parsed = {}
    edits({"ci.yml": PLAIN}, "a.sh", parsed)
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert edits({"ci.yml": PLAIN}, "a.sh") == {Reason, Notice}
    assert edits({"ci.yml": PLAIN}, "a.sh", parsed) == {Reason}


PACKAGE = json.dumps({"scripts": {"test": "sh a.sh"}})
YARN_LOCK = '__metadata:\n  version: 8\n\n"a@workspace:sub":\n  resolution: "a@workspace:sub"\n'


@pytest.mark.parametrize(
    "command, name, text, is_unreadable",
    [
        ("pnpm -r test", "pnpm-workspace.yaml", "packages: [sub]", False),
        ("pnpm -r test", "pnpm-workspace.yaml", "packages: [", True),
        ("pnpm -r test", "pnpm-lock.yaml", "importers:\n  'sub':\n    dependencies: {}\n", False),
        ("yarn workspaces foreach run test", "yarn.lock", YARN_LOCK, False),
        ("npm test -ws", "package-lock.json", '{"packages": {"sub": {}}}', False),
        ("npm test -ws", "package-lock.json", "<<<<<<<", True),
        ("task test", "Taskfile.yml", "tasks: {test: {cmds: [sh sub/a.sh]}}", False),
        ("task test", "Taskfile.yml", "vars: {A: sh sub/a.sh}\ntasks: {test: '{{.A}}'}", False),
        ("task test", "Taskfile.yml", "tasks: [\n  - sh sub/a.sh", True),
    ],
)
def test_a_workspace_or_task_is_followed_and_a_fault_is_said(
    repo, command, name, text, is_unreadable
):
    repo.begin(policy(command) | SCRIPTS | {"sub/package.json": PACKAGE, name: text})
    repo.write("other.sh", "true\n")
    assert repo.status().codes == {"gate-missing"}
    repo.write("sub/a.sh", "true\n")
    answer = repo.status()
    assert "policy-changed" in answer.codes
    assert ("not-compared" in answer.notices) == is_unreadable
