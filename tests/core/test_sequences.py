import difflib
import random

import pytest

from toprope.core.sequences import Matcher


def edited_pair(seed):
    """Return lines, some of them popular, and a copy with pieces replaced, dropped and repeated."""
    rng = random.Random(seed)
    kinds = rng.choice([2, 5, 60, 1000])
    length = rng.choice([0, 3, 40, 260])
    old = [rng.choice(["", *[str(rng.randrange(kinds))] * 9]) for _ in range(length)]
    new = list(old)
    for _ in range(rng.randrange(12)):
        at, source = rng.randint(0, length), rng.randint(0, length)
        repeated = old[source : source + rng.randrange(20)]
        new[at : at + rng.randrange(4)] = rng.choice([repeated, ["edited"], []])
    return rng.sample([old, new], 2)


@pytest.mark.parametrize("autojunk", [True, False])
def test_the_blocks_are_those_of_difflib(autojunk):
    for seed in range(80):
        old, new = edited_pair(seed)
        expected = difflib.SequenceMatcher(None, old, new, autojunk).get_matching_blocks()
        assert Matcher(old, new, autojunk).get_matching_blocks() == expected, seed


def test_popular_lines_at_the_start_match_without_a_run():
    blocks = Matcher([""] * 300 + ["a"], [""] * 300 + ["b"]).get_matching_blocks()
    assert blocks == [(0, 0, 300), (301, 301, 0)]
