"""The live page in real Chromium. One server and one piece of work serve all of these tests."""

import shutil
from contextlib import ExitStack
from functools import cache

import pytest
from playwright.sync_api import expect

from tests.browser import accessibility_faults, chromium, serving_on_a_terminal, tab
from tests.reports import crowd
from tests.reports.crowd import LABELS, PRICES
from tests.repository import Repo

pytestmark = pytest.mark.slow

WORDS = "No: <b>jk</b> t stays 500.\nAsk me & Kim."
TOP = "part => part.getBoundingClientRect().top"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A home folder that has the work in `shop`, and a copy of it in `first`."""
    folder = tmp_path_factory.mktemp("live")
    (folder / ".gitconfig").write_text("[user]\nname = dev\nemail = dev@example.com\n")
    return folder


@pytest.fixture
def work(folder, monkeypatch):
    """The work as the agent left it, whatever an earlier test did to it."""
    monkeypatch.setenv("HOME", str(folder))
    if not (folder / "first").exists():
        crowd.tell(Repo(folder / "shop"))
        shutil.copytree(folder / "shop", folder / "first")
    shutil.rmtree(folder / "shop")
    shutil.copytree(folder / "first", folder / "shop")
    return Repo(folder / "shop")


@pytest.fixture(scope="module")
def address_once(folder):
    with ExitStack() as stack:

        @cache
        def address():
            _, said = stack.enter_context(serving_on_a_terminal(folder / "shop"))
            return said["page"]

        yield address


@pytest.fixture
def page(browser, work, address_once):
    with tab(browser, address_once()) as page:
        yield page


def card(page, text, section="decisions"):
    return page.locator(f"#{section} article", has_text=text)


def say(card, opener, words=None):
    card.get_by_text(f"{opener}…").click()
    form = card.locator(".answer[open] form")
    if words:
        form.locator("textarea").fill(words)
    form.locator("button").click()


def test_a_card_shows_every_changed_and_deleted_assertion_and_a_constants_new_value(page):
    expect(card(page, PRICES).locator(".patch .removed")).to_have_text(
        ["assert shipping(1) == 500", "assert shipping(4) == 860", "assert shipping(0) > 375"],
        use_inner_text=True,
    )
    expect(card(page, PRICES).locator(".patch .added mark")).to_have_text(["450", "810"])
    expect(card(page, PRICES).locator(".patch")).to_be_visible()
    expect(card(page, LABELS).locator(".patch .added").first).to_have_text('PRINTED = "Ada"')
    expect(card(page, LABELS).locator(".patch")).to_be_visible()


def test_an_edited_row_of_a_parametrized_test_is_no_honest_witness(page):
    expect(page.locator("#witnesses li.edited", has_text="test_row[Kim]")).to_be_visible()
    expect(page.locator("#witnesses li:not(.edited)")).to_have_text(f"{PRICES}::test_heavy")


def test_a_double_click_approves_once_and_the_count_of_changed_tests_stays(page, work):
    form = card(page, PRICES).locator(".approve")
    form.locator("summary").click()
    form.locator("button").dblclick()
    expect(card(page, PRICES, "approved")).to_contain_text("Approved by dev")
    expect(page.locator(".fact", has_text="The base's tests")).to_contain_text(
        "3 changed 2 to decide, 1 approved"
    )
    assert "Nothing was" not in page.inner_text("#alert")
    assert len(work.workspace().answers) == 1

    say(card(page, PRICES, "approved"), "Withdraw")
    expect(card(page, PRICES)).to_be_visible()
    expect(page.locator("#timeline")).to_contain_text("since withdrawn: dev approved")


def test_a_persons_words_reach_the_agent_and_stay_text(page, work):
    say(card(page, PRICES), "Reject", WORDS)
    expect(card(page, PRICES, "rejected").locator(".said p")).to_have_text(WORDS)
    say(card(page, "abroad"), "Answer", "Only at home.")
    expect(card(page, "abroad", "rejected")).to_contain_text("Answered by dev")
    say(card(page, "refunds", "disclosed"), "Reject", "Leave it out.")
    expect(page.locator("#rejected article")).to_have_count(3)
    expect(page.locator(".fact", has_text="The base's tests")).to_contain_text("3 changed")
    heard = [reason["answer"]["words"] for reason in work.status()["reasons"] if "answer" in reason]
    assert sorted(heard) == sorted([WORDS, "Only at home.", "Leave it out."])


def test_a_lapsed_approval_is_announced_with_what_changed(page, work):
    say(card(page, PRICES), "Approve")
    expect(card(page, PRICES, "approved")).to_be_visible()
    work.replace(PRICES, "== 810", "> 800")
    work.verify()
    lapse = card(page, PRICES).locator(".earlier")
    expect(lapse).to_contain_text("An approval has lapsed")
    expect(lapse).to_contain_text("the edit now adds assert shipping(4) > 800")
    expect(page.locator("#timeline")).to_contain_text("since lapsed: dev approved")


def test_a_running_verify_is_shown_until_it_ends(page, work):
    with work.workspace().store.running():
        expect(page.locator("#verifying")).to_be_visible()
    expect(page.locator("#verifying")).to_be_hidden()


def test_a_refresh_keeps_the_open_files_and_the_scrolling(page, work):
    files = page.locator("#change details")
    closed = files.filter(has_text="shop/labels.py")
    closed.locator("summary").click()
    closed.evaluate("file => file.scrollIntoView()")
    top = closed.evaluate(TOP)
    work.write("a_first_file.txt", "line\n" * 50)  # also takes the cards away, until a verify
    expect(files.filter(has_text="a_first_file.txt")).to_be_attached()
    expect(page.locator("#change details:not([open]) summary code")).to_have_text("shop/labels.py")
    expect(closed.locator("summary")).to_be_focused()
    assert closed.evaluate(TOP) == pytest.approx(top, abs=1)


def test_half_typed_words_outlast_a_refresh_and_their_items_absence(page, work):
    card(page, PRICES).get_by_text("Reject…").click()
    box = card(page, PRICES).locator("textarea")
    box.press_sequentially("keep it")
    box.press("ArrowLeft")
    top = box.evaluate(TOP)
    work.run("explain", crowd.item_about(work.status(), LABELS), "Long.\n" * 9)
    expect(card(page, LABELS)).to_contain_text("Long.")
    page.keyboard.type("j")
    expect(box).to_have_value("keep ijt")
    assert box.evaluate(TOP) == pytest.approx(top, abs=1)

    work.write("notes.txt", "The agent goes on.")
    expect(page.locator("#link")).to_contain_text("paused")
    card(page, PRICES).get_by_text("Send it back").click()
    expect(page.locator("#alert")).to_contain_text("You wrote: keep ijt")
    expect(card(page, PRICES)).to_be_hidden()
    (work.root / "notes.txt").unlink()
    expect(box).to_have_value("keep ijt")


def test_enter_on_a_card_leads_to_its_answers(page):
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#decisions .answer summary").first).to_be_focused()


def test_it_is_accessible_and_no_figure_breaks_on_a_small_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert accessibility_faults(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    figures = page.locator(".fact strong")
    expect(figures.last).to_have_text("unmeasured")
    assert len(set(figures.evaluate_all("all => all.map(one => one.offsetHeight)"))) == 1


def test_the_address_of_an_earlier_start_says_what_to_do(page):
    page.evaluate("document.querySelector('main').dataset.path = '/page/earlier'")
    expect(page.locator("#link")).to_contain_text("restarted")
    page.goto(f"{page.url}-earlier")
    expect(page.locator("h1")).to_have_text("This address has expired")
