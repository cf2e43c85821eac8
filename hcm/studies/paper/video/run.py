"""Figure 5c: chunks in a video, or in any frames of the user's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hcm.bench.frame_scores import (
    check_frame_model,
    independent_bits,
    peak_megabytes,
)
from hcm.bench.job import Job, Task
from hcm.core.capabilities import HasChunks, can
from hcm.core.errors import InputError, check_float, check_int
from hcm.data.files.grids import GridData
from hcm.data.generators.image_hierarchy import crowd
from hcm.studies.paper.video.portrait import portrait
from hcm.studies.paper.video.result import Result, Row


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
        "bits": model.surprisal(test).mean() if len(test) else None,
        "independent_bits": independent_bits(train, test, alphabet) if len(test) else None,
        "peak_megabytes": peak_megabytes(),
        **fitting,
    }
    if can(model, HasChunks):
        sizes = [len(chunk) for chunk in model.chunks if chunk.parts]
        row["chunks"], row["largest_chunk"] = len(sizes), max(sizes, default=1)
    return model, row
