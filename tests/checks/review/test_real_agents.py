"""The presets with the real agent programs, on a scripted model."""

import pytest

from tests.hooks.real_agents import NAMES, REAL_AGENTS
from tests.programs import need
from toprope.checks.review.agents import PRESETS, run_agent

pytestmark = pytest.mark.slow
MODELS = {"claude": "opus", "codex": "gpt-5.5", "gemini": "gemini-2.5-flash"}


@pytest.mark.parametrize("role", ["work", "judge"])
@pytest.mark.parametrize("name", NAMES)
def test_a_preset_edits_as_a_worker_and_only_answers_as_a_verifier(repo, models, name, role):
    need(name)
    real = REAL_AGENTS[name](models, [])
    edit = real.call("touch made", 1)
    if name == "gemini":  # its preset may edit files, but not run commands
        call = {"name": "write_file", "args": {"file_path": "made", "content": "text"}}
        edit = real._candidate({"functionCall": call})
    models.script(edit, real.say("done", 2))
    env = real.fenced(real.command(repo.root)[1])
    turn = run_agent(
        PRESETS[name], getattr(PRESETS[name], role), MODELS[name], "the prompt", repo.root, env, 300
    )
    assert (turn.answer.text, turn.answer.problem) == ("done", ""), turn.log
    assert (repo.root / "made").exists() is (role == "work")
    assert "the prompt" in str(models.requests[0].body)
