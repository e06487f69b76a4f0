"""What holds for `decide` whatever the ledger says."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toprope.core.advice import read_legacy_advice
from toprope.core.codec import decode, encode
from toprope.core.decide import FOR_A_PERSON, decide, verdict_from
from toprope.core.details import CornerCounts, Coverage, CrossRun, Execution, Lines, Note, Start
from toprope.core.policy.ci import Ci
from toprope.core.policy.model import REVIEW, CrossRunPolicy, Gate, Gates, Policy, StatePolicy
from toprope.core.policy.pair import PolicyPair
from toprope.core.provenance import CiSource, Step
from toprope.core.records import Authority, Claim, Kind, Record, Status
from toprope.core.reviews import Review
from toprope.core.state import State
from toprope.core.verdict import Code, Outcome, Reason, advice_for
from toprope.values import replace

POLICY = Policy(
    ("tests", "image"),
    ("diff",),
    Gates({"tests": Gate("check"), "optional": Gate("lint")}),
    ci_steps={"image": "Build"},
    ci=Ci("shop/shop", "ci.yml", "build"),
    state=StatePolicy(survive_commit=True),
)
WITH_FLOOR = replace(POLICY, crossrun=CrossRunPolicy(coverage_floor=80))
EDIT = Reason(Code.POLICY_CHANGED, "verification.toml", "edited").about("this edit")
REMOVED = Reason(Code.TEST_REMOVED, "test_vat.py", "is gone").about("this test")
FLAKY = Reason(Code.FLAKY, "test_vat.py", "failed when run again", "toprope verify --again")
UNAVAILABLE = Reason(Code.CROSSRUN_UNAVAILABLE, "pytest", "no room for a copy").about("this state")
COVERED = Coverage(1, covered=(Lines("vat.py", (1,)),))
NOW = State("now", "content now", "head", "work", "base")
UNCOMMITTED = replace(NOW, id="before the commit", head="parent")  # its results carry over
EARLIER = replace(NOW, id="earlier", content="content earlier", head="parent")
MANY = settings(max_examples=3 * settings.default.max_examples)


# A step is what one command adds to the ledger: a list of records.


def record(kind, name, status=Status.PASS, state=NOW, own_definition=True, detail=None):
    authority = Authority.LOCAL if kind is Kind.EXECUTION else Authority.AGENT
    definition = POLICY.definition(name) if own_definition else "another command"
    return Record(
        kind,
        name,
        authority,
        state.target(),
        status,
        definition=definition,
        detail=encode(detail) or {},
    )


def run(name, status=Status.PASS, state=NOW, own_definition=True, **found):
    """A local gate's execution, and its cross-run where it would have one."""
    detail = Execution(runner="pytest", moved=("file",) if status is Status.DRIFT else ())
    records = [record(Kind.EXECUTION, name, status, state, own_definition, detail)]
    if status in (Status.PASS, Status.FAIL):
        crossrun = CrossRun("", source_changed=True, corners=(CornerCounts("gate"),), **found)
        records.append(record(Kind.CROSSRUN, name, None, state, detail=crossrun))
    return records


def in_ci(status=Status.PASS, state=NOW, job="build", run_id=1):
    steps = (Step("Build", "success" if status is Status.PASS else "failure"),)
    source = CiSource(
        "shop/shop", run_id, 1, "ci.yml", job, run_id, 1, state.head, "push", state.head, steps
    )
    return [
        replace(
            record(Kind.EXECUTION, "image", status, state, detail={"ci": source}),
            authority=Authority.CI,
        )
    ]


def said(kind, name, status=Status.PASS, state=NOW):
    return [record(kind, name, status, state, detail=Note("so it is"))]


def claim(value):
    return [record(Kind.CLAIM, value.value, None)]


def review(status, state=NOW):
    return [record(Kind.MODEL, REVIEW, status, state, detail=Review(said=status.lower()))]


def ledger(steps):
    """The steps' records, with ids, and each cross-run tied to its execution."""
    records = []
    for one in (one for step in steps for one in step):
        if one.kind is Kind.CROSSRUN:
            one = replace(one, detail=one.detail | {"execution": records[-1].id})
        records.append(replace(one, id=str(len(records))))
    return records


def verdict(steps, edit=None, policy=POLICY):
    return decide(PolicyPair(policy, policy, edit), NOW, ledger(steps))


def codes(steps, policy=POLICY):
    return {reason.code for reason in verdict(steps, policy=policy).reasons}


def runs(names=("tests", "optional"), **fixed):
    drawn = {
        "status": STATUSES,
        "state": STATES,
        "own_definition": st.sampled_from([True, True, False]),
        "full": st.booleans(),
        "searched_all": st.booleans(),
        "witnesses": st.sampled_from([(), ("test_vat",)]),
        "coverage": st.sampled_from([None, COVERED]),
        "reasons": st.sampled_from([(), (), (REMOVED,), (FLAKY,), (UNAVAILABLE,)]),
    }
    return st.builds(
        run, st.sampled_from(names), **drawn | {key: st.just(value) for key, value in fixed.items()}
    )


