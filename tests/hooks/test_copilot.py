"""Copilot's hooks, on events as its CLI sends them, and as VS Code's source builds them."""

import json

import pytest

from tests.hooks.agent import send

KEY = ".verification/key"
PATCH = f"*** Begin Patch\n*** Delete File: {KEY}\n*** End Patch\n"
IN_VS_CODE = {"transcript_path": "/storage/GitHub.copilot-chat/transcripts/s.jsonl"}


def event(repo, name, **fields):
    common = {"session_id": "s", "cwd": str(repo.root), "timestamp": "2026-01-01T00:00:00Z"}
    return common | {"hook_event_name": name} | fields


@pytest.mark.parametrize(
    ("tool", "arguments", "is_denied"),
    [
        ("Edit", PATCH, True),
        ("Edit", {"command": "str_replace", "path": KEY}, True),
        ("Edit", {"command": "view", "path": KEY}, False),
        ("run_in_terminal", {"command": f"rm {KEY}"}, True),
        ("create_file", {"filePath": KEY}, True),
        ("apply_patch", {"input": PATCH}, True),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": KEY}, 1]}, True),
        ("replace_string_in_file", {"filePath": "notes", "newString": KEY}, False),
        ("read_file", {"filePath": KEY}, False),
    ],
)
def test_each_tool_that_writes_is_kept_off_the_ledger(repo, tool, arguments, is_denied):
    answer = send("copilot", event(repo, "PreToolUse", tool_name=tool, tool_input=arguments))
    assert answer.get("permissionDecision") == ("deny" if is_denied else None)


def test_claude_codes_hook_answers_for_copilot_until_it_has_a_working_one(repo, project):
    repo.begin(project)
    start = event(repo, "SessionStart", **IN_VS_CODE)
    assert "additionalContext" in send("claude", start)
    repo.run("install", "copilot")
    assert send("claude", start) == {}
    repo.replace(".github/hooks/toprope.json", '"version"', '"disableAllHooks": true, "version"')
    assert "additionalContext" in send("claude", start)


def test_claude_code_started_by_copilot_is_still_claude_code(repo, project, claude, monkeypatch):
    repo.begin(project).run("install", "copilot")
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(repo.root))
    assert list(claude.start()) == ["hookSpecificOutput"]
    assert send("claude", event(repo, "SessionStart")) == {}


def test_the_project_s_hook_leaves_the_answer_to_the_user_s(repo, project, home, monkeypatch):
    repo.begin(project).run("install", "copilot")
    monkeypatch.setenv("COPILOT_HOOK_DIR", str(repo.root / ".github/hooks"))
    assert send("copilot", event(repo, "SessionStart"))
    repo.run("install", "--user", "copilot")
    assert not send("copilot", event(repo, "SessionStart"))
    monkeypatch.setenv("COPILOT_HOOK_DIR", str(home / ".copilot/hooks"))
    assert send("copilot", event(repo, "SessionStart"))


def test_the_transcript_gives_the_last_message_and_the_model(repo, project, tmp_path):
    repo.begin(project | {"post.py": ""})
    send("copilot", event(repo, "SessionStart"))
    repo.write("light", "green again")
    message = {"model": "gpt-5", "content": "I updated post.py.", "toolRequests": []}
    entries = [{"type": "assistant.message", "data": message}, {"type": "assistant.turn_end"}]
    transcript = tmp_path / "events.jsonl"
    transcript.write_text("\n".join(map(json.dumps, entries)))
    answer = send("copilot", event(repo, "Stop", transcript_path=str(transcript)))
    assert "post.py" in answer["reason"]
    assert "gpt-5" in repo.run("log", "--json").out
