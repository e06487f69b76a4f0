import pytest

from tests.reviewing import settings
from toprope.checks.review.settings import Role, load_settings, models_named
from toprope.system.errors import Refusal


def test_flags_outrank_the_environment_which_outranks_the_files(monkeypatch):
    settings(
        {"worker": "a", "verifier": "a", "witness_author": "a", "retries": 5, "posture": "trusted"},
        "settings.json",
    )
    settings('posture = "default"\n[models]\nwitness = "b"\nverifier = "b"')
    monkeypatch.setenv("TOPROPE_VERIFIER", "c")
    monkeypatch.setenv("TOPROPE_WORKER_MODEL", "c")
    monkeypatch.setenv("TOPROPE_BUDGET_USD", "1.5")
    found = load_settings({"worker": "d", "verifier": None})
    assert (found.worker, found.verifier, found.witness) == (Role("d"), Role("c"), Role("b"))
    assert (found.retries, found.budget_usd, found.demands.independent_verifier) == (5, 1.5, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "name, text",
    [
        ("settings.toml", "[review]\r\nrequire_independent_verifier = true\r\n"),
        ("settings.json", '{\r\n"pipeline_require_independent_verifier": "on"\r\n}'),
    ],
)
def test_files_are_read_as_editors_save_them(name, text, encoding):
    settings(text.encode(encoding), name)
    assert load_settings().demands.independent_verifier


@pytest.mark.parametrize(
    "name, text, said",
    [
        (
            "settings.toml",
            "require_independant_verifier = true",
            "did you mean 'require_independent_verifier'",
        ),
        ("settings.toml", 'require_independent_verifier = "maybe"', "true or false"),
        ("settings.toml", 'posture = "strict"', "default, trusted"),
        ("settings.toml", "retries = 1000", "at most 10"),
        ("settings.toml", "budget_usd = nan", "at least 0"),
        ("settings.toml", 'verifier = "a"\n[models]\nverifier = "b"', "twice"),
        ("settings.toml", "verifier = ", "not valid TOML"),
        ("settings.json", "{,}", "not valid JSON"),
        ("settings.json", "[]", "one object"),
    ],
)
def test_a_fault_is_refused_by_file_and_cause(name, text, said):
    settings(text, name)
    with pytest.raises(Refusal) as refusal:
        load_settings()
    assert name in refusal.value.message and said in refusal.value.message


def test_a_demand_in_either_folder_holds(home):
    (home / ".toprope").mkdir()
    (home / ".toprope/settings.json").write_text(
        '{"posture": "trusted", "worker": "a", "retries": 1}'
    )
    settings('worker = "b"')
    found = load_settings()
    assert (found.demands.independent_verifier, found.worker.model, found.retries) == (True, "b", 1)


@pytest.mark.parametrize(
    "command, named",
    [
        ("gemini -o json -m 'g-3'", ["g-3"]),
        ("python -m agent", []),
        ("codex exec; git commit -m done", []),
    ],
)
def test_only_an_agent_s_own_option_names_a_model(command, named):
    assert models_named(command) == named
