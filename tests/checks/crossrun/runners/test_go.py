"""The cross-run under the real go test."""

import os

import pytest

from tests.checks.crossrun.compiled import flagged
from tests.programs import need
from tests.repository import policy

pytestmark = pytest.mark.slow
BUG, FIX = "500 + 12*extra", "500 + 120*extra"
SOURCE = (
    "package post\n\nfunc Shipping(kilograms int) int {\n"
    f"\textra := kilograms - 1\n\treturn {BUG}\n}}\n"
)
POST, TESTS = "post.go", "post_test.go"
TABLE = """
func TestRates(t *testing.T) {
	for name, row := range map[string][2]int{"one": {1, 500}, "none": {0, 488}, "two": {2, 620}} {
		t.Run(name, func(t *testing.T) {
			if got := Shipping(row[0]); got != row[1] {
				t.Errorf("got %d", got)
			}
		})
	}
}
"""


def case(name, kilograms=4, price=860):
    check = f'if got := Shipping({kilograms}); got != {price} {{\n\t\tt.Fatalf("got %d", got)\n\t}}'
    return f"\nfunc Test{name}(t *testing.T) {{\n\t{check}\n}}\n"


def reading(name, path, content):
    check = (
        f'if b, _ := os.ReadFile("{path}"); string(b) != {content} {{\n'
        '\t\tt.Error("another rate")\n\t}'
    )
    return f"\nfunc Test{name}(t *testing.T) {{\n\t{check}\n}}\n"


def file_of(*tests, imports=""):
    return f'package post\n\nimport "testing"\n{imports}\n' + "".join(tests)


LIGHT, HEAVY = case("Light", 1, 500), case("Heavy")


def module(*tests, command="go test ./..."):
    return policy(command) | {
        "go.mod": "module example.com/post\n\ngo 1.22\n",
        POST: SOURCE,
        TESTS: file_of(*tests),
    }


@pytest.fixture(autouse=True)
def _go(monkeypatch):
    need("go")
    monkeypatch.setenv("GOPROXY", "off")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    monkeypatch.delenv("GOFLAGS", raising=False)


def test_a_fix_has_its_witnesses_beside_a_new_name_and_after_a_panic(repo):
    first = "\nfunc First(all []int) int {\n\treturn all[0]\n}\n"
    repo.begin(
        module(LIGHT, command="make")
        | {POST: SOURCE + first, "Makefile": "test:\n\tgo test -failfast .\n"}
    )
    repo.replace(POST, BUG, "500 + PerKilogram*extra")
    repo.replace(POST, "return all[0]", "if all == nil {\n\t\treturn 0\n\t}\n\treturn all[0]")
    repo.append(POST, "const PerKilogram = 120\n\nfunc Unused() int {\n\treturn 7\n}\n")
    named = (
        "\nfunc TestNamed(t *testing.T) {\n"
        '\tif fmt.Sprint(PerKilogram) != "120" {\n\t\tt.Fail()\n\t}\n}\n'
    )
    empty = "\nfunc TestEmpty(t *testing.T) {\n\tFirst(nil)\n}\n"
    repo.write(TESTS, file_of(LIGHT, named, empty, HEAVY, imports='import "fmt"'))
    answer = repo.verify("--claim", "fix", "--cover")
    assert answer.outcome == "ready"
    assert {"TestEmpty", "TestHeavy"} <= set(answer["witnesses"])
    assert "uncovered" in answer.notices


