"""Enough of GitHub's runner to run a workflow's jobs, with the Action, on the loopback GitHub."""

import io
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

from tests.github_server import TOKEN
from tests.manual import CHECKOUT

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
TOPROPE = "OWNER/toprope@VERSION"
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}


def evaluate(expression, context):
    """Return the value of one of GitHub's expressions, as far as the workflows here use them."""

    def look_up(path):
        here = context
        for key in path.split("."):
            here = (here or {}).get(key)
        return here or ""

    def translate(found):
        if found["path"]:
            return f"look_up({found['path']!r})"
        return _OPERATORS.get(found[0], found[0])

    bare = " ".join(re.sub(r"\$\{\{|\}\}", "", expression).split())
    python = re.sub(r"'[^']*'|&&|\|\||!=?|(?P<path>\w+\.[\w.-]+)", translate, bare)
    functions = {"contains": lambda text, part: part in text, "cancelled": lambda: False}
    return eval(python.strip(), functions | {"look_up": look_up})


def filled(text, context):
    return re.sub(r"\$\{\{.*?\}\}", lambda found: evaluate(found[0], context), str(text))


def jobs_started(workflow, name, payload):
    """Return the jobs that an event starts and does not skip."""
    events = workflow[True]  # YAML reads `on` so
    types = (events.get(name) or {}).get("types")
    if name not in events or (types and payload["action"] not in types):
        return []
    context = {"github": {"event": payload}}
    return [key for key, job in workflow["jobs"].items() if evaluate(job.get("if", "1"), context)]


def packed(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def preinstall(pull):
    """Leave toprope as an earlier job would have, so that the Action has nothing to download."""
    folder = pull.temp / "toprope-environment"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (folder / "bin/python").chmod(0o755)
    wanted = pull.repo.git("hash-object", CHECKOUT / "pyproject.toml")
    (folder / "installed").write_text(f"{wanted} {CHECKOUT}\n")


def run_job(pull, job, sha, **event):
    """Run a job's checkout and toprope steps. `sha` is the event's commit."""
    workspace = pull.temp.parent / f"checkout {len(list(pull.temp.parent.iterdir()))}"
    environment = os.environ | pull.environment(sha=sha, **event)
    del environment["GITHUB_TOKEN"]  # a runner does not set it
    for step in job["steps"]:
        if step.get("uses", "").startswith("actions/checkout@"):
            _check_out(pull, workspace, sha, step.get("with", {}))
        elif step.get("uses") == TOPROPE:
            return _run_action(pull, workspace, environment, step.get("with", {}))
    raise AssertionError("the job does not use toprope")


def _check_out(pull, workspace, sha, options):
    what = ["--depth=1", "origin", sha]
    if options.get("fetch-depth") == 0:
        what = ["origin", sha, "+refs/heads/main:refs/remotes/origin/main"]
    commands = [
        ["init", "-q"],
        ["remote", "add", "origin", pull.repo.root.as_uri()],
        ["fetch", "-q", "--no-tags", *what],
        ["checkout", "-q", "--detach", sha],
    ]
    if options.get("persist-credentials", True):
        commands.append(["config", "http.https://github.com/.extraheader", TOKEN])
    workspace.mkdir()
    for arguments in commands:
        subprocess.run(["git", *arguments], cwd=workspace, check=True, capture_output=True)


def _run_action(pull, workspace, environment, inputs):
    context = {
        "github": {"token": TOKEN, "action_path": str(CHECKOUT), "event": pull.payload},
        "runner": {"temp": str(pull.temp)},
    }
    defaults = {name: filled(one["default"], context) for name, one in ACTION["inputs"].items()}
    context["inputs"] = defaults | inputs
    code, log = 0, ""
    for step in ACTION["runs"]["steps"]:
        if code or not evaluate(step.get("if", "1"), context):
            continue
        if "uses" in step:
            path = Path(filled(step["with"]["path"], context))
            name = filled(step["with"]["name"], context)
            pull.upload(name, packed({path.name: path.read_bytes()}))
            continue
        assert step["shell"] == "bash"
        assert "${{" not in step["run"], "an expression in a script is pasted in as code"
        own = {name: filled(value, context) for name, value in step.get("env", {}).items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=workspace / filled(step["working-directory"], context),
            env=environment | own,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        code, log = done.returncode, log + done.stdout
    job = pull.job(code, log)
    context["steps"] = {"verify": {"outputs": job.outputs}}
    job.outputs = {name: filled(one["value"], context) for name, one in ACTION["outputs"].items()}
    return job
