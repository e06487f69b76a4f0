"""Each test runs on the standard library's dataclasses too, which are the specification."""

import copy
import dataclasses
import pickle
from collections.abc import Mapping

import pydantic
import pytest

from toprope import values
from toprope.core.codec import decode, encode
from toprope.core.verdict import Code, Reason


@pytest.fixture(params=[values, dataclasses])
def parcel(request):
    @request.param.dataclass(frozen=True)
    class Parcel:
        weight: int
        label: str = ""
        marks: Mapping[str, str] = request.param.field(default_factory=dict, compare=False)

    return Parcel


def test_values_are_equal_by_their_compared_fields(parcel):
    assert parcel(1) == parcel(weight=1, label="", marks={"a": "b"}) != parcel(2)
    assert len({parcel(1), parcel(1), parcel(1, "x")}) == 2
    assert parcel(1) != (1, "")
    assert parcel(1).marks is not parcel(1).marks
    assert repr(parcel(1)).endswith("Parcel(weight=1, label='', marks={})")


@pytest.mark.parametrize(
    "given, named", [((), {}), ((1, "", {}, 4), {}), ((1,), {"weight": 1}), ((1,), {"size": 1})]
)
def test_wrong_arguments_are_refused(parcel, given, named):
    with pytest.raises(TypeError):
        parcel(*given, **named)


def test_a_value_cannot_be_changed_but_can_be_replaced(parcel):
    with pytest.raises(dataclasses.FrozenInstanceError):
        parcel(1).weight = 2
    assert (
        values.replace(parcel(1, "x"), weight=2)
        == dataclasses.replace(parcel(1, "x"), weight=2)
        == parcel(2, "x")
    )


def test_other_code_takes_it_for_a_dataclass(parcel):
    assert dataclasses.asdict(parcel(1)) == {"weight": 1, "label": "", "marks": {}}
    assert pydantic.TypeAdapter(parcel).validate_python({"weight": "1"}) == parcel(1)
    assert pydantic.TypeAdapter(parcel).json_schema()["required"] == ["weight"]
    assert decode(parcel, encode(parcel(1, "x"))) == parcel(1, "x")


def test_a_value_can_be_sent_to_another_process():
    reason = Reason(Code.STALE, "tests", "files changed")
    assert pickle.loads(pickle.dumps(reason)) == copy.deepcopy(reason) == reason
