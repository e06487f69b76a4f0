"""The pages on CI and on the Ladder, run as they are written."""

import json
from glob import glob

import yaml

from tests import climb, manual
from tests.github_server import job_object, run_object


def run_page(repo, page):
    for args in manual.commands(page):
        expanded = [
            one
            for arg in args
            for one in (sorted(glob(arg, root_dir=repo.root)) if "*" in arg else [arg])
        ]
        yield climb.succeed(repo, *expanded)


def test_the_page_on_ci(repo, github):
    climb.begin(repo, manual.blocks("docs/ci.md", "toml")[0], {"check.sh": "true\n"})
    job = github.add_job(run := github.add_run(repo.head), "build", {climb.STEP: "success"})
    answers = run_page(repo, "docs/ci.md")
    assert next(answers).out == manual.blocks("docs/ci.md", "console")[0].partition("\n")[2]
    repo.write("run.json", json.dumps(run))
    repo.write("jobs.json", json.dumps({"total_count": 1, "jobs": [job]}))
    assert "READY FOR HUMAN GATE" in list(answers)[-1].out
    assert set(yaml.safe_load(manual.blocks("docs/ci.md", "yaml")[0])["jobs"]) == {
        "gate",
        "verdict",
    }


def test_the_page_on_the_ladder(repo):
    climb.begin(repo, climb.ADOPT + climb.POLICY, {".gitignore": "run.json\njob.json\n"})
    repo.write("run.json", json.dumps(run := run_object(repo.head)))
    repo.write("job.json", json.dumps(job_object(run, "build", {climb.STEP: "success"})))
    *_, composed, status = run_page(repo, "docs/ladder.md")
    assert climb.figures(composed)["READY FOR HUMAN GATE"] == "TRUE"
    assert "READY FOR HUMAN GATE" in status.out
