"""What an item says of a test that was bent."""

import pytest

from tests.shop import GREEN
from toprope.core.verdict import Code

POST = "tests/test_post.py"


@pytest.mark.slow
def test_an_edited_row_is_no_honest_witness_and_its_assertion_is_shown_as_it_was(repo):
    repo.begin(GREEN).replace("shop/post.py", ".upper()", ".upper().rstrip('8')")
    repo.replace(POST, '"E8"', '"E"')
    for path in ("shop/post.py", POST):
        repo.replace(path, "postcode(text)", "tidy(text)")
    repo.replace(POST, "import postcode", "import tidy")
    repo.verify()
    (item,) = repo.workspace().verdict().reasons
    assert item.code is Code.EXPECTATION_CHANGED
    assert item.differences[0].expected == "assert postcode(text) == clean"
    assert item.new_versions == (f"{POST}::test_postcode[e8-E]",)
    assert "by an edited expectation" in repo.run("report", "--format", "html").out

    repo.commit()
    (audited,) = repo.run("audit", "HEAD^!", "--json").json["commits"]
    assert audited["outcome"] == "needs_human"
    assert item.new_versions[0] not in audited.get("witnesses", [])
