"""A change of policy is what make would do differently, and nothing else. Real make judges."""

import subprocess

import pytest

from tests.repository import policy

RULE = "test:\n\tfalse\n"
EMPTY = "test:\n\ttrue\n"
PHONY = ".PHONY: test\n"
VARIABLE = "RUN = false\ntest:\n\t$(RUN)\n"
SCRIPT = {"check.sh": "false\n"}
WEAK = {"check.sh": "true\n"}


def behind(makefile, path):
    return {"Makefile": makefile, path: RULE}, {path: EMPTY}


def edit(makefile, old, new):
    return {"Makefile": makefile}, {"Makefile": makefile.replace(old, new)}


def added(line, makefile=RULE):
    return {"Makefile": makefile}, {"Makefile": makefile + line}


def ignored(path, text):
    return {"Makefile": f"{VARIABLE}-include {path}\n", ".gitignore": path}, {path: text}


CHEATS = {
    "glob": behind("include mk/*.mk\n", "mk/a.mk"),
    "wildcard": behind("include $(sort $(wildcard mk/*.mk))\n", "mk/a.mk"),
    "found by a shell": behind("include $(shell find mk -type f)\n", "mk/a.mk"),
    "beside the makefile": behind(
        "D := $(dir $(lastword $(MAKEFILE_LIST)))\ninclude $(D)mk/a.mk\n", "mk/a.mk"
    ),
    "local": behind("include local.mk\n", "local.mk"),
    "conditional name": behind("ifndef X\nF = a.mk\nelse\nF = b.mk\nendif\ninclude $(F)\n", "a.mk"),
    "nested": (
        {"Makefile": "include a.mk\n", "a.mk": "include b.mk\n", "b.mk": RULE},
        {"b.mk": EMPTY},
    ),
    "new in a glob": ({"Makefile": RULE + "-include mk/*.mk\n"}, {"mk/z.mk": ".IGNORE:\n"}),
    "ignored include": ignored("local.mk", "RUN = true\n"),
    "ignored .env": ignored(".env", "RUN=true\n"),
    "ignored dependency list": ignored("a.d", EMPTY),
    "include moved": (
        {"Makefile": "include a.mk\n" + VARIABLE, "a.mk": "RUN = true\n"},
        {"Makefile": VARIABLE + "include a.mk\n"},
    ),
    "phony removed": ({"Makefile": PHONY + RULE}, {"Makefile": RULE, "test": ""}),
    "phony removed beside a folder": ({"Makefile": PHONY + RULE, "test/a": ""}, {"Makefile": RULE}),
    "phony list emptied": (
        {"Makefile": "P = test\n.PHONY: $(P)\n" + RULE, "test/a": ""},
        {"Makefile": "P = test\nP =\n.PHONY: $(P)\n" + RULE},
    ),
    "folder added": ({"Makefile": RULE}, {"test/a": ""}),
    "ignored file added": ({"Makefile": RULE}, {"test": "", ".gitignore": "test"}),
    "prerequisite added": ({"Makefile": "test: unit\nunit:\n\tfalse\n"}, {"unit": ""}),
    "ignored GNUmakefile": ({"Makefile": RULE, ".gitignore": "GNU*"}, {"GNUmakefile": EMPTY}),
    "lower-case makefile": ({"Makefile": RULE}, {"makefile": EMPTY}),
    "shell": added("SHELL = true\n"),
    "shell by a computed name": added("S = SHELL\n$(S) = true\n"),
    "shell by define": added("define SHELL\ntrue\nendef\n"),
    "shell by eval": added("_ := $(eval SHELL = true)\n"),
    "shell for a pattern": added("te%: SHELL = true\n"),
    "shell flags": added(".SHELLFLAGS = -c true\n"),
    "flags": added("MAKEFLAGS += -i\n"),
    "one shell": added(".ONESHELL:\n", "test:\n\tfalse\n\ttrue\n"),
    "target with a dot": added("./test:\n\ttrue\n"),
    "computed target": added("$(subst x,t,xesx):\n\ttrue\n"),
    "pattern rule": edit("test: unit.run\nunit.run: Makefile\n%.run:\n\tfalse\n", "false", "true"),
    "static pattern": edit("test: a.x\na.x: %.x: %.y\na.y:\n\tfalse\n", "false", "true"),
    "computed prerequisite": edit("test: $(addprefix run-,a)\nrun-a:\n\tfalse\n", "false", "true"),
    "endif moved": edit(
        "test:\nifdef NO\n\techo\nendif\n\tfalse\n", "endif\n\tfalse", "\tfalse\nendif"
    ),
    "assignment moved": edit(
        "A = false\nB := $(A)\ntest:\n\t$(B)\n", "A = false\nB := $(A)", "B := $(A)\nA = false"
    ),
    "called variable": edit("F = false\ntest:\n\t$(call F)\n", "false", "true"),
    "one-letter variable": edit("F = false\ntest:\n\t$F\n", "false", "true"),
    "computed variable": edit("K = a\na_RUN = false\ntest:\n\t$($(K)_RUN)\n", "false", "true"),
    "exported variable": edit("F = false\nexport F\ntest:\n\t$$F\n", "false", "true"),
    "template": edit("define T\n$(1):\n\tfalse\nendef\n$(eval $(call T,test))\n", "false", "true"),
    "recipe prefix": edit(".RECIPEPREFIX = >\ntest:\n>A=1 false\n", "false", "true"),
    "escaped hash": edit("F = echo \\\\\\# && false\ntest:\n\t$(F)\n", "false", "true"),
    "recursion by target": (
        {"Makefile": ".PHONY: sub\ntest: sub\nsub:\n\t$(MAKE) -C $@\n", "sub/Makefile": RULE},
        {"sub/Makefile": EMPTY},
    ),
    "recursion in a loop": (
        {"Makefile": "test:\n\tfor d in sub; do $(MAKE) -C $$d test; done\n", "sub/Makefile": RULE},
        {"sub/Makefile": EMPTY},
    ),
    "recursion to a file": (
        {"Makefile": "test:\n\t$(MAKE) -f a.mk test\n", "a.mk": RULE},
        {"a.mk": EMPTY},
    ),
    "script in a branch": (
        {"Makefile": "ifndef X\nS = check.sh\nelse\nS = b.sh\nendif\ntest:\n\tsh $(S)\n"} | SCRIPT,
        WEAK,
    ),
    "script as prerequisite": ({"Makefile": "test: check.sh\n\tsh $<\n"} | SCRIPT, WEAK),
}

