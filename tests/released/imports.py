"""Observations of the Python names that the manual, launchers and plugins use."""

import json
import os
from unittest.mock import patch

from tests.released.facts import Facts
from tests.released.project import policy

CONTRACT = "toprope.checks.plans.verifiers.contract"
# What an installed `toprope` command does.
LAUNCHER = "import sys; from toprope.doors.main import main; sys.exit(main())"
API_USER = f"""
import dataclasses, importlib, inspect, json
import toprope

def parameters(function):
    for number, parameter in enumerate(inspect.signature(function).parameters.values(), 1):
        yield parameter.name
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"arg{{number}}={{parameter.name}}"
        if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD:
            yield f"!{{parameter.name}}"

def fields(value):
    return [field.name for field in dataclasses.fields(value)]

before = toprope.status(".", base="main")
after = toprope.verify(".", base="main", claim="refactor")
assert isinstance(after, toprope.Verdict)
facts = {{
    "toprope": [name for name in toprope.__all__ if hasattr(toprope, name)],
    "toprope.verify": list(parameters(toprope.verify)),
    "toprope.status": list(parameters(toprope.status)),
    "toprope.Verdict": fields(after),
    "toprope.Verdict.rows": fields(after.rows[0]),
    "toprope.Verdict.reasons": fields(before.reasons[0]),
    "answers": [
        f"status={{before.verdict}},{{before.verdict.exit_code}},{{before.reasons[0].code}}",
        f"verify={{after.verdict}},{{after.verdict.exit_code}},{{after.claim}}",
    ],
}}
contract = importlib.import_module("{CONTRACT}")
names = ["Answer", "Evidence", "Expect", "Failed", "Inquiry", "Result", "Verifier", "key", "passed"]
facts["{CONTRACT}"] = [name for name in names if hasattr(contract, name)]
for name in ("Verifier", "key", "passed"):
    facts[f"contract.{{name}}"] = list(parameters(getattr(contract, name)))
facts["contract.Inquiry"] = fields(contract.Inquiry)
for name in ("root", "file", "configured", "ask"):
    if hasattr(contract.Inquiry, name):
        facts["contract.Inquiry"].append(name)
print(json.dumps(facts))
"""
# The example in the first release's manual.
PLUGIN = f"""
from {CONTRACT} import Evidence, Failed, Verifier, key, passed


class Tag(Evidence):
    tag: str = key("the release's tag", obtain="git describe --tags", example="v2.1.0")


def tagged(evidence, expect, inquiry):
    if inquiry.git.commit(f"refs/tags/{{evidence.tag}}") != inquiry.case.state.head:
        raise Failed(f"{{evidence.tag}} is not a tag of HEAD", "tag it, then submit it again")
    return passed(f"HEAD is {{evidence.tag}}")


TAGGED = Verifier("verify_tagged", "HEAD has this tag.", Tag, tagged)
"""


def python_names(project):
    facts = Facts()
    project.begin(policy("true"))
    launchers = {"toprope.doors.main:main": ["-c", LAUNCHER], "-m toprope": ["-m", "toprope"]}
    for name, arguments in launchers.items():
        done = project.execute(project.python, *arguments, "status", "--json")
        facts[name].update([f"verdict={done.json['verdict']}", f"exit={done.code}"])
    for subject, found in project.execute(project.python, "-c", API_USER).json.items():
        facts[subject].update(found)
    return facts


def plugin(project):
    package = project.beside("package")
    package.write("tags.py", PLUGIN)
    package.write("tags-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tags\nVersion: 1\n")
    entry_points = "[toprope.verifiers]\nverify_tagged = tags:TAGGED\n"
    package.write("tags-1.dist-info/entry_points.txt", entry_points)

    facts = Facts()
    project.begin(policy("true")).git("tag", "v1")
    plan = {"intent": "tag", "steps": [{"step_id": "tag", "verification_method": "verify_tagged"}]}
    with patch.dict(os.environ, PYTHONPATH=str(package.root)):
        declared = project.spawn("plan", "declare", "-", stdin=json.dumps(plan))
        assert declared.code == 0, declared.err
        for tag in ("v0", "v1"):
            reply = project.spawn("plan", "step", "tag", "-e", f"tag={tag}", "--json").json
            facts["entry-point group toprope.verifiers"].add(f"{tag}={reply['status']}")
    return facts
