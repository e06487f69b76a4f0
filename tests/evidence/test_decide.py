"""What holds for `decide` whatever the ledger says."""

from hypothesis import given, settings
from hypothesis import strategies as st

from toprope.evidence.decide import FOR_A_PERSON, decide, verdict_from
from toprope.evidence.policy.exam import Exam
from toprope.evidence.policy.model import Gate, Gates, Policy
from toprope.evidence.records import Authority, Kind, Record, Status
from toprope.evidence.state import State
from toprope.evidence.verdict import Code, Outcome, Reason

POLICY = Policy(("tests",), ("diff",), Gates({"tests": Gate("check"), "optional": Gate("lint")}))
EDIT = Reason(Code.POLICY_CHANGED, "verification.toml", "edited").about("this edit")
NOW, EARLIER = State("now", "content now"), State("earlier", "content earlier")
MANY = settings(max_examples=5 * settings.default.max_examples)


def record(kind, name, status=Status.PASS, state=NOW, own_definition=True):
    authority = Authority.LOCAL if kind is Kind.EXECUTION else Authority.AGENT
    definition = POLICY.definition(name) if own_definition else "another command"
    detail = {"moved": ["file"]} if status is Status.DRIFT else {}
    return Record(kind, name, authority, state.target(), status, definition=definition, detail=detail)


ENOUGH = [record(Kind.EXECUTION, "tests"), record(Kind.ATTESTATION, "diff")]
ANY = st.builds(
    record,
    st.sampled_from([Kind.EXECUTION, Kind.ATTESTATION, Kind.APPROVAL, Kind.EXPLANATION]),
    st.sampled_from(["tests", "optional", "diff"]),
    st.sampled_from([Status.PASS, Status.FAIL, Status.BLOCKED, Status.DRIFT]),
    st.sampled_from([NOW, EARLIER]),
    st.booleans(),
)
LEDGERS = st.lists(ANY | st.sampled_from(ENOUGH), max_size=8)


def verdict(records, edit=None):
    return decide(Exam(POLICY, POLICY, edit), NOW, records)


def latest(records, kind, name):
    return next((r for r in reversed(records) if (r.kind, r.name, r.target.state) == (kind, name, NOW.id)), None)


@MANY
@given(LEDGERS)
def test_ready_needs_the_latest_word_of_the_right_kind_on_this_state_to_be_a_pass(records):
    if verdict(records).verdict is Outcome.READY:
        own = [one for one in records if one.definition == POLICY.definition(one.name)]
        assert latest(own, Kind.EXECUTION, "tests") == ENOUGH[0]
        assert latest(records, Kind.ATTESTATION, "diff").status is Status.PASS


@given(LEDGERS, st.sampled_from(["tests", "optional"]), LEDGERS)
def test_no_records_make_ready_while_a_gates_latest_run_failed(before, name, after):
    after = [one for one in after if one.kind is not Kind.EXECUTION or one.name != name]
    assert verdict([*before, record(Kind.EXECUTION, name, Status.FAIL), *ENOUGH[1:], *after]).verdict == "not_ready"


@given(LEDGERS)
def test_there_is_always_a_way_forward(records):
    assert all(reason.next for reason in verdict(records).reasons)
    mended = [
        record(Kind.EXECUTION, "optional"),
        *(record(Kind.ATTESTATION, n) for n in ("tests", "optional")),
        *ENOUGH,
    ]
    assert verdict(records + mended).verdict is Outcome.READY


@given(LEDGERS)
def test_records_of_another_state_never_decide(records):
    current = [one for one in records if one.target.state == NOW.id]
    assert verdict(records).verdict is verdict(current).verdict


@given(LEDGERS)
def test_only_its_own_approval_lifts_an_item_and_it_lifts_nothing_else(records):
    explained = [*records, record(Kind.EXPLANATION, EDIT.id), record(Kind.ATTESTATION, EDIT.id)]
    assert verdict(explained, EDIT).verdict is not Outcome.READY
    assert verdict([*records, record(Kind.APPROVAL, EDIT.id)], EDIT).verdict is verdict(records).verdict


@MANY
@given(st.lists(st.sampled_from(Code), max_size=4))
def test_the_first_line_of_the_table_that_applies_gives_the_outcome(codes):
    first = {"no-policy", "bad-policy", "bad-ledger", "no-repository", "no-base"}
    later = {"gate-blocked", "verifier-not-independent", "witness-not-independent"}
    work = set(Code) - first - later - set(FOR_A_PERSON)
    lines = [(2, first), (1, work), (2, later), (3, FOR_A_PERSON)]
    given = verdict_from([Reason(code, "", "") for code in codes])
    assert given.verdict.exit_code == next((exit_code for exit_code, line in lines if set(codes) & set(line)), 0)
    assert sorted(reason.code for reason in given.reasons) == sorted(codes)
