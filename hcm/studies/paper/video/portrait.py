"""Choosing which chunks of a video to list and to show."""

from collections import Counter
from typing import Any

import numpy as np

from hcm.bench.frame_scores import chunk_records
from hcm.core.storage import pack_array
from hcm.grid.chunk import GridChunk
from hcm.studies.paper.video.result import Portrait

_SHOWN = 8  # chunks in a gallery, and images in a map
_SHOWN_SERIES = 150  # frames in a map of channels
_LISTED = 2000  # chunks in the table
_SMALL_FAMILY = 16  # cells of the chunks whose hierarchy is drawn

Parse = list[tuple[int, GridChunk]]


def split_up(parse: Parse, most: int) -> Parse:
    """Replace each chunk of more than `most` cells by its parts, again and again."""
    done, waiting = [], list(parse)
    while waiting:
        start, chunk = waiting.pop()
        if len(chunk) <= most:
            done.append((start, chunk))
        else:
            waiting += zip([start + lag for lag in chunk.lags], chunk.parts, strict=True)
    return done


def owners(parse: Parse, first: int, shape: tuple[int, ...]) -> np.ndarray:
    """For the frames from `first`: -1 in an empty cell, 0 for an atom, or else a chunk's number."""
    found, numbers = np.full(shape, -1, np.int32), dict[int, int]()
    for start, chunk in parse:
        number = numbers.setdefault(id(chunk), len(numbers) + 1) if chunk.parts else 0
        for dt, *position, _ in chunk.cells:
            if 0 <= start + dt - first < shape[0]:
                found[start + dt - first, *position] = number
    return found


def portrait(model: Any, frames: np.ndarray, period: int) -> Portrait:
    """The chunks to list and to show, and which of them explains each cell of some frames."""
    wholes = [chunk for chunk in model.chunks if chunk.parts]
    listed = sorted(wholes, key=lambda chunk: (-len(chunk) * chunk.count, -len(chunk)))[:_LISTED]
    first = len(frames) // 2 // period * period
    shown = frames[first : first + (_SHOWN if frames.ndim == 3 else _SHOWN_SERIES)]
    margin = max((chunk.duration for chunk in wholes), default=1)
    parse = [(t, c) for t, c in model.parse(frames) if first - margin < t < first + len(shown)]
    largest = max((len(chunk) for _, chunk in parse), default=1)
    limits = [largest, *(largest // by for by in (8, 64) if largest // by >= 4)]
    cuts = [split_up(parse, most) for most in limits]
    galleries = {
        "The chunks that explain most points": [c for c in listed if c.count >= 1][:_SHOWN]
    }
    moving = sorted((chunk for chunk in wholes if chunk.duration > 2), key=len)
    stride = max(1, len(moving) // _SHOWN)
    galleries["Chunks that move, from small to large"] = moving[::stride][:_SHOWN]
    for most, cut in zip(limits[1:], cuts[1:], strict=True):
        cells = Counter(chunk for _, chunk in cut if chunk.parts)
        ranked = sorted(cells, key=lambda chunk: -len(chunk) * cells[chunk])
        galleries[f"Parts of up to {most:,} points"] = ranked[:_SHOWN]
    family = [chunk for chunk in listed if len(chunk) <= _SMALL_FAMILY][:_SHOWN]
    return {
        "listed": [
            {"size": len(c), "duration": c.duration, "count": c.count, "cells": c.cells[:12]}
            for c in listed
        ],
        "family": chunk_records(family),
        "galleries": {title: [c.cells for c in chunks] for title, chunks in galleries.items()},
        "first": first,
        "frames": pack_array(shown),
        "maps": [
            {"most": most, "owners": pack_array(owners(cut, first, shown.shape))}
            for most, cut in zip(limits, cuts, strict=True)
        ],
    }
