"""A pull request on the loopback GitHub, and enough of a runner to run the Action's steps."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import yaml

from tests.github_server import NOT_FOUND, REPOSITORY, TOKEN
from tests.manual import CHECKOUT
from tests.repository import Answer

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
AUTHOR = "author"
ACCESS = {
    AUTHOR: "admin",
    "writer": "write",
    "owner": "admin",
    "reader": "read",
    "robot[bot]": "write",
}


@dataclass
class Command:
    name: str
    properties: dict
    message: str


@dataclass
class Job:
    code: int
    log: str
    summary: str
    outputs: dict

    @property
    def verdict(self):
        return Answer(json.loads(Path(self.outputs["reports"], "verdict.json").read_text()))

    @property
    def commands(self):
        """What a runner would obey in the log."""
        found, resume = [], None
        for line in self.log.splitlines():
            if resume:
                resume = None if line.strip() == f"::{resume}::" else resume
            elif clean_note := re.match(r"\s*::([\w-]+) ?(.*?)::(.*)", line) or re.search(
                r"##\[(\w+) ?(.*?)\](.*)", line
            ):
                if clean_note[1] == "stop-commands":
                    resume = clean_note[3]
                    continue
                pairs = (pair.partition("=") for pair in clean_note[2].split(",") if pair)
                found.append(
                    Command(
                        clean_note[1],
                        {key: unquote(value) for key, _, value in pairs},
                        unquote(clean_note[3]),
                    )
                )
        assert resume is None
        return found

    def annotations(self, level):
        return [command for command in self.commands if command.name == level]


class Pull:
    """The repository's present branch as pull request 7 into main."""

    def __init__(self, repo, github, monkeypatch):
        self.repo, self.github, self.monkeypatch = repo, github, monkeypatch
        self.temp = repo.root.parent / "runner temp"
        self.temp.mkdir()
        self.reviews, self.body = [], None
        repository = f"/repos/{REPOSITORY}"
        github.route("GET", f"{repository}/pulls/7", lambda request: self.described())
        github.route(
            "GET",
            f"{repository}/pulls/7/reviews",
            lambda request: github.page(request, self.reviews),
        )
        github.route(
            "GET",
            f"{repository}/collaborators/(.+)/permission",
            lambda request, login: (
                {"permission": ACCESS[unquote(login)]} if unquote(login) in ACCESS else NOT_FOUND
            ),
        )

    @property
    def head(self):
        return self.repo.git("rev-parse", "work")

    def described(self):
        return {
            "number": 7,
            "body": self.body,
            "user": {"login": AUTHOR, "type": "User"},
            "head": {"ref": "work", "sha": self.head},
            "base": {"ref": "main", "sha": self.repo.git("rev-parse", "main")},
        }

    def review(self, login, state="APPROVED", commit=None, body=""):
        user = login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
        self.reviews.append(
            {"user": user, "state": state, "commit_id": commit or self.head, "body": body}
        )

    def trial_merge(self):
        """The commit that GitHub makes of the target and the head."""
        tree = self.repo.git("merge-tree", "--write-tree", "main", "work")
        commit = self.repo.git(
            "commit-tree", tree, "-p", "main", "-p", "work", "-m", "Merge work into main"
        )
        self.repo.git("update-ref", "refs/pull/7/merge", commit)
        return commit

    def environment(self, name="pull_request", payload=None, sha=None):
        self.payload = {"pull_request": self.described()} if payload is None else payload
        files = {"EVENT_PATH": json.dumps(self.payload), "OUTPUT": "", "STEP_SUMMARY": ""}
        for key, text in files.items():
            (self.temp / key).write_text(text)
        values = {
            "ACTIONS": "true",
            "EVENT_NAME": name,
            "REPOSITORY": REPOSITORY,
            "RUN_ID": "1",
            "SHA": sha or self.head,
        }
        values |= {key: str(self.temp / key) for key in files}
        return {f"GITHUB_{key}": value for key, value in values.items()} | {
            "RUNNER_TEMP": str(self.temp)
        }

    def check(self, *args, **event):
        """Run the command in this process, in the repository as it is checked out."""
        reports = self.temp / "reports"
        with self.monkeypatch.context() as patch:
            for name, value in self.environment(**event).items():
                patch.setenv(name, value)
            done = self.repo.run("pull-request", "--reports", reports, *args)
        return self._job(done.code, done.out + done.err)

    def run_action(self, sha, inputs=(), **event):
        """Check out `sha` with no history, as actions/checkout does, and run the Action on it."""
        self.workspace = self.temp.parent / f"checkout {len(list(self.temp.parent.iterdir()))}"
        self.workspace.mkdir()
        for arguments in (
            ["init", "-q"],
            ["remote", "add", "origin", self.repo.root.as_uri()],
            ["fetch", "-q", "--no-tags", "--depth=1", "origin", sha],
            ["checkout", "-q", "--detach", sha],
        ):
            subprocess.run(["git", *arguments], cwd=self.workspace, check=True, capture_output=True)
        environment = os.environ | self.environment(sha=sha, **event)
        del environment["GITHUB_TOKEN"]  # a runner does not set it
        context = {"github": {"token": TOKEN, "action_path": str(CHECKOUT), "event": self.payload}}
        context["inputs"] = {
            name: _filled(one["default"], context) for name, one in ACTION["inputs"].items()
        }
        context["inputs"] |= dict(inputs)
        code, log = 0, ""
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step and not code):
            assert step["shell"] == "bash"
            assert "${{" not in step["run"], "an expression in a script is pasted in as code"
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.workspace / _filled(step["working-directory"], context),
                env=environment
                | {name: _filled(value, context) for name, value in step.get("env", {}).items()},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=900,
            )
            code, log = done.returncode, log + done.stdout
        job = self._job(code, log)
        context["steps"] = {"verify": {"outputs": job.outputs}}
        job.outputs = {
            name: _filled(one["value"], context) for name, one in ACTION["outputs"].items()
        }
        return job

    def _job(self, code, log):
        written = re.findall(
            r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", (self.temp / "OUTPUT").read_text()
        )
        return Job(
            code,
            log,
            (self.temp / "STEP_SUMMARY").read_text(),
            {name: value for name, _, value in written},
        )


def _filled(text, context):
    def value(found):
        here = context
        for key in found[1].split("."):
            here = here.get(key, {})
        return here or ""

    return re.sub(r"\$\{\{ ([\w.-]+) \}\}", value, text)
