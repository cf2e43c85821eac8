"""Prediction: a mixture of the templates and of `CompressiveHCM`'s counts of what follows what.

Counts are best where the past has been seen as it is. The templates keep their place across an
error, or a variant that is new. A gate weighs the two by how sure the templates are of their place,
and by which of the two predicted the last symbols better.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from hcm.chunking.compressive.model import CompressiveHCM
from hcm.chunking.flexible.alignment import Alignment
from hcm.chunking.flexible.estimate import Estimate
from hcm.chunking.flexible.forward import CUES, Automaton, Belief, advance, expect
from hcm.chunking.flexible.parser import Coding, Parser
from hcm.chunking.flexible.search import FINAL_NOISE, supported
from hcm.chunking.flexible.templates import Templates, distributions
from hcm.chunking.flexible.units import Units
from hcm.core.alphabet import END, Alphabet, Corpus
from hcm.core.persistence import from_body, to_body
from hcm.core.storage import pack_array, unpack_array

_HELD_OUT = 0.2  # the share of the text on which the gate is fitted
_FEWEST_SYMBOLS = 100  # from which some are held out
_CLEAR = 0.003  # the share of the held-out bits that a more complex predictor must save
_USUAL_GATE = np.array([-1.0, 0, 0, 0, 0, 0])  # the mean of the gate's prior
_OPEN_GATE = np.array([5.0, 0, 0, 0, 0, 0])
_SUREST = 20.0  # log odds of the gate, so that neither weight rounds to 0


@dataclass(frozen=True)
class Expert:
    """The templates as a predictor over the whole alphabet."""

    coding: Coding
    templates: Templates
    background: np.ndarray  # the probability of each symbol there
    follows: np.ndarray  # as `Units.follows` gives it
    gate: np.ndarray  # the weight of each cue in the log odds on the templates

    @classmethod
    def of(cls, coding: Coding, alignment: Alignment, gate: np.ndarray) -> "Expert":
        atoms = coding.atoms
        templates = Estimate(alignment, atoms, FINAL_NOISE).templates
        counts = np.bincount(alignment.text[alignment.in_background], minlength=atoms) + 0.5
        follows = Units(alignment, atoms, np.zeros(atoms + 1, dtype=bool)).follows()
        return cls(coding, templates, counts / counts.sum(), follows, gate)

    @cached_property
    def automaton(self) -> Automaton:
        """If the alphabet has no rare symbol, the others share what was kept for those."""
        templates, exists = self.templates, np.bincount(self._columns, None, self.coding.atoms) > 0
        emit, extra, background = (
            np.ascontiguousarray((rows * exists / (rows @ exists)[..., None]).T)
            for rows in (templates.emit, templates.extra, self.background)
        )
        offsets, repeats, choose = templates.offsets, templates.repeats, templates.choose
        return Automaton(offsets, repeats, choose, emit, extra, background, self.follows)

    @cached_property
    def _columns(self) -> np.ndarray:
        return self.coding(np.arange(self.coding.size))

    @cached_property
    def _shares(self) -> np.ndarray:
        """Of its column's probability that each symbol gets: the rare ones share theirs evenly."""
        return 1 / np.bincount(self._columns)[self._columns]

    def _weights(self, cues: np.ndarray) -> np.ndarray:
        return expit((cues @ self.gate).clip(-_SUREST, _SUREST))

    def _own(self, text: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The templates' probability of each symbol of `text`, and the cues, but none for END."""
        is_symbol, shares = text != END, self._shares[text]
        rival = np.ones(len(text))
        rival[is_symbol] = counted
        chances, cues = expect(self.automaton, self.coding(text), rival / shares, rows=False)
        return (chances[:, 0] * shares)[is_symbol], cues[is_symbol]

    def mixed(self, text: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The mixture's probability of each symbol, to which the counts give `counted`."""
        own, cues = self._own(text, counted)
        return counted + self._weights(cues) * (own - counted)

    def mixed_rows(self, codes: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The mixture's distributions, from those of the counts."""
        rival = counted[np.arange(len(codes)), codes] / self._shares[codes]
        rows, cues = expect(self.automaton, self.coding(codes), rival, rows=True)
        rows = rows[:, self._columns] * self._shares
        return counted + self._weights(cues)[:, None] * (rows - counted)

    def sample(self, cursor: Any, draws: np.ndarray) -> np.ndarray:
        """A symbol from the mixture for each uniform draw. `cursor` follows the counts."""
        belief, codes = Belief.of(self.automaton), np.empty(len(draws), dtype=np.int32)
        before, rival = np.full(1, END, dtype=np.int32), np.ones(1)
        own, cues = np.zeros((1, self.coding.atoms)), np.zeros((1, CUES))
        for t, draw in enumerate(draws):
            advance(self.automaton, belief, before, rival, before, own, cues)
            counted = cursor.row()
            row = counted + self._weights(cues) * (own[0, self._columns] * self._shares - counted)
            codes[t] = code = min(row.cumsum().searchsorted(draw), len(row) - 1)
            cursor.take(code)
            before[0], rival[0] = self._columns[code], counted[code] / self._shares[code]
        return codes

    def tuned(self, text: np.ndarray, counted: np.ndarray) -> "Expert":
        """With the gate that predicts `text` best, under a standard normal prior."""
        from scipy.optimize import minimize

        own, cues = self._own(text, counted)

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            weights = expit(cues @ (_USUAL_GATE + change))
            mixed = weights * own + (1 - weights) * counted
            slope = (weights * (1 - own / mixed)) @ cues
            return change @ change / 2 - np.log(mixed).sum(), change + slope

        change = minimize(loss, np.zeros(CUES), jac=True, method="L-BFGS-B").x
        return replace(self, gate=_USUAL_GATE + change)

    def state(self) -> dict[str, Any]:
        """The templates are the parser's."""
        arrays = self.background, self.follows, self.gate
        return dict(zip(("background", "follows", "gate"), map(pack_array, arrays), strict=True))

    @classmethod
    def restored(cls, state: dict[str, Any], coding: Coding, templates: Templates) -> "Expert":
        count, gate = len(templates.again), unpack_array(state["gate"]).astype(float)
        if gate.shape != (CUES,) or not (np.abs(gate) < 1e6).all():
            raise ValueError("the weights of the gate are impossible")
        background = distributions(state["background"], (coding.atoms,))
        follows = distributions(state["follows"], (count + 2, count + 1))
        return cls(coding, templates, background, follows, gate)


class Predictor:
    """Works on codes, which are the symbols of `counts`. Without an expert, they predict alone."""

    def __init__(self, counts: CompressiveHCM, expert: Expert | None) -> None:
        self._counts, self._expert = counts, expert

    @classmethod
    def learn(
        cls,
        text: np.ndarray,
        sample: np.ndarray,
        alignment: Alignment,
        coding: Coding,
        *,
        max_length: int,
        memory: bool,
    ) -> "Predictor":
        """`alignment` is that of `sample`, which is all of `text` unless that is long.

        The end of the sample is predicted from its start. That sets the gate, and says whether the
        templates help, and whether the counts are better with exact chunks than without.
        """
        alphabet = Alphabet(range(coding.size))
        length, expert = 1, None
        if max_length > 1 and np.count_nonzero(sample != END) >= _FEWEST_SYMBOLS:
            start, end = Corpus(alphabet, sample).split(_HELD_OUT)
            plain, chunked = (
                cls(CompressiveHCM(memory=memory, max_length=limit).fit(start), None)._counted(
                    end.sequences()
                )
                for limit in (1, max_length)
            )
            length, counted = (max_length, chunked) if _is_better(chunked, plain) else (1, plain)
            earlier = supported(alignment.before(len(start.text) - 1), coding.atoms, max_length)
            if len(earlier.sizes):
                trial = Expert.of(coding, earlier, _USUAL_GATE).tuned(end.text, counted)
                if _is_better(trial.mixed(end.text, counted), counted):
                    expert = Expert.of(coding, alignment, trial.gate)
        counts = CompressiveHCM(memory=memory, max_length=length).fit(Corpus(alphabet, text))
        return cls(counts, expert)

    @classmethod
    def of_templates(cls, text: np.ndarray, alignment: Alignment, coding: Coding) -> "Predictor":
        """The templates predict all but alone. The counts are of single symbols."""
        corpus = Corpus(Alphabet(range(coding.size)), text)
        counts = CompressiveHCM(context=False, max_length=1).fit(corpus)
        return cls(counts, Expert.of(coding, alignment, _OPEN_GATE))

    @property
    def n_parameters(self) -> int:
        expert = self._expert
        return self._counts.n_parameters + (expert.follows.size + CUES if expert else 0)

    def _counted(self, sequences: list[np.ndarray]) -> np.ndarray:
        return np.exp2(-np.concatenate(self._counts.surprisal(sequences)))

    def surprisals(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        if not self._expert:
            return self._counts.surprisal(sequences)
        ends = np.cumsum([len(codes) for codes in sequences])
        text = np.insert(np.concatenate(sequences), ends, END)
        chances = self._expert.mixed(text, self._counted(sequences))
        return np.split(np.log2(1 / np.minimum(chances, 1)), ends[:-1])

    def predict_proba(self, codes: np.ndarray) -> np.ndarray:
        counted = self._counts.predict_proba(codes)
        return self._expert.mixed_rows(codes, counted) if self._expert else counted

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        if not self._expert:
            return self._counts._sample(n, rng)
        return self._expert.sample(self._counts._cursor(), rng.random(n))

    def state(self) -> dict[str, Any]:
        return {"counts": to_body(self._counts), "expert": self._expert and self._expert.state()}

    @classmethod
    def restored(cls, state: dict[str, Any], parser: Parser) -> "Predictor":
        counts, expert = restore_counts(state["counts"], parser.coding.size), state["expert"]
        return cls(counts, expert and Expert.restored(expert, parser.coding, parser.templates))


def restore_counts(body: dict[str, Any], size: int) -> CompressiveHCM:
    """A stored `CompressiveHCM` whose symbols are the codes of an alphabet of this size."""
    model = from_body(CompressiveHCM, body)
    if model.alphabet != tuple(range(size)):
        raise ValueError("the model and its counts have different alphabets")
    return model


def _is_better(chances: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.log(chances).sum() > (1 - _CLEAR) * np.log(others).sum())
