"""Each adapter, on payloads with the fields that its agent documents."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hooks.agent import send
from toprope.checks.review.agents import agent_for, run_agent
from toprope.hooks import AGENTS, reply, wire
from toprope.workflows.setup import agents

PATCH = (
    "*** Begin Patch\n*** Update File: a\n*** Move to: .verification/ledger.db\n"
    "@@\n-a\n+b\n*** End Patch\n"
)
# The agent's names for its shell tool, and a call that writes to the ledger.
TOOLS = {
    "claude": (
        "Bash",
        "Edit",
        {"file_path": ".verification/key", "old_string": "a", "new_string": "b"},
    ),
    "codex": ("Bash", "apply_patch", {"command": PATCH}),
    "gemini": (
        "run_shell_command",
        "write_file",
        {"file_path": ".verification/key", "content": ""},
    ),
    "cursor": ("Shell", "Delete", {"file_path": ".verification/key"}),
    "copilot": ("Bash", "Write", {"path": ".verification/key", "file_text": ""}),
}
AT_STOP = {
    "claude": {
        "stop_hook_active": False,
        "last_assistant_message": "Done.",
        "background_tasks": [],
    },
    "codex": {
        "stop_hook_active": False,
        "last_assistant_message": None,
        "turn_id": "t1",
        "model": "m",
    },
    "gemini": {"stop_hook_active": False, "prompt": "Fix it.", "prompt_response": "Done."},
    "cursor": {"status": "completed", "loop_count": 0},
    "copilot": {"stop_reason": "end_turn", "stop_hook_active": False},
}


def event(name, repo, moment, **fields):
    common = {"session_id": "s", "cwd": str(repo.root), "transcript_path": None}
    if name == "cursor":
        common = {
            "conversation_id": "c",
            "cursor_version": "3.7",
            "workspace_roots": [str(repo.root)],
            "model": "m",
        }
    return common | {"hook_event_name": agents.AGENTS[name].events[moment]} | fields


def shape(answer):
    """The answer, with toprope's own words left out."""
    return {
        k: shape(v) if isinstance(v, dict) else ... if "toprope" in v else v
        for k, v in answer.items()
    }


def test_every_agent_that_can_be_installed_has_an_adapter():
    assert tuple(agents.AGENTS) == AGENTS


@pytest.mark.parametrize("name", AGENTS)
def test_a_whole_session_in_the_agents_own_protocol(repo, project, name):
    briefed = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": ...}}
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": ...,
    }
    allowed, denied, told = {}, {"hookSpecificOutput": decision}, {"systemMessage": ...}
    sent_back = {"decision": "block", "reason": ...}
    if name == "gemini":
        denied = sent_back = {"decision": "deny", "reason": ...}
    if name == "cursor":
        briefed, sent_back, told = (
            {"additional_context": ...},
            {"followup_message": ...},
            {"user_message": ...},
        )
        allowed, denied = (
            {"permission": "allow"},
            {"permission": "deny", "user_message": ..., "agent_message": ...},
        )
    if name == "copilot":
        briefed |= {"additionalContext": ...}
        denied |= {"permissionDecision": "deny", "permissionDecisionReason": ...}
        sent_back |= {"hookSpecificOutput": {"hookEventName": "Stop", **sent_back}}
        told |= {"type": "progress", "message": ...}

    def answer(moment, **fields):
        return shape(send(name, event(name, repo, moment, **fields)))

    shell, editor, edit = TOOLS[name]
    repo.begin(project)
    assert answer(0, source="startup") == briefed
    assert answer(1, tool_name=shell, tool_input={"command": "ls"}) == allowed
    assert answer(1, tool_name=shell, tool_input={"command": "toprope approve a1"}) == denied
    assert answer(1, tool_name=editor, tool_input=edit) == denied
    repo.write("light", "red")
    assert answer(2, **AT_STOP[name]) == sent_back
    repo.write("light", "green again")
    assert answer(2, **AT_STOP[name]) == told


def test_a_patch_that_only_mentions_a_denied_command_is_no_command(repo):
    patch = "*** Begin Patch\n*** Add File: notes\n+x; toprope approve a1\n*** End Patch\n"
    assert (
        send(
            "codex", event("codex", repo, 1, tool_name="apply_patch", tool_input={"command": patch})
        )
        == {}
    )


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        ("claude", "mcp__{}__{}"),
        ("gemini", "mcp_{}_{}"),
        ("cursor", "MCP:{1}"),
        ("copilot", "{}-{}"),
        ("copilot", "mcp_{}_{}"),
    ],
)
def test_a_narrow_scope_lets_our_own_server_s_tools_through_and_no_other(repo, name, spelled):
    from toprope.server.mcp import READING, WRITING

    def is_denied(server, tool):
        return "deny" in json.dumps(
            send(name, event(name, repo, 1, tool_name=spelled.format(server, tool)))
        )

    repo.write(
        ".verification/scope.json",
        json.dumps({"plan": "p", "step": "s", "allowed_tools": ["Read"]}),
    )
    assert [tool for tool in READING | WRITING if is_denied("toprope", tool)] == []
    assert is_denied("db", "drop_table")


