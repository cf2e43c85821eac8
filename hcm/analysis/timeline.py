"""Sequences as every analysis takes them: encoded end to end, with names and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from hcm.chunking.chunk_model import Spelling
from hcm.chunking.occurrences import Spans
from hcm.core.alphabet import END, Alphabet, Corpus, Symbol
from hcm.core.errors import InputError
from hcm.core.sequences import Symbols, read_sequences
from hcm.data.files.reading import Reading


def recording_names(reading: Reading) -> list[str]:
    """For each sequence: its file, within the folder that holds them all, and its group."""
    paths = {source: PurePath(source).parts for source in reading.sources}
    levels = zip(*(parts[:-1] for parts in paths.values()), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    files = {source: "/".join(parts[shared:]) for source, parts in paths.items()}
    keys = zip(reading.sources, reading.groups, strict=True)
    return [f"{files[source]} {group}".strip() for source, group in keys]


@dataclass(frozen=True)
class Timeline:
    """A place is an index of `text`, which has END after each sequence, even an empty one."""

    sequences: Sequence[Symbols]
    names: list[str]
    recordings: list[str]  # the same for the pieces of one recording
    sources: list[str]  # the file of each sequence, or ""
    alphabet: Alphabet
    text: np.ndarray
    firsts: np.ndarray  # the place at which each sequence begins
    starts: np.ndarray  # the time at each place
    ends: np.ndarray
    time_unit: str  # seconds or frames; symbols where the data have no times

    @classmethod
    def of(cls, data: Any) -> "Timeline":
        """`data` is what `hcm.read` returns, or whatever `fit` takes."""
        sequences = [list(seq) if isinstance(seq, str) else seq for seq in read_sequences(data)[0]]
        lengths = np.array([len(seq) for seq in sequences])
        if not lengths.any():
            raise InputError("the data are empty")
        corpus, stops = Corpus.of(sequences), np.cumsum(lengths)
        if isinstance(data, Reading):
            data.check_unchanged()
            names, sources, unit = data.names, data.sources, data.time_unit
            recordings = recording_names(data)
            starts, ends = np.concatenate(data.starts), np.concatenate(data.ends)
        else:
            names = [f"sequence {i}" for i in range(len(sequences))]
            recordings, sources, unit = names, [""] * len(sequences), "symbols"
            starts = np.arange(stops[-1]) - np.repeat(stops - lengths, lengths)
            ends = starts + 1
        return cls(
            sequences,
            names,
            recordings,
            sources,
            corpus.alphabet,
            np.insert(corpus.text[corpus.text != END], stops, END),
            stops - lengths + np.arange(len(lengths)),
            np.insert(starts, stops, 0),
            np.insert(ends, stops, 0),
            unit,
        )

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.firsts, append=len(self.text)) - 1

    @property
    def places(self) -> np.ndarray:
        """Of all symbols."""
        return np.flatnonzero(self.text != END)

    def encoded(self) -> list[np.ndarray]:
        """The codes of each sequence."""
        return [codes[:-1] for codes in np.split(self.text, self.firsts[1:])]

    def decoded(self) -> list[list[Symbol]]:
        """The sequences as lists of built-in strings and integers."""
        return [self.alphabet.decode(codes) for codes in self.encoded()]

    def random_order(self, seed: int) -> np.ndarray:
        """Of the sequences that are not empty."""
        return np.random.default_rng(seed).permutation(np.flatnonzero(self.lengths))

    def drawn(self, seed: int) -> list[list[Symbol]]:
        """The sequences in `random_order`, so that a learner that forgets favours no group."""
        sequences = self.decoded()
        return [sequences[i] for i in self.random_order(seed)]

    def spread(self, values: Any) -> np.ndarray:
        """A value per place, from one per sequence."""
        return np.repeat(values, self.lengths + 1)

    def elapsed(self) -> np.ndarray:
        """At each place, the time from the start of its sequence to the end of its symbol."""
        return np.where(self.text == END, 0, self.ends - self.spread(self.starts[self.firsts]))

    def durations(self) -> np.ndarray:
        """Of each sequence, from its first symbol's start to its last symbol's end."""
        return np.maximum.reduceat(self.elapsed(), self.firsts)

    def end_to_end(self, chunk: np.ndarray, lengths: np.ndarray) -> Spans:
        """A parse: spans of these lengths that follow each other through the sequences."""
        spans, places = Spans.end_to_end(chunk, lengths), self.places
        return Spans(chunk, places[spans.first], places[spans.last])

    def forms(self, spans: Spans) -> list[Spelling]:
        """The symbols that each span covers."""
        symbols = tuple(self.alphabet.decode(self.text))
        pairs = zip(spans.first.tolist(), spans.last.tolist(), strict=True)
        return [symbols[first : last + 1] for first, last in pairs]

    def table(self, first: np.ndarray, last: np.ndarray, **columns: Any) -> pd.DataFrame:
        """A row for each stretch from a place in `first` to one in `last`, inclusive."""
        sequence = np.searchsorted(self.firsts, first, side="right") - 1
        return pd.DataFrame(
            {
                "source": np.array(self.sources, dtype=object)[sequence],
                "sequence": sequence,
                "position": first - self.firsts[sequence],
                **columns,
                "start": self.starts[first],
                "end": self.ends[last],
            }
        )
