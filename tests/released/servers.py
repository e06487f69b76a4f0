"""Observations of the HTTP routes and MCP tools: what each accepts, and what it answers."""

import asyncio
import json
import os
import subprocess
from contextlib import contextmanager

import httpx
from mcp import Client, StdioServerParameters

from tests.released.facts import Facts
from tests.released.history import FILE, TEAM_FILES
from tests.released.project import TIMEOUT_SECONDS, policy

FILES = policy("true") | TEAM_FILES | {"code": "good\n"}
FILES["verification.toml"] = 'judgment_rungs = ["diff"]\n' + FILES["verification.toml"]
PLAN = {"intent": "write", "steps": [FILE]}
AMENDED = {"steps": [FILE, FILE | {"step_id": "more"}], "why": "More"}
EVIDENCE = {"evidence": {"path": "code"}}


def resolved(schema, document):
    """Return a JSON Schema with each reference replaced by what it names in `document`."""
    if isinstance(schema, list):
        return [resolved(item, document) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {}
    if "$ref" in schema:
        target = document
        for name in schema["$ref"].split("/")[1:]:
            target = target[name]
        result = resolved(target, document)
    for key, item in schema.items():
        result[key] = resolved(item, document)
    return result


@contextmanager
def serving(project):
    argv = [*project.toprope, "serve", "--port", "0", "--json"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=project.root, **pipes) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.kill()


def http(project):
    facts = Facts()
    with serving(project.begin(FILES)) as address:
        facts.add_shape("serve --json", address)
        options = {"base_url": address["url"], "timeout": TIMEOUT_SECONDS, "trust_env": False}
        with httpx.Client(**options) as client:
            for path in ("/health", "/openapi.json", "/status", address["page"]):
                name = path.replace(address["page"], "page")
                facts["without a token"].add(f"{name}={client.get(path).status_code}")
            client.headers["Authorization"] = f"Bearer {address['token']}"
            _add_routes(facts, client.get("/openapi.json").json())
            _call_routes(facts, client)
    return facts


def _add_routes(facts, document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            subject = f"{method.upper()} {path} takes"
            facts[subject] = set()
            for parameter in resolved(operation.get("parameters", []), document):
                if parameter["in"] != "path":
                    name = f"{parameter['in']}.{parameter['name']}"
                    facts.add_input(subject, name, parameter["schema"], parameter["required"])
            if "requestBody" in operation:
                body = operation["requestBody"]["content"]["application/json"]["schema"]
                facts.add_inputs(subject, resolved(body, document))


def _call_routes(facts, client):
    def call(route, body=None, **path_values):
        method, path = route.split()
        reply = client.request(method, path.format(**path_values), json=body)
        subject = f"{route} {reply.status_code}"
        facts.add_shape(subject, reply.json())
        return reply.json()

    call("POST /verify", {"claim": "refactor"})
    call("POST /attest", {"rung": "diff", "note": "Read it"})
    call("POST /attest", {})
    call("POST /escalate", {"text": "Why?"})
    item = call("GET /status")["reasons"][0]["id"]
    call("POST /explain", {"id": item, "text": "Because"})
    call("POST /review", {})
    finding = call("POST /findings", {"summary": "Wrong", "path": "code", "line": 1})
    call("POST /findings/{id}/resolve", {"reason": "It is right"}, id=finding["id"])
    for path in ("/health", "/next", "/findings", "/verifiers", "/runbooks"):
        call(f"GET {path}")
    call("GET /verifiers/{name}", name="verify_file_exists")
    call("GET /runbooks/{template_id}", template_id="team")
    call("POST /runs", {"template_id": "team", "environment": "production"})
    run = call("POST /runs", {"template_id": "team"})["run_id"]
    call("POST /plans/declare", PLAN)
    call("POST /runs/{run_id}/heartbeat", {}, run_id=run)
    call("POST /policy/evaluate", {"tool": "WebFetch"})
    call("POST /runs/{run_id}/abandon", run_id=run)

    call("POST /plans/declare", PLAN | {"steps": []})
    run = call("POST /plans/declare", PLAN)["run"]["run_id"]
    call("POST /runs/{run_id}/amend", AMENDED, run_id=run)
    for step in ("more", "file"):
        call("POST /runs/{run_id}/steps/{step_id}/complete", EVIDENCE, run_id=run, step_id=step)
    for run_id in (run, "unknown"):
        call("GET /runs/{run_id}", run_id=run_id)
    for path in ("/plan", "/runs", "/audit"):
        call(f"GET {path}")


def mcp(project):
    facts = Facts()
    project.begin(FILES)
    command, *args = project.toprope
    server = StdioServerParameters(
        command=command,
        args=[*args, "mcp"],
        cwd=project.root,
        env=dict(os.environ),
    )

    async def talk():
        async with Client(server) as client:
            for tool in (await client.list_tools()).tools:
                facts[f"{tool.name} takes"] = set()
                schema = tool.input_schema
                facts.add_inputs(f"{tool.name} takes", resolved(schema, schema))
            await _call_tools(facts, client)

    asyncio.run(talk())
    return facts


async def _call_tools(facts, client):
    async def call(tool, /, **arguments):
        result = await client.call_tool(tool, arguments)
        if result.is_error:
            facts[f"{tool} gives"].add("error")
        else:
            facts.add_shape(f"{tool} gives", result.structured_content)
        return result.structured_content

    await call("verify", claim="refactor")
    await call("attest", rung="diff", note="Read it")
    await call("escalate", text="Why?")
    verdict = await call("status")
    await call("explain", id=verdict["reasons"][0]["id"], text="Because")
    finding = await call("finding_add", summary="Wrong", path="code", line=1)
    await call("finding_resolve", id=finding["id"], reason="It is right")
    await call("finding_resolve", id="unknown")
    for tool in ("next", "findings", "verifiers", "stepproof_runbook_list"):
        await call(tool)
    await call("plan_start", runbook="team")
    await call("plan_abandon", why="Too early")
    await call("plan_declare", **PLAN)
    await call("plan_amend", **AMENDED)
    await call("plan_step", step_id="file", **EVIDENCE)
    await call("plan_show")
    await call("plan_abandon", why="Enough")

    await call("stepproof_runbook_get", template_id="team")
    await call("stepproof_which_runbook", intent="the team's way")
    run = (await call("stepproof_keep_me_honest", **PLAN))["run"]["run_id"]
    await call("stepproof_heartbeat", run_id=run)
    await call("stepproof_policy_evaluate", tool="Read")
    await call("stepproof_step_complete", run_id=run, step_id="file", **EVIDENCE)
    await call("stepproof_run_status", run_id=run)
    await call("stepproof_run_start", template_id="team")
