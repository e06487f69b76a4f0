"""An observation of what each agent's hook answers."""

import json

from tests.released.facts import Facts
from tests.released.project import policy

# Each agent's names for the start of a session, a tool call and a stop, and for its shell tool.
AGENTS = {
    "claude": ("SessionStart", "PreToolUse", "Stop", "Bash"),
    "codex": ("SessionStart", "PreToolUse", "Stop", "Bash"),
    "gemini": ("SessionStart", "BeforeTool", "AfterAgent", "run_shell_command"),
    "cursor": ("sessionStart", "preToolUse", "stop", "Shell"),
}


def hooks(project):
    facts = Facts()
    for agent in AGENTS:
        _add_session(facts, project.beside(agent), agent)
    return facts


def _add_session(facts, project, agent):
    start, before_tool, stop, shell = AGENTS[agent]

    def send(situation, event, **fields):
        payload = {"hook_event_name": event, "session_id": "one", "cwd": str(project.root)}
        done = project.spawn("hook", agent, stdin=json.dumps(payload | fields))
        subject = f"{agent} {situation}"
        reply = done.json
        specific = reply.pop("hookSpecificOutput", {})
        facts.add_shape(subject, reply)
        if specific:
            facts.add_shape(f"{subject}, hookSpecificOutput", specific)
        facts[subject].add(f"exit={done.code}")
        # These fields decide for the agent, so adding one changes what the reply means.
        for key in ("decision", "permissionDecision", "followup_message", "continue"):
            if key in reply or key in specific:
                facts[subject].add(f"!{key}")

    project.begin(policy("grep good code") | {"code": "good\n"})
    send("start", start)
    send("allows", before_tool, tool_name=shell, tool_input={"command": "ls"})
    send("denies", before_tool, tool_name=shell, tool_input={"command": "toprope approve 0000"})
    project.write("code", "bad\n")
    send("sends back", stop)
    project.write("code", "very good\n")
    send("lets stop", stop)
