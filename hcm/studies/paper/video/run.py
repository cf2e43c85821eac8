"""Figure 5c: chunks in a video, or in any frames of the user's."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NotRequired, TypedDict

import numpy as np

from hcm.bench import Fitted, Job, Task, held_out
from hcm.bench.frame_scores import (
    GridRecord,
    check_frame_model,
    chunk_records,
    independent_bits,
    peak_megabytes,
)
from hcm.core.capabilities import HasChunks, can
from hcm.core.errors import InputError, check_float, check_int
from hcm.core.storage import pack_array
from hcm.data.files.grids import GridData
from hcm.data.generators.image_hierarchy import crowd
from hcm.grid.chunk import GridChunk

Packed = dict[str, Any]  # from `hcm.core.storage.pack_array`
_SHOWN = 8  # chunks in a gallery, and images in a map
_SHOWN_SERIES = 150  # frames in a map of channels
_LISTED = 2000  # chunks in the table
_SMALL_FAMILY = 16  # cells of the chunks whose hierarchy is drawn

Parse = list[tuple[int, GridChunk]]


class Row(Fitted):
    frames: int
    test_frames: int
    bits: float | None
    independent_bits: float | None
    peak_megabytes: float | None
    chunks: NotRequired[int]
    largest_chunk: NotRequired[int]


class Listed(TypedDict):
    size: int
    duration: int
    count: float
    cells: Any  # the first few


class Map(TypedDict):
    """Which chunk, of at most `most` cells, explains each cell of the frames shown."""

    most: int
    owners: Packed


class Portrait(TypedDict, total=False):
    """Of a model with chunks."""

    listed: list[Listed]
    family: list[GridRecord]
    galleries: dict[str, list[Any]]  # by title: the cells of each chunk
    first: int  # the number of the first frame shown
    frames: Packed
    maps: list[Map]


class Result(Portrait):
    """The crowd has rows alone."""

    rows: list[Row]
    reading: NotRequired[str]
    replayed: NotRequired[bool]
    channels: NotRequired[list[str] | None]
    colours: NotRequired[Any]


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


class Video:
    """The options are the keys of conf/study/video.yaml."""

    name, protocol = "video", 1
    not_settings = ()

    def __init__(
        self, *, crowd_frames: int = 0, crowd_side: int = 64, crowd_noise: float = 0.001
    ) -> None:
        self.crowd_frames = check_int("study.crowd_frames", crowd_frames, 0)
        self.crowd_side = check_int("study.crowd_side", crowd_side, 1)
        self.crowd_noise = check_float("study.crowd_noise", crowd_noise, 0, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, GridData):
            raise InputError("study=video needs frames: use data=grid data.path=FILE")
        inputs, has_chunks = job.data.inputs(), check_frame_model(job)
        yield Task({"scene": job.data.path.name}, partial(self._given, job, has_chunks), inputs)
        if self.crowd_frames and has_chunks and job.data.is_squid:
            yield Task({"scene": "crowd"}, partial(self._crowd, job), inputs)

    def _given(self, job: Job, has_chunks: bool, key: str) -> Result:
        grid, (train, test) = job.data.grid, job.data.frames()
        model, row = _fit_and_score(job, train, test, key)
        result: Result = {
            "rows": [row],
            "reading": job.data.summary,
            "replayed": job.data.repeat > 1,
            "channels": grid.channels,
            "colours": grid.colours,
        }
        period = len(grid.frames) if job.data.repeat > 1 else 1
        return {**result, **portrait(model, train, period)} if has_chunks else result

    def _crowd(self, job: Job, key: str) -> Result:
        options = {"side": self.crowd_side, "noise": self.crowd_noise, "seed": job.stream("crowd")}
        frames = self.crowd_frames + self.crowd_frames // 10
        scene = crowd(job.data.grid.frames, frames=frames, **options)  # type: ignore[arg-type]
        train, test = np.split(scene, [self.crowd_frames])
        return {"rows": [_fit_and_score(job, train, test, None)[1]]}


def _fit_and_score(
    job: Job, train: np.ndarray, test: np.ndarray, checkpoint: str | None
) -> tuple[Any, Row]:
    model, alphabet = job.new_model(), np.union1d(np.unique(train), np.unique(test))
    fitting = job.fit(model, train, alphabet=alphabet, checkpoint=checkpoint)
    row: Row = {
        "frames": len(train),
        "test_frames": len(test),
        "bits": held_out(model, [test]).bits,
        "independent_bits": independent_bits(train, test, alphabet) if len(test) else None,
        "peak_megabytes": peak_megabytes(),
        **fitting,
    }
    if can(model, HasChunks):
        sizes = [len(chunk) for chunk in model.chunks if chunk.parts]
        row["chunks"], row["largest_chunk"] = len(sizes), max(sizes, default=1)
    return model, row