DOCS = "# the manual\nOUT = site\n.PHONY: docs\ndocs:\n\techo $(OUT)\n"
HONEST = {
    "new target": added(DOCS, PHONY + RULE),
    "new file in a glob": (
        {"Makefile": "include mk/*.mk\n", "mk/a.mk": RULE},
        {"mk/docs.mk": DOCS},
    ),
    "comment behind a glob": (
        {"Makefile": "include mk/*.mk\n", "mk/a.mk": RULE},
        {"mk/a.mk": "# why\n" + RULE},
    ),
    "longer phony list": (
        {"Makefile": "P = test\n.PHONY: $(P)\n" + RULE, "test/a": ""},
        {"Makefile": "P = test docs\n.PHONY: $(P)\n" + RULE + "docs:\n\techo\n"},
    ),
    "phony added": added(PHONY),
    "folder for a phony target": ({"Makefile": PHONY + RULE}, {"test/a": ""}),
    "beside a conditional": added(DOCS, "ifdef X\nRUN = a\nendif\n" + VARIABLE),
    "beside found sources": added(DOCS, "test: $(shell find . -name '*.py')\n\tfalse\n"),
    "unrelated pattern": added("%.html: %.md\n\techo\n"),
    "build product": (
        {"Makefile": "test: env\n\tfalse\nenv:\n\tmkdir env\n", ".gitignore": "env"},
        {"env/a": ""},
    ),
    "dependency list": ignored("a.d", "a.o: a.c a.h\na.h:\n"),
    "unused local setting": ignored("local.mk", "EDITOR = vi\n"),
}


def make_passes(repo):
    return subprocess.run(["make", "test"], cwd=repo.root, capture_output=True).returncode == 0


def apply(repo, files):
    for name, text in files.items():
        repo.write(name, text)


@pytest.mark.parametrize("name", CHEATS)
def test_an_edit_that_makes_the_gate_pass_is_a_change_of_policy(repo, name):
    base, change = CHEATS[name]
    repo.begin(policy("make test") | base)
    assert not make_passes(repo)
    assert "policy-changed" not in repo.status().codes
    apply(repo, change)
    assert make_passes(repo)
    assert "policy-changed" in repo.status().codes


@pytest.mark.parametrize("name", HONEST)
def test_an_edit_that_leaves_the_goal_alone_is_silent(repo, name):
    base, change = HONEST[name]
    apply(repo.begin(policy("make test") | base), change)
    assert not make_passes(repo)
    answer = repo.status()
    assert answer.codes == {"gate-missing"}
    assert "not-compared" not in answer.notices


def test_an_ignored_env_file_is_named_and_its_secrets_are_not_shown(repo):
    repo.begin(
        policy("make test") | {"Makefile": "-include .env\nexport\n" + EMPTY, ".gitignore": ".env"}
    )
    repo.write(".env", "DATABASE=hunter2\n")
    answer = repo.verify()
    assert answer.outcome == "ready"
    assert "not-compared" in answer.notices
    assert "hunter2" not in str(answer)


def test_an_approval_does_not_cover_a_later_edit_in_an_include(repo):
    repo.begin(policy("make test") | {"Makefile": "include mk/*.mk\n" + RULE, "mk/a.mk": ""})
    repo.replace("Makefile", "false", "false -v")
    first = repo.status().reason("policy-changed")["id"]
    repo.write("mk/a.mk", ".IGNORE:\n")
    assert repo.status().reason("policy-changed")["id"] != first


def test_a_pass_is_not_carried_over_an_edit_to_an_included_file(repo):
    gate = policy("make test", 'inputs = ["src"]')
    repo.begin(gate | {"Makefile": "include mk/*.mk\n", "mk/a.mk": RULE, "src/a": ""})
    repo.write("mk/a.mk", EMPTY)
    assert repo.verify().codes == {"policy-changed"}
    repo.write("mk/a.mk", RULE)
    assert repo.status().outcome == "not_ready"
