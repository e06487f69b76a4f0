"""Plans through the command line, for tests to build on."""

import json

import yaml

from tests.repository import policy
from toprope.workflows.judgment import approve

HINT = (
    "Hint: your plan's required_evidence should include 'test_run_id' "
    "for the verify_tests_green verifier."
)
EXIT_CODES = {"passed": 0, "incomplete": 1, "failed": 1, "blocked": 2}


def step(id, verifier, **fields):
    return {
        "step_id": id,
        "description": f"do {id}",
        "verification_method": f"verify_{verifier}",
    } | fields


DEADLOCK = {
    "intent": "fix it",
    "steps": [step("s1", "tests_green", required_evidence=["test_output_hash"])],
}


def runbook(*steps, **fields):
    """The file of a team's runbook with the id `team`."""
    document = {"template_id": "team", "name": "The team's way", "steps": list(steps)} | fields
    return {".stepproof/runbooks/team.yaml": yaml.safe_dump(document, sort_keys=False)}


def project(plans=""):
    """A project whose one gate counts as tests, and fails while a file `broken` exists."""
    return policy("test ! -e broken", f'[plans]\ntest_gates = ["tests"]\n{plans}') | {
        "app.py": "x = 1\n"
    }


class Planner:
    def __init__(self, repo, files=None):
        self.repo = repo.begin(project() | (files or {}))

    def file(self, action, *steps, **fields):
        path = self.repo.root.parent / "plan.json"
        path.write_text(json.dumps({"intent": "the work", "steps": list(steps)} | fields, indent=1))
        return self.repo.run("plan", action, path, "--json")

    def declare(self, *steps, **fields):
        done = self.file("declare", *steps, **fields)
        assert done.code == 0, done.err
        return done.json

    def start(self, name="team", *options):
        done = self.repo.run("plan", "start", name, *options, "--json")
        assert done.code == 0, done.err
        return done.json

    def submit(self, id, **evidence):
        done = self.repo.run("plan", "step", id, "--evidence", json.dumps(evidence), "--json")
        assert done.code == EXIT_CODES[done.json["status"]]
        return done.json

    def passes(self, id, **evidence):
        reply = self.submit(id, **evidence)
        assert reply["status"] == "passed", reply["message"]
        return reply

    def fails(self, id, **evidence):
        """The message of a failed attempt."""
        reply = self.submit(id, **evidence)
        assert reply["status"] == "failed", reply["message"]
        return reply["message"]

    def show(self):
        return self.repo.run("plan", "show", "--json").json

    def test_run(self):
        return self.repo.verify().row("tests")["record"]

    def approve(self):
        approve(self.repo.workspace(), self.repo.status().reason("escalated")["id"])
