"""Figure 6: chunks of brain activity, beside those of series whose regions are shifted in time."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hcm.bench.frame_scores import check_frame_model, chunk_records
from hcm.bench.job import Job, Task
from hcm.core.errors import InputError, check_float, check_int
from hcm.data.files.fmri import FmriData
from hcm.grid.chunk import GridChunk
from hcm.studies.fmri.event_locking import Locking, active_soon, event_volumes, locking

TESTS = {"uncorrected": None, "corrected": "bonferroni"}


def shift_regions(series: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Roll each region by its own random lag. Its values and their autocorrelation stay."""
    return np.column_stack([np.roll(own, rng.integers(len(series))) for own in series.T])


class Fmri:
    """The options are the keys of conf/study/fmri.yaml."""

    name, protocol = "fmri", 1
    not_settings = ("study.surrogates", "model.correction")

    def __init__(
        self,
        *,
        surrogates: int = 19,
        window: float = 6.0,
        min_events: int = 1,
        recurring: float = 0.05,
        level: float = 0.05,
    ) -> None:
        self.surrogates = check_int("study.surrogates", surrogates, 1)
        self.window = check_float("study.window", window, 0, ends="()")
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
            for test in TESTS:
                axes = {"test": test, "surrogate": surrogate}
                yield Task(axes, partial(self._run, job, test, surrogate), inputs)

    def _run(self, job: Job, test: str, surrogate: int, key: str) -> dict[str, Any]:
        data, width = job.data, int(self.window / job.data.tr + 1e-9)
        volumes = min(map(len, data.series))
        events = {k: event_volumes(at, data.tr, volumes, width) for k, at in data.onsets.items()}
        tested = {kind: at for kind, at in events.items() if len(at) >= self.min_events}
        rows, people = [], []
        activity: dict[GridChunk, list[np.ndarray]] = defaultdict(list)
        for i, (person, series) in enumerate(zip(data.ids, data.series, strict=True)):
            model = job.new_model(person, correction=TESTS[test])
            if surrogate:
                series = shift_regions(series, np.random.default_rng(job.stream(person, surrogate)))
                began = time.process_time()  # thousands of Trainers would only add time
                model.fit(series)
                seconds = time.process_time() - began
            else:
                seconds = job.fit(model, series)["fit_cpu_seconds"]
            wholes = [chunk for chunk in model.chunks if chunk.parts]
            active = active_soon(wholes, series[:volumes], width)
            for chunk, own in zip(wholes, active, strict=True):
                activity[GridChunk(chunk.cells)].append(own)
            found = locking(active, list(tested.values())) if tested else None
            about = {"participant": person, "age": data.ages[i], "motion": data.motion[i]}
            row = _sizes(model.chunks) | self._locked(found) | {"fit_cpu_seconds": seconds}
            rows.append(about | row)
            if not surrogate:
                people.append(_personal(wholes, found))

        least = max(2, int(np.ceil(self.recurring * len(data.ids) - 1e-9)))
        shared = [chunk for chunk, each in activity.items() if len(each) >= least]
        shared.sort(key=lambda chunk: (-len(activity[chunk]), chunk.cells))
        means = np.array([np.mean(activity[chunk], axis=0) for chunk in shared]).reshape(
            -1, volumes
        )
        found = locking(means, list(tested.values())) if tested else None
        result = {
            "rows": rows,
            "group": {"recurring": len(shared), **self._locked(found)},
            "recurring": [{"cells": c.cells, "people": len(activity[c])} for c in shared],
            "most_people": max(map(len, activity.values()), default=0),
        }
        if surrogate:
            return result
        return result | {
            "reading": data.summary,
            "regions": data.regions,
            "coordinates": data.coordinates,
            "least_people": least,
            "volumes": volumes,
            "events": {kind: len(at) for kind, at in tested.items()},
            "rare_events": [kind for kind in events if kind not in tested],
            "locking": found and found._asdict(),
            "people": people,
        }

    def _locked(self, found: Locking | None) -> dict[str, int]:
        if found is None:
            return {}
        return {
            "locked_uncorrected": int(np.sum(found.p <= self.level)),
            "locked": int(np.sum(found.p_corrected <= self.level)),
        }


def _sizes(chunks: list[GridChunk]) -> dict[str, float]:
    sizes, counts = np.array([(len(chunk), chunk.count) for chunk in chunks]).reshape(-1, 2).T
    return {
        "chunks": int(np.sum(sizes > 1)),
        "temporal_chunks": sum(chunk.duration > 1 for chunk in chunks),
        "mean_size": sizes.mean() if len(sizes) else np.nan,
        "mean_parsed_size": sizes @ counts / counts.sum() if counts.any() else np.nan,
    }


def _personal(wholes: list[GridChunk], found: Locking | None) -> Any:
    """One person's chunks, each with its probability and corrected p for each kind of event."""
    records = chunk_records(wholes)
    place = {chunk.cells: i for i, chunk in enumerate(wholes)}
    for record in records:
        if found is not None and (i := place.get(record["cells"])) is not None:
            record["probability"] = found.probability[i].round(3)
            record["p_corrected"] = found.p_corrected[i].round(4)
    return records
