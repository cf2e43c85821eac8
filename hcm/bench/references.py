"""Simple models to set beside a model's bits, fitted on the same data and in the same track."""

from collections import Counter
from itertools import chain
from typing import Any, TypedDict

import numpy as np

from hcm.bench.job import Job
from hcm.chunking.chunk_model import PRIOR_COUNT
from hcm.core.capabilities import HasChunks, can
from hcm.core.tracks import track_options
from hcm.data.source import Split


class ReferenceBits(TypedDict):
    model: str
    bits: float


def reference_bits(job: Job, model: Any, split: Split) -> list[ReferenceBits]:
    """The study's `references` and, if it has one, the job's chunk learner without chunks."""
    if not split.test:
        return []
    models = {name: job.reference(name) for name in job.references}
    # A learner that also predicts from context. Any other would be the unigram without chunks.
    has_context = bool(track_options(model, "adaptive"))
    if can(model, HasChunks) and has_context and (getattr(model, "max_length", None) or 1) > 1:
        models[f"{job.model_name} without chunks"] = job.new_model(max_length=1)
    found = []
    for name, reference in models.items():
        job.fit(reference, split.train, alphabet=split.alphabet)
        if (bits := job.held_out(reference, split).bits) is not None:
            found.append(ReferenceBits(model=name, bits=bits))
    return found


def unigram_bits(split: Split) -> float | None:
    """The bits per held-out symbol of the symbols' frequencies in training."""
    seen, held = (Counter(chain.from_iterable(part)) for part in (split.train, split.test))
    total = seen.total() + PRIOR_COUNT * len(split.alphabet)
    bits = sum(n * np.log2(total / (seen[symbol] + PRIOR_COUNT)) for symbol, n in held.items())
    return bits / held.total() if held else None
