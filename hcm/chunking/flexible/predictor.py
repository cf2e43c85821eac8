"""Prediction: a mixture of the templates and of `CompressiveHCM`'s counts of what follows what.

Counts are best where the past has been seen as it is. The templates keep their place across an
error, or a variant that is new. A gate weighs them by how sure they are of their place, and by
whether they predicted the last symbols better than the counts did.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

from hcm.chunking.compressive.model import CompressiveHCM
from hcm.chunking.flexible.alignment import Alignment
from hcm.chunking.flexible.experts import FEW_SYMBOLS, automaton_of, experts
from hcm.chunking.flexible.forward import CUES, Automaton, Belief, advance, expect
from hcm.chunking.flexible.parser import Coding
from hcm.core.alphabet import END, Alphabet, Corpus
from hcm.core.persistence import from_body, to_body
from hcm.core.storage import pack_array, unpack_array

_HELD_OUT = 0.2  # the share of the text on which the gate is fitted
_FEWEST_SYMBOLS = 100  # from which some are held out
_CLEAR = 0.003  # the share of the held-out bits that the templates must save to be used
_USUAL_GATE = np.array([-0.5, 0, 0, 0.2, 0.2, 0.4])  # the mean of the gate's prior
_OPEN_GATE = np.array([5.0, 0, 0, 0, 0, 0])
_SUREST = 20.0  # log odds of the gate, so that no weight rounds to 0


class Predictor:
    """Works on the codes of the model's alphabet, which are the symbols of `counts`.

    `gates[i]` has the weight of each cue in the log odds of automaton i against the counts.
    """

    def __init__(
        self, counts: CompressiveHCM, coding: Coding, automata: list[Automaton], gates: np.ndarray
    ) -> None:
        self._counts, self._coding, self._stored, self._gates = counts, coding, automata, gates
        # The rare symbols have one column, whose probability they share evenly.
        self._columns = coding(np.arange(coding.size))
        sharing = np.bincount(self._columns, minlength=coding.atoms)
        self._shares = 1 / sharing[self._columns]
        self._automata = [automaton.among(sharing > 0) for automaton in automata]

    @classmethod
    def learn(
        cls,
        text: np.ndarray,
        sample: np.ndarray,
        alignment: Alignment,
        coding: Coding,
        max_length: int,
        memory: bool,
    ) -> "Predictor":
        """`alignment` is that of `sample`, which is all of `text` unless that is long.

        The end of the sample is predicted from its start. That sets the gate, and says whether the
        templates help, and whether the text is a string of exact chunks.
        """
        alphabet, is_short = Alphabet(range(coding.size)), len(sample) <= FEW_SYMBOLS
        model = CompressiveHCM(memory=memory, max_length=max_length if is_short else 1)
        automata, gates = [], np.empty((0, CUES))
        if max_length > 1 and np.count_nonzero(sample != END) >= _FEWEST_SYMBOLS:
            start, end = Corpus(alphabet, sample).split(_HELD_OUT)
            counted = _chances(model.fit(start), end.sequences())
            if not is_short:
                exact = CompressiveHCM(context=False, max_length=max_length).fit(start)
                if _saving(_chances(exact, end.sequences()), counted) > 0:
                    model = CompressiveHCM(memory=memory, max_length=max_length)
                    counted = _chances(model.fit(start), end.sequences())
            if pairs := list(experts(alignment, len(start.text) - 1, coding.atoms, max_length)):
                trial = cls(model, coding, [pair[0] for pair in pairs], gates)
                chances, cues = trial._opinions(end.text, counted)
                tuned = _tuned(chances, cues)
                if _saving((_weights(tuned, cues) * chances).sum(axis=0), counted) > _CLEAR:
                    automata, gates = [pair[1] for pair in pairs], tuned
        return cls(model.fit(Corpus(alphabet, text)), coding, automata, gates)

    @classmethod
    def of_templates(cls, text: np.ndarray, alignment: Alignment, coding: Coding) -> "Predictor":
        """The templates predict all but alone. The counts are of single symbols."""
        corpus = Corpus(Alphabet(range(coding.size)), text)
        counts = CompressiveHCM(context=False, max_length=1).fit(corpus)
        return cls(counts, coding, [automaton_of(alignment, coding.atoms)], _OPEN_GATE[None])

    @property
    def n_parameters(self) -> int:
        sizes = (array.size for automaton in self._automata for array in automaton[2:])
        return self._counts.n_parameters + sum(sizes) + self._gates.size

    def _opinions(self, text: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each predictor's probability of each symbol, the counts' first; and the cues."""
        is_symbol, shares, rival = text != END, self._shares[text], np.ones(len(text))
        rival[is_symbol] = counted
        codes = self._coding(text)
        said = [expect(each, codes, rival / shares, rows=False) for each in self._automata]
        chances = [(chances[:, 0] * shares)[is_symbol] for chances, _ in said]
        return np.array([counted, *chances]), np.array([cues[is_symbol] for _, cues in said])

    def surprisals(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        if not self._automata:
            return self._counts.surprisal(sequences)
        ends = np.cumsum([len(codes) for codes in sequences])
        text = np.insert(np.concatenate(sequences), ends, END)
        chances, cues = self._opinions(text, _chances(self._counts, sequences))
        mixed = (_weights(self._gates, cues) * chances).sum(axis=0)
        return np.split(np.log2(1 / np.minimum(mixed, 1)), ends[:-1])

    def predict_proba(self, codes: np.ndarray) -> np.ndarray:
        counted = self._counts.predict_proba(codes)
        if not self._automata:
            return counted
        rival = counted[np.arange(len(codes)), codes] / self._shares[codes]
        said = [expect(each, self._coding(codes), rival, rows=True) for each in self._automata]
        return self._mixed(counted, *map(np.array, zip(*said, strict=True)))

    def _mixed(self, counted: np.ndarray, rows: np.ndarray, cues: np.ndarray) -> np.ndarray:
        """The mixture's distributions, from those of the counts and of each automaton."""
        weights = _weights(self._gates, cues)[..., None]
        own = (weights[1:] * rows).sum(axis=0)
        return weights[0] * counted + own[:, self._columns] * self._shares

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        if not self._automata:
            return self._counts._sample(n, rng)
        cursor, beliefs = self._counts._cursor(), [Belief.of(each) for each in self._automata]
        rows, cues = (np.zeros((len(beliefs), 1, width)) for width in (self._coding.atoms, CUES))
        codes, last, rival = np.empty(n, dtype=np.int32), np.full(1, END, np.int32), np.ones(1)
        for t, draw in enumerate(rng.random(n)):
            for i, automaton in enumerate(self._automata):
                advance(automaton, beliefs[i], last, rival, last, rows[i], cues[i])
            counted = cursor.row()
            cumulative = self._mixed(counted, rows, cues).cumsum()
            codes[t] = code = int(cumulative.searchsorted(draw * cumulative[-1]))
            last[0], rival[0] = self._columns[code], counted[code] / self._shares[code]
            cursor.take(code)
        return codes

    def state(self) -> dict[str, Any]:
        return {
            "counts": to_body(self._counts),
            "automata": [automaton.state() for automaton in self._stored],
            "gates": pack_array(self._gates),
        }

    @classmethod
    def restored(cls, state: dict[str, Any], coding: Coding) -> "Predictor":
        automata = [Automaton.restored(each, coding.atoms) for each in state["automata"]]
        gates = unpack_array(state["gates"]).astype(float)
        if gates.shape != (len(automata), CUES) or not (np.abs(gates) < 1e6).all():
            raise ValueError("the weights of the gate are impossible")
        counts = from_body(CompressiveHCM, state["counts"])
        if counts.alphabet != tuple(range(coding.size)):
            raise ValueError("the model and its counts have different alphabets")
        return cls(counts, coding, automata, gates)


def _chances(model: CompressiveHCM, sequences: list[np.ndarray]) -> np.ndarray:
    return np.exp2(-np.concatenate(model.surprisal(sequences)))


def _saving(chances: np.ndarray, others: np.ndarray) -> float:
    """The share of the bits of `others` that `chances` save."""
    return float(1 - np.log(chances).sum() / min(np.log(others).sum(), -1e-9))


def _weights(gates: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """[predictor, time], the counts first."""
    odds = np.zeros((len(gates) + 1, cues.shape[1]))
    odds[1:] = np.einsum("atc,ac->at", cues, gates).clip(-_SUREST, _SUREST)
    return softmax(odds, axis=0)


def _tuned(chances: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """The gates that predict best, under a normal prior. They differ only in their first weight."""
    from scipy.optimize import minimize

    def gates(change: np.ndarray) -> np.ndarray:
        each = np.tile(_USUAL_GATE + change[:CUES], (len(cues), 1))
        each[:, 0] += change[CUES:] / 2 - np.log(len(cues)) / 2
        return each

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        weights = _weights(gates(change), cues)
        mixed = (weights * chances).sum(axis=0)
        slopes = np.einsum("at,atc->ac", (weights * (1 - chances / mixed))[1:], cues)
        slope = np.append(slopes.sum(axis=0), slopes[:, 0] / 2)
        return change @ change / 2 - np.log(mixed).sum(), change + slope

    return gates(minimize(loss, np.zeros(CUES + len(cues)), jac=True, method="L-BFGS-B").x)
