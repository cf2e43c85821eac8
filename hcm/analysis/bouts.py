"""The order of labels, apart from how long each lasts.

A bout is a run of one label, such as the frames of one rear or the repeats of one syllable.
Flicker is the bouts of a frame or two that a classifier of video puts between the real ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from hcm.analysis.repertoire import Repertoire
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Spelling
from hcm.chunking.occurrences import Finder, Spans
from hcm.core.alphabet import END

MIN_BOUT = 3  # frames: by default, a shorter bout is flicker


def without_repeats(symbols: Spelling) -> Spelling:
    return tuple(symbol for symbol, _ in groupby(symbols))


def bouts_of(timeline: Timeline) -> tuple[Timeline, np.ndarray]:
    """A symbol for each bout, which lasts as long as the bout; and how many symbols it had."""
    text = timeline.text
    begins = (text != np.roll(text, 1)) | (text == END)
    firsts = np.flatnonzero(begins)
    ends = np.maximum.reduceat(timeline.ends, firsts)
    return replace(timeline.where(begins), ends=ends), np.diff(firsts, append=len(text))


def frames_of_bouts(timeline: Timeline) -> np.ndarray:
    """For each place of `bouts_of`: how many frames it lasts.

    Times in seconds are frames if the short ones are multiples of the shortest. Other times, such
    as the onsets and offsets of sounds, are not, and each symbol then counts as one frame.
    """
    bouts, symbols = bouts_of(timeline)
    frame, durations = 1.0, (timeline.ends - timeline.starts)[timeline.places]
    if timeline.time_unit == "seconds":
        frame = durations[durations > 0].min(initial=np.inf)
        short = durations[durations < 5.5 * frame] / frame
        if np.mean(np.abs(short - short.round()) < 0.1) < 0.95:
            return symbols
    return np.maximum(np.round((bouts.ends - bouts.starts) / frame), symbols)


def labels_last(timeline: Timeline, min_bout: int = MIN_BOUT) -> bool:
    """Whether most labels spend most of their frames in bouts of `min_bout` or more.

    The labels of video do. Letters, keys and syllables do not, and so they cannot flicker.
    """
    bouts = bouts_of(timeline)[0]
    label, frames = bouts.text[bouts.places], frames_of_bouts(timeline)[bouts.places]
    total, long = np.bincount(label, frames), np.bincount(label, frames * (frames >= min_bout))
    return bool(np.mean((2 * long > total)[total > 0]) > 0.5)


def flicker(timeline: Timeline, min_bout: int) -> np.ndarray:
    """For each place of `bouts_of`: whether it is flicker."""
    brief = (frames_of_bouts(timeline) < min_bout) & (bouts_of(timeline)[0].text != END)
    return brief & labels_last(timeline, min_bout)


class BoutFinder(Finder):
    """Finds chunks in a text of bouts, by the order of their labels alone.

    Of the chunks that differ only in their repeats, the first of `wanted` is found, and the others
    never. A chunk that varies is also found by its own finder, in a text whose bouts all have
    their label's median length in `timeline`.
    """

    def __init__(self, repertoire: Repertoire, wanted: Sequence[int], timeline: Timeline) -> None:
        self.size, self._repertoire = repertoire.size, repertoire
        self.spellings = list(map(without_repeats, repertoire.spellings))
        first = {self.spellings[i]: i for i in reversed(wanted)}
        self._found = np.array(list(first.values()), dtype=int)
        self._exact = Repertoire.exact(first, timeline.alphabet)
        bouts, symbols = bouts_of(timeline)
        medians = pd.Series(symbols).groupby(bouts.text).median()
        self._lengths = np.ones(len(timeline.alphabet) + 1, dtype=int)  # the last is of END
        self._lengths[medians.index] = medians.astype(int)

    def find(self, text: np.ndarray) -> Spans:
        exact = self._exact.find(text)
        exact = exact._replace(chunk=self._found[exact.chunk])
        if self._repertoire.is_exact:
            return exact
        bout = np.repeat(np.arange(len(text)), self._lengths[text])
        varied = self._repertoire.find(text[bout])
        varied = varied.take(np.isin(varied.chunk, self._found))
        varied = Spans(varied.chunk, bout[varied.first], bout[varied.last])
        both = Spans(*map(np.concatenate, zip(exact, varied, strict=True)))
        return both.take(np.unique(both.first * self.size + both.chunk, return_index=True)[1])

    def totals(self, text: np.ndarray) -> np.ndarray:
        return self.exact_totals(text) if self._repertoire.is_exact else super().totals(text)

    def exact_totals(self, text: np.ndarray) -> np.ndarray:
        """`totals` of the usual order of labels alone."""
        totals = np.zeros((*text.shape[:-1], 2, self.size), dtype=np.int64)
        totals[..., self._found] = self._exact.totals(text)
        return totals
