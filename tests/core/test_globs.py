import pytest

from toprope.core.globs import matcher


@pytest.mark.parametrize(
    ("piece", "path"), [("*a", "a" * 60), ("**a", "/a" * 60), ("**/*a/", "a/" * 60)]
)
def test_a_pattern_of_thirty_stars_gets_an_answer(piece, path):
    matches = matcher([piece * 30 + "b"])
    assert not matches(path + "c")
    assert matches(path + "b")


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("*a*ab", "aab"), ("**/a/**/b/c", "a/b/a/b/c"), ("*{ab,a}*b", "ab"), ("**a**/b", "aab")],
)
def test_a_star_leaves_what_the_rest_of_the_pattern_needs(pattern, path):
    assert matcher([pattern])(path)
