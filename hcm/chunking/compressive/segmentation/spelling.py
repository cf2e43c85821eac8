"""How new words are spelled: an n-gram model of a vocabulary, in which a word's end is a symbol.

It interpolates, with absolute discounting. With c' for the context c without its first symbol,
P(s | c) = (max(n(c s) - 1, 0) + m P(s | c')) / (n(c) + 1), where m is what makes the sum 1.
Taking 1 off each count keeps a word from vouching for its own spelling.
"""

from typing import Any

import numpy as np

from hcm.chunking.compressive.segmentation.contexts import DEPTH, UNKNOWN, Contexts
from hcm.core.alphabet import END
from hcm.core.storage import pack_array, unpack_array

ORDER = DEPTH - 1  # symbols that a prediction depends on


class Spelling:
    """It holds only strings that occur more than once, so a rare word cannot be read from it.

    `table` has three rows, with an entry for each string: the discounted probability of a word's
    end after it, that of its last symbol after the others, and m / (n + 1) of it as a context.
    """

    def __init__(self, atoms: int, contexts: Contexts, table: np.ndarray) -> None:
        if table.shape != (3, len(contexts)) or not np.all((table >= 0) & (table <= 1)):
            raise ValueError("the spelling's probabilities are impossible")
        self._uniform, self._contexts, self._table = 1 / (atoms + 1), contexts, table
        self._end, self._symbol, self._spare = table
        self._at_start = contexts.at_start()

    @classmethod
    def learn(cls, atoms: int, words: np.ndarray, weights: np.ndarray) -> "Spelling":
        """`words` holds each word and then END. `weights` says how much each word counts."""
        text = np.append(np.int32(END), words)
        known = Contexts.of(text)
        size, numbers = len(known), known.ending(text)
        contexts, strings = numbers[:-1, :-1], numbers[1:, 1:]  # before and with each of `words`
        ends, of_symbol = words == END, weights[np.cumsum(text[:-1] == END) - 1]

        def count(found: np.ndarray, where: np.ndarray) -> np.ndarray:
            counts = sum(np.bincount(row, of_symbol * where, size) for row in found)
            return np.where(np.arange(size) == UNKNOWN, 0, counts)

        context_of = np.zeros(size, dtype=np.int64)
        context_of[strings] = contexts
        totals = count(contexts, np.ones(len(words))) + 1
        end = np.maximum(count(contexts, ends) - 1, 0) / totals
        symbol = np.maximum(count(strings, ~ends) - 1, 0) / totals[context_of]
        spare = 1 - end - np.bincount(context_of, symbol, size)
        return cls(atoms, known, np.array([end, symbol, spare]))

    def state(self) -> dict[str, Any]:
        return {"contexts": pack_array(self._contexts.strings), "table": pack_array(self._table)}

    @classmethod
    def restore(cls, state: dict[str, Any], atoms: int) -> "Spelling":
        return cls(atoms, Contexts(unpack_array(state["contexts"])), unpack_array(state["table"]))

    def log_probabilities(self, text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each symbol, and of a word's end before it and after the last.

        Row j holds them for a word that has j symbols so far, and row `ORDER` for longer ones too.
        """
        numbers = self._contexts.ending(np.append(np.int32(END), text))
        symbols, ends = np.empty((DEPTH, len(text))), np.empty((DEPTH, len(text) + 1))
        symbol = end = self._uniform
        for j in range(DEPTH):
            spare = self._spare[numbers[j]]
            symbols[j] = symbol = self._symbol[numbers[j + 1, 1:]] + spare[:-1] * symbol
            ends[j] = end = self._end[numbers[j]] + spare * end
        # In a word's first symbols, the context goes on to the word's start.
        started = self._at_start[numbers[:DEPTH]]
        spare = self._spare[started[:ORDER]]
        symbols[:ORDER] = self._symbol[started[1:, 1:]] + spare[:, :-1] * symbols[:ORDER]
        ends[:ORDER] = self._end[started[:ORDER]] + spare * ends[:ORDER]
        return np.log(symbols), np.log(ends)
