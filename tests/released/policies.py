"""Observations of the digests of a policy, and of the ids of edits to it.

A new key that enters a digest at its default value moves all of these.
"""

import json
from pathlib import Path

from tests.released.approvals import ids
from tests.released.facts import Facts
from tests.released.project import policy

EVERY_KEY = Path(__file__).with_name("every-key.toml").read_text()
IN_PYPROJECT = """
    [tool.verification]
    required_gates = ["tests"]
    gates.local.tests = "true"
"""
NAMED_FILES = {"facts.json": "{}\n", "spec/smoke.md": "It starts.\n", "src/code.txt": "code\n"}


def policy_digests(project):
    policies = {
        "smallest": policy("true"),
        "in pyproject.toml": {"pyproject.toml": IN_PYPROJECT},
        "every key": {"verification.toml": EVERY_KEY},
    }
    facts = Facts()
    for name, files in policies.items():
        verified = project.beside(name).begin(files | NAMED_FILES)
        path = project.root / f"{name}.json"
        verified.verify("--export", path)
        bundle = json.loads(path.read_text())
        facts[name].update([f"policy={bundle['policy']}", f"state={bundle['state']}"])
        for record in verified.succeed("log", "--kind", "execution", "--json").json["records"]:
            facts[name].add(f"{record['name']}.definition={record['definition']}")
    return facts


def policy_ids(project):
    facts = Facts()
    project.begin(policy("true") | NAMED_FILES)
    project.replace("verification.toml", "true", "false")
    facts["command edited"] = ids(project.status())
    project.write("verification.toml", EVERY_KEY)
    facts["every key added"] = ids(project.status())
    (project.root / "verification.toml").unlink()
    facts["removed"] = ids(project.status())

    first = project.beside("first").begin({"code": ""})
    for name, text in (policy("sh check.sh") | {"check.sh": "true\n"}).items():
        first.write(name, text)
    facts["new, with a script"] = ids(first.status())
    return facts
