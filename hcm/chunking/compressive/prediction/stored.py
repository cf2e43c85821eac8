"""A predictor in a saved model. Kernels check no bounds, so all that is read is checked here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hcm.chunking.chain import Chain
from hcm.chunking.compressive.prediction.backoff import RATES, Weights
from hcm.chunking.compressive.prediction.contexts import CHUNKS, EXPERTS, Expert
from hcm.chunking.compressive.prediction.parses import Parser
from hcm.chunking.compressive.prediction.predictor import Predictor
from hcm.chunking.compressive.prediction.reader import OWN_FEATURES, SHARED_FEATURES
from hcm.chunking.compressive.prediction.tallies import MOST, Followers
from hcm.chunking.stored_counts import pack_integers, packed_text, unpack_integers, unpacked_text
from hcm.core.storage import pack_array, unpack_array

_LARGEST_WEIGHT = 1e15


def predictor_state(predictor: Predictor) -> dict[str, Any]:
    """What `restored_predictor` reads."""
    state = {
        "experts": [expert.name for expert in predictor.experts],
        **{name: pack_array(array) for name, array in predictor.weights._asdict().items()},
    }
    if isinstance(predictor.known, Followers):
        return state | {"counts": _packed_counts(predictor.known)}
    return state | {"text": packed_text(predictor.known)}


def restored_predictor(state: dict[str, Any], chunks: Chain) -> Predictor:
    """`chunks` is the model's chain of independent chunks."""
    by_name, atoms = {expert.name: expert for expert in EXPERTS}, chunks.lexicon.atoms
    experts = [by_name[name] for name in state["experts"]]
    if CHUNKS not in experts or len(set(experts)) < len(experts):
        raise ValueError("the predictor lacks the chunks, or has an expert twice")
    if chunks.probabilities.min() <= 0:
        raise ValueError("a chunk of the predictor has no probability")
    known = (
        _unpacked_counts(state["counts"], experts, atoms)
        if "counts" in state
        else unpacked_text(state["text"], atoms)
    )
    return Predictor(experts, _unpacked_weights(state, len(experts)), Parser(chunks), known)


def from_version_2(state: dict[str, Any]) -> dict[str, Any]:
    """Version 2 had one rate and two features fewer for each expert. They get weights of 0."""
    rates, inner = unpack_array(state["rates"]), unpack_array(state["inner"])
    by_expert = inner[:, SHARED_FEATURES:].reshape(len(inner), -1, 2)
    own = np.pad(by_expert, ((0, 0), (0, 0), (0, 2))).reshape(len(inner), -1)
    return state | {
        "rates": pack_array(np.pad(rates, ((0, 0), (0, 1)))),
        "inner": pack_array(np.hstack([inner[:, :SHARED_FEATURES], own])),
    }


def _unpacked_weights(state: dict[str, Any], levels: int) -> Weights:
    rates, *gate = (unpack_array(state[name]) for name in Weights._fields)
    weights = Weights(rates.astype(float), *(array.astype(np.float32) for array in gate))
    units, features = len(weights.bias), SHARED_FEATURES + OWN_FEATURES * levels
    shapes = [(levels, RATES), (units, features), (units,), (levels, units)]
    if [array.shape for array in weights] != shapes or units % 2:
        raise ValueError("the predictor's weights do not match its experts")
    if rates.min() < 0 or not all(np.all(np.abs(a) < _LARGEST_WEIGHT) for a in weights):
        raise ValueError("a weight of the predictor is negative, huge or not a number")
    return weights


def _packed_counts(listed: Followers) -> dict[str, Any]:
    """Sorted by key and symbol, so that nothing is left of the order in which they were met."""
    listed = listed.take(np.lexsort((listed.symbols, listed.keys)))
    keys, first, kinds = np.unique(listed.keys, return_index=True, return_counts=True)
    return {
        "keys": pack_array(keys),
        "kinds": pack_integers(kinds),
        "forgotten": pack_integers(listed.forgotten[first]),
        "symbols": pack_integers(listed.symbols),
        "counts": pack_integers(listed.counts),
        "novel": pack_integers(listed.novel),
    }


def _unpacked_counts(state: dict[str, Any], experts: Sequence[Expert], atoms: int) -> Followers:
    keys = unpack_array(state["keys"])
    kinds, forgotten, symbols, counts, novel = (
        unpack_integers(state[name])
        for name in ("kinds", "forgotten", "symbols", "counts", "novel")
    )
    if not (
        keys.dtype == np.uint64
        and keys.shape == kinds.shape == forgotten.shape
        and kinds.sum() == len(symbols) == len(counts) == len(novel)
    ):
        raise ValueError("the predictor's contexts do not match their followers")
    if np.any(symbols >= atoms):
        raise ValueError("the predictor counts a code outside the alphabet")
    context = np.repeat(np.arange(len(keys)), kinds)
    narrow = (array.astype(np.uint16) for array in (counts, novel, forgotten[context]))
    listed = Followers(keys[context], symbols, *narrow)
    if not (
        np.all(keys[1:] > keys[:-1])
        and np.all(np.diff(context * atoms + symbols) > 0)
        and np.all((listed.levels() >= 0) & (listed.levels() < len(experts)))
        and np.all((counts > 0) & (novel <= counts))
        and np.all(np.bincount(context, counts) <= MOST)
    ):
        raise ValueError("the predictor's counts are impossible")
    return listed
