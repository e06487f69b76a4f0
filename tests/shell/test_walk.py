"""The gate's expansion and the before-tool hook read a command line in the same way."""

import pytest

from toprope.shell.expand import expand
from toprope.shell.walk import started


def programs(line):
    return [step.argv for step in started(line, "/work") if step.argv]


def scripts(line):
    return set(expand(line, lambda path: b"true\n").scripts)


@pytest.mark.parametrize(
    "line",
    [
        "cd ci && sh a.sh",
        "D=ci; cd $D; sh ${NAME:-a}.sh",
        "RUN='sh a.sh'; cd ci; $RUN",
        "RUN='cd ci; sh a.sh'; bash -ec \"$RUN\"",
        "D=other; bash -c 'D=ci; cd $D; sh a.sh'",
        "D=ci bash -c 'cd $D; sh a.sh'",
        "bash -c 'cd other'; cd ci; sh a.sh",
        "eval cd ci; sh a.sh",
        "cd ci; for n in b a; do for e in bash sh; do sh $n.$e; done; done",
        "cd ci; echo 'sh a.sh' | sh",
        "cd ci; cat <<END | sh\nsh a.sh\nEND",
        "cd ci; sh <<< 'sh a.sh'",
        "cd ci; find . -name x -exec sh a.sh {} +",
        "cd ci; bundle exec sh a.sh",
    ],
)
def test_both_find_the_script_that_a_line_runs(line):
    steps = [(step.folder, step.argv) for step in started(line, "/work")]
    assert ("/work/ci", ["sh", "a.sh"]) in steps
    assert "ci/a.sh" in scripts(line)


def test_a_quoted_variable_is_one_word_and_single_quotes_keep_it():
    assert programs("""F='a b'; rm $F "$F" '$F'""") == [["rm", "a", "b", "a b", "$F"]]


def test_a_variable_that_is_set_for_one_command_does_not_outlast_it():
    assert programs("F=a true; rm $F")[-1] == ["rm", "$F"]


def test_a_document_is_run_only_by_the_shell_that_gets_it():
    assert programs("cat <<END\nrm a\nEND\nsh") == [["cat"], ["sh"]]


@pytest.mark.parametrize("line", ["cat a | sh", 'eval "$(cat a)"', "eval " * 20 + "true"])
def test_what_cannot_be_worked_out_is_reported(line):
    assert any(step.unresolved for step in started(line, "/work"))
    assert expand(line, lambda path: None).doubts


def test_only_what_plainly_runs_is_an_invocation():
    line = "for v in 1 2; do pytest -k $v; done; eval ruff; bundle exec rspec"
    found = [call.argv for call in expand(line, lambda path: None).invocations]
    assert found[1:] == [("pytest", "-k", "$v"), ("eval", "ruff"), ("rspec",)]
