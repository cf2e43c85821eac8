"""Sequences as every analysis takes them: encoded end to end, with names and times."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hcm.chunking.chunk_model import Spelling
from hcm.chunking.occurrences import Spans
from hcm.core.alphabet import END, Alphabet, Corpus, Symbol
from hcm.core.errors import InputError
from hcm.core.sequences import read_sequences
from hcm.data.files.reading import Reading
from hcm.stats.copies import originals


def some(names: Iterable[object], most: int = 12) -> str:
    """The start of a list, for a message."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def labels_of(name: str, labels: Any, count: int) -> list[Any]:
    """Check that there is a label for each of `count` sequences."""
    if isinstance(labels, dict | set | pd.DataFrame) or not isinstance(labels, Iterable):
        raise InputError(f"{name} must be a list with one label for each sequence")
    labels = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    if len(labels) != count:
        raise InputError(
            f"{name} needs one label for each of the {count:,} sequences, but has {len(labels):,}"
        )
    if missing := [i for i, label in enumerate(labels) if pd.isna(label) is True]:
        raise InputError(f"{name} has no label for the sequences {some(missing)}")
    return labels


def numbered(labels: Iterable[Any]) -> np.ndarray:
    """A number for each label, from 0, in the order in which they first appear."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=int)


@dataclass(frozen=True)
class Timeline:
    """A place is an index of `text`, which has END after each sequence, even an empty one."""

    names: list[str]
    recordings: list[str]  # the same for the pieces of one recording
    subjects: list[Any]  # whose each sequence is; all the same where that is not known
    sources: list[str]  # the file of each sequence, or ""
    alphabet: Alphabet
    text: np.ndarray
    firsts: np.ndarray  # the place at which each sequence begins
    starts: np.ndarray  # the time at each place
    ends: np.ndarray
    time_unit: str  # seconds or frames; symbols where the data have no times

    @classmethod
    def of(cls, data: Any, subjects: Any = None) -> "Timeline":
        """`data` is what `hcm.read` returns, whatever `fit` takes, or a timeline.

        `subjects` has a label for each sequence, in place of those that `hcm.read` gave.
        """
        if isinstance(data, Timeline):
            count = len(data.names)
            own = data.subjects if subjects is None else labels_of("subjects", subjects, count)
            return replace(data, subjects=own)
        sequences = [list(seq) if isinstance(seq, str) else seq for seq in read_sequences(data)[0]]
        lengths = np.array([len(seq) for seq in sequences])
        if not lengths.any():
            raise InputError("the data are empty")
        corpus, stops = Corpus.of(sequences), np.cumsum(lengths)
        if isinstance(data, Reading):
            data.check_unchanged()
            names, sources, unit = data.names, data.sources, data.time_unit
            recordings, known = data.recordings, data.subjects
            starts, ends = np.concatenate(data.starts), np.concatenate(data.ends)
            if not data.timed and data.kinds <= {"characters", "tokens"} and data.kinds:
                unit = "symbols"
        else:
            names = [f"sequence {i}" for i in range(len(sequences))]
            recordings, unit = names, "symbols"
            sources = known = [""] * len(sequences)
            starts = np.arange(stops[-1]) - np.repeat(stops - lengths, lengths)
            ends = starts + 1
        timeline = cls(
            names,
            recordings,
            known,
            sources,
            corpus.alphabet,
            np.insert(corpus.text[corpus.text != END], stops, END),
            stops - lengths + np.arange(len(lengths)),
            np.insert(starts, stops, 0),
            np.insert(ends, stops, 0),
            unit,
        )
        return cls.of(timeline, subjects)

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

    def where(self, kept: np.ndarray) -> "Timeline":
        """With only the symbols at these places, given as a mask. Sequences may become empty."""
        kept = kept | (self.text == END)
        text, ends = self.text[kept], np.flatnonzero(self.text[kept] == END)
        firsts = np.append(0, ends[:-1] + 1)
        return replace(
            self, text=text, firsts=firsts, starts=self.starts[kept], ends=self.ends[kept]
        )

    def without_copies(self, groups: Any = None) -> tuple["Timeline", list[str]]:
        """With each copy of an earlier sequence of its group made empty, and a note if any is."""
        first = originals([codes.tolist() for codes in self.encoded()])
        keys = pd.DataFrame({"first": first, "group": 0 if groups is None else numbered(groups)})
        again = keys.duplicated().to_numpy()
        if not again.any():
            return self, []
        names = some(np.array(self.names, dtype=object)[again], 3)
        return self.where(self.spread(~again)), [
            f"Copies of other sequences count once, so {again.sum():,} of {len(again):,} were "
            f"left out: {names}."
        ]

    def random_order(self, seed: int) -> np.ndarray:
        """Of the sequences that are not empty."""
        return np.random.default_rng(seed).permutation(np.flatnonzero(self.lengths))

    def drawn(self, seed: int) -> list[list[Symbol]]:
        """The sequences in `random_order`, so that a learner that forgets favours no group."""
        sequences = self.decoded()
        return [sequences[i] for i in self.random_order(seed)]

    def positions(self) -> np.ndarray:
        """Of each place within its sequence."""
        return np.arange(len(self.text)) - self.spread(self.firsts)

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