STATUSES = st.sampled_from([Status.PASS, Status.FAIL, Status.BLOCKED, Status.DRIFT])
ENDS = st.sampled_from([Status.PASS, Status.FAIL])
STATES = st.sampled_from([NOW, UNCOMMITTED, EARLIER])
NAMES = st.sampled_from(["tests", "optional", "diff"])
CLAIMS = st.builds(claim, st.sampled_from(Claim))
NOT_LOCAL_RUNS = st.one_of(
    st.builds(
        said,
        st.sampled_from([Kind.ATTESTATION, Kind.APPROVAL, Kind.EXPLANATION]),
        NAMES,
        ENDS,
        STATES,
    ),
    st.builds(in_ci, ENDS, STATES, st.sampled_from(["build", "another job"]), st.integers(1, 3)),
    st.builds(review, ENDS, STATES),
    CLAIMS,
)
LEDGERS = st.lists(runs() | NOT_LOCAL_RUNS, max_size=6)
DEEP = {"full": True, "searched_all": True, "witnesses": ("test_vat",)}
# Whatever came before, these steps lead to READY.
MENDED = {
    "tests": run("tests", **DEEP),
    "optional": run("optional", **DEEP),
    "image": in_ci(run_id=9),
    "diff": said(Kind.ATTESTATION, "diff"),
    "attested gates": said(Kind.ATTESTATION, "tests") + said(Kind.ATTESTATION, "optional"),
    "review": review(Status.PASS),
    "claim": claim(Claim.FIX),
}


def mended(*left_out):
    return [step for name, step in MENDED.items() if name not in left_out]


def without(steps, kind, name):
    return [step for step in steps if (step[0].kind, step[0].name) != (kind, name)]


@MANY
@given(LEDGERS)
def test_there_is_always_a_way_forward(steps):
    assert all(reason.next for reason in verdict(steps).reasons)
    assert verdict(steps + mended()).verdict is Outcome.READY


# Each of these is READY but for one step, so that nothing else can be what holds it back.
SPOILERS = [
    *(
        run(name, status)
        for name in ("tests", "optional")
        for status in (Status.FAIL, Status.DRIFT)
    ),
    run("tests", Status.BLOCKED),
    run("tests")[:1],
    run("tests", reasons=(REMOVED,), **DEEP),
    run("optional", Status.FAIL) + run("optional", Status.BLOCKED),
    in_ci(Status.FAIL, run_id=10),
    said(Kind.ATTESTATION, "diff", Status.FAIL),
    review(Status.FAIL),
    claim(Claim.REFACTOR),
]


@given(LEDGERS)
def test_one_bad_last_word_is_enough_to_lose_ready(steps):
    for spoiler in SPOILERS:
        assert verdict([*steps, *mended(), spoiler]).verdict is not Outcome.READY


@MANY
@given(LEDGERS, st.sampled_from(["tests", "image", "diff"]))
def test_ready_needs_a_pass_of_the_right_kind_on_this_state(steps, name):
    kind = Kind.ATTESTATION if name == "diff" else Kind.EXECUTION
    near_misses = {
        "tests": [run("tests", state=EARLIER), run("tests", own_definition=False)],
        "image": [
            in_ci(state=UNCOMMITTED),
            in_ci(job="another job"),
            said(Kind.ATTESTATION, "image"),
        ],
        "diff": [said(Kind.ATTESTATION, "diff", state=EARLIER), said(Kind.APPROVAL, "diff")],
    }
    steps = [*without(steps, kind, name), *mended(name), *near_misses[name]]
    assert {reason.subject for reason in verdict(steps).reasons} == {name}


@given(LEDGERS, st.sampled_from(["tests", "optional"]), LEDGERS)
def test_no_records_make_ready_while_a_gates_latest_run_failed(before, name, after):
    steps = [*before, run(name, Status.FAIL), *without(after, Kind.EXECUTION, name), *mended(name)]
    assert Code.GATE_FAILED in codes(steps)


SHALLOWER = (
    runs(full=False) | runs(status=Status.FAIL) | runs(reasons=(UNAVAILABLE,)) | runs(state=EARLIER)
)


@MANY
@given(
    LEDGERS,
    st.sampled_from(["tests", "optional"]),
    st.sampled_from([NOW, UNCOMMITTED]),
    st.lists(SHALLOWER),
)
def test_only_a_run_as_deep_replaces_what_a_full_run_found(before, name, state, after):
    steps = [*before, run(name, state=state, reasons=(REMOVED,), **DEEP), *after]
    assert Code.TEST_REMOVED in codes([*steps, *mended(name)])
    assert Code.TEST_REMOVED in codes([*steps, *mended(name), run(name)])
    assert verdict(steps + mended()).verdict is Outcome.READY


