"""Held-out bits per symbol and fit time on birdsong and text."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hcm.bench.job import Job, Task
from hcm.bench.metrics import score
from hcm.core.capabilities import HasChunks, Predicts, can
from hcm.core.errors import InputError, check_choice, check_float, check_int
from hcm.data.catalogue import corpora
from hcm.data.catalogue.public import fetch
from hcm.data.files.text import read_text
from hcm.data.source import HasReading, Split
from hcm.report.hierarchy import chunk_records
from hcm.studies.prediction.real.result import Result
from hcm.studies.prediction.suite.scoring import block_bits

_LETTERS = 50_000  # few enough for the networks to be trained in full in half a minute


def _songs(path: Path) -> str:
    return "".join(read_text(path).split())


def _distinct_songs(path: Path) -> str:
    return "".join(dict.fromkeys(read_text(path).split()))


def _story(path: Path) -> str:
    """The letters from the first line of chapter 1 on."""
    prose = read_text(path)
    clauses = corpora.clauses(prose[prose.index("Call me Ishmael") :])
    return "".join(map("".join, clauses))[:_LETTERS]


_DATA: dict[str, tuple[str, Callable[[Path], str]]] = {
    "birdsong": (corpora.BIRDSONG, _songs),
    "birdsong_distinct": (corpora.BIRDSONG, _distinct_songs),
    "moby_dick": (corpora.MOBY_DICK, _story),
}


class Real:
    """Each data set is one sequence, whose end is held out.

    The options are the keys of conf/study/real.yaml.
    """

    name, protocol = "real", 1
    not_settings = ("study.datasets",)

    def __init__(self, *, datasets: Sequence[str], symbols: int | None, holdout: float) -> None:
        names = datasets if isinstance(datasets, list) and datasets else [datasets]
        self.datasets = [check_choice("study.datasets", name, _DATA) for name in names]
        self.symbols = None if symbols is None else check_int("study.symbols", symbols, 10)
        self.holdout = check_float("study.holdout", holdout, 0.05, 0.9)

    def tasks(self, job: Job) -> Iterator[Task]:
        if job.data is not None:
            has_test = isinstance(job.data, HasReading) and job.data.holdout > 0
            if not has_test:
                raise InputError("study=real takes no data, or data=file with data.holdout above 0")
            split = partial(job.data.split, {}, job.seed)
            yield Task({"dataset": "file"}, partial(self._run, job, split), job.data.inputs())
            return
        for name in self.datasets:  # their hashes are pinned, so they need no fingerprints
            split = partial(self._split, name, fetch(_DATA[name][0]))
            yield Task({"dataset": name}, partial(self._run, job, split))

    def _split(self, name: str, path: Path) -> Split:
        symbols: list[Any] = list(_DATA[name][1](path)[: self.symbols])
        cut = len(symbols) - max(round(len(symbols) * self.holdout), 1)
        train, test = [symbols[:cut]], [symbols[cut:]]
        return Split(axes={}, train=train, test=test, alphabet=sorted(set(symbols)))

    def _run(self, job: Job, read: Callable[[], Split], key: str) -> Result:
        split, model = read(), job.new_model("real")
        job.require(model, Predicts)
        fitting = job.fit(model, split.train, alphabet=split.alphabet)
        scores: dict[str, Any] = {**score(model, split, job.stream("evaluation")), **fitting}
        columns = ("bits", "chunks", "length", "fit_seconds", "fit_cpu_seconds")
        return {
            "rows": [{name: scores[name] for name in columns}],
            "held_out": sum(map(len, split.test)),
            "chunks": chunk_records(model.chunks) if can(model, HasChunks) else None,
            "blocks": block_bits(model, split.test),
        }
