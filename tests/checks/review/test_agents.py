"""The presets for hosted agents, against stand-ins that print what those agents document."""

import json
import os

import pytest

from toprope.checks.review.agents import agent_for, run_agent
from toprope.checks.review.answers import ModelReply
from toprope.core.reviews import Usage

CLAUDE = {
    "result": "done",
    "is_error": False,
    "total_cost_usd": 0.25,
    "usage": {"input_tokens": 5, "cache_read_input_tokens": 95, "output_tokens": 7},
    "modelUsage": {"claude-opus-4-5": {}},
}
CODEX = [
    {"type": "item.completed", "item": {"type": "agent_message", "text": "looking"}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "done"}},
    {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 7}},
]
GEMINI = {
    "response": "done",
    "stats": {"models": {"gemini-2.5-pro": {"tokens": {"prompt": 100, "total": 107}}}},
}


def turn(command, folder, prompt="the prompt", timeout=60):
    agent = agent_for(command)
    env = {"PATH": f"{folder}:{os.defpath}"}
    return run_agent(agent, agent.work, "openai/a-model", prompt, folder, env, timeout)


def stand_in(folder, name, objects):
    (folder / "report").write_text("\n".join(map(json.dumps, objects)))
    (folder / name).write_text(
        '#!/bin/sh\necho "$TOPROPE_NESTED $* $(cat)" > called; echo noise >&2; cat report\n'
    )
    (folder / name).chmod(0o755)


@pytest.mark.parametrize(
    "name, printed, answer",
    [
        ("claude", [CLAUDE], ModelReply("done", ("claude-opus-4-5",), Usage(1, 100, 7, 0.25))),
        ("codex", CODEX, ModelReply("done", (), Usage(1, 100, 7))),
        ("gemini", [GEMINI], ModelReply("done", ("gemini-2.5-pro",), Usage(1, 100, 7))),
    ],
)
def test_a_preset_reads_its_agents_report(tmp_path, name, printed, answer):
    stand_in(tmp_path, name, printed)
    assert turn(name, tmp_path).answer == answer
    called = (tmp_path / "called").read_text()
    assert called.startswith("1 ") and called.endswith(" a-model the prompt\n")


@pytest.mark.parametrize(
    "name, printed, said",
    [
        ("claude", [CLAUDE | {"is_error": True, "result": "no credit"}], "no credit"),
        (
            "codex",
            [*CODEX[:2], {"type": "turn.failed", "error": {"message": "no credit"}}],
            "no credit",
        ),
        ("gemini", [{"error": {"message": "no credit"}}], "no credit"),
        ("claude", ["something else"], "unreadable"),
    ],
)
def test_a_reported_failure_is_a_problem(tmp_path, name, printed, said):
    stand_in(tmp_path, name, printed)
    assert said in turn(name, tmp_path).answer.problem


@pytest.mark.parametrize(
    "command", ["cat", "printf %s {prompt}", "printf %s '{task}'", 'cat "{prompt_file}"']
)
def test_a_prompt_stays_text(tmp_path, command):
    prompt = """it's "$(touch ran)"; `touch ran` {model}\n*"""
    assert turn(command, tmp_path, prompt).answer.text == prompt and not (tmp_path / "ran").exists()


def test_a_missing_or_endless_agent_is_a_problem(tmp_path):
    assert "not found" in turn("no-such-agent", tmp_path).answer.problem
    assert "did not finish" in turn("sleep 600", tmp_path, timeout=0.1).answer.problem
