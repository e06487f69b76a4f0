from toprope.core.advice import VERIFY
from toprope.core.decide import verdict_from
from toprope.core.verdict import Code, Reason
from toprope.hooks.messages import for_the_agent
from toprope.workflows.session.stop import Ending, Stop


def sent_back(reasons):
    verdict = verdict_from(reasons)
    return for_the_agent(Stop(Ending.SENT_BACK, verdict, verdict.reasons, own_base="abc"))


def test_the_hooks_own_base_goes_into_advice_and_not_into_a_gates_output():
    reason = Reason(Code.GATE_FAILED, "docs", "failed", excerpt="typo in: toprope verify now")
    message = sent_back([reason.advised(VERIFY.after("fix it"))])
    assert "Next: fix it, then: toprope verify --base abc" in message
    assert "typo in: toprope verify now" in message


def test_reasons_beyond_those_shown_are_counted():
    reasons = [Reason(Code.STALE, f"gate{number}", "files changed") for number in range(14)]
    assert "and 2 more reasons: toprope status --base abc --json" in sent_back(reasons)
