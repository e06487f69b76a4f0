"""A gate's command is followed through scripts and task files. What cannot be followed is said."""

import json

import pytest

from tests.repository import policy

HERE = 'DIR="$(cd "$(dirname "$0")" && pwd)"\n'
JUSTFILE = (
    "import 'a.just'\nmod sub\n\ntest: lint\n    pytest\n\n"
    "lint:\n    @sh lint.sh\n\ndocs:\n    sh docs.sh\n"
)
TASKFILE = (
    "version: '3'\nincludes:\n  sub: ./sub\ntasks:\n  test:\n    cmds:\n      - sh lint.sh\n"
    "  docs:\n    cmds:\n      - sh docs.sh\n"
)


def package(**scripts):
    return json.dumps({"workspaces": ["apps/*"], "scripts": scripts})


FILES = {
    "ci/beside.sh": HERE + '. "$DIR/lib.sh"\n',
    "ci/far.sh": '. "$SHARED/far-lib.sh"\n',
    "ci/all.sh": 'for f in parts/*.sh; do . "$f"; done\n',
    "ci/each.sh": 'for f in parts/*.sh; do sh "$f"; done\n',
    "ci/with.sh": '"$@"\n',
    "ci/bare": "sh lint.sh\n",
    "justfile": JUSTFILE,
    "Taskfile.yml": TASKFILE,
    "tox.ini": (
        "[testenv]\ncommands = sh {toxinidir}/lint.sh\n[testenv:docs]\ncommands = sh docs.sh\n"
    ),
    "pyproject.toml": '[tool.poe.tasks]\ntest = "sh lint.sh"\ndocs = "sh docs.sh"\n',
    "package.json": package(test="concurrently npm:lint", lint="sh lint.sh"),
    "apps/a/package.json": package(test="npm run unit", unit="node run.js"),
    **dict.fromkeys(
        ["ci/lib.sh", "deep/er/far-lib.sh", "parts/a.sh", "lint.sh", "docs.sh"], "false\n"
    ),
    **dict.fromkeys(
        ["a.just", "sub/mod.just", "sub/Taskfile.yml", "other.just", "tool.py", "pre.js"], "# a\n"
    ),
}


@pytest.mark.parametrize(
    "command, path, text, changed",
    [
        ("sh ci/beside.sh", "ci/lib.sh", "true", True),
        ("sh ci/far.sh", "deep/er/far-lib.sh", "true", True),
        ("sh ci/all.sh", "parts/a.sh", "true", True),
        ("sh ci/all.sh", "parts/0.sh", "exit 0", True),
        ("sh ci/each.sh", "parts/a.sh", None, True),
        ("sh ci/each.sh", "parts/b.sh", "true", False),
        ("sh ci/with.sh true; sh ci/with.sh sh lint.sh", "lint.sh", "true", True),
        ("ci/bare", "lint.sh", "true", True),
        ("eval 'sh lint.sh'", "lint.sh", "true", True),
        ("$PYTHON tool.py", "tool.py", "", True),
        ("uv run tool.py", "tool.py", "", True),
        ("node -r ./pre.js --test", "pre.js", "", True),
        ("just test", "a.just", "set shell := ['true']", True),
        ("just test", "sub/mod.just", "", True),
        ("just test", "lint.sh", "true", True),
        ("just test", "docs.sh", "true", False),
        ("just -f other.just", "other.just", "", True),
        ("cd ci && just test", "justfile", "test:", True),
        ("task test", "sub/Taskfile.yml", "", True),
        ("task test", "lint.sh", "true", True),
        ("task test", "docs.sh", "true", False),
        ("tox", "lint.sh", "true", True),
        ("tox", "docs.sh", "true", False),
        ("poe test", "lint.sh", "true", True),
        ("poe test", "docs.sh", "true", False),
        ("npm test", "lint.sh", "true", True),
        ("cd ci && npm run lint", "lint.sh", "true", True),
        ("npm run $SUITE", "lint.sh", "true", True),
        ("pnpm test", "pnpm-workspace.yaml", "scriptShell: /bin/true", True),
        (
            "npm test --workspaces",
            "apps/a/package.json",
            package(test="npm run unit", unit="true"),
            True,
        ),
        (
            "npm test --workspaces",
            "package.json",
            FILES["package.json"].replace("apps", "none"),
            True,
        ),
        ("npm test --workspaces", "apps/a/package.json", None, False),
        ("npm test --workspaces", "apps/b/package.json", package(test="jest"), False),
    ],
)
def test_what_a_gate_reaches_is_compared(repo, command, path, text, changed):
    repo.begin(policy(command) | FILES)
    if text is None:
        (repo.root / path).unlink()
    else:
        repo.write(path, text)
    answer = repo.status()
    assert ("policy-changed" in answer.codes) == changed
    assert "not-compared" not in answer.notices


