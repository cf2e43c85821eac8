"""The one evaluation. It asks a model only for what the public interface offers."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from hcm.chunking.chunk_model import Chunk, parse_codes
from hcm.core.capabilities import HasChunks, HasSize, Samples, can
from hcm.core.errors import InputError
from hcm.core.model import SequenceModel, sample_codes
from hcm.data.generators.hierarchy import Hierarchy
from hcm.data.source import Split, stream

KL_SAMPLE = 50_000
_REFERENCE_SAMPLE = 500_000
_ROUNDING = 1e-4  # bits by which a certain symbol's surprisal may fall below 0
_UNSEEN = 0.5  # the count of a chunk that the truth's sample never holds: such a parse must cost


class Scores(TypedDict):
    """docs/metrics.md defines each. One that does not apply to the model or the data is None."""

    kl_paper: float | None
    kl: float | None
    excess_bits: float | None
    recall: float | None
    precision: float | None
    exact: int | None
    length: int
    bits: float | None
    chunks: int | None
    parameters: int | None
    oracle_kl_paper: NotRequired[float]
    oracle_kl: NotRequired[float]


def surprisals(model: Any, sequences: Sequence[Any]) -> list[np.ndarray]:
    """Of each sequence. Our models take them all at once, and a user's may take only one."""
    if sequences and getattr(type(model), "surprisal", None) is SequenceModel.surprisal:
        return model.surprisal([list(seq) if isinstance(seq, str) else seq for seq in sequences])
    return [_checked_surprisal(model, seq) for seq in sequences]


def _checked_surprisal(model: Any, seq: Any) -> np.ndarray:
    bits, method = np.asarray(model.surprisal(seq)), f"{type(model).__name__}.surprisal"
    if bits.shape != (len(seq),):
        raise InputError(
            f"{method} must give a number for each of {len(seq):,} symbols, the first included, "
            f"and gave the shape {bits.shape}"
        )
    if (bits < -_ROUNDING).any():
        raise InputError(f"{method} must give -log2 p, which is never negative: {bits.min():.3g}")
    return bits


def mean_bits(model: Any, sequences: Sequence[Any]) -> float | None:
    """Mean surprisal per symbol, or None without data."""
    if not sequences:
        return None
    bits = float(np.concatenate(surprisals(model, sequences)).mean())
    if not np.isfinite(bits):
        raise FloatingPointError("the model diverged: its held-out surprisal is not finite")
    return bits


def parse_counts(truth: Hierarchy, codes: np.ndarray) -> np.ndarray:
    """How often each true chunk occurs in the greedy parse of a sequence, given in its codes."""
    return np.bincount(parse_codes(truth, codes), minlength=len(truth.chunks))


def divergence(counts: np.ndarray, reference: np.ndarray) -> float:
    """KL(counts ‖ reference) in bits, after normalising both."""
    p, q = counts / counts.sum(), reference / reference.sum()
    return float(np.sum(p[p > 0] * np.log2(p[p > 0] / q[p > 0])))


def kl_scores(
    model: Any, truth: Hierarchy, length: int, seed: int, size: int = KL_SAMPLE
) -> dict[str, float]:
    """`kl_paper` and `kl` of a model that was trained on `length` symbols, and of the truth."""
    long = sample_codes(truth, _REFERENCE_SAMPLE, stream(seed, "reference"), truth.alphabet)
    parsed = parse_counts(truth, long)
    reference = np.maximum(parsed, _UNSEEN)
    nominal = np.array([chunk.probability or _UNSEEN / parsed.sum() for chunk in truth.chunks])
    scores = {}
    for prefix, sampler in (("", model), ("oracle_", truth)):
        sample = sample_codes(sampler, max(length, size), stream(seed, "sample"), truth.alphabet)
        scores[f"{prefix}kl_paper"] = divergence(parse_counts(truth, sample[:length]), nominal)
        scores[f"{prefix}kl"] = divergence(parse_counts(truth, sample[:size]), reference)
    return scores


def paper_kl(model: Any, truth: Hierarchy, size: int, seed: int) -> float:
    """`kl_paper` alone, from a sample of `size` symbols."""
    nominal = np.array([chunk.probability or _UNSEEN / size for chunk in truth.chunks])
    return divergence(parse_counts(truth, sample_codes(model, size, seed, truth.alphabet)), nominal)


def longer_chunks(chunks: Sequence[Chunk]) -> set[tuple[Any, ...]]:
    """The symbols of each chunk that has two or more."""
    return {tuple(chunk.symbols) for chunk in chunks if len(chunk.symbols) > 1}


def recovery(learned: Sequence[Chunk], true: Sequence[Chunk]) -> dict[str, Any]:
    """Chunks of two symbols or more, compared by content. A share of nothing is None."""
    found, wanted = longer_chunks(learned), longer_chunks(true)
    return {
        "recall": len(found & wanted) / len(wanted) if wanted else None,
        "precision": len(found & wanted) / len(found) if found else None,
        "exact": int(found == wanted),
    }


def score(model: Any, split: Split, seed: int, *, kl_sample: int = KL_SAMPLE) -> Scores:
    """Every metric of a fitted model that it and the data allow."""
    length, truth = sum(map(len, split.train)), split.truth
    chunks = model.chunks if can(model, HasChunks) else None
    scores: Any = dict.fromkeys(["kl_paper", "kl", "excess_bits", "recall", "precision", "exact"])
    scores |= {
        "length": length,
        "bits": mean_bits(model, split.test),
        "chunks": None if chunks is None else len(longer_chunks(chunks)),
        "parameters": model.n_parameters if can(model, HasSize) else None,
    }
    if truth is not None and split.test:
        scores["excess_bits"] = scores["bits"] - mean_bits(truth, split.test)
    if isinstance(truth, Hierarchy) and can(model, Samples):
        scores |= kl_scores(model, truth, length, seed, kl_sample)
    if chunks is not None and can(truth, HasChunks):
        scores |= recovery(chunks, truth.chunks)
    return scores
