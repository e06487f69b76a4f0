"""A loopback stand-in for GitHub's REST API: runs, jobs, paging, and routes that a test adds.

Every test can ask for the `github` fixture.
"""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

REPOSITORY = "crag/belay"
WORKFLOW = ".github/workflows/test.yml"
TOKEN = "a-token-for-tests"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict  # by lower-case name
    body: object  # parsed JSON, or None


@dataclass
class Reply:
    body: object = None  # bytes are sent as they are, anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


NOT_FOUND = Reply({"message": "Not Found"}, 404)


def run_object(head, id=1, repository=REPOSITORY, **fields):
    return {
        "id": id,
        "workflow_id": 7,
        "path": WORKFLOW,
        "event": "push",
        "head_sha": head,
        "head_branch": "work",
        "run_attempt": 1,
        "created_at": "2026-05-01T12:00:00Z",
        "status": "completed",
        "conclusion": "success",
        "repository": {"full_name": repository},
        "head_repository": {"full_name": repository},
        "html_url": f"https://github.com/{repository}/actions/runs/{id}",
    } | fields


def job_object(run, name, steps, **fields):
    """Return a job as the API gives it.

    `steps` maps names to conclusions, or is a list of such pairs. None is an unfinished step.
    """
    pairs = list(steps.items() if isinstance(steps, dict) else steps)
    ends = [conclusion for _, conclusion in pairs]
    return {
        "id": 100 * run["id"],
        "run_id": run["id"],
        "run_attempt": run["run_attempt"],
        "head_sha": run["head_sha"],
        "name": name,
        "status": "in_progress" if None in ends else "completed",
        "conclusion": None if None in ends else "failure" if "failure" in ends else "success",
        "steps": [
            {
                "name": step,
                "number": number,
                "status": "completed" if end else "in_progress",
                "conclusion": end,
            }
            for number, (step, end) in enumerate(pairs, 1)
        ],
    } | fields


class GitHubServer:
    def __init__(self, url):
        self.url = url
        self.runs, self.jobs, self.requests = [], [], []
        self.next_replies = []  # given first, one for each request, whatever it asks
        self._routes = []
        actions = "/repos/([^/]+/[^/]+)/actions"
        self.route("GET", f"{actions}/runs", self._list_runs)
        self.route(
            "GET", rf"{actions}/runs/(\d+)", lambda request, *key: self._run(*key) or NOT_FOUND
        )
        self.route("GET", rf"{actions}/runs/(\d+)(?:/attempts/(\d+))?/jobs", self._list_jobs)

    def route(self, method, pattern, answer):
        """Add a route.

        `answer` is a Reply, JSON data, or a function that makes either from the request and the
        pattern's groups.
        """
        self._routes.insert(0, (method, re.compile(pattern), answer))

    def add_run(self, head, **fields):
        self.runs.append(run_object(head, **{"id": len(self.runs) + 1} | fields))
        return self.runs[-1]

    def add_job(self, run, name, steps, **fields):
        self.jobs.append(job_object(run, name, steps, **{"id": 100 + len(self.jobs)} | fields))
        return self.jobs[-1]

    def page(self, request, items, key=None):
        """The page of `items` that the request asks for, with a Link to the next."""
        size, number = (
            min(int(request.query.get("per_page", 30)), 100),
            int(request.query.get("page", 1)),
        )
        shown = items[size * (number - 1) : size * number]
        query = urlencode(request.query | {"page": number + 1})
        following = f'<{self.url}{request.path}?{query}>; rel="next"'
        headers = {"Link": following} if size * number < len(items) else {}
        return Reply({"total_count": len(items), key: shown} if key else shown, headers=headers)

    def answer(self, request):
        self.requests.append(request)
        if self.next_replies:
            return self.next_replies.pop(0)
        for method, pattern, answer in self._routes:
            if method == request.method and (found := pattern.fullmatch(request.path)):
                given = answer(request, *found.groups()) if callable(answer) else answer
                return given if isinstance(given, Reply) else Reply(given)
        return NOT_FOUND

    def _runs_of(self, repository):
        return [
            run for run in self.runs if run["repository"]["full_name"].lower() == repository.lower()
        ]

    def _run(self, repository, id):
        return next((run for run in self._runs_of(repository) if run["id"] == int(id)), None)

    def _list_runs(self, request, repository):
        fields = {
            "head_sha": "head_sha",
            "event": "event",
            "branch": "head_branch",
            "status": "status",
        }
        wanted = {fields[name]: value for name, value in request.query.items() if name in fields}
        runs = [run for run in reversed(self._runs_of(repository)) if wanted.items() <= run.items()]
        return self.page(request, runs, "workflow_runs")

    def _list_jobs(self, request, repository, id, attempt):
        if not (run := self._run(repository, id)):
            return NOT_FOUND
        jobs = [job for job in self.jobs if job["run_id"] == run["id"]]
        if (
            attempt or request.query.get("filter") != "all"
        ):  # after a partial re-run, `latest` is incomplete
            jobs = [job for job in jobs if job["run_attempt"] == int(attempt or run["run_attempt"])]
        return self.page(request, jobs, "jobs")


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        address = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(
            self.command,
            address.path,
            dict(parse_qsl(address.query)),
            headers,
            json.loads(sent or "null"),
        )
        reply = self.server.github.answer(request)
        body = b"" if reply.body is None else reply.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(reply.status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | reply.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def log_message(self, *args):
        pass


@contextmanager
def serving(monkeypatch=None):
    """A running server. With `monkeypatch`, toprope is pointed at it and given a token."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.github = GitHubServer(f"http://127.0.0.1:{server.server_port}")
        server.handle_error = lambda *args: None  # a client that has seen enough hangs up
        if monkeypatch:
            monkeypatch.setenv("GITHUB_API_URL", server.github.url)
            monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.github
        finally:
            server.shutdown()
