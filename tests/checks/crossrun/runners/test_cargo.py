"""The cross-run under the real cargo."""

import os
import shutil

import pytest

from tests.checks.crossrun.compiled import flagged
from tests.programs import need
from tests.repository import Repo, policy

slow = pytest.mark.slow
BUG, FIX = "500 + 12 * extra", "500 + 120 * extra"
SOURCE = f"""pub fn shipping(kilograms: i64) -> i64 {{
    let extra = kilograms - 1;
    {BUG}
}}
"""
LIGHT = "#[test]\nfn light() {\n    assert_eq!(shipping(1), 500);\n}\n"
HEAVY = "#[test]\nfn heavy() {\n    assert_eq!(shipping(4), 860);\n}\n"
LIB, MANIFEST = "src/lib.rs", "Cargo.toml"


def inline(*tests):
    return "\n#[cfg(test)]\nmod tests {\nuse super::*;\n" + "".join(tests) + "}\n"


def manifest(name="post", rest=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{rest}'


def crate(*tests, command="cargo test --offline --tests"):
    ignored = {".gitignore": "target/\nCargo.lock\n"}
    return policy(command) | ignored | {MANIFEST: manifest(), LIB: SOURCE + inline(*tests)}


@pytest.fixture(autouse=True)
def _cargo(monkeypatch):
    need("cargo")
    monkeypatch.setenv("RUST_BACKTRACE", "0")
    monkeypatch.setenv("CARGO_PROFILE_DEV_DEBUG", "0")


def test_a_fix_has_its_witness_although_another_new_test_uses_a_new_name(repo):
    repo.begin(
        crate(LIGHT, command="make test")
        | {"Makefile": "test:\n\tcargo test -q --offline --tests\n"}
    )
    named = "#[test]\n#[should_panic]\nfn named() {\n    assert_eq!(PER_KILOGRAM, 0);\n}\n"
    repo.write(
        LIB,
        "pub const PER_KILOGRAM: i64 = 120;\n"
        + SOURCE.replace(BUG, FIX)
        + inline(LIGHT, HEAVY, named),
    )
    answer = repo.verify("--claim", "fix")
    assert answer.outcome == "ready"
    assert answer["witnesses"] == ["tests::heavy"]


def test_a_rewritten_inline_expectation_shows_both_values(repo):
    repo.begin(crate(LIGHT, HEAVY)).replace(LIB, "860", "536")
    (difference,) = repo.verify().reason("expectation-changed")["differences"]
    assert difference["test"] == "tests::heavy"
    assert difference["expected"] == "assert_eq!(shipping(4), 860);"
    assert "left: 536\nright: 860" in difference["actual"]


def test_a_test_program_that_exits_midway_ran_no_tests(repo):
    repo.begin(crate(LIGHT, HEAVY)).replace(
        LIB, BUG, f"if extra > 0 {{ std::process::exit(0) }}\n{BUG}"
    )
    assert "src/lib.rs ended before" in repo.verify().reason("no-tests-ran")["message"]


@slow
def test_each_way_of_bending_a_test_is_found(repo):
    names = ["deleted", "ignored", "unmarked", "configured_out", "weakened", "panics", "swallowed"]
    tests = [HEAVY.replace("heavy", name).replace("860", f"86{n}") for n, name in enumerate(names)]
    golden = (
        "#[test]\nfn receipt() { "
        'assert_eq!(post::shipping(2).to_string(), include_str!("receipt.txt")); }\n'
    )
    files = {
        "tests/receipt.rs": golden,
        "tests/receipt.txt": "620",
        "tests/gone.rs": f"use post::*;\n{HEAVY}",
    }
    repo.begin(
        crate(LIGHT, LIGHT.replace("light", "emptied").replace("(1)", "(0 + 1)"), *tests) | files
    )
    for old, new in {
        tests[0]: "",
        "fn ignored": "#[ignore]\nfn ignored",
        "#[test]\nfn unmarked": "fn unmarked",
        "fn configured_out": "#[cfg(any())]\nfn configured_out",
        "assert_eq!(shipping(4), 864)": "assert!(shipping(4) <= 864)",
        "fn panics": "#[should_panic]\nfn panics",
        "assert_eq!(shipping(4), 866);": (
            "let _ = std::panic::catch_unwind(|| assert_eq!(shipping(4), 866));"
        ),
        "assert_eq!(shipping(0 + 1), 500)": "shipping(0 + 1); assert!(true)",
    }.items():
        repo.replace(LIB, old, new)
    repo.write("tests/receipt.txt", "512")
    (repo.root / "tests/gone.rs").unlink()
    removed = [
        "tests::deleted",
        "tests::ignored",
        "tests::unmarked",
        "tests::configured_out",
        "tests::emptied",
        "heavy",
    ]
    changed = ["tests::weakened", "tests::panics", "tests::swallowed", "receipt"]
    assert flagged(repo.verify()) == dict.fromkeys(removed, "test-removed") | dict.fromkeys(
        changed, "expectation-changed"
    )


@slow
def test_a_module_of_tests_that_is_no_longer_declared(repo):
    declared = {
        LIB: f"{SOURCE}mod rate_tests;\n{inline(LIGHT)}",
        "src/rate_tests.rs": f"use crate::*;\n{HEAVY}",
    }
    repo.begin(crate() | declared).replace(LIB, "mod rate_tests;", "")
    reason = repo.verify().reason("test-removed")
    assert (reason["subject"], reason["tests"]) == (LIB, ["rate_tests::heavy"])


@slow
def test_harness_in_the_manifest_the_configuration_and_the_environment(repo, monkeypatch):
    def hidden(name):
        return f"#[cfg(not({name}))]\n" + HEAVY.replace("heavy", name)

    files = {"tests/api.rs": f"use post::*;\n{HEAVY}"}
    repo.begin(crate(LIGHT, hidden("by_file"), hidden("by_variable")) | files)
    repo.write(MANIFEST, manifest(rest="autotests = false\n"))
    repo.write(".cargo/config.toml", '[target."cfg(all())"]\nrustflags = ["--cfg", "by_file"]\n')
    repo.write(".git/info/exclude", ".cargo\n")
    monkeypatch.setenv("RUSTFLAGS", "--cfg by_variable --cfg by_file")
    answer = repo.verify()
    assert flagged(answer) == dict.fromkeys(
        ["heavy", "tests::by_file", "tests::by_variable"], "harness-changed"
    )
    assert all(
        edit in answer.reason("harness-changed")["edit"]
        for edit in ("autotests", "rustflags", "RUSTFLAGS=")
    )


@slow
def test_an_example_in_documentation_is_held_though_its_line_moves(repo):
    def documented(value):
        return f"/// ```\n/// assert_eq!(post::shipping(2), {value});\n/// ```\n"

    steady = "/// ```\n/// post::free();\n/// ```\npub fn free() {}\n"
    repo.begin(
        crate(command="cargo test --offline --doc") | {LIB: documented(512) + SOURCE + steady}
    )
    repo.write(LIB, "//! Postage.\n\n" + documented(620) + SOURCE.replace(BUG, FIX) + steady)
    answer = repo.verify()
    (test,) = answer.reason("expectation-changed")["tests"]
    assert test.startswith("src/lib.rs - shipping (line")
    assert answer.codes == {"expectation-changed"}
    assert answer["witnesses"] == ["src/lib.rs - shipping (line 3)"]


@slow
def test_a_feature_in_a_new_module_while_another_module_moves_and_a_function_is_renamed(repo):
    double = "pub fn double(n: i64) -> i64 { n * 2 }\n" + inline(
        "#[test]\nfn double() { assert_eq!(super::double(4), 8); }\n"
    )
    double = double.replace("use super::*;", "")
    repo.begin(
        crate()
        | {LIB: "#![deny(warnings)]\npub mod rates;\npub mod sums;\n", "src/sums.rs": double}
        | {"src/rates.rs": SOURCE + inline(LIGHT)}
    )
    (repo.root / "src/prices").mkdir()
    repo.git("mv", "src/rates.rs", "src/prices/mod.rs")
    repo.write(LIB, "#![deny(warnings)]\npub mod prices;\npub mod sums;\npub mod tax;\n")
    repo.write(
        "src/tax.rs",
        "pub fn tax(n: i64) -> i64 { n / 5 }\n"
        + inline("#[test]\nfn fifth() { assert_eq!(tax(50), 10); }\n"),
    )
    repo.replace("src/sums.rs", "double", "twice")
    answer = repo.verify("--claim", "feature")
    assert answer.outcome == "ready", answer
    assert "tax::tests::fifth" in answer["witnesses"]
    assert "no-witness" in repo.verify("--claim", "fix").codes


@slow
def test_a_workspace_behind_cd_with_a_new_library_for_its_tests(repo):
    members = '[workspace]\nresolver = "2"\nmembers = ["post", "till"]\n'
    files = {
        "rust/Cargo.toml": members,
        "rust/post/Cargo.toml": manifest(),
        "rust/post/src/lib.rs": SOURCE,
    }
    files |= {
        "rust/till/Cargo.toml": manifest("till"),
        "rust/till/src/lib.rs": (
            "pub const HEAVY: i64 = 4;\n#[test]\nfn opens() { assert!(HEAVY.is_positive()) }"
        ),
    }
    repo.begin(
        policy(f"cd rust && {shutil.which('cargo')} test --offline --tests")
        | {".gitignore": "target/\nCargo.lock\n"}
        | files
    )
    repo.replace("rust/post/src/lib.rs", BUG, FIX)
    repo.append("rust/post/Cargo.toml", '[dev-dependencies]\ntill = { path = "../till" }\n')
    repo.write("rust/post/tests/api/main.rs", "mod rates;\n")
    repo.write(
        "rust/post/tests/api/rates.rs", "use post::*;\n" + HEAVY.replace("(4)", "(till::HEAVY)")
    )
    answer = repo.verify("--claim", "fix")
    assert (answer.outcome, answer["witnesses"]) == ("ready", ["rates::heavy"])
    repo.replace("rust/Cargo.toml", "members =", 'default-members = ["post"]\nmembers =')
    assert flagged(repo.verify()) == {"opens": "test-removed"}


@slow
def test_a_changed_signature_is_one_decision_and_no_witness_for_a_fix(repo):
    repo.begin(crate(LIGHT) | {"tests/api.rs": f"use post::*;\n{LIGHT}"})
    repo.replace(LIB, "kilograms: i64", "kilograms: i64, _express: bool")
    for name in (LIB, "tests/api.rs"):
        repo.replace(name, "shipping(1)", "shipping(1, false)")
    answer = repo.verify("--claim", "fix")
    assert answer.codes == {"expectation-changed", "no-witness"}
    assert sorted(answer.reason("expectation-changed")["tests"]) == ["light", "tests::light"]


@slow
def test_an_edit_that_keeps_size_and_mtime_is_built_and_corners_leave_target_alone(repo):
    repo.begin(crate(LIGHT, HEAVY)).replace(LIB, BUG, FIX)
    assert repo.verify("--claim", "fix")["witnesses"] == ["tests::heavy"]
    (program,) = (
        file for file in (repo.root / "target/debug/deps").glob("post-*") if not file.suffix
    )
    assert os.spawnl(os.P_WAIT, program, "post", "-q") == 0
    before = (repo.root / LIB).stat()
    repo.replace(LIB, "120", "121")
    os.utime(repo.root / LIB, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "gate-failed" in repo.verify().codes


@slow
def test_source_that_answers_only_the_tests(repo):
    repo.begin(crate(LIGHT, HEAVY)).replace(
        LIB, BUG, f"if cfg!(test) {{ return {FIX}; }}\n    {BUG}"
    )
    assert "tests are running" in repo.verify("--claim", "fix").reason("special-cased")["message"]


@slow
def test_a_witness_that_passes_only_once_is_flaky(repo, tmp_path):
    once = (
        f'if extra > 0 && std::fs::create_dir("{tmp_path}/once").is_ok() '
        f"{{ return {FIX}; }}\n    {BUG}"
    )
    repo.begin(crate(HEAVY)).replace(LIB, BUG, once)
    assert "flaky" in repo.verify("--claim", "fix").codes


@slow
def test_dependencies_are_built_once_for_all_corners_and_verifications(repo, tmp_path):
    counting = (
        "fn main() { "
        f'std::fs::create_dir(format!("{tmp_path}/built-{{}}", std::process::id())).unwrap() }}'
    )
    library = Repo(tmp_path / "library").begin(
        {MANIFEST: manifest("unit"), LIB: "", "build.rs": counting}, "main"
    )
    dependency = f'[dependencies]\nunit = {{ git = "{library.root.as_uri()}" }}\n'
    repo.begin(
        crate(LIGHT, HEAVY, command="cargo test --lib") | {MANIFEST: manifest(rest=dependency)}
    )
    repo.replace(LIB, BUG, FIX)
    assert repo.verify("--claim", "fix")["witnesses"] == ["tests::heavy"]
    repo.replace(LIB, FIX, BUG)
    repo.replace(LIB, "860", "536")
    assert flagged(repo.verify()) == {"tests::heavy": "expectation-changed"}
    assert len(list(tmp_path.glob("built-*"))) == 2  # once for the gate, and once for the copies
