import re

from tests.manual import CHECKOUT


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_in_the_manual_leads_somewhere_and_the_readme_lists_every_page():
    pages = sorted(CHECKOUT.glob("docs/*.md"))
    broken = []
    for page in [CHECKOUT / "README.md", *pages]:
        for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, file, anchor))
    assert broken == []
    assert [
        page.name
        for page in pages
        if f"(docs/{page.name})" not in (CHECKOUT / "README.md").read_text()
    ] == []
