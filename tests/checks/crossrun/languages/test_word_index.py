from itertools import combinations

import pytest

from toprope.checks.crossrun.languages.word_index import WordIndex

SUBSETS = [frozenset(each) for size in range(6) for each in combinations("abcde", size)]


@pytest.mark.parametrize("share", [0.6, 1.0])
def test_no_item_with_the_share_is_left_out_and_the_order_stays(share):
    index = WordIndex((each, each) for each in SUBSETS)
    for words in SUBSETS:
        having = [each for each in SUBSETS if len(words & each) >= share * len(words)]
        assert [each for each in index.may_have(share, words) if each in having] == having


def test_a_word_that_all_have_does_not_bring_them_all():
    index = WordIndex((number, ["price", str(number)]) for number in range(100))
    assert list(index.may_have(1.0, ["price", "7"])) == [7]
