"""What the studies of frames share: making and fitting a model, scoring it, and storing chunks."""

import sys
from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np

from hcm.bench.job import Job
from hcm.core.capabilities import HasChunks, can
from hcm.core.errors import InputError
from hcm.grid.chunk import GridChunk
from hcm.grid.model import FrameModel


class GridRecord(TypedDict):
    cells: Any  # of (time, position..., value)
    count: float
    parts: list[int]  # places in the same list of records


def check_frame_model(job: Job, *, chunks: bool = False) -> bool:
    """Refuse a model that cannot do the study. Returns whether it has chunks."""
    model = job.new_model()
    if not isinstance(model, FrameModel):
        raise InputError(
            f"model={job.model_name} learns sequences, not frames: "
            "use hcm_grid, hcm_grid_online or rnn_frames"
        )
    if chunks:
        job.require(model, HasChunks)
    return can(model, HasChunks)


def independent_bits(train: np.ndarray, test: np.ndarray, alphabet: np.ndarray) -> float:
    """Bits per frame of `test` if each cell is coded alone, by its frequencies in `train`."""
    bits = 0.0
    for seen, held in zip(*(x.reshape(len(x), -1).T for x in (train, test)), strict=True):
        counts = np.bincount(np.searchsorted(alphabet, seen), minlength=len(alphabet))
        chances = (counts + 1 / len(alphabet)) / (len(seen) + 1)
        bits -= np.log2(chances[np.searchsorted(alphabet, held)]).mean()
    return bits


def peak_megabytes() -> float | None:
    """The most memory that this process has held, with all that it has loaded and run before."""
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def chunk_records(chunks: Iterable[GridChunk]) -> list[GridRecord]:
    """For these chunks, and for all their parts."""
    records: list[GridRecord] = []
    places: dict[int, int] = {}

    def place(chunk: GridChunk) -> int:
        if id(chunk) not in places:
            parts = [place(part) for part in chunk.parts]
            places[id(chunk)] = len(records)
            records.append({"cells": chunk.cells, "count": chunk.count, "parts": parts})
        return places[id(chunk)]

    for chunk in chunks:
        place(chunk)
    return records
