from tests.reviewing import APART, PASS, SAME, changed, fail, review, settings


def test_it_says_who_graded_on_what_evidence_at_what_cost(repo, models):
    settings("prices.gpt-4o = { input = 10, output = 50 }")
    models.script(fail("wrong\x1b[2J\ntotal"), PASS)
    review(changed(repo), *SAME)
    assert repo.run("replay", "--json").json["usage"]["cost_usd"] == 0.002
    repo.write("app.txt", "repaired\n")
    review(repo, *APART)
    told = repo.run("replay").out
    expected = [
        "review FAIL by openai/gpt-4o: self-graded (worker's own model)",
        "evidence: gate tests: PASS",
        "finding (untested): app.txt:1: wrong total",
        "cost $0.0020",
        "review PASS by openai/qwen3-coder: independent",
        "In all: tokens 200 in, 40 out; cost unknown",
    ]
    places = [told.index(words) for words in expected]
    assert places == sorted(places)


def test_an_empty_ledger_and_an_unknown_run(repo):
    assert "Nothing is recorded" in repo.run("replay").out
    done = repo.run("replay", "abc")
    assert done.code == 2 and "no single run 'abc'" in done.err
