"""Bayesian model averaging of the predictor and the chunks alone.

Where the data really are a string of chunks, the predictor can only lose by having more to learn.
So the training data set the odds between the two, and each sequence moves them as it is read.
"""

import numpy as np

from hcm.chunking.chain import Chain
from hcm.chunking.compressive.prediction.predictor import Predictor, PredictorCursor
from hcm.core.alphabet import END

# Log odds on the predictor. At the least, it takes over once it has saved 10 bits in a sequence.
LEAST_ODDS, CERTAIN = -7.0, 20.0


class ModelAverage:
    """Predicts and samples as a `Chain` does. At `odds` of CERTAIN, the predictor is alone."""

    def __init__(self, chain: Chain, predictor: Predictor, odds: float) -> None:
        if not LEAST_ODDS <= odds <= CERTAIN:
            raise ValueError("the odds on the predictor are out of range")
        self.chain, self.predictor, self.odds = chain, predictor, odds

    def surprisals(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        ends = np.cumsum([len(codes) for codes in sequences])
        text = np.insert(np.concatenate(sequences), ends, END)
        chances = np.split(self.predictor.chances(text), ends[:-1])
        if self.odds < CERTAIN:
            alone = map(self.chain.chances, sequences)
            chances = [self._mixed(*pair, *pair) for pair in zip(chances, alone, strict=True)]
        return [np.log2(1 / each) for each in chances]

    def predict_proba(self, codes: np.ndarray) -> np.ndarray:
        rows = self.predictor.predict_proba(codes)
        if self.odds < CERTAIN:
            alone, came = self.chain.predict_proba(codes), (np.arange(len(codes)), codes)
            rows = self._mixed(rows[came], alone[came], rows.T, alone.T).T
        return rows

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """To draw from a Bayesian mixture is to draw one of its models, and keep to it."""
        source = self.predictor if rng.random() < _logistic(self.odds) else self.chain
        return source.sample(n, rng)

    def cursor(self) -> "PredictorCursor | AverageCursor":
        return AverageCursor(self) if self.odds < CERTAIN else self.predictor.cursor()

    def _mixed(
        self, full_gave: np.ndarray, chain_gave: np.ndarray, full: np.ndarray, chain: np.ndarray
    ) -> np.ndarray:
        """Mix `full` and `chain`, by what each gave the earlier symbols of the sequence."""
        odds = np.append(self.odds, np.log(full_gave / chain_gave)[:-1]).cumsum()
        share = _logistic(odds)
        return share * full + (1 - share) * chain


class AverageCursor:
    """Reads one sequence a symbol at a time, as `ChainCursor` does."""

    def __init__(self, average: ModelAverage) -> None:
        self._full, self._chain = average.predictor.cursor(), average.chain.cursor()
        self._odds = average.odds

    def row(self) -> np.ndarray:
        share = _logistic(self._odds)
        return share * self._full.row() + (1 - share) * self._chain.row()

    def take(self, code: int) -> None:
        self._odds += np.log(self._full.row()[code] / self._chain.row()[code])
        self._full.take(code)
        self._chain.take(code)


def _logistic(odds: np.ndarray | float) -> np.ndarray:
    return (1 + np.tanh(odds / 2)) / 2
