"""Observations of the commands, their arguments and their exit codes.

`--flag` takes no value, `--flag=X` takes one and `--flag=X...` several; `--flag=fix` is a choice.
Positional arguments are numbered.
"""

import re
import shlex

from tests.released.facts import Facts
from tests.released.project import policy

UNLISTED_COMMANDS = ("run", "check", "compose", "baseline", "compare", "qualify", "activate")
# Arguments and choices that the help does not list in a regular form.
UNLISTED_ARGUMENTS = {
    "--repo .": ["status"],
    "-C .": ["status"],
    "finding add": ["-C ."],
    "finding list": ["-C ."],
    "finding resolve": ["-C ."],
    "audit --again": ["witnessed", "unwitnessed", "needs_human", "blocked"],
    "log --kind": [
        *("execution", "crossrun", "attestation", "model", "claim", "verdict", "start"),
        *("finding", "escalation", "plan", "explanation", "approval", "event"),
    ],
}
# A test run that a shell started in the background passes on an ignored SIGINT.
INTERRUPTIBLE = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("toprope", run_name="__main__")
"""


def commands(project):
    facts = Facts()
    listed = re.findall(r"(?m)^  ([a-z][a-z-]+)  ", project.succeed("--help").out)
    for command in [*listed, *UNLISTED_COMMANDS]:
        _add_command(facts, project, [command])
    for start, endings in UNLISTED_ARGUMENTS.items():
        for ending in endings:
            # Arguments are read in order, so the help is shown only if these were accepted.
            if project.run(*start.split(), *ending.split(), "--help").code == 0:
                facts[f"{start} accepts"].add(ending)
    return facts


def _add_command(facts, project, words):
    text = project.succeed(*words, "--help").out
    found = facts[" ".join(words)]
    for line in re.findall(r"(?m)^  (-\S+(?: \S+)*)", text):
        found.update(_flag_facts(line))
    found -= {"-h", "--help"}

    usage = " ".join(text.partition("\n\n")[0].split()[2 + len(words) :])
    subcommands = re.search(r"\{(\S+)\} \.\.\.", usage)
    if subcommands:
        for name in subcommands[1].split(","):
            _add_command(facts, project, [*words, name])
    else:
        found.update(_usage_facts(usage))


def _flag_facts(line):
    """Read a line such as `-o FILE, --output FILE`; in Python 3.13, `-o, --output FILE`."""
    spellings = line.split(", ")
    value = spellings[-1].partition(" ")[2]
    if not value:
        endings = [""]
    elif value.startswith("{"):
        endings = [f"={choice}" for choice in value.strip("{}").split(",")]
    else:
        endings = ["=X"]
        if "..." in value:
            endings.append("=X...")
        if value.startswith("["):
            endings.append("")
    for spelling in spellings:
        for ending in endings:
            yield spelling.partition(" ")[0] + ending


def _usage_facts(usage):
    """Yield the required flags and the positional arguments of a usage line."""
    usage = re.sub(r"\[-(?:[^\[\]]|\[[^\[\]]*\])*\]", "", usage)
    required_flag = r"(?<!\S)(-\S+) \S+"
    for flag in re.findall(required_flag, usage):
        yield f"!{flag}"
    usage = re.sub(required_flag, "", usage)
    arguments = re.findall(r"\[[^\]]*\]|\S+(?: \[\S+ \.\.\.\])?", usage)
    for number, argument in enumerate(arguments, 1):
        yield f"arg{number}"
        if "..." in argument:
            yield f"arg{number}..."
        if not argument.startswith("["):
            yield f"!arg{number}"


def exit_codes(project):
    facts = Facts()

    def run(situation, *lines):
        for line in lines:
            facts[situation].add(f"{line}={project.run(*shlex.split(line)).code}")

    project.begin({"code": "bad\n"}, "main")
    run("no policy", "verify", "status", "next")
    run("usage", "", "help", "--version", "nonsense", "status --nonsense", "attest")
    run("setting up", "init --command true", "init --command false")
    for agent in ("claude", "codex", "gemini", "cursor", "nonsense"):
        run("setting up", f"install --dry-run {agent}", f"uninstall --dry-run {agent}")

    project.begin(policy("grep good code", "[gates.local.lint]\ncommand = 'true'\n"))
    run("a gate fails", "verify", "status", "next", "report", "run --output ../run.json")
    project.write("code", "good\n")
    run("ready", "verify --gate tests --gate lint", "status", "next", "report")
    run("ready", "run --output ../run.json", "check ../run.json")
    run("refused", "explain 0000 why", "log 0000", "finding resolve 0000", "verify --gate nonsense")
    run("refused", "plan start nonsense", "status --base nonsense", "status --with nonsense")

    run("needs a person", "escalate why", "verify", "status", "next")
    item = project.status().reason("escalated")["id"]
    facts["approve"].add(f"no-terminal={project.spawn('approve', item).code}")
    facts["approve"].add(f"no={project.approve(item, 'n')}")
    facts["approve"].add(f"yes={project.approve(item, 'y')}")

    interrupted = project.beside("interrupted").begin(policy("kill -INT $PPID; sleep 60"))
    done = interrupted.execute(project.python, "-c", INTERRUPTIBLE, "verify")
    facts["interrupted"].add(f"verify={done.code}")
    return facts