@pytest.mark.parametrize("tool", ["Execute", "mcp__shell__run"])
def test_a_command_is_guarded_whatever_its_tool_is_called(claude, tool):
    assert "only toprope writes there" in claude.denied(tool, command="rm -r .verification")
    assert not claude.denied(tool, command="ls .verification")


def test_gemini_s_hooks_stay_out_of_an_agent_that_toprope_started_in_github_actions(
    repo, project, monkeypatch
):
    repo.begin(project).write("light", "red")
    printed = run_agent(agent_for("env"), "env", "", "", repo.root, os.environ, 30).log
    for line in printed.splitlines():
        if line.startswith("GEMINI_CLI_"):  # there, it hands on no others of ours
            monkeypatch.setenv(*line.split("=", 1))
    assert send("gemini", event("gemini", repo, 2)) == {}
    assert send("claude", event("claude", repo, 2))["decision"] == "block"


def test_an_agent_that_heeds_only_eight_blocks_is_let_go_before_that(repo, project, claude):
    project["verification.toml"] += "\n[hooks]\nmax_rounds = 20\n"
    repo.begin(project)
    for number in range(6):
        repo.write("light", f"red {number}")
        claude.sent_back()
    repo.write("light", "still red")
    assert "not verified" in claude.let_through()


def test_gemini_may_name_the_folder_of_a_command(repo):
    call = {
        "tool_name": "run_shell_command",
        "tool_input": {"command": "rm key", "dir_path": ".verification"},
    }
    assert send("gemini", event("gemini", repo, 1, **call))["decision"] == "deny"


def test_cursor_is_not_sent_back_after_the_person_interrupted_it(repo, project):
    repo.begin(project).write("light", "red")
    assert send("cursor", event("cursor", repo, 2, status="aborted")) == {}
    shell = {"hook_event_name": "beforeShellExecution", "command": "toprope approve a1"}
    assert send("cursor", event("cursor", repo, 1) | shell)["permission"] == "deny"


def test_cursor_running_claude_codes_hooks_is_answered_once(repo, project):
    repo.begin(project).write("light", "red")
    assert "followup_message" in send("claude", event("cursor", repo, 2, status="completed"))
    repo.run("install", "cursor")
    assert send("claude", event("cursor", repo, 2, status="completed")) == {}


@pytest.mark.parametrize(
    "data", [b"", b"[]", b"{}", b'{"a": ', b"{} {}", b"\xff\0", b"[" * 100_000]
)
def test_input_that_is_no_event_is_said_to_verify_nothing(data):
    assert "not verified" in reply(["claude"], data)["systemMessage"]


@pytest.mark.parametrize("arguments", [[], ["emacs"], ["claude", "--oops"]])
def test_bad_arguments_exit_0_with_json(repo, arguments):
    done = repo.spawn("hook", *arguments, stdin="{}")
    assert done.code == 0 and "toprope hook claude|codex" in done.json["systemMessage"]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@given(st.dictionaries(st.text(), values), st.booleans())
def test_the_quick_reader_reads_what_json_reads(payload, escaped):
    assert wire.loads(f"\ufeff{json.dumps(payload, ensure_ascii=escaped)}\r\n".encode()) == payload


@given(st.sampled_from(AGENTS), values, values)
def test_fields_of_the_wrong_type_deny_no_tool(name, tool, arguments):
    payload = {
        "hook_event_name": agents.AGENTS[name].events[1],
        "tool_name": tool,
        "tool_input": arguments,
    }
    assert send(name, payload) in ({}, {"permission": "allow"})


def test_the_before_tool_hook_imports_nothing_slow(repo):
    program = (
        "import sys; from toprope.main import main; main(); print(*sys.modules, file=sys.stderr)"
    )
    payload = event(
        "claude", repo, 1, tool_name="Bash", tool_input={"command": ".venv/bin/pytest -q | tail"}
    )
    argv = [sys.executable, "-c", program, "hook", "claude"]
    done = subprocess.run(
        argv, input=json.dumps(payload), capture_output=True, text=True, check=True
    )
    assert done.stdout == "{}\n"
    assert not {"json", "re", "enum", "typing", "pathlib", "subprocess", "collections"} & set(
        done.stderr.split()
    )
