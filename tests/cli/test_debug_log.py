import re

import pytest

from tests.shop import GREEN, fix_with_test


@pytest.mark.slow
def test_the_debug_log_says_why_and_keeps_secrets(repo, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "made-up-value-4711")
    fix_with_test(repo.begin(GREEN))
    repo.replace("tests/test_post.py", "test_light_parcel", "test_small_parcel")
    repo.write("made-up-value-4711.txt", "")
    done = repo.run("verify", "-v", "--json")
    assert done.json["verdict"] == "ready"
    for line in (
        "shop/post.py is source to pytest: nothing marks it as tests or harness",
        "tests/test_post.py is tests to pytest: it is named like a file of tests",
        "held selects tests/test_post.py: edited or removed: test_light_parcel",
        "tests/test_post.py::test_light_parcel matched: ",
        "tests/test_post.py::test_heavy_parcel is a witness: it fails on the base at run time",
        "tests/test_post.py::test_heavy_parcel: gate passed; witness failed; control passed",
    ):
        assert line in done.err
    assert re.search(r"\(\d+\.\d+ s, exit 0\): .*python -m pytest -q", done.err)
    assert "4711" not in done.err


def test_there_is_a_debug_log_only_on_request(repo):
    repo.begin(GREEN)
    assert "rev-parse" in repo.run("-v", "status").err
    assert repo.run("status").err == ""
