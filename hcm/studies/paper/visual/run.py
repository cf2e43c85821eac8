"""Figure 5b: parts and wholes in images that are drawn independently from a hierarchy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hcm.bench.frame_scores import check_frame_model, chunk_records, independent_bits
from hcm.bench.job import Job, Task
from hcm.core.errors import check_int
from hcm.data.generators.image_hierarchy import ImageHierarchy
from hcm.grid.chunk import GridChunk
from hcm.studies.paper.visual.result import Found, Result, Row, Stage, Truth

ALPHABET = np.array([0, 1])
_HIERARCHIES = {"paper": ImageHierarchy.paper, "random": ImageHierarchy.random}


def _as_chunk(image: np.ndarray) -> GridChunk:
    return GridChunk(tuple((0, row, column, 1) for row, column in np.argwhere(image).tolist()))


class Visual:
    """The options are the keys of conf/study/visual.yaml."""

    name, protocol = "visual", 1
    not_settings = ("data", "study.graphs")

    def __init__(
        self, *, frames: int = 2000, test_frames: int = 2000, graphs: int = 10, frequent: int = 20
    ) -> None:
        self.frames = check_int("study.frames", frames, 40, 1_000_000)
        self.test_frames = check_int("study.test_frames", test_frames, 1, 1_000_000)
        self.graphs = check_int("study.graphs", graphs, 1)
        self.frequent = check_int("study.frequent", frequent, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        for hierarchy in _HIERARCHIES:
            for graph in range(self.graphs):
                axes = {"hierarchy": hierarchy, "graph": graph}
                yield Task(axes, partial(self._run, job, hierarchy, graph))

    def _run(self, job: Job, hierarchy: str, graph: int, key: str) -> Result:
        has_chunks = check_frame_model(job)
        seeds = {name: job.stream(name, hierarchy, graph) for name in ("graph", "train", "test")}
        truth = _HIERARCHIES[hierarchy](seed=seeds["graph"])
        seen = truth.draw(self.frames, seed=seeds["train"])
        held = truth.draw(self.test_frames, seed=seeds["test"])
        train, test = truth.images[seen], truth.images[held]
        model, shown = job.new_model(hierarchy, graph), (hierarchy, graph) == ("paper", 0)
        fitting = job.fit(model, train, alphabet=ALPHABET, checkpoint=key if shown else None)
        bits = model.surprisal(test).mean()
        counts, found = np.bincount(seen, minlength=len(truth.images)), Found()
        if has_chunks:
            chunks = set(model.chunks)
            frequent = [_as_chunk(image) for image in truth.images[1:][counts[1:] >= self.frequent]]
            found = Found(
                frequent_images=len(frequent),
                found_images=len(chunks.intersection(frequent)),
                temporal_chunks=sum(chunk.duration > 1 for chunk in chunks),
                chunks=sum(len(chunk) > 1 for chunk in chunks),
                chunks_in_use=sum(len(chunk) > 1 and chunk.count >= 1 for chunk in chunks),
            )
        row: Row = {
            "bits": bits,
            "excess_bits": bits + np.log2(truth.probabilities[held]).mean(),
            "independent_bits": independent_bits(train, test, ALPHABET),
            **found,
            **fitting,
        }
        result = Result(rows=[row], seeds=seeds)
        if has_chunks and shown:
            result["truth"] = Truth(names=truth.names, images=truth.images, counts=counts)
            result["stages"] = [
                Stage(frames=n, chunks=chunk_records(job.new_model().fit(train[:n]).chunks))
                for n in (self.frames // 20, self.frames // 5, self.frames)
            ]
        return result
