"""The main study: fit a model on each replicate of the data, and score it on held-out data."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NotRequired, TypedDict

from hcm.bench import KL_SAMPLE, Fitted, Job, Metrics, Task, measure
from hcm.core.capabilities import HasChunks, can
from hcm.core.errors import InputError, check_int
from hcm.core.tracks import TRACKS
from hcm.data.source import SequenceSource, split_of
from hcm.report.hierarchy import ChunkRecord, chunk_records


class Row(Metrics, Fitted):
    """A row of results.csv."""


class Result(TypedDict):
    rows: list[Row]
    seeds: dict[str, int]
    chunks: NotRequired[list[ChunkRecord]]  # of the first graph only
    true_chunks: NotRequired[list[ChunkRecord] | None]


class Benchmark:
    """The options are the keys of conf/study/benchmark.yaml."""

    name, protocol = "benchmark", 1
    tracks = TRACKS
    not_settings = ("data.depth", "data.length", "data.graphs", "study.checkpoints")

    def __init__(self, *, kl_sample: int = KL_SAMPLE, checkpoints: int = 1) -> None:
        self.kl_sample = check_int("study.kl_sample", kl_sample, 1)
        self.checkpoints = check_int("study.checkpoints", checkpoints, 0)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, SequenceSource):
            raise InputError("study=benchmark needs sequences: use data=generator or data=file")
        inputs = job.data.inputs()
        for axes in job.data.replicates():
            keep = axes.get("graph", 0) < self.checkpoints
            run = partial(self._run, job, axes, keep)
            yield Task(axes, run, inputs, is_complete=partial(job.still_holds, keep))

    def _run(self, job: Job, axes: dict[str, Any], keep: bool, key: str) -> Result:
        split, graph = split_of(job.data, axes, job.seed), axes.get("graph", 0)
        checkpoint = key if keep else None
        model, fitted = job.fitted(split, *axes.values(), checkpoint=checkpoint, validate=True)
        seeds = split.seeds | {
            "model": job.stream("model", *axes.values()),
            "evaluation": job.stream("evaluation", axes.get("depth"), graph),
        }
        scores = measure(
            model, split, seeds["evaluation"], track=job.track, kl_sample=self.kl_sample
        )
        row: Row = {**scores, **fitted}
        result = Result(rows=[row], seeds=seeds)
        if graph == 0 and can(model, HasChunks):
            known = can(split.truth, HasChunks)
            result["chunks"] = chunk_records(model.chunks)
            result["true_chunks"] = chunk_records(split.truth.chunks) if known else None
        return result
