"""Symbols in order, with their times: what every format gives, and what is then done to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain
from typing import Any, Self

import numpy as np

from hcm.core.alphabet import code_points
from hcm.core.errors import InputError
from hcm.data.files.cells import is_number

Annotation = tuple[float, float, str]  # start, end and label


@dataclass(kw_only=True)
class Events:
    """The symbols of a file or sheet, end to end. The arrays have an entry for each symbol."""

    kind: str  # what was taken for a symbol, such as "tokens"
    symbols: Sequence[Any]  # the different ones, as written; None is a missing value
    codes: np.ndarray  # places in `symbols`
    first: np.ndarray  # whether a sequence begins here
    groups: Sequence[str]
    group: np.ndarray  # places in `groups`
    starts: np.ndarray
    ends: np.ndarray
    subjects: Sequence[str] | None = None  # for each of `groups`, if several columns name them
    time_unit: str = "frames"
    timed: bool = False  # whether the file gives the times, which are otherwise its rows
    word: np.ndarray | None = None  # the number of the word, where words are tagged
    in_fields: bool = False  # whether the symbols are a table's fields, in which NA is missing
    separated: bool = False  # whether the format has already cut at `separator`

    @classmethod
    def coded(
        cls,
        kind: str,
        symbols: Sequence[Any],
        codes: np.ndarray,
        lengths: Sequence[int] | np.ndarray,
        groups: Sequence[str] | None = None,
    ) -> Self:
        """Sequences of these `lengths`, with a frame for each symbol.

        With `groups`, each is a recording that starts at frame 0. Otherwise the frames run on.
        """
        sizes = np.asarray(lengths, dtype=int)
        begins, frames = np.cumsum(sizes) - sizes, np.arange(len(codes) + 1)
        first = np.zeros(len(codes), dtype=bool)
        first[begins[sizes > 0]] = True
        starts, ends, group = frames[:-1], frames[1:], np.broadcast_to(0, len(codes))
        if groups is not None:
            group = np.repeat(np.arange(len(sizes)), sizes)
            starts, ends = starts - begins[group], ends - begins[group]
        return cls(
            kind=kind,
            symbols=symbols,
            codes=codes,
            first=first,
            groups=groups or [""],
            group=group,
            starts=starts,
            ends=ends,
        )

    @classmethod
    def of(
        cls, kind: str, sequences: Sequence[Sequence[Any]], groups: Sequence[str] | None = None
    ) -> Self:
        """As `coded`, from lists of symbols or from strings of them."""
        lengths = list(map(len, sequences))
        if all(isinstance(sequence, str) for sequence in sequences):
            points = code_points("".join(map(str, sequences)))
            present = np.bincount(points) > 0
            codes = (np.cumsum(present, dtype=np.int32) - 1)[points]
            return cls.coded(kind, list(map(chr, np.flatnonzero(present))), codes, lengths, groups)
        places = {s: i for i, s in enumerate(dict.fromkeys(chain.from_iterable(sequences)))}
        codes = np.fromiter(map(places.__getitem__, chain.from_iterable(sequences)), np.int32)
        return cls.coded(kind, list(places), codes, lengths, groups)

    @classmethod
    def in_seconds(cls, kind: str, labelled: Iterable[Annotation], group: str = "") -> Self:
        """One recording from starts, ends and labels. What has no label is a pause."""
        rows = sorted((row for row in labelled if row[2]), key=lambda row: row[0])
        starts, ends = np.array([row[:2] for row in rows], dtype=float).reshape(-1, 2).T
        events = cls.of(kind, [[label for _, _, label in rows]], [group])
        return replace(events, starts=starts, ends=ends, time_unit="seconds", timed=True)

    def sorted(self, order: np.ndarray) -> Self:
        """In this order, which keeps each group together. Each group is then one sequence."""
        return self._select(order, np.diff(self.group[order], prepend=-1) != 0)

    def _select(self, kept: np.ndarray, first: np.ndarray) -> Self:
        group = self.group[kept] if len(self.groups) > 1 else np.broadcast_to(0, len(first))
        return replace(
            self,
            codes=self.codes[kept],
            first=first,
            group=group,
            starts=self.starts[kept],
            ends=self.ends[kept],
            word=None if self.word is None else self.word[kept],
        )

    def take(self, places: np.ndarray) -> Self:
        """Only the symbols at these rising places. Sequences stay apart."""
        sequence = np.searchsorted(np.flatnonzero(self.first), places, side="right")
        return self._select(places, np.diff(sequence, prepend=-1) > 0)

    def _runs(self) -> np.ndarray:
        """Where each run of one symbol begins."""
        return np.flatnonzero(self.first | (np.diff(self.codes, prepend=-1) != 0))

    def renamed(self, symbols: Sequence[Any]) -> Self:
        """With another symbol for each of `self.symbols`. Those that become equal are one."""
        places = {symbol: place for place, symbol in enumerate(dict.fromkeys(symbols))}
        if len(places) == len(symbols):
            return replace(self, symbols=symbols)
        codes = np.array([places[symbol] for symbol in symbols])[self.codes]
        return replace(self, symbols=list(places), codes=codes)

    def split_at(self, symbol: object) -> tuple[Self, int]:
        """Without that symbol, which ends a sequence; and how often it did."""
        if symbol not in self.symbols:
            return self, 0
        found = self.codes == self.symbols.index(symbol)
        first = self.first.copy()
        first[1:] |= found[:-1]
        kept = ~found
        return self._select(kept, first[kept]), int(np.count_nonzero(found))

    def split_at_pauses(self, gap: float) -> Self:
        """A pause lasts from the latest end so far in the group to the next start."""
        bounds = np.flatnonzero(np.diff(self.group)) + 1
        latest = np.concatenate([np.maximum.accumulate(e) for e in np.split(self.ends, bounds)])
        pauses = self.starts - np.roll(latest, 1)
        return replace(self, first=self.first | (pauses.round(9) > gap))

    def at_rate(self, fps: float) -> Self:
        """With its frames turned into seconds."""
        starts, ends = self.starts / fps, self.ends / fps
        return replace(self, starts=starts, ends=ends, time_unit="seconds", timed=True)

    def without_short_runs(self, least: int) -> Self:
        lengths = np.diff(self._runs(), append=len(self.codes))
        return self.take(np.flatnonzero(np.repeat(lengths >= least, lengths)))

    def collapsed(self) -> Self:
        runs = self._runs()
        return replace(self.take(runs), ends=np.maximum.reduceat(self.ends, runs))

    def differences(self, source: object) -> Self:
        """The step from each number to the next, lasting from one's start to the other's end."""
        used = [str(self.symbols[code]) for code in np.unique(self.codes)]
        if wrong := [text for text in used if not is_number(text)]:
            raise InputError(f"data.intervals=true needs numbers, but {source} holds {wrong[0]!r}")
        before, size = np.flatnonzero(~self.first[1:]), len(self.symbols)
        pairs = self.codes[before].astype(int) * size + self.codes[before + 1]
        distinct, codes = np.unique(pairs, return_inverse=True)
        steps = [_step(self.symbols[pair // size], self.symbols[pair % size]) for pair in distinct]
        taken = replace(self.take(before), codes=codes, ends=self.ends[before + 1])
        return replace(taken, kind=f"intervals of {self.kind}", symbols=steps).renamed(steps)


def _step(before: object, after: object) -> int | str:
    """Exact, as floats would make 0.3 − 0.2 differ from 0.2 − 0.1."""
    low, high = (Decimal(str(n).replace(",", ".").replace("−", "-")) for n in (before, after))
    step = high - low
    return int(step) if step == int(step) else str(step.normalize())
