"""An observation of what toprope makes of the ledger and the bundle that a release wrote."""

import shutil

from tests.released import history
from tests.released.facts import Facts

LEDGER, BUNDLE = "ledger.db", "bundle.json"


def store(project, folder):
    """Have a release write its ledger and bundle into `folder`."""
    history.write_history(project)
    shutil.copy(project.root / ".verification/ledger.db", folder / LEDGER)
    shutil.copy(project.root.parent / "bundle.json", folder / BUNDLE)


def restore(project, folder):
    history.begin(project)
    history.change(project)
    shutil.copy(folder / LEDGER, project.root / ".verification/ledger.db")


def stored_ledger(project, folder):
    facts = Facts()
    restore(project, folder)
    checked = project.succeed("log", "--check", "--json").json
    facts["log --check"].add(f"records={checked['records']}")
    _add_verdict(facts, "status", project.status())
    for finding in project.succeed("finding", "list", "--json").json["findings"]:
        _add_values(facts, f"finding {finding['id']}", finding)
    plans = project.succeed("log", "--kind", "plan", "-n", 0, "--json").json["records"]
    for run in {record["name"] for record in plans}:
        shown = project.succeed("plan", "show", run, "--json").json
        definition = shown["definition"]
        for step in definition.pop("steps"):
            _add_values(facts, f"step {step['step_id']}", step)
        _add_values(facts, f"plan {definition['name']}", definition)
        facts["plans"].add(f"{run[:8]}={shown['run']['status']}")
    for command in (["replay"], ["calibrate"], ["report", "--format", "html"]):
        facts["reading back"].add(f"{command[0]}={project.run(*command).code}")

    # The step passes only if the question that a person approved still has the same id.
    facts["the approved step"].add(project.run(*history.SUBMIT_ASK, "--json").json["status"])
    facts["the approved step"].add(project.status().outcome)
    return facts


def stored_bundle(project, folder):
    facts = Facts()
    history.begin(project)
    history.change(project)
    shutil.copy(folder / BUNDLE, project.root.parent / BUNDLE)
    _add_verdict(facts, "status --with", project.status("--with", f"../{BUNDLE}"))
    return facts


def _add_verdict(facts, subject, answer):
    facts[subject].update(f"{key}={answer.get(key)}" for key in ("verdict", "claim", "base"))
    facts[subject].update(f"witness={test}" for test in answer["witnesses"])
    for row in answer["rows"]:
        facts[f"{subject} rows"].add(f"{row['name']}={row['status']}")
        if "kind" in row:
            facts[f"{subject} rows"].add(f"{row['name']}.kind={row['kind']}")
    for part in ("reasons", "approved"):
        for reason in answer.get(part, ()):
            name = f"{subject} {part} {reason.get('id', reason['subject'])}"
            _add_values(facts, name, reason)
            for difference in reason.get("differences", ()):
                _add_values(facts, name, difference)


def _add_values(facts, subject, value):
    for key, item in value.items():
        # Toprope's wording may improve.
        if key in ("message", "next", "edit", "differences"):
            facts[subject].add(key)
        elif isinstance(item, list):
            facts[subject].update(f"{key}={each}" for each in item)
        elif isinstance(item, dict):
            facts[subject].update(f"{key}.{name}={each}" for name, each in item.items())
        else:
            facts[subject].add(f"{key}={item}")
