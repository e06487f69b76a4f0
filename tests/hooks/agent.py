"""An agent's side of the hooks, in this process."""

import json

from toprope.hooks import reply, wire


def send(agent, payload):
    return json.loads(wire.dumps(reply([agent], json.dumps(payload).encode())))


class Claude:
    def __init__(self, repo, session="s1"):
        self.repo, self.session = repo, session

    def event(self, name, **fields):
        common = {"session_id": self.session, "transcript_path": "", "cwd": str(self.repo.root)}
        return send("claude", common | {"hook_event_name": name} | fields)

    def start(self, source="startup", **fields):
        return self.event("SessionStart", source=source, **fields)

    def stop(self, **fields):
        return self.event("Stop", **{"stop_hook_active": False} | fields)

    def sent_back(self, **fields):
        """Why it may not stop."""
        answer = self.stop(**fields)
        assert answer.get("decision") == "block", answer
        return answer["reason"]

    def let_through(self, **fields):
        """What the person is told."""
        answer = self.stop(**fields)
        assert answer.keys() <= {"systemMessage"}, answer
        return answer.get("systemMessage", "")

    def denied(self, tool, cwd=".", **arguments):
        """Why the tool may not run; empty if it may."""
        answer = self.event(
            "PreToolUse", cwd=str(self.repo.root / cwd), tool_name=tool, tool_input=arguments
        )
        return answer["hookSpecificOutput"]["permissionDecisionReason"] if answer else ""
