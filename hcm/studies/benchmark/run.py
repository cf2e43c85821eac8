"""The main study: fit a model on each replicate of the data, and score it on held-out data."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hcm.bench.job import Job, Task
from hcm.bench.metrics import KL_SAMPLE, chunk_records, score
from hcm.core.errors import InputError, check_int
from hcm.studies.benchmark.user_file_run import describe


class Benchmark:
    """The options are the keys of conf/study/benchmark.yaml."""

    name, protocol = "benchmark", 1
    not_settings = ("data.depth", "data.length", "data.graphs", "study.checkpoints")

    def __init__(self, *, kl_sample: int = KL_SAMPLE, checkpoints: int = 1) -> None:
        self.kl_sample = check_int("study.kl_sample", kl_sample, 1)
        self.checkpoints = check_int("study.checkpoints", checkpoints, 0)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not hasattr(job.data, "split"):
            raise InputError("study=benchmark needs sequences: use data=generator or data=file")
        for axes in job.data.replicates():
            yield Task(axes, partial(self._run, job, axes), job.data.inputs())

    def _run(self, job: Job, axes: dict[str, Any], key: str) -> dict[str, Any]:
        split, graph = job.data.split(axes, job.seed), axes.get("graph", 0)
        model = job.new_model(*axes.values(), truth=split.truth)
        job.require(model, "fit", "surprisal", "sample")
        checkpoint = key if graph < self.checkpoints else None
        fitting = job.fit(model, split.train, alphabet=split.alphabet, checkpoint=checkpoint)
        seeds = split.seeds | {
            "model": job.stream("model", *axes.values()),
            "evaluation": job.stream("evaluation", axes.get("depth"), graph),
        }
        row = score(model, split, seeds["evaluation"], kl_sample=self.kl_sample) | fitting
        result: dict[str, Any] = {"rows": [row], "seeds": seeds}
        if graph == 0 and hasattr(model, "chunks"):
            result["chunks"] = chunk_records(model.chunks)
            result["true_chunks"] = split.truth and chunk_records(split.truth.chunks)
        if split.reading is not None:
            result |= describe(job, model, split)
        return result
