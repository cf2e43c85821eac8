"""The metrics of a fitted model. They ask it only for what the public interface offers."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from hcm.bench.scoring import held_out, on_split
from hcm.chunking.chunk_model import Chunk, parse_codes
from hcm.core.capabilities import HasChunks, HasSize, Samples, can
from hcm.core.model import sample_codes
from hcm.core.tracks import Track
from hcm.data.generators.hierarchy import Hierarchy
from hcm.data.source import Split, stream

KL_SAMPLE = 50_000
_REFERENCE_SAMPLE = 500_000
_UNSEEN = 0.5  # the count of a chunk that the truth's sample never holds: such a parse must cost


class Metrics(TypedDict):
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


def measure(
    model: Any, split: Split, seed: int, *, track: Track | None = None, kl_sample: int = KL_SAMPLE
) -> Metrics:
    """Every metric of a fitted model that it and the data allow."""
    length, truth = sum(map(len, split.train)), split.truth
    chunks = model.chunks if can(model, HasChunks) else None
    scores: Any = dict.fromkeys(["kl_paper", "kl", "excess_bits", "recall", "precision", "exact"])
    scores |= {
        "length": length,
        "bits": on_split(model, split, track).bits,
        "chunks": None if chunks is None else len(longer_chunks(chunks)),
        "parameters": model.n_parameters if can(model, HasSize) else None,
    }
    if truth is not None and split.test:
        scores["excess_bits"] = scores["bits"] - held_out(truth, split.test).bits
    if isinstance(truth, Hierarchy) and can(model, Samples):
        scores |= kl_scores(model, truth, length, seed, kl_sample)
    if chunks is not None and can(truth, HasChunks):
        scores |= recovery(chunks, truth.chunks)
    return scores