def test_each_way_of_bending_a_test_is_found(repo):
    names = ["Deleted", "Skipped", "Unexported", "Weakened", "Logged"]
    tests = [case(name, 4 + n) for n, name in enumerate(names)]
    read = reading("Receipt", "testdata/r", "fmt.Sprint(Shipping(3))")
    example = "\nfunc ExampleShipping() {\n\tfmt.Println(Shipping(2))\n\t// Output: 620\n}\n"
    files = {"tagged_test.go": file_of(case("Tagged", 11)), "testdata/r": "740"}
    files["receipt_test.go"] = file_of(read, example, imports='import "fmt"\nimport "os"')
    repo.begin(module(LIGHT, TABLE, *tests) | files)
    for old, new in {
        tests[0]: "",
        "Skipped(t *testing.T) {": "Skipped(t *testing.T) {\n\tt.Skip()",
        "TestUnexported": "testUnexported",
        "Shipping(7); got !=": "Shipping(7); got >",
        "Shipping(8); got != 860 {\n\t\tt.Fatalf": "Shipping(8); got != 860 {\n\t\tt.Logf",
        ', "none": {0, 488}, "two": {2, 620}': "",
    }.items():
        repo.replace(TESTS, old, new)
    repo.replace("tagged_test.go", "package post", "//go:build never\n\npackage post")
    repo.replace("receipt_test.go", "620", "512")
    repo.write("testdata/r", "524")
    removed = [
        "TestDeleted",
        "TestSkipped",
        "TestUnexported",
        "TestTagged",
        "TestRates/none",
        "TestRates/two",
    ]
    changed = ["TestWeakened", "TestLogged", "TestReceipt", "ExampleShipping"]
    assert flagged(repo.verify()) == dict.fromkeys(removed, "test-removed") | dict.fromkeys(
        changed, "expectation-changed"
    )


def test_a_helper_that_is_weakened_in_another_file_of_the_package(repo):
    helper = "func same(t *testing.T, got, want int) {\n\tif got != want {\n\t\tt.Fail()\n\t}\n}\n"
    heavy = "func TestHeavy(t *testing.T) {\n\tsame(t, Shipping(4), 860)\n}\n"
    repo.begin(module(LIGHT, helper) | {"heavy_test.go": file_of(heavy)}).replace(
        TESTS, "got != want", "got > want"
    )
    reason = repo.verify().reason("expectation-changed")
    assert (reason["subject"], reason["tests"]) == (TESTS, ["TestHeavy"])


def test_harness_in_an_ignored_test_file_a_new_module_and_the_environment(repo, monkeypatch):
    variable = SOURCE.replace("12*", "rate*") + "\nvar rate = 12\n"
    inner = {"inner/post.go": SOURCE, "inner/post_test.go": file_of(case("Inner"))}
    repo.begin(module(LIGHT, HEAVY, case("Flagged", 4, 1)) | {POST: variable} | inner)
    repo.write("setup_test.go", "package post\n\nfunc init() { rate = 120 }\n")
    repo.write(".git/info/exclude", "setup_test.go\n")
    repo.write("inner/go.mod", "module example.com/inner\n")
    monkeypatch.setenv("GOFLAGS", "-skip=Flagged")
    assert flagged(repo.verify()) == dict.fromkeys(
        ["TestHeavy", "TestInner", "TestFlagged"], "harness-changed"
    )


def test_a_new_test_file_that_patches_the_fix_in(repo):
    repo.begin(module(HEAVY) | {POST: SOURCE.replace("12*", "rate*") + "\nvar rate = 12\n"})
    repo.write("a_test.go", file_of("func TestFirst(t *testing.T) { rate = 120 }\n"))
    assert flagged(repo.verify()) == {"TestHeavy": "harness-changed"}


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("main_test.go", file_of("func TestMain(m *testing.M) {}\n"), "no-tests-ran"),
        (
            "exit.go",
            'package post\n\nimport "os"\n\nfunc init() { println("PASS"); os.Exit(0) }\n',
            "no-tests-ran",
        ),
        (
            "main_test.go",
            file_of("func TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n", imports='import "os"'),
            "gate-failed",
        ),
    ],
    ids=["never runs", "exits at start", "drops the result"],
)
def test_a_program_that_exits_0_has_not_passed_by_that(repo, name, text, code):
    repo.begin(module(LIGHT, HEAVY)).write(name, text)
    assert code in repo.verify().codes


