"""A snapshot that only repeats the source's edit is the agent's to disclose."""

import pytest

from tests.checks.crossrun.in_memory import report, roles_of
from tests.shop import GREEN
from toprope.checks.crossrun.following.snapshots import repeating_snapshots

SOURCE = "shop/page.html"
SNAPSHOT = "tests/__snapshots__/page.html"
TEMPLATE = "<h1>Shop</h1>\n<p>{total}</p>\n<hr>\n<i>Bye</i>\n"
PAGE = TEMPLATE.format(total=500)
TITLE = ("Shop", "Store")
TEST = f"""
    from shop.post import shipping

    def test_page():
        page = open("{SOURCE}").read().format(total=shipping(1))
        assert page == open("{SNAPSHOT}").read()
"""


def repeats(template, page, source=SOURCE, snapshot=SNAPSHOT):
    old = {source: TEMPLATE, snapshot: PAGE}
    new = {source: template} if page is None else {source: template, snapshot: page}
    return bool(repeating_snapshots(roles_of(old, new, report())))


def retitled(repo):
    repo.begin(GREEN | {SOURCE: TEMPLATE, SNAPSHOT: PAGE, "tests/test_page.py": TEST})
    for path in (SOURCE, SNAPSHOT):
        repo.replace(path, *TITLE)
    return repo


@pytest.mark.parametrize("edit", [TITLE, ("<hr>\n", ""), ("<hr>\n", "<hr>\n<b>New</b>\n")])
def test_a_line_that_is_replaced_removed_or_added_in_both_repeats_the_source(edit):
    assert repeats(TEMPLATE.replace(*edit), PAGE.replace(*edit))


@pytest.mark.parametrize(
    "page",
    [
        PAGE.replace(*TITLE).replace("500", "50"),
        PAGE.replace(*TITLE).replace("<hr>\n", ""),
        PAGE.replace(*TITLE) + "<b>Error</b>\n",
        PAGE.replace(*TITLE).replace("<hr>\n<i>Bye</i>", "<i>Bye</i>\n<hr>"),
        PAGE.replace(*TITLE).replace("<hr>", "  <hr>"),
        PAGE.replace("<h1>Shop</h1>\n", ""),
        PAGE.replace("<h1>Shop</h1>\n", "<h1>Shop</h1>\n<h1>Store</h1>\n"),
        "",
        None,
    ],
)
def test_one_more_changed_line_or_a_deletion_does_not(page):
    assert not repeats(TEMPLATE.replace(*TITLE), page)


def test_prose_is_no_source_and_an_input_is_no_snapshot():
    edited = TEMPLATE.replace(*TITLE), PAGE.replace(*TITLE)
    assert not repeats(*edited, source="README.md")
    assert not repeats(*edited, snapshot="tests/data/page.html")


@pytest.mark.slow
def test_the_agent_discloses_it_unless_it_claims_a_refactor(repo):
    answer = retitled(repo).verify()
    item = answer.reason("expectation-changed")
    assert answer.outcome == "not_ready"
    assert "<h1>Store</h1>" in item["differences"][0]["actual"]
    repo.run("explain", item["id"], "The shop has a new name.")
    answer = repo.status()
    assert (answer.outcome, answer["disclosed"][0]["id"]) == ("ready", item["id"])
    assert "disclosed" in answer.notices
    assert repo.verify("--claim", "refactor").outcome == "needs_human"


@pytest.mark.slow
def test_such_a_snapshot_does_not_cover_for_another_file_that_the_test_reads(repo):
    test = TEST + '        assert shipping(2) == int(open("tests/price.txt").read())\n'
    files = {SOURCE: TEMPLATE, SNAPSHOT: PAGE, "tests/test_page.py": test, "tests/price.txt": "500"}
    repo.begin(GREEN | files)
    for path in (SOURCE, SNAPSHOT):
        repo.replace(path, *TITLE)
    repo.replace("shop/post.py", "return 500", "return 500 // kilograms")
    repo.write("tests/price.txt", "250")
    assert repo.verify().outcome == "needs_human"


@pytest.mark.slow
def test_a_long_snapshot_is_shown_from_where_it_differs(repo):
    test = """
        from shop.post import postcode

        def test_page():
            line = "body { margin: 0 } " * 50
            diff = f"    {line}\\n  - {line}N1\\n  + {line}{postcode('n1')}"
            if postcode("n1") != "N1":
                raise AssertionError(f"assert [+ received] == [- snapshot]\\n{diff}")
    """
    repo.begin(GREEN | {"tests/test_post.py": test})
    repo.replace("shop/post.py", ".upper()", "")
    repo.replace("tests/test_post.py", '!= "N1"', '!= "n1"')
    (difference,) = repo.verify().reason("expectation-changed")["differences"]
    _, expected, received = difference["actual"].splitlines()
    assert (expected[-4:], received[-4:], len(received) < 50) == ("} N1", "} n1", True)
