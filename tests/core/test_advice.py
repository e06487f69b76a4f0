import pytest

from toprope.core.actor import Actor, actor_for
from toprope.core.advice import VERIFY, VERIFY_AGAIN, command, read_legacy_advice, sentence
from toprope.core.codec import decode, encode
from toprope.core.verdict import Code, Notice, Reason, advice_for
from toprope.values import replace

EXPLAIN = command("explain", "a1", fill_in='"why"')

# The advice, its sentence, and the action and command that `toprope next` gives for it.
EXAMPLES = [
    (VERIFY, "toprope verify", "", "toprope verify"),
    (VERIFY.after("fix it"), "fix it, then: toprope verify", "fix it", "toprope verify"),
    (VERIFY.noting("or not"), "toprope verify (or not)", "or not", "toprope verify"),
    (VERIFY.after("go").noting("x"), "go, then: toprope verify (x)", "go", "toprope verify"),
    (sentence("undo it"), "undo it", "undo it", ""),
    (
        sentence("if so: ", VERIFY_AGAIN, "; otherwise: ", EXPLAIN),
        'if so: toprope verify --again; otherwise: toprope explain a1 "why"',
        'if so: toprope verify --again; otherwise: toprope explain a1 "why"',
        'toprope explain a1 "why"',
    ),
]


@pytest.mark.parametrize(("advice", "text", "action", "line"), EXAMPLES)
def test_advice_and_its_bare_sentence_say_the_same(advice, text, action, line):
    legacy = read_legacy_advice(text)
    assert (advice.text, advice.action, advice.command_line) == (text, action, line)
    assert (legacy.text, legacy.action, legacy.command_line) == (text, action, line)
    assert legacy.with_base("abc").text == advice.with_base("abc").text


def test_a_base_goes_into_each_command_that_takes_one():
    advice = sentence(VERIFY_AGAIN, ", ", command("init"), ", ", EXPLAIN).with_base("abc")
    assert advice.text == (
        'toprope verify --base abc --again, toprope init, toprope explain --base abc a1 "why"'
    )


def test_the_ledger_keeps_a_command_that_its_sentence_would_hide():
    step = command("plan", "step", "run toprope verify (twice)")
    reason = Reason(Code.STEP_INCOMPLETE, "step", "not verified yet").advised(step)
    stored = decode(Reason, encode(reason, stored=True))
    assert advice_for(stored).argv == ("toprope", "plan", "step", "run toprope verify (twice)")
    assert set(encode(reason)) == {"code", "subject", "message", "next"}


def test_a_sentence_that_is_set_later_takes_the_place_of_the_advice():
    reason = Reason(Code.STALE, "tests", "files changed").advised(VERIFY)
    assert advice_for(replace(reason, next="ask a reviewer")).argv == ()


def test_a_notice_of_another_release_loads():
    assert decode(Notice, {"code": "brand-new", "message": "m"}).code == "brand-new"


@pytest.mark.parametrize(
    ("code", "explanation", "actor"),
    [
        (Code.GATE_FAILED, "", Actor.AGENT),
        (Code.TEST_REMOVED, "", Actor.AGENT),
        (Code.TEST_REMOVED, "the feature is gone", Actor.PERSON),
        (Code.GATE_BLOCKED, "", Actor.NOBODY),
        (Code.BAD_POLICY, "", Actor.NOBODY),
    ],
)
def test_whose_turn_it_is(code, explanation, actor):
    assert actor_for(Reason(code, "subject", "message", explanation=explanation)) is actor