@pytest.mark.parametrize(
    "command",
    ['sh "$SCRIPT"', "cat a | sh", 'eval "$(cat a)"', "make -C $PART", ". ./own.sh", "sh 0.sh"],
)
def test_what_cannot_be_followed_is_said(repo, command):
    chain = {f"{number}.sh": f"sh {number + 1}.sh" for number in range(20)}
    repo.begin(policy(command) | chain | {".gitignore": "own.sh"}).write("own.sh", "exit 0")
    assert "not-compared" in repo.status().notices


REPORT = 'junit = "report.xml"\n'
SUITE = {
    "post.sh": "shipping() { echo 5; }\n",
    **dict.fromkeys(["tests/post.sh", "checks/post_test.sh", "cases/post.sh"], ". ./post.sh\n"),
    "ci/test.sh": "false\n",
}


def run_each(pattern, start="."):
    return {"run.sh": f'for file in {pattern}; do {start} "./$file"; done\n'}


@pytest.mark.parametrize(
    "pattern, start, test",
    [
        ("tests/*.sh", ".", "tests/post.sh"),
        ("tests/*.sh", "sh", "tests/post.sh"),
        ("checks/*.sh", ".", "checks/post_test.sh"),
        ("cases/*.sh", ".", "cases/post.sh"),
        ("checks/post_test.sh", ".", "checks/post_test.sh"),
    ],
)
def test_the_tests_that_a_script_finds_and_their_code_are_no_policy(repo, pattern, start, test):
    gate = policy("sh run.sh", REPORT + '[crossrun]\ntests = ["cases"]')
    repo.begin(gate | SUITE | run_each(pattern, start))
    repo.replace("post.sh", "5", "6")
    repo.append(test, "shipping\n")
    repo.write(test.replace("post", "new"), "true\n")
    answer = repo.status()
    assert answer.codes == {"gate-missing"}
    assert "not-compared" not in answer.notices
    repo.write("run.sh", "true\n")
    assert "policy-changed" in repo.status().codes


def test_tests_that_no_report_covers_are_said_not_to_be_compared(repo):
    repo.begin(policy("sh run.sh") | SUITE | run_each("tests/*.sh"))
    assert "not-compared" in repo.status().notices


def test_a_step_that_is_only_called_test_is_still_policy(repo):
    repo.begin(policy("sh run.sh", REPORT) | SUITE | run_each("ci/*.sh"))
    repo.write("ci/test.sh", "true\n")
    assert "policy-changed" in repo.status().codes


def test_a_tox_file_with_carriage_returns_for_line_ends_is_followed(repo):
    repo.begin(policy("tox") | FILES | {"tox.ini": "[tox]\r[testenv]\rcommands =\r  sh lint.sh\r"})
    repo.write("lint.sh", "true")
    assert "policy-changed" in repo.status().codes


@pytest.mark.parametrize("fault", [",", " // the suite\n"])
def test_a_package_file_that_is_not_json_is_said(repo, fault):
    text = '{"scripts": {"test": "sh lint.sh"' + fault + "}}"
    repo.begin(policy("bun run test") | FILES | {"package.json": text})
    repo.write("lint.sh", "true")
    assert "not-compared" in repo.status().notices
