"""The page in real Chromium."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser import accessibility_faults, chromium, serving_on_a_terminal, tab
from tests.reports import story
from tests.reports.test_formats import saying
from tests.repository import Repo, policy
from toprope.core.verdict import Code, Difference, Reason
from toprope.reports.audit import page as audit_page
from toprope.reports.formats import render
from toprope.server.live_page import Verb
from toprope.workflows.audit.commit import Audited, Finding
from toprope.workflows.audit.history import Audit, Totals

pytestmark = pytest.mark.slow

OPEN_ALL = "document.querySelectorAll('details').forEach(one => one.open = true)"
TOO_WIDE = "document.documentElement.scrollWidth > innerWidth"
TESTS = "tests/test_post.py"
PAPER = "getComputedStyle(document.body).backgroundColor"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def address(tmp_path_factory):
    """The page of the story, which is run once."""
    page = tmp_path_factory.getbasetemp() / "story/page.html"
    if not page.exists():
        repo = Repo(tmp_path_factory.mktemp("story") / "shop")
        story.tell(repo)
        repo.run("report", "--output", page)
    return page.as_uri()


def test_the_first_screen_says_what_is_proven_and_what_to_decide(browser, address):
    with tab(browser, address) as page:
        expect(page.locator("h1")).to_have_text("Needs human")
        expect(page.locator(".fact strong")).to_have_text(
            ["2 of 2", "2 tests", "1 changed", "3 of 4"]
        )
        expect(page.locator("#decisions .sides mark")).to_have_text(["500", "450"])
        expect(page.locator("#decisions .patch")).to_have_count(0)  # it would only repeat them
        expect(page.locator("#decisions blockquote")).to_contain_text("lowers the first kilogram")
        expect(page.locator("#decisions blockquote")).to_be_in_viewport(ratio=1)


def test_the_rest_shows_corners_witnesses_unrun_lines_logs_and_repairs(browser, address):
    with tab(browser, address, java_script_enabled=False) as page:
        expect(page.locator(".corner .name")).to_have_text(["baseline", "witness", "held", "gate"])
        expect(page.locator(".corner.ask")).to_contain_text("1 failed")
        expect(page.locator("#witnesses li")).to_have_text(
            [f"{TESTS}::test_light_parcel edited", f"{TESTS}::test_heavy_parcel"]
        )
        expect(page.locator(".unrun code")).to_have_text(["price += 2000 # two people carry it"])
        expect(page.locator("#evidence .kind")).to_have_text(
            ["executed", "executed", "the agent's word"]
        )
        page.locator("#evidence summary", has_text="tests").click()
        expect(page.locator("#evidence pre", has_text="4 passed")).to_be_visible()
        expect(page.locator("#timeline strong")).to_have_text(["Start", "Not ready", "Needs human"])
        assert page.locator("form").count() == 0


@pytest.mark.parametrize("scheme, width", [("light", 1180), ("dark", 360)])
def test_it_is_accessible_and_fits(browser, address, scheme, width):
    with tab(browser, address, width, color_scheme=scheme) as page:
        page.evaluate(OPEN_ALL)
        assert accessibility_faults(page) == []
        assert not page.evaluate(TOO_WIDE)
        targets = page.locator("a").evaluate_all(
            "links => links.map(link => link.getAttribute('href'))"
        )
        assert [page.locator(target).count() for target in targets] == [1] * len(targets)


def test_the_keys_walk_it_and_switch_the_theme(browser, address):
    with tab(browser, address, color_scheme="dark") as page:
        dark = page.evaluate(PAPER)
        page.keyboard.press("t")
        assert page.evaluate(PAPER) != dark
        page.reload()
        assert page.evaluate(PAPER) != dark
        page.keyboard.press("j")
        expect(page.locator("#decisions article")).to_be_focused()
        for key in ("j", "j", "k", "Enter"):
            page.keyboard.press(key)
        table = page.locator(".file table").first
        expect(table).to_be_hidden()
        page.locator("#decisions a").press("Enter")
        expect(table).to_be_visible()


def test_odd_and_long_words_stay_text_load_nothing_and_fit_a_phone(browser, tmp_path):
    said = "</pre><script>document.title='ran'</script><img src=x.png>" + "w" * 300
    (tmp_path / "page.html").write_text(render(saying(said), "html"))
    with tab(browser, "about:blank", 360) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        page.evaluate(OPEN_ALL)
        expect(page.locator("#witnesses li")).to_have_text([said])
        assert (page.locator("script").count(), asked) == (1, [page.url])
        assert not page.evaluate(TOO_WIDE)


def test_the_audit_page_says_who_when_and_why_and_the_keys_walk_it(browser, tmp_path):
    tests = tuple(f"t.py::test_{number}" for number in range(5))
    differences = tuple(Difference(test, "assert f() == 1", "assert 2 == 1") for test in tests)
    bent = Reason(Code.EXPECTATION_CHANGED, "t.py", "edited", tests=tests, differences=differences)
    failed = Reason(Code.GATE_FAILED, "tests", "1 test failed")
    commits = (
        Audited("a" * 40, Finding.NEEDS_HUMAN, (bent,), "Raise", author="Ada <b>"),
        Audited("b" * 40, Finding.BLOCKED, (failed,), "Break", author="Kim", date="2025-03-31"),
    )
    audit = Audit("v1..v2", commits, Totals(0, 0, 1, 1), repository="shop")
    (tmp_path / "audit.html").write_text(audit_page(audit))
    with tab(browser, (tmp_path / "audit.html").as_uri(), 320) as page:
        expect(page.locator("h1")).to_have_text("Audit of shop")
        expect(page.locator(".gist")).to_contain_text("1 would have been blocked")
        expect(page.locator(".fact", has_text="Witnessed").first).to_contain_text("on the parent")
        for key in ("j", "j"):
            page.keyboard.press(key)
        expect(page.locator(":focus")).to_contain_text("Kim · 2025-03-31")
        for key in ("k", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(":focus")).to_contain_text("Ada <b>")
        page.get_by_text("3 more differences").click()
        expect(page.locator(".difference:visible")).to_have_count(5)
        assert accessibility_faults(page) == []
        assert not page.evaluate(TOO_WIDE)


@pytest.fixture
def server(repo):
    """`toprope serve`, started on a terminal."""
    repo.begin(policy())
    with serving_on_a_terminal(repo.root, "--base", "main") as started:
        yield started


def test_the_live_page_follows_the_work_and_a_person_approves_by_keyboard(browser, repo, server):
    process, said = server
    with tab(browser, said["page"]) as page:
        expect(page.locator("h1")).to_have_text("Not ready")
        expect(page.locator(".hero")).to_contain_text("--base")
        repo.append("verification.toml", "timeout_seconds = 60\n")
        id = repo.verify().reason("policy-changed")["id"]
        expect(page.locator("h1")).to_have_text("Needs human")

        with httpx.Client(
            headers={"Authorization": f"Bearer {said['token']}"}, trust_env=False
        ) as agent:
            for verb in Verb:
                reply = agent.post(f"{said['url']}/page/{said['token']}/{verb}/{id}")
                assert reply.status_code == 404

        page.locator(".approve summary").press("Enter")
        page.keyboard.press("Tab")
        repo.run("explain", id, "The suite got slower.")
        expect(page.locator("#decisions blockquote")).to_contain_text("The suite got slower.")
        expect(page.locator(".approve button")).to_be_focused()
        assert accessibility_faults(page) == []
        assert repo.status().outcome == "needs_human"
        page.keyboard.press("Enter")
        expect(page.locator("#approved")).to_contain_text("Approved by dev")
        assert repo.status().outcome == "ready"

        process.kill()
        expect(page.locator("#link")).to_contain_text("offline")
