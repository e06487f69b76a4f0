"""Running the real agent programs against a scripted model, in each vendor's streaming protocol."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.model_server import KEY, Reply
from tests.programs import need


def streamed(events):
    lines = (
        (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
        for e in events
    )
    return Reply(body="".join(lines).encode(), headers={"content-type": "text/event-stream"})


class Shell(str):
    """A turn in which the model runs a command. Any other text is a final answer."""


class Tool(Shell):
    """A turn in which the model calls a tool of this name, with no arguments."""


class RealAgent:
    """The model plays `turns` in order. What the agent told it before each is in `heard`."""

    def __init__(self, server, turns):
        self.server, self.turns, self.heard = server, list(turns), []
        server.script(self._reply)

    def _reply(self, request):
        if not request.body.get("tools"):  # a side request, such as for a title
            return self.say("ok", 0)
        self.heard.append(json.dumps(request.body))
        turn = self.turns.pop(0) if self.turns else "The script has ended."
        return (self.call if isinstance(turn, Shell) else self.say)(turn, len(self.heard))

    def fenced(self, variables):
        kept = {name: os.environ[name] for name in ("HOME", "PATH", "LANG") if name in os.environ}
        # Whatever the switches miss ends at our own server, which is no proxy.
        fence = {
            "HTTPS_PROXY": self.server.url,
            "HTTP_PROXY": self.server.url,
            "NO_PROXY": "127.0.0.1",
        }
        return kept | fence | variables

    def run(self, root, *more):
        argv, variables = self.command(root)
        done = subprocess.run(
            [need(argv[0]), *argv[1:], *more],
            cwd=root,
            env=self.fenced(variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr


class Claude(RealAgent):
    shell = "Bash"

    def command(self, root):
        off = (
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_TELEMETRY",
            "DISABLE_AUTOUPDATER",
        )
        variables = {
            "ANTHROPIC_BASE_URL": self.server.url,
            "ANTHROPIC_API_KEY": KEY,
        } | dict.fromkeys(off, "1")
        options = ["--output-format", "stream-json", "--verbose", "--permission-mode", "default"]
        return ["claude", "-p", "Fix shipping.", *options, "--allowedTools=Bash"], variables

    def say(self, text, number):
        return self._message(
            number, {"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn"
        )

    def call(self, command, number):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": self.shell, "input": {}}
        arguments = {"command": command, "description": "a step"}
        if isinstance(command, Tool):
            block["name"], arguments = command, {}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return self._message(number, block, delta, "tool_use")

    def _message(self, number, block, delta, stop_reason):
        usage = {"input_tokens": 10, "output_tokens": 10}
        message = {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
        }
        return streamed(
            [
                {"type": "message_start", "message": message | {"usage": usage}},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
                {"type": "message_stop"},
            ]
        )


class Copilot(Claude):
    """Its CLI, offline, with a provider of the user's that speaks Anthropic's protocol."""

    shell = "bash"

    def command(self, root):
        return ["copilot", "-p", "Fix shipping."], {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": self.server.url,
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "scripted",
            "COPILOT_ALLOW_ALL": "true",  # this also trusts the test's own folder
        }


class Codex(RealAgent):
    def command(self, root):
        (folder := Path.home() / ".codex").mkdir(exist_ok=True)
        (folder / "config.toml").write_text(f"""
            model = "scripted"
            model_provider = "loopback"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false
            features.apps = false
            features.daemon_auto_start = false
            features.shell_snapshot = false
            allow_login_shell = false
            projects.{json.dumps(str(root))}.trust_level = "trusted"
            [model_providers.loopback]
            name = "loopback"
            base_url = "{self.server.url}/v1"
            env_key = "OPENAI_API_KEY"
        """)
        # The hooks are this test's own, and nobody is there to trust them in /hooks.
        options = ["--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"]
        return ["codex", "exec", *options, "Fix shipping."], {"OPENAI_API_KEY": KEY}

    def say(self, text, number):
        content = [{"type": "output_text", "text": text}]
        return self._response(number, {"type": "message", "role": "assistant", "content": content})

    def call(self, command, number):
        call = {
            "name": "exec_command",
            "arguments": json.dumps({"cmd": command}),
            "call_id": f"call_{number}",
        }
        return self._response(number, {"type": "function_call"} | call)

    def _response(self, number, item):
        response = {"id": f"resp_{number}"}
        return streamed(
            [
                {"type": "response.created", "response": response},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": response},
            ]
        )


class Gemini(RealAgent):
    def command(self, root):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        (folder := Path.home() / ".gemini").mkdir(exist_ok=True)
        (folder / "settings.json").write_text(json.dumps(settings))
        variables = {"GOOGLE_GEMINI_BASE_URL": self.server.url, "GEMINI_API_KEY": KEY}
        argv = [
            "gemini",
            "-p",
            "Fix shipping.",
            "-m",
            "gemini-2.5-flash",
            "--approval-mode",
            "yolo",
        ]
        return argv, variables | {
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def say(self, text, number):
        return self._candidate({"text": text})

    def call(self, command, number):
        return self._candidate(
            {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        )

    def _candidate(self, part):
        return streamed(
            [
                {
                    "candidates": [
                        {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
                    ]
                }
            ]
        )


REAL_AGENTS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "copilot": Copilot}
# Each is a large download, so CI runs one. For the others: sh scripts/agent.sh NAME
NAMES = ["claude", *(pytest.param(name, marks=pytest.mark.optin) for name in ("codex", "gemini"))]
