"""One fit of a model on each public data set, and on shorter parts of a few of them."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from hcm.bench.compiling import compile_time
from hcm.bench.job import Job, Task, oracle
from hcm.core.capabilities import HasSize, Predicts, can
from hcm.core.errors import InputError, check_choice, check_flag, check_int
from hcm.data.catalogue import ENTRIES, load
from hcm.data.catalogue.overlap import overlap
from hcm.data.catalogue.source import PublicData, capped, last_symbols
from hcm.data.source import HasReading, SequenceSource, Split, split_of
from hcm.stats.bootstrap import ratio_of_sums
from hcm.studies.prediction.suite.result import CURVES, LEAST_BITS, Blocks, Result, Row
from hcm.studies.prediction.suite.scoring import block_bits

log = logging.getLogger(__name__)


def _listed(value: Any) -> list[Any]:
    """A setting that is a list, one value or null, as a list without repeats."""
    if isinstance(value, list | tuple):
        return [each for at, each in enumerate(value) if each not in value[:at]]
    return [] if value is None else [value]


def _names(setting: str, value: Any) -> list[str]:
    return [check_choice(setting, name, ENTRIES) for name in _listed(value)]


class Suite:
    """The options are the keys of conf/study/suite.yaml."""

    name, protocol = "suite", 1
    not_settings = ("study.datasets", "study.curves", "study.lengths", "study.skip_missing")

    def __init__(
        self,
        *,
        datasets: Sequence[str] | None = None,
        symbols: int | None = 20_000,
        curves: Sequence[str] | None = CURVES,
        lengths: Sequence[int] | None = (300, 1000, 5000),
        skip_missing: bool = False,
    ) -> None:
        self.datasets = _names("study.datasets", datasets)
        self.symbols = None if symbols is None else check_int("study.symbols", symbols, 100)
        self.curves = _names("study.curves", curves)
        self.lengths = [check_int("study.lengths", length, 10) for length in _listed(lengths)]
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
            return self.datasets or [name for name, entry in ENTRIES.items() if entry.in_suite]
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
        yield Task(axes, partial(_whole, job, name, read), inputs)
        for length in self.lengths:
            if with_curve and (self.symbols is None or length < self.symbols):
                point = partial(_point, job, name, read, length)
                yield Task(axes | {"curve": length}, point, inputs)


def _whole(job: Job, name: str, read: Callable[[], Split], key: str) -> Result:
    split = read()
    row, blocks = _fit_and_score(job, name, split)
    return {
        "rows": [row],
        "blocks": blocks,
        "alphabet": len(split.alphabet),
        "overlap": overlap(split),
    }


def _point(job: Job, name: str, read: Callable[[], Split], length: int, key: str) -> Result:
    """The test and the alphabet stay the same along a curve."""
    split = read()
    if length >= sum(map(len, split.train)):
        return {"curve": []}
    shorter = replace(split, train=last_symbols(split.train, length))
    return {"curve": [_fit_and_score(job, name, shorter)[0]]}


def _fit_and_score(job: Job, name: str, split: Split) -> tuple[Row, Blocks]:
    model = job.new_model("suite", name, truth=split.truth)
    job.require(model, Predicts)
    fitting = job.fit(model, split.train, alphabet=split.alphabet)
    start = time.process_time()
    with compile_time() as compiling:
        blocks = block_bits(model, split.test)
    score_seconds = max(time.process_time() - start - compiling.cpu_seconds, 0.0)
    bits, low, high = ratio_of_sums(blocks["bits"], blocks["symbols"])
    row: Row = {
        "bits": bits,
        "bits_low": None if math.isnan(low) else low,
        "bits_high": None if math.isnan(high) else high,
        "log_bits": math.log(max(bits, LEAST_BITS)),
        "fit_cpu_seconds": fitting["fit_cpu_seconds"],
        "score_cpu_seconds": score_seconds,
        "validation_bits": fitting["validation_bits"],
        "parameters": model.n_parameters if can(model, HasSize) else None,
        "train_symbols": sum(map(len, split.train)),
        "test_symbols": sum(blocks["symbols"]),
    }
    return row, blocks
