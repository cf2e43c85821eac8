"""A fitted grid model's view of frames, as tables. Frames count from 0, and `end` is exclusive.

`chunk` is an index of `model.chunks`, because a chunk of a video can have thousands of cells.
"""

from typing import Any

import numpy as np
import pandas as pd

from hcm.grid.frames import as_frames

UNKNOWN = -1  # in place of a chunk's index: a cell that no chunk has
_COLUMNS = ["chunk", "size", "start", "end"]


def frame_surprisal(model: Any, data: Any) -> pd.DataFrame:
    """A row per frame. One with a value that the model does not know gets NaN, and the model
    starts anew after it."""
    frames = as_frames(data)
    known: Any = np.isin(frames, model.alphabet).reshape(len(frames), -1).all(axis=1)
    bits = np.full(len(frames), np.nan)
    for run in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(known)) + 1):
        if known[run].any():
            bits[run] = model.surprisal(frames[run])
    return pd.DataFrame({"frame": range(len(frames)), "surprisal": bits})


def frame_parse(model: Any, data: Any) -> pd.DataFrame:
    index = {chunk: i for i, chunk in enumerate(model.chunks)}
    rows = [
        (index.get(chunk, UNKNOWN), len(chunk), start, start + chunk.duration)
        for start, chunk in model.parse(data)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def frame_occurrences(model: Any, data: Any) -> pd.DataFrame:
    """Every start at which all of a chunk's cells have its values."""
    frames, rows = as_frames(data), []
    parsed = set(frame_parse(model, frames)[["chunk", "start"]].itertuples(index=False, name=None))
    for i, chunk in enumerate(model.chunks):
        size, duration = len(chunk), chunk.duration
        starts = np.arange(len(frames) - duration + 1)
        for lag, *position, value in chunk.cells:
            starts = starts[frames[(starts + lag, *position)] == value]
        rows += [(i, size, t, t + duration, (i, t) in parsed) for t in starts.tolist()]
    table = pd.DataFrame(rows, columns=[*_COLUMNS, "in_parse"])
    return table.sort_values("start", kind="stable", ignore_index=True)
