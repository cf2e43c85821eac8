"""What `data=planted` names: noisy occurrences of known templates among background symbols."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hcm.core.errors import InputError, check_float, check_int
from hcm.data.generators.source import MAX_GENERATED
from hcm.data.source import KnownSpan, Sequences, Source, Split, stream

SLOT_SIZE = 3  # symbols that a slot chooses from
REPEAT_CHANCE = 0.6  # that a place that repeats comes once more
_CONCENTRATION = 0.2  # of the Dirichlet prior on the background's transitions; low is uneven
_MAX_ALPHABET = 5000  # the background has a probability for each pair of symbols


class Place(NamedTuple):
    """One step of a template: a symbol such as `a`, a repeat `b+`, or a slot `[b|d|e]`."""

    symbols: tuple[int, ...]
    repeats: bool = False


class PlantedData(Source):
    """The options are the keys of conf/data/planted.yaml, which explains them."""

    def __init__(
        self,
        *,
        n: int = 10_000,
        alphabet: int = 20,
        k: int = 10,
        lengths: Sequence[int] = (5, 10),
        cover: float = 0.6,
        sub: float = 0.0,
        ins: float = 0.0,
        dele: float = 0.0,
        repeats: int = 0,
        slots: int = 0,
        markov: float = 0.0,
        line: int = 200,
        graphs: int = 5,
        test_length: int = 10_000,
    ) -> None:
        if not isinstance(lengths, list | tuple) or len(lengths) != 2:
            raise InputError(f"data.lengths must be a range such as [5,10], not {lengths!r}")
        self.shortest = check_int("the first of data.lengths", lengths[0], 2)
        self.longest = check_int("the second of data.lengths", lengths[1], self.shortest, 10_000)
        self.repeats = check_int("data.repeats", repeats, 0)
        self.slots = check_int("data.slots", slots, 0)
        fewest = SLOT_SIZE if self.slots else 2
        self.alphabet = check_int("data.alphabet", alphabet, fewest, _MAX_ALPHABET)
        self.k = check_int("data.k", k, 0, 10_000)
        self.cover = check_float("data.cover", cover, 0, 1)
        self.sub = check_float("data.sub", sub, 0, 1)
        self.ins = check_float("data.ins", ins, 0, 1)
        self.dele = check_float("data.dele", dele, 0, 1, ends="[)")
        self.markov = check_float("data.markov", markov, 0, 1)
        self.n = check_int("data.n", n, 1, MAX_GENERATED)
        self.line = check_int("data.line", line, 1, MAX_GENERATED)
        self.graphs = check_int("data.graphs", graphs, 1)
        self.test_length = check_int("data.test_length", test_length, 1, MAX_GENERATED)

    def replicates(self) -> list[dict[str, Any]]:
        return [{"graph": graph} for graph in range(self.graphs)]

    def split(self, axes: dict[str, Any], seed: int) -> Split:
        """A graph has the same templates whatever the noise and the length of the data."""
        seeds = {name: stream(seed, name, axes["graph"]) for name in ("graph", "train", "test")}
        templates = self.templates(seeds["graph"])
        background = self._background(stream(seeds["graph"], "background"))
        train, spans = self._sample(self.n, templates, background, seeds["train"])
        test, _ = self._sample(self.test_length, templates, background, seeds["test"])
        alphabet = list(range(self.alphabet))
        return Split(axes=axes, train=train, test=test, alphabet=alphabet, seeds=seeds, spans=spans)

    def templates(self, seed: int) -> list[list[Place]]:
        """The templates of the split that has this `seeds["graph"]`, the commonest first."""
        rng = np.random.default_rng(seed)
        return [self._template(rng) for _ in range(self.k)]

    def _template(self, rng: np.random.Generator) -> list[Place]:
        """Repeats, and then slots, take as many of the inner places as there are."""
        length = rng.integers(self.shortest, self.longest, endpoint=True)
        places = [Place((symbol,)) for symbol in rng.integers(self.alphabet, size=length).tolist()]
        inner = 1 + rng.permutation(length - 2)
        for at in inner[: self.repeats]:
            places[at] = places[at]._replace(repeats=True)
        for at in inner[self.repeats :][: self.slots]:
            places[at] = Place(tuple(rng.permutation(self.alphabet)[:SLOT_SIZE].tolist()))
        return places

    def _background(self, seed: int) -> np.ndarray:
        """For each symbol, the probabilities of a background symbol that follows it."""
        prior = np.full(self.alphabet, _CONCENTRATION)
        chain = np.random.default_rng(seed).dirichlet(prior, size=self.alphabet)
        return self.markov * chain + (1 - self.markov) / self.alphabet

    def _sample(
        self, size: int, templates: list[list[Place]], background: np.ndarray, seed: int
    ) -> tuple[Sequences, list[KnownSpan]]:
        """Sequences with at least `size` symbols in all. None ends inside an occurrence."""
        rng = np.random.default_rng(seed)
        # Each step adds an occurrence or one background symbol, so occurrences take fewer steps.
        occurrences = self.cover / ((self.shortest + self.longest) / 2)
        chance = occurrences / (occurrences + 1 - self.cover) if templates else 0
        weights = 1 / np.sqrt(1 + np.arange(len(templates)))
        sequences: Sequences = []
        spans: list[KnownSpan] = []
        while size > 0:
            seq: list[Any] = []
            while len(seq) < self.line:
                if rng.random() < chance:
                    which = int(rng.choice(len(templates), p=weights / weights.sum()))
                    if form := self._occurrence(templates[which], rng):
                        spans.append((len(sequences), len(seq), len(seq) + len(form), which))
                        seq += form
                else:
                    seq.append(int(rng.choice(self.alphabet, p=background[seq[-1] if seq else 0])))
            sequences.append(seq)
            size -= len(seq)
        return sequences, spans

    def _occurrence(self, template: list[Place], rng: np.random.Generator) -> list[int]:
        """Spell the template, and then delete, substitute and insert symbols."""
        times = [rng.geometric(1 - REPEAT_CHANCE) if place.repeats else 1 for place in template]
        spelled = np.repeat([rng.choice(place.symbols) for place in template], times)
        kept = spelled[rng.random(len(spelled)) >= self.dele]
        others = (kept + rng.integers(1, self.alphabet, size=len(kept))) % self.alphabet
        form = np.where(rng.random(len(kept)) < self.sub, others, kept)
        # Only between symbols: at an edge, nothing would tell an insertion from the background.
        gaps = 1 + np.flatnonzero(rng.random(len(form[1:])) < self.ins)
        return np.insert(form, gaps, rng.integers(self.alphabet, size=len(gaps))).tolist()
