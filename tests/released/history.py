"""A piece of work that leaves a record of every kind, and an observation of its JSON."""

import json
import os
from unittest.mock import patch

from tests.github_server import WORKFLOW, job_object, run_object
from tests.model_server import ModelServer
from tests.released.approvals import PRICE_TEST, PYTEST
from tests.released.facts import Facts
from tests.released.project import policy

MODELS = ("--worker", "openai/gpt-4o", "--verifier", "openai/qwen3-coder")
POLICY = f"""
    required_gates = ["tests", "build"]
    judgment_rungs = ["diff"]
    gates.local.tests = "python -m pytest -q"
    ci_steps.build = "Build"
    ci = {{ repository = "crag/belay", workflow = "{WORKFLOW}", job = "build" }}
    review.required = true
"""
RUNBOOK = """
    template_id: team
    name: The team's way
    version: 2.0.0
    description: Every field of a runbook.
    risk_level: high
    allowed_environments: [staging]
    requires_human_signoff: true
    shadow: true
    steps:
      - step_id: green
        description: The tests pass.
        verification_method: verify_tests_green
        verification_tier: tier1
        required_evidence: [test_run_id]
        expect: {min_passed: 1}
        allowed_tools: [Bash]
        denied_tools: [WebFetch]
        allowed_paths: ["tests/**"]
        denied_paths: ["docs/**"]
        max_ring: 2
        edits: false
        timeout_seconds: 3600
        on_fail: retry
        on_fail_max_retries: 3
"""
ASK = {"step_id": "ask", "description": "Ask.", "verification_method": "verify_human_approval"}
FILE = {"step_id": "file", "description": "Write.", "verification_method": "verify_file_exists"}
PLAN = {"intent": "ship", "environment": "test", "owner_id": "dev", "agent_id": "a", "steps": [ASK]}
SUBMIT_ASK = ("plan", "step", "ask", "-e", "summary=Ship it?")
TEAM_FILES = {".stepproof/runbooks/team.yaml": RUNBOOK}


def begin(project):
    """Commit the base, and put a known key in the store so that the ledger opens anywhere."""
    test = PRICE_TEST.replace("10", "int(open('tests/total.txt').read())")
    files = {
        "verification.toml": POLICY,
        WORKFLOW: "on: push\njobs:\n  build: {steps: [{name: Build, run: 'true'}]}\n",
        "tests/test_shop.py": test,
        "tests/total.txt": "10\n",
    }
    project.begin(PYTEST | TEAM_FILES | files)
    project.write(".verification/.gitignore", "*\n")
    project.write(".verification/key", bytes(range(32)))


def change(project):
    """Commit a change that has a witness and edits what an old test expects."""
    project.replace("shop.py", "5 *", "6 *")
    project.append("shop.py", "\ndef unused():\n    return 0\n")
    project.write("tests/total.txt", "12\n")
    project.write("tests/test_new.py", PRICE_TEST.replace("(2) == 10", "(3) == 18"))
    return project.commit()


class Session:
    """Runs commands with `--json`, and notes the shape and exit code of each answer."""

    def __init__(self, project):
        self.project = project
        self.facts = Facts()

    def ask(self, *args, subject=None):
        done = self.project.run(*args, "--json")
        assert done.out, done.err
        if subject is None:
            subject = args[0]
            if subject in ("plan", "finding"):
                subject += f" {args[1]}"
        self.facts.add_shape(subject, done.json)
        self.facts[subject].add(f"exit={done.code}")
        return done.json

    def save(self, name, value):
        """Write JSON beside the repository, and return the way to it."""
        (self.project.root.parent / name).write_text(json.dumps(value))
        return f"../{name}"


def write_history(project):
    """Do the work. All that is left is to submit a step that a person has approved."""
    session = Session(project)
    begin(project)
    project.succeed("start", "--task", "Raise the price", "--claim", "feature")
    finding = session.ask("finding", "add", "It is too low", "--path", "shop.py", "--line", 2)
    _fail_two_repairs(session)
    head = change(project)
    session.ask("finding", "resolve", finding["id"], "--reason", "Raised")
    project.succeed("escalate", "Is six enough?")
    verdict = session.ask("verify", "--claim", "fix", "--cover", "--export", "../bundle.json")
    session.ask("next")
    project.succeed("attest", "--rung", "diff", "--note", "Read it all")

    run = run_object(head)
    job = job_object(run, "build", {"Build": "success"})
    session.ask("import-ci", "--run", session.save("run", run), "--job", session.save("job", job))
    with ModelServer() as models, patch.dict(os.environ, models.environment):
        models.script({"verdict": "pass", "findings": []})
        session.ask("review", *MODELS)

    _follow_plans(session, verdict["rows"][0]["record"])
    for reason in session.ask("status")["reasons"]:
        if "id" in reason:
            project.succeed("explain", reason["id"], "It was asked for")
            assert project.approve(reason["id"]) == 0
    session.ask("status")
    return session


