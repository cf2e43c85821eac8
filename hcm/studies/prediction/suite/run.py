"""One fit of a model on each public data set, and on shorter parts of a few of them."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NotRequired, TypedDict

from hcm.bench import Blocks, Job, Task, oracle
from hcm.core.capabilities import HasChunks, HasSize, can
from hcm.core.errors import InputError, as_list, check_choice, check_flag, check_int
from hcm.core.tracks import TRACKS
from hcm.data.catalogue import ENTRIES, load
from hcm.data.catalogue.overlap import Overlap, overlap
from hcm.data.catalogue.source import PublicData, capped, last_symbols
from hcm.data.source import HasReading, SequenceSource, Split, split_of
from hcm.report.hierarchy import chunk_records, chunk_table
from hcm.stats.bootstrap import ratio_of_sums

CURVES = ("birdsong", "jigs", "moby_dick")  # the data sets that get a learning curve by default
_COMMONEST = 8  # chunks that a cell keeps
log = logging.getLogger(__name__)


class Row(TypedDict):
    bits: float  # per held-out symbol
    bits_low: float | None  # its 95% interval, unless the test is a single symbol
    bits_high: float | None
    fit_cpu_seconds: float
    score_cpu_seconds: float
    validation_bits: float | None  # of networks
    parameters: int | None
    train_symbols: int
    test_symbols: int


class Result(TypedDict):
    """A point of a learning curve has `curve`, and any other cell has the rest."""

    curve: NotRequired[list[Row]]
    rows: NotRequired[list[Row]]
    blocks: NotRequired[Blocks]
    alphabet: NotRequired[int]
    overlap: NotRequired[Overlap]
    commonest: NotRequired[list[str]]  # chunks, each with the share of training that it covers


def _names(setting: str, value: Any) -> list[str]:
    return [
        check_choice(setting, name, ENTRIES) for name in dict.fromkeys(map(str, as_list(value)))
    ]


class Suite:
    """The options are the keys of conf/study/suite.yaml."""

    name, protocol = "suite", 1
    tracks = TRACKS
    not_settings = (
        *("study.datasets", "study.default_datasets", "study.curves", "study.lengths"),
        "study.skip_missing",
    )

    def __init__(
        self,
        *,
        datasets: Sequence[str] | None = None,
        default_datasets: Sequence[str] | None = None,
        symbols: int | None = 20_000,
        curves: Sequence[str] | None = CURVES,
        lengths: Sequence[int] | None = (300, 1000, 5000),
        skip_missing: bool = False,
    ) -> None:
        self.datasets = _names("study.datasets", datasets)
        self.default_datasets = _names("study.default_datasets", default_datasets)
        self.symbols = None if symbols is None else check_int("study.symbols", symbols, 100)
        self.curves = _names("study.curves", curves)
        self.lengths = sorted({check_int("study.lengths", n, 10) for n in as_list(lengths)})
        self.skip_missing = check_flag("study.skip_missing", skip_missing)

    def tasks(self, job: Job) -> Iterator[Task]:
        if job.data is not None:
            name, split = self._given(job)
            yield from self._tasks(job, name, lambda: split, with_curve=True)
            if job.model_factory.func is oracle:  # public data have no truth
                return
        for name in self._public(job):
            read = cache(partial(load, name, symbols=self.symbols))
            if self.skip_missing:
                try:
                    read()
                except InputError as error:
                    log.warning("The suite leaves out %s: %s", name, error)
                    continue
            yield from self._tasks(job, name, read, with_curve=name in self.curves)

    def _public(self, job: Job) -> list[str]:
        if job.data is None:
            suite = [name for name, entry in ENTRIES.items() if entry.in_suite]
            return self.datasets or self.default_datasets or suite
        given = job.data.name if isinstance(job.data, PublicData) else None
        return [name for name in self.datasets if name != given]

    def _given(self, job: Job) -> tuple[str, Split]:
        """What `data=` names. Of a generator's sweep, that is the last replicate."""
        if not isinstance(job.data, SequenceSource):
            raise InputError("study=suite takes no data, or sequences such as data=file")
        split = split_of(job.data, job.data.replicates()[-1], job.seed)
        if not split.test:
            raise InputError("study=suite needs held-out data: set data.holdout above 0")
        if isinstance(job.data, PublicData):
            name = job.data.name
        else:
            name = "file" if isinstance(job.data, HasReading) else "generated"
        return name, capped(split, self.symbols)

    def _tasks(
        self, job: Job, name: str, read: Callable[[], Split], *, with_curve: bool
    ) -> Iterator[Task]:
        # Cells with other inputs would be reported apart, so an entry's version is an axis.
        axes = {"dataset": name, "version": ENTRIES[name].version if name in ENTRIES else 1}
        inputs = {} if job.data is None else job.data.inputs()
        task = partial(Task, inputs=inputs, seeded_data=name == "generated")
        yield task(axes, partial(_whole, job, name, read))
        for length in self.lengths:
            if with_curve and (self.symbols is None or length < self.symbols):
                point = partial(_point, job, name, read, length)
                yield task(axes | {"curve": length}, point)


def _whole(job: Job, name: str, read: Callable[[], Split], key: str) -> Result:
    split = read()
    model, row, blocks = _fit_and_score(job, name, split)
    result = Result(rows=[row], blocks=blocks, alphabet=len(split.alphabet), overlap=overlap(split))
    if can(model, HasChunks):
        best = chunk_table(chunk_records(model.chunks)).query("length > 1").head(_COMMONEST)
        result["commonest"] = [f"{at.chunk} ({at.coverage:.1%})" for at in best.itertuples()]
    return result


def _point(job: Job, name: str, read: Callable[[], Split], length: int, key: str) -> Result:
    """The test and the alphabet stay the same along a curve."""
    split = read()
    if length >= sum(map(len, split.train)):
        return {"curve": []}
    shorter = replace(split, train=last_symbols(split.train, length))
    return {"curve": [_fit_and_score(job, name, shorter)[1]]}


def _fit_and_score(job: Job, name: str, split: Split) -> tuple[Any, Row, Blocks]:
    model, fitting = job.fitted(split, "suite", name)
    scored = job.held_out(model, split)
    blocks = scored.blocks()
    bits, low, high = ratio_of_sums(blocks["bits"], blocks["symbols"])
    row: Row = {
        "bits": bits,
        "bits_low": None if math.isnan(low) else low,
        "bits_high": None if math.isnan(high) else high,
        "fit_cpu_seconds": fitting["fit_cpu_seconds"],
        "score_cpu_seconds": scored.cpu_seconds,
        "validation_bits": fitting["validation_bits"],
        "parameters": model.n_parameters if can(model, HasSize) else None,
        "train_symbols": sum(map(len, split.train)),
        "test_symbols": sum(blocks["symbols"]),
    }
    return model, row, blocks
