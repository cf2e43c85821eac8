"""Byte-pair encoding (Gage 1994; Sennrich, Haddow and Birch 2016), as a chunk model."""

from typing import Any

import numpy as np

from baselines.bpe import merges as _merges
from hcm.chunking.chunk_model import PRIOR_COUNT, ChunkModel, Inventory
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.chunking.rational.model import MAX_LENGTH
from hcm.core.alphabet import END, Corpus
from hcm.core.errors import check_int

_VALIDATION, _MOST_VALIDATION = 0.2, 50_000  # the share of the symbols, and their number at most
_MOST_MERGES = 50_000  # that validation tries
_STEP = 1.15  # from one number of merges that is tried to the next
_EM_STEPS, _EM_SYMBOLS = 10, 300_000  # passes over the data; fewer if they would read more


class BPE(ChunkModel):
    """Joins the most frequent pair of neighbours, again and again, with no test of dependence.

    `parse` applies the merges in the order in which they were learned. Prediction is as for hcm's
    learners: chunks follow each other independently, and all parses are summed. The chunks'
    probabilities are fitted to that sum by EM; their counts are those of the parse.

    Args:
        vocabulary: The number of chunks to stop at, atoms included. None chooses the number that
            best predicts the last fifth of the data from the rest.
        max_length: No chunk gets more symbols than this.
    """

    def __init__(self, *, vocabulary: int | None = None, max_length: int = 256) -> None:
        self.vocabulary = None if vocabulary is None else check_int("vocabulary", vocabulary, 1)
        self.max_length = check_int("max_length", max_length, 1, MAX_LENGTH)

    def _fit(self, corpus: Corpus) -> None:
        atoms = len(corpus.alphabet)
        most = self._validate(corpus) if self.vocabulary is None else self.vocabulary - atoms
        merges = _merges.learn(corpus.text, atoms, max(most, 0), self.max_length)
        self._adopt(_inventory(corpus, merges))

    def _validate(self, corpus: Corpus) -> int:
        """The best number of merges."""
        if len(corpus) < 2:
            return 0
        train, held = corpus.split(min(_VALIDATION, _MOST_VALIDATION / len(corpus)))
        merges = _merges.learn(train.text, len(corpus.alphabet), _MOST_MERGES, self.max_length)
        sequences, sizes = held.sequences(), [0]
        while sizes[-1] < len(merges):  # all of them, as long chunks may pay after many that do not
            sizes.append(min(max(sizes[-1] + 1, int(sizes[-1] * _STEP)), len(merges)))

        def loss(size: int) -> float:
            chain = _inventory(train, merges[:size]).chain
            return sum(chain.surprisal(codes).sum() for codes in sequences)

        return min(sizes, key=loss)

    def _adopt(self, inventory: Inventory) -> None:
        lexicon = inventory.lexicon
        pairs = np.array(lexicon.parts[lexicon.atoms :], dtype=np.int64)
        self._inventory, self._pairs = inventory, pairs.reshape(len(lexicon) - lexicon.atoms, 2)

    def _parse(self, codes: np.ndarray) -> np.ndarray:
        return _merges.apply(codes, self._learned().lexicon.atoms, self._pairs)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._adopt(self._inventory)


def _inventory(corpus: Corpus, merges: np.ndarray) -> Inventory:
    """The chunks of `merges`, with their counts in `corpus`, which the merges were learned from."""
    atoms, parts = len(corpus.alphabet), merges[:, :2].tolist()
    strings: list[tuple[int, ...]] = [(atom,) for atom in range(atoms)]
    for left, right in parts:
        strings.append(strings[left] + strings[right])
    counts = np.append(np.bincount(corpus.text[corpus.text != END], minlength=atoms), merges[:, 2])
    np.subtract.at(counts, merges[:, :2], merges[:, 2:])
    lexicon = Lexicon(atoms, strings[atoms:], parts)
    # The counts of one parse suit the sum over all parses badly, so they only start EM.
    lattice, uses = Lattice.of(Matcher(lexicon), corpus.text), counts + PRIOR_COUNT
    for _ in range(min(max(_EM_SYMBOLS // len(corpus.text), 1), _EM_STEPS)):
        uses = lattice.expect(uses / uses.sum())[1] + PRIOR_COUNT
    return Inventory(lexicon, counts, uses / uses.sum())
