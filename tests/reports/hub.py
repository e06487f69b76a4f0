"""A pull request on the loopback GitHub, and its jobs."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from tests.github_server import NOT_FOUND, REPOSITORY
from tests.reports.runner import TOPROPE, packed, run_job
from tests.repository import Answer, Repo

AUTHOR = "author"
EARLIER, PUSHED, LATER = (f"2026-05-01T{hour}:00:00Z" for hour in (11, 12, 13))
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
        self.result = self.temp / "result.json"
        self.reviews, self.timeline, self.artifacts, self.statuses = [], [], [], []
        self.body, self.target, self.fields, self.run = None, "main", {}, None
        repository = f"/repos/{REPOSITORY}"
        github.route("GET", f"{repository}/pulls/7", lambda request: self.described())
        github.route(
            "GET",
            f"{repository}/pulls/7/reviews",
            lambda request: github.page(request, self.reviews),
        )
        github.route("GET", f"{repository}/issues/7/timeline", self.timeline)
        github.route("GET", f"{repository}/git/commits/.+", {"committer": {"date": PUSHED}})
        github.route("GET", rf"{repository}/actions/runs/(\d+)/artifacts", self._list_artifacts)
        github.route("GET", rf"{repository}/actions/artifacts/(\d+)/zip", self._download)
        github.route("POST", f"{repository}/statuses/(.+)", self._set_status)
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
            "base": {"ref": self.target, "sha": self.repo.git("rev-parse", self.target)},
        } | self.fields

    def review(self, login, state="APPROVED", commit=None, body="", at=LATER):
        user = login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
        review = {"user": user, "state": state, "commit_id": commit or self.head, "body": body}
        self.reviews.append(review | {"submitted_at": at})

    def start_run(self, **fields):
        usual = {"event": "pull_request", "created_at": PUSHED}
        self.run = self.github.add_run(self.head, **usual | fields)
        return self.run

    def upload(self, name, data):
        self.artifacts.append((self.run["id"], name, data))

    def status(self, sha=None):
        """The state of the required status, or None if it was never set."""
        wanted = (sha or self.head, f"toprope/{self.target}")
        states = [one["state"] for one in self.statuses if (one["sha"], one["context"]) == wanted]
        return states[-1] if states else None

    def _list_artifacts(self, request, run):
        wanted = (int(run), request.query["name"])
        ids = [{"id": id} for id, one in enumerate(self.artifacts) if one[:2] == wanted]
        return self.github.page(request, ids, "artifacts")

    def _download(self, request, id):
        return self.artifacts[int(id)][2]

    def _set_status(self, request, sha):
        assert len(request.body["description"]) <= 140
        self.statuses.append(request.body | {"sha": sha})
        return request.body

    def trial_merge(self):
        """The commit that GitHub makes of the target and the head."""
        tree = self.repo.git("merge-tree", "--write-tree", self.target, "work")
        commit = self.repo.git(
            "commit-tree", tree, "-p", self.target, "-p", "work", "-m", "Merge work"
        )
        self.repo.git("update-ref", "refs/pull/7/merge", commit)
        self.repo.git("update-ref", "refs/pull/7/head", "work")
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

    def check(self, *args, clone=None, **event):
        """Run the command in this process, in the repository as it is checked out or a clone."""
        reports = self.temp / "reports"
        with self.monkeypatch.context() as patch:
            for name, value in self.environment(**event).items():
                patch.setenv(name, value)
            done = (clone or self.repo).run("pull-request", "--reports", reports, *args)
        return self.job(done.code, done.out + done.err)

    def run_change(self, *args, sha=None, set_up=(), **event):
        """Run the first of the two jobs, by default on the trial merge, and upload its result."""
        merge = self.trial_merge()
        clone = self._clone(sha or merge)
        for name, text in dict(set_up).items():
            clone.write(name, text)
        self.start_run()
        job = self.check("--export", self.result, *args, clone=clone, sha=sha or merge, **event)
        self.upload("toprope-result", packed({"result.json": self.result.read_bytes()}))
        return job

    def decide(self):
        """Run the second job, as the end of the latest run starts it."""
        event = {"name": "workflow_run", "payload": {"workflow_run": self.run}}
        return self.check("--with-artifact=toprope-result", clone=self._clone("main"), **event)

    def _clone(self, revision):
        clone = Repo(self.temp.parent / f"clone {len(list(self.temp.parent.iterdir()))}")
        clone.git("remote", "add", "origin", self.repo.root.as_uri())
        clone.git("fetch", "-q", "origin", revision, "main")
        clone.git("checkout", "-q", "--detach", "FETCH_HEAD")
        return clone

    def run_action(self, sha, inputs=(), **event):
        """Check out `sha` with no history, and run the Action on it."""
        steps = [{"uses": "actions/checkout@v6"}, {"uses": TOPROPE, "with": dict(inputs)}]
        return run_job(self, {"steps": steps}, sha, **event)

    def job(self, code, log):
        written = re.findall(
            r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", (self.temp / "OUTPUT").read_text()
        )
        return Job(
            code,
            log,
            (self.temp / "STEP_SUMMARY").read_text(),
            {name: value for name, _, value in written},
        )
