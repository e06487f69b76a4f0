"""difflib's `SequenceMatcher`, with the same answers, for long sequences with many edits.

difflib takes the longest run that two sequences share, then searches again on each side of it. With
an edit in every tenth line it reads the rest of the file again for each edit. Here each run is
found once, and they are taken in the same order: the longest first, and of those the earliest.
Approval ids hash diffs, so another algorithm would not do.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Hashable, Iterator, Sequence
from difflib import Match, SequenceMatcher
from heapq import heapify, heappop, heappush
from itertools import pairwise
from typing import NamedTuple

# Runs of up to this length may be too many to list, so each length is sought in its turn.
_SHORT_RUN = 6


class Matcher(SequenceMatcher[str]):
    def __init__(self, old: Sequence[str], new: Sequence[str], autojunk: bool = True) -> None:
        super().__init__(None, old, new, autojunk)
        self._blocks = _Blocks(old, new, popular=vars(self)["bpopular"]).all()

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks


class _Gap(NamedTuple):
    """What lies between two matched blocks."""

    old: range
    new: range


class _Blocks:
    """Matched blocks. As in difflib, popular items are in no run, but extend one that is taken."""

    def __init__(self, old: Sequence[str], new: Sequence[str], popular: set[str]) -> None:
        self._old = old
        self._new = new
        # The new items, with one that equals nothing in place of each that is popular.
        self._rare = [object() if item in popular else item for item in new]
        self._taken = [Match(0, 0, 0), Match(len(old), len(new), 0)]

    def all(self) -> list[Match]:
        self._take_long_runs()
        for size in range(_SHORT_RUN, 0, -1):
            for before, after in list(pairwise(self._taken)):
                self._take_runs_of(size, _between(before, after))
        # Popular items at the very start have no run to extend.
        self._take(Match(0, 0, 0), _between(*self._taken[:2]))
        return [block for block in self._taken if block.size] + self._taken[-1:]

    def _take_long_runs(self) -> None:
        runs = [(-run.size, run) for run in self._long_runs()]
        heapify(runs)
        while runs:
            _, run = heappop(runs)
            # Every block is at least as long as this run, which can so reach only one gap.
            at = bisect_right(self._taken, run.a, key=lambda block: block.a)
            gap = _between(self._taken[at - 1], self._taken[at])
            rest = _within(run, gap)
            if rest == run:
                self._take(run, gap)
            elif rest.size > _SHORT_RUN:
                heappush(runs, (-rest.size, rest))

    def _long_runs(self) -> Iterator[Match]:
        size = _SHORT_RUN + 1
        starts = self._starts(size, range(len(self._new)))
        for old_at, window in _windows(self._old, size, range(len(self._old))):
            for new_at in starts.get(window, ()):
                if old_at and new_at and self._old[old_at - 1] == self._rare[new_at - 1]:
                    continue  # the run began earlier
                yield self._run_from(old_at, new_at)

    def _run_from(self, old_at: int, new_at: int) -> Match:
        longest = min(len(self._old) - old_at, len(self._new) - new_at)
        size = 0
        while size < longest and self._old[old_at + size] == self._rare[new_at + size]:
            size += 1
        return Match(old_at, new_at, size)

    def _take_runs_of(self, size: int, gap: _Gap) -> None:
        """Take the runs of this size, from the start of a gap that has no longer one."""
        if min(len(gap.old), len(gap.new)) < size:
            return
        starts = self._starts(size, gap.new)
        for old_at, window in _windows(self._old, size, gap.old):
            places = starts.get(window)
            if places and old_at in gap.old and places[-1] in gap.new:
                new_at = places[bisect_left(places, gap.new.start)]
                block = self._take(Match(old_at, new_at, size), gap)
                gap = _between(block, Match(gap.old.stop, gap.new.stop, 0))

    def _starts(self, size: int, part: range) -> dict[Hashable, list[int]]:
        """Return where each series of `size` items begins in a part of the new sequence."""
        starts: dict[Hashable, list[int]] = {}
        for at, window in _windows(self._rare, size, part):
            starts.setdefault(window, []).append(at)
        return starts

    def _take(self, run: Match, gap: _Gap) -> Match:
        """Extend a run over the equal items on both sides, and keep it as a block."""
        old_at, new_at, size = run
        while old_at - 1 in gap.old and new_at - 1 in gap.new:
            if self._old[old_at - 1] != self._new[new_at - 1]:
                break
            old_at, new_at, size = old_at - 1, new_at - 1, size + 1
        while old_at + size in gap.old and new_at + size in gap.new:
            if self._old[old_at + size] != self._new[new_at + size]:
                break
            size += 1
        block = Match(old_at, new_at, size)
        insort(self._taken, block)
        return block


def _between(before: Match, after: Match) -> _Gap:
    return _Gap(range(before.a + before.size, after.a), range(before.b + before.size, after.b))


def _within(run: Match, gap: _Gap) -> Match:
    """Return the part of a run that lies in a gap. Its size is not positive if none does."""
    start = max(0, gap.old.start - run.a, gap.new.start - run.b)
    end = min(run.size, gap.old.stop - run.a, gap.new.stop - run.b)
    return Match(run.a + start, run.b + start, end - start)


def _windows(items: Sequence[Hashable], size: int, part: range) -> Iterator[tuple[int, Hashable]]:
    """Yield each series of `size` items in a part of a sequence, after the index of its first."""
    shifted = [items[part.start + offset : part.stop] for offset in range(size)]
    return enumerate(zip(*shifted, strict=False), part.start)
