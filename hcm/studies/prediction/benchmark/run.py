"""The main study: fit a model on each replicate of the data, and score it on held-out data."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hcm.bench.fitting import is_intact
from hcm.bench.job import Job, Task
from hcm.bench.metrics import KL_SAMPLE, mean_bits, score
from hcm.core.capabilities import HasChunks, Predicts, can
from hcm.core.errors import InputError, check_int
from hcm.data.source import SequenceSource, Split, hold_out, split_of
from hcm.report.hierarchy import chunk_records
from hcm.studies.prediction.benchmark.result import Result, Row
from hcm.studies.recordings.own_file.run import describe

_VALIDATION = 0.15  # the share of the training data on which a second fit is scored
_MOST_FITTED_TWICE = 100_000  # symbols, unless a sweeper needs the validation bits


class Benchmark:
    """The options are the keys of conf/study/benchmark.yaml."""

    name, protocol = "benchmark", 1
    not_settings = ("data.depth", "data.length", "data.graphs", "study.checkpoints")

    def __init__(
        self, *, kl_sample: int = KL_SAMPLE, checkpoints: int = 1, markov_order: int = 1
    ) -> None:
        self.kl_sample = check_int("study.kl_sample", kl_sample, 1)
        self.checkpoints = check_int("study.checkpoints", checkpoints, 0)
        self.markov_order = check_int("study.markov_order", markov_order, 0)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, SequenceSource):
            raise InputError("study=benchmark needs sequences: use data=generator or data=file")
        inputs = job.data.inputs()
        for axes in job.data.replicates():
            keep = axes.get("graph", 0) < self.checkpoints
            run = partial(self._run, job, axes, keep)
            yield Task(axes, run, inputs, is_complete=partial(_is_complete, job, keep))

    def _run(self, job: Job, axes: dict[str, Any], keep: bool, key: str) -> Result:
        split, graph = split_of(job.data, axes, job.seed), axes.get("graph", 0)
        model = job.new_model(*axes.values(), truth=split.truth)
        job.require(model, Predicts)
        fitted = job.fit(
            model, split.train, alphabet=split.alphabet, checkpoint=key if keep else None
        )
        if fitted["validation_bits"] is None:
            fitted["validation_bits"] = _validation_bits(job, axes, split)
        seeds = split.seeds | {
            "model": job.stream("model", *axes.values()),
            "evaluation": job.stream("evaluation", axes.get("depth"), graph),
        }
        scores = score(model, split, seeds["evaluation"], kl_sample=self.kl_sample)
        row: Row = {**scores, **fitted}
        result = Result(rows=[row], seeds=seeds, wants_checkpoint=keep)
        if graph == 0 and can(model, HasChunks):
            known = can(split.truth, HasChunks)
            result["chunks"] = chunk_records(model.chunks)
            result["true_chunks"] = chunk_records(split.truth.chunks) if known else None
        if split.reading is not None:
            found: Any = describe(job, model, split, order=self.markov_order)
            result.update(found)
        return result


def _validation_bits(job: Job, axes: dict[str, Any], split: Split) -> float | None:
    """For a model that does not validate by itself: fit another on most of the training data."""
    size = sum(map(len, split.train))
    is_costly = job.takes_device() or size > _MOST_FITTED_TWICE
    if size < 2 or (is_costly and not job.is_searched):
        return None
    train, validation = hold_out(split.train, _VALIDATION)
    model = job.new_model(*axes.values(), truth=split.truth)
    job.fit(model, train, alphabet=split.alphabet)
    return mean_bits(model, validation)


def _is_complete(job: Job, keep: bool, stored: Result) -> bool:
    (row,) = stored["rows"]
    if job.is_searched and row.get("validation_bits") is None:
        return False
    if not keep:
        return True
    if row["checkpoint"] is not None:
        return is_intact(job.results / row["checkpoint"])
    return stored.get("wants_checkpoint", False)
