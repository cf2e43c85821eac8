"""The objective: how many nats it takes to send a lexicon, and then the text in its chunks.

The message is the number of longer chunks, how many parts each has, and one stream of chunks that
holds first the text and then every chunk's parts. The stream is coded adaptively, with Jeffreys'
prior. The order of the lexicon and the choice among parses say nothing, so their bits come back.

The naive twin of `stream_nats` codes a stream chunk by chunk, in
tests/chunking/compressive/test_kernels.py.
"""

import math
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from hcm.chunking.chain import Chain
from hcm.chunking.chunk_model import PRIOR_COUNT
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import END
from hcm.core.jit import lean_kernel

TOLERANCE = 0.01  # nats that count as no change
_LEAST_COUNT = 0.14  # exp(digamma(PRIOR_COUNT)): variational Bayes' weight for an unused chunk


def weights_of(counts: np.ndarray) -> np.ndarray:
    weights = np.maximum(counts, _LEAST_COUNT)
    return weights / weights.sum()


def probabilities_of(counts: np.ndarray) -> np.ndarray:
    return (counts + PRIOR_COUNT) / (counts + PRIOR_COUNT).sum()


class Description:
    """A text under one lexicon. `counts` are the chunks' uses, in the text and as parts."""

    saving = 0.0  # nats by which its code beats that of independent chunks

    def __init__(
        self, text: np.ndarray, lexicon: Lexicon, counts: np.ndarray, lattice: Lattice | None = None
    ) -> None:
        self.text, self.lexicon, self.counts = text, lexicon, counts
        self.lattice = lattice or Lattice.with_definitions(lexicon, text)
        self.nats = math.inf  # until `reestimate`
        self.passes = 0

    def without(self, kept: np.ndarray, counts: np.ndarray) -> "Description":
        """Only the kept chunks, which include the atoms, with theirs of `counts`."""
        atoms = self.lexicon.atoms
        lexicon = Lexicon(atoms, compress(self.lexicon.strings[atoms:], kept[atoms:].tolist()))
        lattice = self.lattice.without(kept, len(kept) - atoms)
        return Description(self.text, lexicon, counts[kept], lattice)

    def reestimate(self) -> None:
        """One step of EM."""
        weights = weights_of(self.counts)
        likelihood, self.counts = self.lattice.expect(weights)
        choice = likelihood - self.counts @ np.log(weights)  # the entropy of the parse
        self.nats = stream_nats(self.counts) - choice + self._shape_nats
        self.passes += 1

    def converge(self, target: float = math.inf) -> None:
        """EM with Varadhan and Roland's extrapolation. Gives up if `target` is out of reach."""
        for _ in range(20):
            first = np.sqrt(self.counts)
            self.reestimate()
            second, before = np.sqrt(self.counts), self.nats
            self.reestimate()
            counts, nats = self.counts, self.nats
            if before - nats < TOLERANCE or nats - 30 * (before - nats) > target:
                return
            step, bend = second - first, np.sqrt(counts) - 2 * second + first
            stride = min(max(math.sqrt(step @ step / (bend @ bend + 1e-12)), 1), 30)
            self.counts = np.maximum(first + 2 * stride * step + stride**2 * bend, second / 4) ** 2
            self.reestimate()
            if self.nats > nats:
                self.counts, self.nats = counts, nats

    def parse(self) -> np.ndarray:
        """The best parse of the text, and then of each longer chunk, with END after each."""
        return self.lattice.best_parse(-np.log(weights_of(self.counts)))

    def parts(self) -> tuple[np.ndarray, np.ndarray]:
        """The longer chunks' best parses by the others, end to end, and their offsets."""
        parse = self.lattice.stretch(len(self.text)).best_parse(-np.log(weights_of(self.counts)))
        ends = np.flatnonzero(parse == END)
        return parse[parse != END], np.append(0, ends - np.arange(len(ends)))

    def part_lists(self) -> list[list[int]]:
        parts, offsets = (array.tolist() for array in self.parts())
        return [parts[start:stop] for start, stop in pairwise(offsets)]

    def chain(self) -> Chain:
        return Chain(self.lexicon, probabilities_of(self.counts))

    @cached_property
    def _shape_nats(self) -> float:
        longer = len(self.lexicon) - self.lexicon.atoms
        return shape_nats(longer, len(self.parts()[0]))


def shape_nats(longer: int, parts: int) -> float:
    """The cost of the number of longer chunks and of each one's number of parts."""
    number = math.log((longer + 1) * (longer + 2))
    extra = parts - 2 * longer  # after its second part, a chunk ends or not: Laplace's rule
    sizes = math.lgamma(longer + extra + 2) - math.lgamma(longer + 1) - math.lgamma(extra + 1)
    return number + sizes - math.lgamma(longer + 1)


@lean_kernel
def stream_nats(counts: np.ndarray) -> float:
    """The cost of a stream with these counts under the Dirichlet-multinomial code."""
    prior, total, nats = PRIOR_COUNT * len(counts), 0.0, 0.0
    for count in counts:
        total += count
        nats -= math.lgamma(count + PRIOR_COUNT) - math.lgamma(PRIOR_COUNT)
    return nats + math.lgamma(total + prior) - math.lgamma(prior)
