import pytest

from tests.repository import policy
from toprope.core.decide import verdict_from
from toprope.core.verdict import Code, Reason
from toprope.workflows.next_action import next_action


def test_the_action_for_a_failed_gate_is_a_whole_sentence(repo):
    repo.begin(policy("false")).verify()
    step = repo.run("next", "--json").json
    assert step["action"].endswith(". Fix it")
    assert step["command"] == "toprope verify"


@pytest.mark.parametrize(
    "advice",
    [
        "merge it; until then: toprope plan declare FILE",
        "declare a plan: toprope plan declare FILE",
    ],
)
def test_advice_that_leads_into_its_command_keeps_it(advice):
    step = next_action(
        verdict_from([Reason(Code.STEP_INCOMPLETE, "plan", "there is none", advice)])
    )
    assert step.action.endswith(": toprope plan declare FILE")
    assert step.command == "toprope plan declare FILE"
