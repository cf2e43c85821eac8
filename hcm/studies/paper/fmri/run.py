"""Figure 6: chunks of brain activity, beside those of surrogate series."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NotRequired, TypedDict

import numpy as np

from hcm.bench import Job, Task
from hcm.bench.frame_scores import GridRecord, check_frame_model, chunk_records
from hcm.core.errors import InputError, check_float, check_int
from hcm.data.files.fmri import FmriData
from hcm.grid.chunk import GridChunk
from hcm.studies.paper.fmri.nulls import (
    Locking,
    active_soon,
    event_volumes,
    locking,
    shared_phases,
    shift_regions,
)

TESTS = {"uncorrected": None, "corrected": "bonferroni"}


class Links(TypedDict, total=False):
    """How many links of a chunk and a kind of event are significant, if there are events."""

    locked_uncorrected: int
    locked: int


class Sizes(TypedDict):
    chunks: int
    temporal_chunks: int
    mean_size: float
    mean_parsed_size: float
    pair_chunks: int  # those of two cells


class Row(Sizes, Links):
    participant: str
    age: float
    motion: float
    fit_cpu_seconds: float


class Group(Links):
    recurring: int


class Recurring(TypedDict):
    cells: Any
    people: int


class Personal(GridRecord):
    """The lists have an entry for each kind of event."""

    probability: NotRequired[Any]
    p_corrected: NotRequired[Any]


class OfRealData(TypedDict, total=False):
    reading: str
    regions: list[str]
    coordinates: Any
    least_people: int
    volumes: int
    events: dict[str, int]
    rare_events: list[str]
    locking: dict[str, Any] | None  # the fields of `Locking`, for the recurring chunks
    people: list[list[Personal]]
    lagged_events: dict[str, int]  # this and the next: with study.lag added to the onsets
    lagged_locking: dict[str, Any] | None


class Result(OfRealData):
    rows: list[Row]
    group: Group
    recurring: list[Recurring]
    most_people: int


class Fmri:
    """The options are the keys of conf/study/fmri.yaml."""

    name, protocol = "fmri", 2
    not_settings = ("study.surrogates", "model.correction")

    def __init__(
        self,
        *,
        surrogates: int = 19,
        window: float = 6.0,
        min_events: int = 1,
        recurring: float = 0.05,
        level: float = 0.05,
        lag: float = 4.0,
    ) -> None:
        self.surrogates = check_int("study.surrogates", surrogates, 1)
        self.window = check_float("study.window", window, 0, ends="()")
        self.lag = check_float("study.lag", lag, 0)
        self.min_events = check_int("study.min_events", min_events, 1)
        self.recurring = check_float("study.recurring", recurring, 0, 1)
        self.level = check_float("study.level", level, 0, 1, ends="()")

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, FmriData):
            raise InputError("study=fmri needs region time series: use data=fmri")
        if self.window < job.data.tr:
            raise InputError(f"study.window must be at least data.tr, {job.data.tr:g} s")
        check_frame_model(job, chunks=True)
        inputs = job.data.inputs()
        for surrogate in range(self.surrogates + 1):  # 0 is the real data
            for kind in ("shifted", "phases") if surrogate else ("real",):
                for test in TESTS:
                    axes = {"test": test, "surrogate": surrogate, "kind": kind}
                    yield Task(axes, partial(self._run, job, test, surrogate, kind), inputs)

    def _events(self, data: FmriData, lag: float) -> dict[str, np.ndarray]:
        """The first volume after each event, for the kinds of which the scan holds enough."""
        volumes, width = min(map(len, data.series)), int(self.window / data.tr + 1e-9)
        found = {
            k: event_volumes(at + lag, data.tr, volumes, width) for k, at in data.onsets.items()
        }
        return {kind: at for kind, at in found.items() if len(at) >= self.min_events}

    def _run(self, job: Job, test: str, surrogate: int, kind: str, key: str) -> Result:
        data, width = job.data, int(self.window / job.data.tr + 1e-9)
        volumes, tested = min(map(len, data.series)), self._events(data, 0)
        rows, people = [], []
        activity: dict[GridChunk, list[np.ndarray]] = defaultdict(list)
        for i, (person, series) in enumerate(zip(data.ids, data.series, strict=True)):
            model = job.new_model(person, correction=TESTS[test])
            if surrogate:
                rng = np.random.default_rng(job.stream(person, surrogate))
                if kind == "phases":
                    series = data.discretise(shared_phases(data.measured[i], rng))
                else:
                    series = shift_regions(series, rng)
            seconds = job.fit(model, series)["fit_cpu_seconds"]
            wholes = [chunk for chunk in model.chunks if chunk.parts]
            active = active_soon(wholes, series[:volumes], width)
            for chunk, own in zip(wholes, active, strict=True):
                activity[GridChunk(chunk.cells)].append(own)
            found = locking(active, list(tested.values())) if tested else None
            row: Row = {
                "participant": person,
                "age": data.ages[i],
                "motion": data.motion[i],
                **_sizes(model.chunks),
                **self._locked(found),
                "fit_cpu_seconds": seconds,
            }
            rows.append(row)
            if not surrogate:
                people.append(_personal(wholes, found))

        least = max(2, int(np.ceil(self.recurring * len(data.ids) - 1e-9)))
        shared = [chunk for chunk, each in activity.items() if len(each) >= least]
        shared.sort(key=lambda chunk: (-len(activity[chunk]), chunk.cells))
        means = np.array([np.mean(activity[chunk], axis=0) for chunk in shared]).reshape(
            -1, volumes
        )
        found = locking(means, list(tested.values())) if tested else None
        result: Result = {
            "rows": rows,
            "group": {"recurring": len(shared), **self._locked(found)},
            "recurring": [{"cells": c.cells, "people": len(activity[c])} for c in shared],
            "most_people": max(map(len, activity.values()), default=0),
        }
        if surrogate:
            return result
        lagged = self._events(data, self.lag) if self.lag else {}
        return {
            **result,
            "reading": data.summary,
            "regions": data.regions,
            "coordinates": data.coordinates,
            "least_people": least,
            "volumes": volumes,
            "events": {name: len(at) for name, at in tested.items()},
            "rare_events": [name for name in data.onsets if name not in tested],
            "locking": found._asdict() if found else None,
            "lagged_events": {name: len(at) for name, at in lagged.items()},
            "lagged_locking": locking(means, list(lagged.values()))._asdict() if lagged else None,
            "people": people,
        }

    def _locked(self, found: Locking | None) -> Links:
        if found is None:
            return {}
        return {
            "locked_uncorrected": int(np.sum(found.p <= self.level)),
            "locked": int(np.sum(found.p_corrected <= self.level)),
        }


def _sizes(chunks: list[GridChunk]) -> Sizes:
    sizes, counts = np.array([(len(chunk), chunk.count) for chunk in chunks]).reshape(-1, 2).T
    return {
        "chunks": int(np.sum(sizes > 1)),
        "temporal_chunks": sum(chunk.duration > 1 for chunk in chunks),
        "mean_size": sizes.mean() if len(sizes) else np.nan,
        "mean_parsed_size": sizes @ counts / counts.sum() if counts.any() else np.nan,
        "pair_chunks": int(np.sum(sizes == 2)),
    }


def _personal(wholes: list[GridChunk], found: Locking | None) -> list[Personal]:
    """One person's chunks, each with its probability and corrected p for each kind of event."""
    records: list[Personal] = [{**record} for record in chunk_records(wholes)]
    place = {chunk.cells: i for i, chunk in enumerate(wholes)}
    for record in records:
        if found is not None and (i := place.get(record["cells"])) is not None:
            record["probability"] = found.probability[i].round(3)
            record["p_corrected"] = found.p_corrected[i].round(4)
    return records
