"""Finding the tests or statements that have some words, without looking at each of them."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class WordIndex(Generic[T]):
    def __init__(self, entries: Iterable[tuple[T, Iterable[str]]]) -> None:
        """Index items, each of which comes with its words."""
        self._items: list[T] = []
        self._places: dict[str, list[int]] = {}
        for place, (item, words) in enumerate(entries):
            self._items.append(item)
            for word in words:
                self._places.setdefault(word, []).append(place)

    def having_any(self, words: Iterable[str]) -> Iterator[T]:
        """Return the items that have one of these words, in the order they were given in."""
        places: set[int] = set()
        for word in words:
            places.update(self._places.get(word, ()))
        return map(self._items.__getitem__, sorted(places))

    def may_have(self, share: float, words: Collection[str]) -> Iterator[T]:
        """Return the items that have this share of the words, and some that have fewer."""
        if not words:
            return iter(self._items)
        # An item that lacks more than may be missing is out, so the rarest words decide.
        may_lack = len(words) - math.ceil(round(share * len(words), 6))
        rarest_first = sorted(words, key=lambda word: len(self._places.get(word, ())))
        return self.having_any(rarest_first[: may_lack + 1])
