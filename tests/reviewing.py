"""What the tests of review and solve share."""

import json
import shlex
from pathlib import Path

from tests.repository import EXIT_CODES, Answer, policy

WORKER, VERIFIER = "openai/gpt-4o", "openai/qwen3-coder"
APART = ("--worker", WORKER, "--verifier", VERIFIER)
SAME = ("--worker", WORKER, "--verifier", WORKER)
PASS = {"verdict": "pass", "findings": []}


def fail(summary="the total is off by one", **more):
    return {
        "verdict": "fail",
        "findings": [{"path": "app.txt", "line": 1, "summary": summary} | more],
    }


def changed(repo, review="required = true", gate="true"):
    """A repository with a quick gate, this `[review]` table, and one edit."""
    repo.begin(policy(gate, f"[review]\n{review}") | {"app.txt": "old\n"})
    repo.write("app.txt", "new\n")
    return repo


def answer_of(done):
    assert done.out, done.err
    answer = Answer(done.json)
    assert done.code == EXIT_CODES[answer.outcome]
    return answer


def review(repo, *args):
    return answer_of(repo.run("review", *args, "--json"))


def settings(content, name="settings.toml"):
    path = Path.home() / ".config" / "toprope" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def solve(repo, agent, *args, task="the task"):
    return answer_of(repo.run("solve", task, "--agent", agent, *args, "--json"))


def scripted_agent(repo, *turns):
    """Return a command that runs the next of these shell lines each time.

    It keeps its prompts beside the repository.
    """
    folder = shlex.quote(str(repo.root.parent))
    cases = "".join(f"{number}) {line};;\n" for number, line in enumerate(turns))
    script = (
        f"n=$(ls {folder} | grep -c ^prompt)\ncat > {folder}/prompt$n\ncase $n in\n{cases}esac\n"
    )
    (repo.root.parent / "agent.sh").write_text(script)
    return f"sh {folder}/agent.sh"
