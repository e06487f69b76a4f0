import pytest

from toprope.core.globs import matcher
from toprope.store.policy.parse import read_policy
from toprope.system.errors import Refusal

CLEAN = 'required_gates = ["tests"]\n\n[gates.local.tests]\ncommand = """\necho \u00e9\ntrue"""\n'


def parsed(data, name="verification.toml"):
    return read_policy({name: data.encode() if isinstance(data, str) else data}.get)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_policy_means_the_same_however_it_was_saved(encoding, line_end):
    assert parsed(CLEAN.replace("\n", line_end).encode(encoding)).policy == parsed(CLEAN).policy


def test_the_short_form_and_pyproject_are_the_same_policy():
    long = parsed('required_gates = ["a"]\n[gates.local.a]\ncommand = "true"').policy
    assert parsed('required_gates = ["a"]\ngates.local.a = "true"').policy == long
    assert (
        parsed(
            '[tool.verification]\nrequired_gates = ["a"]\ngates.local.a = "true"', "pyproject.toml"
        ).policy
        == long
    )
    assert parsed("# verification\n[project]", "pyproject.toml") is None


FAULTS = {
    "line 7: gates.local.tests.timeout_second is not a known key; "
    "did you mean 'timeout_seconds'?": (CLEAN + "timeout_second = 3"),
    "line 1: required_gate is not a known key; did you mean 'required_gates'?": CLEAN.replace(
        "gates =", "gate ="
    ),
    "line 1: required_gates must be a list": 'required_gates = "tests"',
    "timeout_seconds must be a number": CLEAN + "timeout_seconds = true",
    "must be above 0": CLEAN + "timeout_seconds = nan",
    "must be one of: claimed, always": CLEAN + '[crossrun]\nwitness = "never"',
    "needs the key 'command'": 'required_gates = ["a"]\n[gates.local.a]',
    "needs a command": 'required_gates = ["a"]\ngates.local.a = " "',
    "requires nothing": '[gates.local]\na = "true"',
    "which is a gate": 'judgment_rungs = ["tests"]\n' + CLEAN,
    "typographic quotes": "required_gates = [\u201ctests\u201d]",
    "no-break": "required_gates =\u00a0[]",
    "Markdown block": f"```toml\n{CLEAN}```",
    "line 5: this is not UTF-8": CLEAN.encode("cp1252"),
    "NUL bytes": CLEAN.replace("\u00e9", "").encode("utf-16-le"),
    "limit of 1 MiB": CLEAN + "#" * (1 << 20),
    "deeper than the limit of 64": "a = " + "[" * 100_000,
    "limit of 64 levels": "a." * 100_000 + "a = 1",
    "of 64 levels": "a = " + "[" * 70 + "]" * 70,
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_fault_is_named(said):
    with pytest.raises(Refusal) as refused:
        parsed(FAULTS[said])
    assert said in refused.value.message
    assert refused.value.code == "bad-policy" and refused.value.fix


@pytest.mark.parametrize(
    "pattern, matched, others",
    [
        ("src/**", "src/a src/a/b", "src2/a lib/src/a"),
        ("*.py", "a.py x/y/a.py", "a.pyc"),
        ("src/*.py", "src/a.py", "src/x/a.py"),
        ("src/**/*.{js,ts}", "src/a.js src/x/y/a.ts", "src/a.json"),
        ("build/", "build/a x/build/a", "builder"),
        ("/build", "build build/a", "x/build"),
        (".\\src\\a?", "src/ab", "src/a src/abc"),
        ("[b-d]x", "cx", "ax"),
        ("a+(b)[z-a]", "a+(b)[z-a]", "aab"),
    ],
)
def test_patterns(pattern, matched, others):
    assert list(filter(matcher([pattern]), [*matched.split(), *others.split()])) == matched.split()
