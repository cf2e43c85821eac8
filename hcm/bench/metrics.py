"""The one evaluation. It asks a model only for what the public interface offers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hcm.chunking.chunk_model import Chunk
from hcm.data.generators.hierarchy import Hierarchy
from hcm.data.source import Split, stream

KL_SAMPLE = 50_000
_REFERENCE_SAMPLE = 500_000
_UNSEEN = 0.5  # the count of a chunk that the truth's sample never holds: such a parse must cost


def mean_bits(model: Any, sequences: Sequence[Any]) -> float | None:
    """Mean surprisal per symbol, or None without data."""
    if not sequences:
        return None
    bits = float(np.concatenate([np.asarray(model.surprisal(seq)) for seq in sequences]).mean())
    if not np.isfinite(bits):
        raise FloatingPointError("the model diverged: its held-out surprisal is not finite")
    return bits


def parse_counts(truth: Hierarchy, symbols: Any) -> np.ndarray:
    """How often each true chunk occurs in the greedy parse of `symbols`."""
    return np.bincount(truth.encode(symbols), minlength=len(truth.chunks))


def divergence(counts: np.ndarray, reference: np.ndarray) -> float:
    """KL(counts ‖ reference) in bits, after normalising both."""
    p, q = counts / counts.sum(), reference / reference.sum()
    return float(np.sum(p[p > 0] * np.log2(p[p > 0] / q[p > 0])))


def kl_scores(
    model: Any, truth: Hierarchy, length: int, seed: int, size: int = KL_SAMPLE
) -> dict[str, float]:
    """`kl_paper` and `kl` of a model that was trained on `length` symbols, and of the truth."""
    long = truth._sample(_REFERENCE_SAMPLE, np.random.default_rng(stream(seed, "reference")))
    parsed = np.bincount(truth._parse(long), minlength=len(truth.chunks))
    reference = np.maximum(parsed, _UNSEEN)
    nominal = np.array([chunk.probability or _UNSEEN / parsed.sum() for chunk in truth.chunks])
    scores = {}
    for prefix, sampler in (("", model), ("oracle_", truth)):
        sample = sampler.sample(max(length, size), seed=stream(seed, "sample"))
        scores[f"{prefix}kl_paper"] = divergence(parse_counts(truth, sample[:length]), nominal)
        scores[f"{prefix}kl"] = divergence(parse_counts(truth, sample[:size]), reference)
    return scores


def _longer(chunks: Sequence[Chunk]) -> set[tuple[Any, ...]]:
    return {tuple(chunk.symbols) for chunk in chunks if len(chunk.symbols) > 1}


def recovery(learned: Sequence[Chunk], true: Sequence[Chunk]) -> dict[str, Any]:
    """Chunks of two symbols or more, compared by content. A share of nothing is None."""
    found, wanted = _longer(learned), _longer(true)
    return {
        "recall": len(found & wanted) / len(wanted) if wanted else None,
        "precision": len(found & wanted) / len(found) if found else None,
        "exact": int(found == wanted),
    }


def score(model: Any, split: Split, seed: int, *, kl_sample: int = KL_SAMPLE) -> dict[str, Any]:
    """Every metric of a fitted model. One that does not apply to it or to the data is None."""
    length, truth, chunks = sum(map(len, split.train)), split.truth, getattr(model, "chunks", None)
    scores: dict[str, Any] = dict.fromkeys(
        ["kl_paper", "kl", "excess_bits", "recall", "precision", "exact"]
    )
    scores |= {
        "length": length,
        "bits": mean_bits(model, split.test),
        "chunks": None if chunks is None else len(_longer(chunks)),
        "parameters": getattr(model, "n_parameters", None),
    }
    if truth is not None:
        scores["excess_bits"] = scores["bits"] - mean_bits(truth, split.test)
        scores |= kl_scores(model, truth, length, seed, kl_sample)
        scores |= {} if chunks is None else recovery(chunks, truth.chunks)
    return scores


def chunk_records(chunks: Sequence[Chunk]) -> list[dict[str, Any]]:
    """Chunks as cells store them, and as `hcm.report.hierarchy` shows them."""
    index = {chunk.symbols: i for i, chunk in enumerate(chunks)}
    return [
        {
            "symbols": list(chunk.symbols),
            "count": chunk.count,
            "probability": chunk.probability,
            "parts": [index[part.symbols] for part in chunk.parts],
        }
        for chunk in chunks
    ]
