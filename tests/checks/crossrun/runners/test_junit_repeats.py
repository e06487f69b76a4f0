"""Cases with one name in a report, written by a script in the form that Gradle writes them."""

import pytest

from tests.checks.crossrun.compiled import flagged
from tests.repository import policy

CLASS = "src/test/java/post/PostTest.java"
CASES = "src/test/resources/cases.xml"
GRADLE, SUREFIRE = "build/test-results/test", "target/surefire-reports"
PLAIN = "@Test void heavy() {}"
ROWS = "@ParameterizedTest void rates(int kilograms) {}"
MORE_ROWS = "@ParameterizedTest void sizes(int kilograms) {}"


def report(name, *outcomes):
    inner = {"fail": '<failure message="no"/>', "pass": "", "skip": "<skipped/>"}
    cases = [
        f'<testcase classname="post.PostTest" name="{name}">{inner[each]}</testcase>'
        for each in outcomes
    ]
    return f"<testsuite>{''.join(cases)}</testsuite>"


def project(methods, cases, folder=GRADLE):
    command = f"mkdir -p {folder} && cp {CASES} {folder}/TEST-post.PostTest.xml"
    return policy(command, f'junit = "{folder}/*.xml"') | {
        ".gitignore": "build/\ntarget/\n",
        CLASS: f"class PostTest {{\n{methods}\n}}\n",
        CASES: cases,
    }


@pytest.mark.parametrize("methods, name", [(PLAIN, "heavy()"), (PLAIN, "heavy"), (ROWS, "[1] 4")])
def test_a_try_that_passes_after_failures_passes_the_gate(repo, methods, name):
    repo.begin(project(methods, report(name, "fail", "fail", "pass")))
    assert repo.verify().outcome == "ready"


@pytest.mark.parametrize(
    "methods, name, outcomes, folder",
    [
        (PLAIN, "heavy()", ("fail", "fail"), GRADLE),
        (PLAIN, "heavy()", ("fail", "skip"), GRADLE),
        (PLAIN, "heavy()", ("pass", "fail", "pass"), GRADLE),
        (PLAIN, "heavy", ("fail", "pass"), SUREFIRE),
        (f"{ROWS}\n{MORE_ROWS}", "[1] 4", ("fail", "pass"), GRADLE),
        (ROWS, "rates", ("fail", "pass"), GRADLE),
        ("@Test(invocationCount = 2) void heavy() {}", "heavy", ("fail", "pass"), GRADLE),
        (
            f'{PLAIN}\n@DisplayName("heavy") @Test void other() {{}}',
            "heavy",
            ("fail", "pass"),
            GRADLE,
        ),
    ],
    ids=[
        "no pass",
        "skip",
        "pass first",
        "Surefire",
        "two methods",
        "rows",
        "repeated",
        "display name",
    ],
)
def test_a_failure_stands_where_the_cases_may_be_different_tests(
    repo, methods, name, outcomes, folder
):
    repo.begin(project(methods, report(name, *outcomes), folder))
    assert repo.verify().codes == {"gate-failed"}


def test_a_pass_on_the_second_try_is_no_witness(repo):
    files = project(PLAIN, report("heavy()", "fail")) | {"Post.java": "class Post {}\n"}
    command = f"mkdir -p {GRADLE} && cp outcome.xml {GRADLE}/TEST-post.PostTest.xml"
    repo.begin(files | policy(command, f'junit = "{GRADLE}/*.xml"') | {"outcome.xml": files[CASES]})
    repo.write("Post.java", "class Post { int rate; }\n")
    repo.write("outcome.xml", report("heavy()", "fail", "pass"))
    assert flagged(repo.verify("--claim", "fix", "--full")) == {"post.PostTest#heavy()": "flaky"}
    repo.write("outcome.xml", report("heavy()", "pass"))
    assert repo.verify("--claim", "fix", "--full")["witnesses"] == ["post.PostTest#heavy()"]


def test_removing_one_of_two_methods_with_like_rows_is_seen(repo):
    repo.begin(project(f"{ROWS}\n{MORE_ROWS}", report("[1] 4", "pass", "pass")))
    repo.write(CASES, report("[1] 4", "pass", "pass") + "\n")
    assert repo.verify().outcome == "ready"
    repo.replace(CLASS, MORE_ROWS, "")
    repo.write(CASES, report("[1] 4", "pass"))
    assert flagged(repo.verify()) == {"post.PostTest#[1] 4 #2": "test-removed"}