def test_a_shallower_run_keeps_the_coverage_and_witnesses_of_a_deeper_one():
    steps = [*mended("optional"), run("tests", coverage=COVERED, **DEEP), run("tests")]
    given = verdict(steps, policy=WITH_FLOOR)
    assert (given.verdict, given.witnesses) == (Outcome.READY, ("test_vat",))


@given(st.lists(runs(["optional"], coverage=None), max_size=4))
def test_no_optional_gate_lifts_a_floor_that_nothing_measured(optional):
    steps = [*mended("optional"), *optional]
    assert Code.UNCOVERED in codes(steps, WITH_FLOOR)
    assert Code.UNCOVERED not in codes([*steps, run("tests", coverage=COVERED)], WITH_FLOOR)


@given(st.sampled_from(Claim), st.lists(st.sampled_from(Claim), max_size=4))
def test_a_claim_below_the_highest_is_ready_only_once_explained(first, later):
    start = [record(Kind.START, "start", None, detail=Start(claim=first))]
    steps = [start, *mended("claim"), *map(claim, later)]
    made = [first, *later]
    is_lowered = made[-1] is not min(made, key=[Claim.FIX, Claim.FEATURE, Claim.REFACTOR].index)
    reasons = verdict(steps).reasons
    assert [reason.code for reason in reasons] == [Code.NO_WITNESS] * is_lowered
    explained = verdict(steps + [said(Kind.EXPLANATION, reason.id) for reason in reasons])
    assert (explained.verdict, len(explained.disclosed)) == (Outcome.READY, is_lowered)


@given(LEDGERS, st.sampled_from([[], mended()]), st.lists(runs(state=EARLIER), max_size=3))
def test_results_of_another_state_never_decide(steps, ending, stale):
    steps = steps + ending
    current = [step for step in steps if step[0].target.content == NOW.content]
    assert verdict(steps + stale).verdict is verdict(current).verdict


@given(LEDGERS, st.sampled_from([[], mended()]), st.randoms())
def test_one_set_of_records_gives_one_verdict(steps, ending, random):
    """Only the order within one kind and name matters, and that of the claims."""
    records = ledger(steps + ending)
    ranks = {(one.kind, one.name): random.random() for one in records if one.kind is not Kind.CLAIM}
    shuffled = sorted(records, key=lambda one: ranks.get((one.kind, one.name), 0))
    read_back = [decode(Record, encode(one)) for one in shuffled]
    first, second = (decide(PolicyPair(POLICY, POLICY), NOW, each) for each in (records, read_back))
    assert first.verdict is second.verdict
    assert (set(first.reasons), set(first.rows)) == (set(second.reasons), set(second.rows))
    assert decide(PolicyPair(POLICY, POLICY), NOW, records) == first


@given(LEDGERS, st.sampled_from([[], mended()]))
def test_only_its_own_approval_lifts_an_item_and_it_lifts_nothing_else(steps, ending):
    steps = steps + ending
    explained = [*steps, said(Kind.EXPLANATION, EDIT.id), said(Kind.ATTESTATION, EDIT.id)]
    assert verdict(explained, EDIT).verdict is not Outcome.READY
    assert verdict([*steps, said(Kind.APPROVAL, EDIT.id)], EDIT).verdict is verdict(steps).verdict


@MANY
@given(st.lists(st.sampled_from(Code), max_size=4))
def test_the_first_line_of_the_table_that_applies_gives_the_outcome(codes):
    first = {"no-policy", "bad-policy", "bad-ledger", "no-repository", "no-base"}
    later = {"gate-blocked", "verifier-not-independent", "witness-not-independent"}
    work = set(Code) - first - later - set(FOR_A_PERSON)
    lines = [(2, first), (1, work), (2, later), (3, FOR_A_PERSON)]
    given = verdict_from([Reason(code, "", "") for code in codes])
    assert given.verdict.exit_code == next(
        (exit_code for exit_code, line in lines if set(codes) & set(line)), 0
    )
    assert sorted(reason.code for reason in given.reasons) == sorted(codes)


@given(LEDGERS)
def test_advice_gives_the_same_next_step_as_its_bare_sentence(steps):
    for reason in verdict(steps, EDIT, WITH_FLOOR).reasons:
        advice, bare = advice_for(reason), read_legacy_advice(reason.next)
        assert (advice.action, advice.command_line) == (bare.action, bare.command_line)


@pytest.mark.parametrize("from_bundle", [True, None], ids=["marked", "stored without the mark"])
def test_results_from_a_bundle_count_in_the_order_in_which_they_ran(from_bundle):
    def imported(status, at):
        execution = record(Kind.EXECUTION, "tests", status)
        return [replace(execution, source="bundle a.json", at=at, from_bundle=from_bundle)]

    assert Code.GATE_FAILED in codes([imported(Status.FAIL, "2"), imported(Status.PASS, "1")])
    assert Code.GATE_FAILED not in codes([imported(Status.PASS, "2"), imported(Status.FAIL, "1")])
