"""A repository with a local gate, a CI-only gate and two rungs, and the steps to READY."""

import json
import re

from tests.github_server import REPOSITORY, WORKFLOW, job_object, run_object

ADOPT = 'evidence = "verification.ladder.evidence/3"\n'
STEP = "Build wheel"
RUNGS = ("task", "diff")
LOCAL, CI, ATTESTATIONS = RECORDS = [
    f".verification/{name}.json" for name in ("local", "ci", "attestations")
]

POLICY = f"""
required_gates = ["unit", "wheel"]
judgment_rungs = ["task", "diff"]
[gates.local]
unit = "test ! -e ~/broken"
[ci_steps]
wheel = "{STEP}"
[ci]
repository = "{REPOSITORY}"
workflow = "{WORKFLOW}"
job = "build"
"""
BOTH_PLACES = POLICY.replace("[ci_steps]", '[ci_steps]\nunit = "Unit"')


def workflow(job="", step="", checkout=""):
    """Each argument adds keys, in YAML's flow style, to that part of the `build` job."""
    first = f"{{uses: actions/checkout@v4, with: {{{checkout}}}}}"
    steps = f"[{first}, {{name: {STEP}, run: make, {step}}}]"
    return {WORKFLOW: f"on: push\njobs:\n  build: {{steps: {steps}, {job}}}\n"}


def begin(repo, policy=POLICY, files=None, branch="work"):
    repo.begin({"verification.toml": policy, "a.txt": "one\n"} | workflow() | (files or {}), branch)
    repo.write("a.txt", "two\n")
    repo.head = repo.commit()
    return repo


def save(repo, steps=None, run=None, job=None):
    """Save a run of HEAD and its job beside the repository; return import-ci's arguments."""
    run = run_object(repo.git("rev-parse", "HEAD")) | (run or {})
    job = job_object(run, "build", steps or {STEP: "success"}) | (job or {})
    for name, data in (("run", run), ("job", job)):
        (repo.root.parent / f"{name}.json").write_text(json.dumps(data))
    return ["import-ci", "--run", "../run.json", "--job", "../job.json"]


def succeed(repo, *args):
    done = repo.run(*args)
    assert done.code == 0, done.out + done.err
    return done


def attest_rungs(repo):
    for rung in RUNGS:
        succeed(repo, "attest", "--rung", rung, "--note", "read it")


def write_records(repo):
    succeed(repo, "run", "--output", LOCAL)
    succeed(repo, *save(repo), "--output", CI)
    attest_rungs(repo)


def activate(repo):
    succeed(repo, "baseline")
    write_records(repo)
    succeed(repo, "activate", *RECORDS)


def read(repo, path):
    return json.loads((repo.root / path).read_text())


def edit(repo, path, change):
    change(data := read(repo, path))
    (repo.root / path).write_text(json.dumps(data))


def figures(done):
    """The labelled lines of compose's table."""
    return dict(re.findall(r"(?m)^  ([A-Z][A-Z0-9 /]*?) {2,}(\w+)$", done.out))


def refused(done, code, *words):
    assert done.code == code, done.out + done.err
    assert figures(done).get("READY FOR HUMAN GATE") != "TRUE"
    for word in words:
        assert word in done.out + done.err
