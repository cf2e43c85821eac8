"""Held-out bits, summed over parts of the test that are nearly independent."""

from typing import Any

import numpy as np

from hcm.bench.metrics import surprisals
from hcm.data.source import Sequences
from hcm.studies.prediction.suite.result import Blocks

_ENOUGH_SEQUENCES = 8
_BLOCKS = 20


def block_bits(model: Any, test: Sequences) -> Blocks:
    """The parts are the sequences, or equal blocks if those are too few to draw from.

    A model always reads a sequence whole: blocks only group its surprisals.
    """
    parts = [part.astype(float) for part in surprisals(model, test)]
    surprisal = np.concatenate(parts)
    if not np.isfinite(surprisal).all():
        raise FloatingPointError("the model diverged: its held-out surprisal is not finite")
    kind = "sequences"
    if len(parts) < _ENOUGH_SEQUENCES:
        kind, parts = "blocks", np.array_split(surprisal, min(_BLOCKS, len(surprisal)))
    return {
        "kind": kind,
        "symbols": [len(part) for part in parts],
        "bits": [float(part.sum()) for part in parts],
    }
