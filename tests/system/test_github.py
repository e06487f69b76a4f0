import os
import time

import pytest

from tests.github_server import TOKEN, Reply, serving
from toprope.system import github as client
from toprope.system.github import GitHub, GitHubFailed, RateLimited


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(client, "RETRY_PAUSES", (0.001, 0.001))


def test_every_page_is_read_with_the_token(github):
    github.route("GET", "/things", lambda request: github.page(request, list(range(250)), "things"))
    assert GitHub().pages("/things", "things") == list(range(250))
    assert [request.headers["authorization"] for request in github.requests] == [
        f"Bearer {TOKEN}"
    ] * 3


def test_a_list_that_ends_early_is_refused(github):
    github.route("GET", "/things", {"total_count": 3, "things": [1]})
    with pytest.raises(GitHubFailed, match="only 1 of 3"):
        GitHub().pages("/things", "things")


def test_no_other_server_is_asked(github):
    with serving() as other:
        github.route("GET", "/moved", Reply(None, 302, {"Location": f"{other.url}/x"}))
        github.route("GET", "/paged", Reply([1], headers={"Link": f'<{other.url}/x>; rel="next"'}))
        for path in ("/moved", "/paged"):
            with pytest.raises(GitHubFailed, match="another server"):
                GitHub().pages(path)
        assert not other.requests


def test_a_download_follows_to_another_server_without_the_token(github):
    with serving() as other:
        other.route("GET", "/x", Reply(b"data"))
        github.route("GET", "/zip", Reply(None, 302, {"Location": f"{other.url}/x"}))
        assert GitHub().download("/zip") == b"data"
    assert "authorization" not in other.requests[0].headers
    assert github.requests[0].headers["x-github-api-version"] == "2022-11-28"


def test_a_renamed_repository_is_followed(github):
    github.route("GET", "/old", Reply(None, 301, {"Location": "/new"}))
    github.route("GET", "/new", {"here": True})
    assert GitHub().get("/old") == {"here": True}


def test_the_token_comes_from_gh_where_the_environment_has_none(github, monkeypatch, tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("GITHUB_TOKEN")
    assert GitHub().token == "for-127.0.0.1"


@pytest.mark.parametrize(
    "url", ["http://example.invalid", "api.github.com", "https://[", "https://a:b"]
)
def test_an_address_that_is_not_https_is_refused_before_any_request(monkeypatch, url):
    monkeypatch.setenv("GITHUB_API_URL", url)
    with pytest.raises(GitHubFailed, match="not an https address"):
        GitHub()


def test_short_rate_limits_and_passing_faults_are_waited_out(github):
    github.route("GET", "/x", [1])
    github.next_replies += [Reply({}, 429, {"Retry-After": 0}), Reply(b"<html>", 502)]
    assert GitHub().get("/x") == [1]


def test_a_long_rate_limit_says_how_long(github):
    reset = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
    github.next_replies += [
        Reply({}, 403, reset),
        Reply({}, 403, reset | {"Retry-After": 90}),
        Reply({}, 429),
    ]
    for least, most in ((2000, 3000), (90, 90), (60, 60)):
        with pytest.raises(RateLimited) as raised:
            GitHub().get("/x")
        assert least <= raised.value.seconds <= most


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply({"message": "Bad credentials"}, 401), "401 to /x: Bad credentials"),
        (Reply({"message": "Resource not accessible"}, 403), "GH_TOKEN"),
        (Reply(b'{"cut": '), "not whole JSON"),
        (Reply(b"{}", headers={"Content-Length": 50}), "cannot reach"),
        (Reply(b" " * (client.LARGEST_ANSWER + 1)), "limit of 8 MiB"),
    ],
)
def test_a_bad_answer_is_a_refusal(github, reply, said):
    github.route("GET", "/x", reply)
    with pytest.raises(GitHubFailed, match=said):
        GitHub().get("/x")


def test_a_write_is_sent_once(github):
    github.route("POST", "/x", Reply({}, 502))
    with pytest.raises(GitHubFailed):
        GitHub().send("POST", "/x", {"body": "hi"})
    assert [request.body for request in github.requests] == [{"body": "hi"}]
