"""Every parser of the core answers any input with a result or a refusal.

For a longer run: EXAMPLES=5000 pytest tests/faults
"""

import json
import shlex
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from toprope.core.codec import Mismatch, canonical, decode
from toprope.core.globs import matcher
from toprope.core.policy.model import Policy
from toprope.core.records import Record
from toprope.core.verdict import Verdict
from toprope.shell import shell
from toprope.shell.expand import expand
from toprope.store.policy.load import load_exam
from toprope.store.policy.parse import read_policy
from toprope.system.errors import Refusal
from toprope.values import fields_of

MANY = settings(max_examples=3 * settings.default.max_examples)


def text_of(pieces, *more):
    return st.lists(st.sampled_from([*pieces.split(), *more]), max_size=25).map("".join)


COMMANDS = text_of(
    "sh bash -c make -f -C npm run test yarn python -m node cd env uv timeout run-s ./a.sh a.sh"
    " .. / ' \" ` $( ) ( ${"
    " } poe turbo $A A= = \\ | && ; < > << 2>&1 # * -- --prefix \u00e9",
    *["\0", "\n", *" " * 14, "make ", "npm run ", "sh ", "python "],
)
MAKEFILES = text_of(
    "test a % : := = += $( ) A include Makefile .PHONY export ; # \\ $$ make", "\n", "\n\t", " "
)
KEYS = [
    *fields_of(Policy),
    "local",
    "tests",
    "command",
    "inputs",
    "outputs",
    "timeout_seconds",
    "workflow",
    "required",
]
KEYS += [
    "kind",
    "name",
    "target",
    "rows",
    "status",
    "spec_files",
    "artifacts",
    "runtime",
    "facts_file",
]
DATA = st.recursive(
    st.sampled_from([True, 0, -1, 1.5, 10**30, "", "tests", "true", "../a", "\0", "[", "PASS"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=5,
)
VALID = b'required_gates = ["tests"]\ngates.local.tests.command = "true"\n'


def as_toml(data):
    if isinstance(data, dict):
        return "{" + ", ".join(f"{key} = {as_toml(value)}" for key, value in data.items()) + "}"
    return f"[{', '.join(map(as_toml, data))}]" if isinstance(data, list) else json.dumps(data)


def sets_an_exam_or_is_refused(data):
    try:
        policies = load_exam(
            {"verification.toml": VALID}.get, {"verification.toml": data}.get, lambda path: False
        )
    except Refusal as refusal:
        assert refusal.code == "bad-policy" and "verification.toml" in refusal.message
    else:
        assert policies.edit or policies.proposed == policies.inherited
        assert all(policies.proposed.definition(name) for name in policies.proposed.gate_names)
        matcher(policies.proposed.outputs)("a")


@MANY
@given(st.integers(0, len(VALID)), st.integers(0, 3), st.binary(max_size=6))
def test_a_policy_with_any_bytes_in_it(at, dropped, added):
    sets_an_exam_or_is_refused(VALID[:at] + added + VALID[at + dropped :])


@MANY
@given(
    st.sampled_from(["", "gates.local.tests.", "shadow.gates.local.tests.", "ci.", "crossrun."]),
    st.sampled_from(KEYS),
    DATA,
)
def test_a_policy_with_any_value_under_any_key(table, key, value):
    sets_an_exam_or_is_refused(VALID + f"{table}{key} = {as_toml(value)}".encode())


@given(DATA)
def test_a_pyproject_of_any_shape(value):
    with suppress(Refusal):
        assert (
            read_policy({"pyproject.toml": f"tool.verification = {as_toml(value)}".encode()}.get)
            or not value
        )


@given(st.sampled_from([Record, Verdict, Policy]), DATA)
def test_stored_data_of_any_shape(kind, data):
    with suppress(Mismatch):
        value = decode(kind, data)
        assert decode(kind, json.loads(canonical(value))) == value


@MANY
@given(COMMANDS, COMMANDS, MAKEFILES, COMMANDS | DATA)
def test_any_command_is_followed_to_an_end_and_never_out_of_the_repository(
    command, script, makefile, line
):
    files = {
        "a.sh": script,
        "Makefile": makefile,
        "package.json": json.dumps({"scripts": {"test": line}}),
    }

    def read(path):
        assert not path.startswith(("/", "../")) and "\0" not in path
        return files[path].encode() if path in files else None

    for start in (command, "sh a.sh; make test; npm test"):
        expand(start, read)


@given(st.lists(st.text("a '\"\\|;$`#\n(>", max_size=6), max_size=4))
def test_quoted_words_are_read_back_as_they_were(words):
    (command,) = shell.split(shlex.join(["run", *words]))
    assert command.argv == ["run", *words]


@MANY
@given(text_of("* ** / ? [ ] ! - { } , a z 0 . \\ ^ _ \u00e9"), st.text("az/.", max_size=12))
def test_any_pattern_can_be_matched(pattern, path):
    matches = matcher([pattern])
    assert not matches(path) or matches(f"{path}/inside")
