import asyncio
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.manual import CHECKOUT
from tests.planning import DEADLOCK, HINT, Planner, runbook, step
from tests.repository import policy
from toprope.server import mcp as door


def talk(server, conversation):
    async def connected():
        async with Client(server) as client:

            async def call(tool, /, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            await conversation(client, call)

    asyncio.run(connected())


@pytest.mark.slow
def test_the_deadlock_ends_in_a_passed_step_over_stdio_and_across_a_restart(repo):
    Planner(repo)
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "toprope", "mcp"], cwd=repo.root, env=dict(os.environ)
    )
    where = {"step_id": "s1"}

    async def before(client, call):
        declared = await call("stepproof_keep_me_honest", **DEADLOCK)
        assert (declared["status"], declared["hints"]) == ("accepted", [HINT])
        where["run_id"] = declared["run"]["run_id"]
        reply = await call("stepproof_step_complete", **where, evidence={"test_output_hash": "abc"})
        assert (reply["missing"], reply["hints"]) == (["test_run_id"], [HINT])

    async def after(client, call):
        record = (await call("verify"))["rows"][0]["record"]
        reply = await call("stepproof_step_complete", **where, evidence={"test_run_id": record})
        assert (reply["verification_result"]["status"], reply["run"]["current_step"]) == (
            "pass",
            None,
        )
        assert (
            len(
                (await call("stepproof_run_status", run_id=where["run_id"]))["steps"][0]["evidence"]
            )
            == 2
        )
        assert (await call("status"))["verdict"] == "ready"

    talk(server, before)
    talk(server, after)


@pytest.mark.slow
def test_the_installed_server_lists_under_15_kb_and_has_every_tool_of_our_own(repo):
    repo.begin(policy()).run("install", "claude")
    entry = json.loads((repo.root / ".mcp.json").read_text())["mcpServers"]["toprope"]

    async def conversation(client, call):
        listed = await client.list_tools()
        assert len(listed.model_dump_json(by_alias=True).encode()) < 15_000
        own = {name for name in door.READING | door.WRITING if "stepproof" not in name}
        assert {tool.name for tool in listed.tools} == own
        assert (await call("verify"))["verdict"] == "ready"
        assert (await call("plan_start", runbook="feature"))["current"]["step_id"] == "build"

    talk(StdioServerParameters(**entry, cwd=repo.root, env=dict(os.environ)), conversation)


def test_stepproofs_tools(repo):
    Planner(
        repo, runbook(step("s1", "file_exists", denied_tools=["psql"]), step("s2", "git_commit"))
    )

    async def conversation(client, call):
        assert "team" in [
            one["template_id"] for one in (await call("stepproof_runbook_list"))["runbooks"]
        ]
        assert (await call("stepproof_runbook_get", template_id="team"))["steps"][0][
            "needs"
        ].keys() == {"path"}
        assert (await call("stepproof_which_runbook", intent="cut a release"))[
            "recommended"
        ] == "release"
        rejected = await call("stepproof_keep_me_honest", intent="x", steps=[])
        assert (rejected["status"], rejected["errors"][0]["code"]) == ("rejected", "steps.empty")

        run = await call("stepproof_run_start", template_id="team")
        assert (run["current_step"], run["agent_id"]) == ("s1", "claude-code-worker")
        assert (await call("stepproof_heartbeat", run_id=run["run_id"]))["ttl_seconds"] == 300
        asked = {"tool": "Bash", "action_type": "shell.exec", "message": "env psql"}
        assert (await call("stepproof_policy_evaluate", **asked))["decision"] == "deny"
        early = await client.call_tool(
            "stepproof_step_complete", {"run_id": run["run_id"], "step_id": "s2"}
        )
        assert early.is_error and "out of order" in early.content[0].text
        unknown = await client.call_tool("stepproof_run_status", {"run_id": "nope"})
        assert unknown.is_error and "no single run" in unknown.content[0].text

    talk(door.server(repo.root), conversation)


def test_toprope_s_own_tools_and_never_approve(repo, monkeypatch):
    monkeypatch.setattr(door, "STILL_WORKING_SECONDS", 0.02)
    repo.begin(policy("sleep 0.2", rungs=["diff"]))

    async def conversation(client, call):
        tools = (await client.list_tools()).tools
        manual = (CHECKOUT / "docs/mcp-and-http.md").read_text()
        assert all(
            tool.output_schema and tool.description and f"`{tool.name}`" in manual for tool in tools
        )
        assert not [tool for tool in tools if "approve" in tool.name]
        assert (await call("next"))["command"] == "toprope verify"

        said = []

        async def progress(number, total, message):
            said.append(message)

        await client.call_tool("verify", {}, progress_callback=progress)
        assert said.count("tests: running") > 1 and "tests: PASS" in said
        await call("attest", rung="diff", note="read it")
        id = (await call("finding_add", summary="a leak"))["id"]
        assert (await call("findings"))["findings"][0]["open"]
        await call("finding_resolve", id=id, reason="it is none")

        assert (await call("verifiers", name="verify_witness"))["verifiers"][0]["evidence"][
            "required"
        ] == ["test_id"]
        await call("plan_start", runbook="feature")
        await call("plan_abandon", why="not a feature")
        await call("plan_declare", intent="x", steps=[step("s1", "git_commit")])
        await call("plan_amend", steps=[step("s1", "file_exists")])
        assert (await call("plan_step", step_id="s1", evidence={"path": "verification.toml"}))[
            "status"
        ] == "passed"
        assert (await call("plan_show"))["status"] == "completed"
        assert (await call("status"))["verdict"] == "ready"

        await call(
            "explain",
            id=(await call("escalate", text="drop the table?"))["id"],
            text="it is unused",
        )
        assert (await call("status"))["verdict"] == "needs_human"

    talk(door.server(repo.root), conversation)


def test_a_review_by_the_workers_own_model_is_refused_here_too(repo, monkeypatch):
    repo.begin(policy(rest="[review]\nrequire_independent_verifier = true"))
    monkeypatch.setenv("TOPROPE_WORKER", "openai/one")
    monkeypatch.setenv("TOPROPE_VERIFIER", "openai/one")

    async def conversation(client, call):
        assert "verifier-not-independent" in [
            reason["code"] for reason in (await call("review"))["reasons"]
        ]

    talk(door.server(repo.root), conversation)


def test_a_test_is_disputed(repo):
    gate = policy("python -m pytest -q")
    repo.begin(gate | {"test_it.py": "def test_wrong():\n    assert 1 == 2\n"})

    async def conversation(client, call):
        disputed = await call("dispute", test="test_wrong", text="One is not two.")
        (reason,) = (await call("verify"))["reasons"]
        assert (reason["code"], reason["id"]) == ("disputed", disputed["id"])

    talk(door.server(repo.root), conversation)
