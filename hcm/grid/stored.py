"""A codebook as JSON. Kernels check no bounds, so everything that is read is checked here."""

from typing import Any

import numpy as np

from hcm.core.errors import check_float, check_int
from hcm.core.persistence import check_counts
from hcm.core.storage import unpack_array
from hcm.grid.codebook import Codebook
from hcm.grid.lexicon import GridLexicon, Parts, pack, unite, unpack


def book_state(book: Codebook, shape: tuple[int, ...]) -> dict[str, Any]:
    """An atom is stored as its position and value, and any other chunk as its parts and lags."""
    layout, chunks = book.lexicon.layout, []
    first = layout.offsets[:-1]
    cells = np.column_stack([*np.unravel_index(layout.site[first], shape), layout.value[first]])
    for cell, parts, tally in zip(
        cells.tolist(), book.lexicon.parts, book.tally.tolist(), strict=True
    ):
        chunks.append({"parts": parts, "tally": tally} if parts else {"cell": cell, "tally": tally})
    return {"chunks": chunks, "blanks": book.blanks}


def read_book(
    state: dict[str, Any], shape: tuple[int, ...], values: set[int], max_duration: int
) -> Codebook:
    """The inverse of `book_state`. `values` are those that an atom may have."""
    bodies: list[bytes] = []
    all_parts: list[Parts] = []
    for chunk in state["chunks"]:
        parts = tuple(
            (check_int("a part", part, 0, len(bodies) - 1), check_int("a lag", lag, 0, 63))
            for part, lag in chunk.get("parts", ())
        )
        if parts:
            bodies.append(_whole(bodies, parts, max_duration))
        else:
            *position, value = chunk["cell"]
            if value not in values:
                raise ValueError(f"an atom has the value {value!r}")
            bodies.append(pack(np.ravel_multi_index(position, shape), value).tobytes())
        all_parts.append(parts)
    if len(set(bodies)) < len(bodies):
        raise ValueError("a chunk is listed twice")
    tally = np.array([chunk["tally"] for chunk in state["chunks"]], float)
    tally = check_counts(tally.reshape(len(bodies), 2, 2))
    return Codebook(
        GridLexicon(bodies, all_parts), tally, check_float("blanks", state["blanks"], 0)
    )


def _whole(bodies: list[bytes], parts: Parts, max_duration: int) -> bytes:
    lags = [lag for _, lag in parts]
    ends = [(np.frombuffer(bodies[part], np.int64) & 63).max() + lag for part, lag in parts]
    if len(set(parts)) < max(2, len(parts)) or min(lags) or max(ends) >= max_duration:
        raise ValueError("the parts of a chunk do not fit its duration")
    body = unite(bodies, parts)
    dt, site, _ = unpack(np.frombuffer(body, np.int64))
    if len(np.unique(64 * site + dt)) < len(dt):
        raise ValueError("the parts of a chunk overlap")
    return body


def read_array(packed: dict[str, Any], dtype: type, shape: tuple[int, ...]) -> np.ndarray:
    """An array of a known type and shape. A size of -1 may be any."""
    array = unpack_array(packed)
    fits = array.ndim == len(shape) and all(
        wanted in (-1, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits:
        raise ValueError(f"an array is {array.dtype} of shape {array.shape}")
    return array