def _fail_two_repairs(session):
    for repair in range(2):
        finding = session.ask("finding", "add", "It is slow")
        session.project.write("repair.txt", f"{repair}\n")
        session.project.succeed("finding", "resolve", finding["id"])
    session.ask("finding", "add", "It is slow")
    (session.project.root / "repair.txt").unlink()


def _follow_plans(session, test_run):
    session.ask("plan", "start", "team")
    session.ask("plan", "heartbeat")
    session.ask("plan", "abandon", "--why", "Too early")

    session.ask("plan", "start", "team", "--env", "staging")
    session.ask("plan", "step", "green", "-e", "summary=Green.")  # with nothing, it finds the run
    session.ask("plan", "step", "green", "-e", "test_run_id=0000")
    session.ask("plan", "step", "green", "-e", f"test_run_id={test_run}")
    session.ask("plan", "show")

    session.ask("plan", "declare", session.save("plan", PLAN))
    amended = session.save("plan", PLAN | {"steps": [FILE, ASK]})
    session.ask("plan", "amend", amended, "--why", "More")
    session.ask("plan", "step", "file", "-e", "path=shop.py")
    session.ask(*SUBMIT_ASK)


def add_records(session):
    for record in session.ask("log", "-n", 0)["records"]:
        session.facts.add_shape(f"detail of {record['kind']}", record["detail"])
    del session.facts[".detail"]


def history_json(project):
    session = write_history(project)
    session.ask("finding", "list")
    session.ask("replay")
    session.ask("audit", "main..work", "--jobs", 1)
    session.ask("log", project.status().row("tests")["record"], subject="log ID")
    session.ask("calibrate")
    add_records(session)
    bundle = json.loads((project.root.parent / "bundle.json").read_text())
    session.facts["bundle"].update(bundle)
    return session.facts


def solve_json(project):
    session = Session(project)
    project.begin(policy("grep good code") | {"code": "bad\n"})
    with ModelServer() as models, patch.dict(os.environ, models.environment):
        models.script({"verdict": "pass", "findings": []})
        session.ask("solve", "Make it good", "--agent", "echo good > code", *MODELS)
    session.ask("replay")
    add_records(session)
    return session.facts


def everyday_json(project):
    session = Session(project)
    project.begin({"code": "bad\n"}, "main")
    session.ask("status")
    project.begin(policy("grep good code || ls code/missing") | TEAM_FILES)
    session.ask("verify")
    session.ask("next")
    project.write("code", "good\n")
    session.ask("verify")
    session.ask("next")
    session.ask("status")
    session.ask("doctor")
    session.facts["doctor"] -= {"exit=0", "exit=1"}  # it depends on what the machine has
    session.ask("gc")
    session.ask("runbooks")
    session.ask("runbooks", "team", subject="runbooks NAME")
    session.ask("runbooks", "--check", subject="runbooks --check")
    session.ask("log", "--check", subject="log --check")
    project.write(".verification/ledger.db", "damaged")
    session.ask("log", "--check", subject="log --check, damaged")
    session.ask("log", "--set-aside", subject="log --set-aside")
    return session.facts


def verifiers(project):
    """Observe the verifiers, with their evidence and `expect`, and the built-in runbooks."""
    facts = Facts()
    project.begin(policy("true"))
    listed = project.succeed("verifiers", "--json").json
    facts.add_shape("verifiers", listed)
    for verifier in listed["verifiers"]:
        facts.add_inputs(verifier["name"], verifier["evidence"])
        for name in verifier["expect"].get("properties", {}):
            facts[verifier["name"]].add(f"expect.{name}")
    for runbook in project.succeed("runbooks", "--json").json["runbooks"]:
        facts["runbooks"].add(runbook["template_id"])
    return facts