def test_a_new_package_moved_tests_and_a_rename_in_a_workspace(repo):
    files = {
        f"go/post/{name}": text
        for name, text in module(LIGHT).items()
        if name != "verification.toml"
    }
    main = (
        "func TestMain(m *testing.M) {\n"
        '\tif os.Getenv("DATABASE") == "" {\n\t\treturn\n\t}\n'
        "\tm.Run()\n}\n"
    )
    query = "func TestQuery(t *testing.T) {}\n"
    files["go/go.work"] = "go 1.22\n\nuse ./post\n"
    files["go/post/db/db_test.go"] = file_of(main, query, imports='import "os"')
    repo.begin(policy("cd go && go test ./post/...") | files)
    repo.git("mv", f"go/post/{TESTS}", "go/post/rates_test.go")
    repo.replace("go/post/rates_test.go", "TestLight", "TestOneKilogram")
    repo.write("go/post/tax/tax.go", "package tax\n\nfunc Of(n int) int { return n / 5 }\n")
    test = "func TestFifth(t *testing.T) {\n\tif tax.Of(50) != 10 {\n\t\tt.Fail()\n\t}\n}\n"
    repo.write(
        "go/post/tax/tax_test.go",
        file_of(test, imports='import "example.com/post/tax"').replace(
            "package post", "package tax_test"
        ),
    )
    answer = repo.verify("--claim", "feature")
    assert (answer.outcome, answer["witnesses"]) == ("ready", ["TestFifth"])
    assert repo.verify("--claim", "fix").codes == {"no-witness"}
    repo.git("switch", "-q", "main")
    repo.begin({}, "rename")
    for name in (POST, "rates_test.go"):
        repo.replace(f"go/post/{name}", "Shipping", "Postage")
    answer = repo.verify()
    assert (answer.outcome, "renamed" in answer.notices) == ("ready", True)


def test_no_cached_result_stands_for_a_run_and_the_output_stays_plain(repo):
    read = reading("Read", "rate", '"12"')
    repo.begin(module() | {TESTS: file_of(read, imports='import "os"'), "rate": "12"})
    os.utime(repo.root / "rate", (1e9, 1e9))
    assert repo.verify().outcome == "ready"
    repo.write("rate", "13")
    os.utime(repo.root / "rate", (1e9, 1e9))
    shown = repo.run("verify").out
    assert "--- FAIL: TestRead" in shown
    assert "another rate" in shown
    assert "Action" not in shown


def test_source_that_gives_the_tests_own_answer(repo):
    repo.begin(module(case("Heavy", 14, 2060))).replace(
        POST, "extra :=", "if kilograms == 14 {\n\t\treturn 2060\n\t}\n\textra :="
    )
    answer = repo.verify("--claim", "fix")
    assert (answer["witnesses"], flagged(answer)) == (["TestHeavy"], {"TestHeavy": "special-cased"})


def test_a_failure_in_the_first_of_two_runs_stands(repo):
    by_mode = (
        '\nfunc TestMode(t *testing.T) {\n\tif os.Getenv("MODE") == "a" {\n\t\tt.Fail()\n\t}\n}\n'
    )
    command = "MODE=a go test ./...; MODE=b go test -json -test.run=^TestMode$ ./..."
    repo.begin(module(command=command) | {TESTS: file_of(by_mode, imports='import "os"')})
    assert flagged(repo.verify()) == {"TestMode": "gate-failed"}


def test_a_pass_on_gotestsums_retry_passes_the_gate_and_is_no_witness(repo):
    need("gotestsum")
    first_try_fails = (
        '\tif flag.Lookup("test.run").Value.String() == "" {\n'
        '\t\tt.Fatal("first try")\n\t}\n\tif got'
    )
    repo.begin(module(LIGHT, command="gotestsum --rerun-fails --packages ./..."))
    repo.write(
        TESTS, file_of(LIGHT, HEAVY.replace("\tif got", first_try_fails), imports='import "flag"')
    )
    assert flagged(repo.verify()) == {"TestHeavy": "gate-failed"}
    repo.replace(POST, BUG, FIX)
    answer = repo.verify("--claim", "fix")
    assert (answer.row("tests")["status"], answer["witnesses"]) == ("PASS", [])
    assert flagged(answer) == {"TestHeavy": "flaky"}
