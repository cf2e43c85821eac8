"""Convergence when the training data are damaged. The held-out data stay clean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from hcm.bench import Job, Metrics, Task, measure
from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, as_list, check_flag, check_float, check_int
from hcm.data.generators.hierarchy import Hierarchy
from hcm.data.generators.source import GeneratorData
from hcm.report.blocks import Block, Figure, Table, Text
from hcm.report.curves import draw_curves, plain_ticks, shared_legend
from hcm.report.groups import rows
from hcm.report.style import panels
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell

_SEARCHED = 10_000  # symbols in which the first chunk of two or more is sought
POOLS_SEEDS = True
TITLE = "Noise, and a start in mid-chunk"
_MEASURES = {
    "excess_bits": "Excess bits per symbol",
    "kl": "KL (bits)",
    "recall": "Recall of true chunks",
    "precision": "Precision",
}
_PAIRED = ["variant", "depth", "length", "seed", "graph"]


class Result(TypedDict):
    rows: list[Metrics]
    seeds: dict[str, int]


class Noise:
    """Every condition damages the same sequence. The options are in conf/study/noise.yaml."""

    name, protocol = "noise", 1
    tracks = ("frozen",)
    not_settings = ("data.depth", "data.length", "data.graphs", "study.shares", "study.mid_chunk")

    def __init__(self, *, shares: float | list[float], mid_chunk: bool, kl_sample: int) -> None:
        given = as_list(shares)
        self.shares = sorted({0.0, *(check_float("study.shares", each, 0, 1) for each in given)})
        self.mid_chunk = check_flag("study.mid_chunk", mid_chunk)
        self.kl_sample = check_int("study.kl_sample", kl_sample, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, GeneratorData):
            raise InputError("study=noise needs known chunks: use data=generator")
        conditions = [(share, False) for share in self.shares]
        if self.mid_chunk:
            conditions.append((0.0, True))
        for axes in job.data.replicates():
            for share, mid_chunk in conditions:
                run = partial(self._run, job, axes, share, mid_chunk)
                yield Task(axes | {"noise": share, "mid_chunk": mid_chunk}, run)

    def _run(
        self, job: Job, axes: dict[str, Any], share: float, mid_chunk: bool, key: str
    ) -> Result:
        split, names = job.data.split(axes, job.seed), (axes["depth"], axes["graph"])
        train = split.train[0]
        if mid_chunk:
            if not isinstance(split.truth, Hierarchy):
                raise InputError("these data have no chunks to start in: set study.mid_chunk=false")
            train = from_mid_chunk(split.truth, len(train), split.seeds["train"])
        train = corrupted(train, share, split.alphabet, job.stream("noise", *names))
        split = replace(split, train=[train])
        model, _ = job.fitted(split, *axes.values())
        row = measure(model, split, job.stream("evaluation", *names), kl_sample=self.kl_sample)
        return {"rows": [row], "seeds": split.seeds}


def corrupted(
    seq: Sequence[Symbol], share: float, alphabet: Sequence[Symbol], seed: int
) -> list[Symbol]:
    """Each symbol becomes one of the others with probability `share`.

    With one seed, a larger share or a longer sequence makes the same changes, and more.
    """
    draws = np.random.default_rng(seed).random((len(seq), 2))
    shifts = np.where(draws[:, 0] < share, 1 + draws[:, 1] * (len(alphabet) - 1), 0).astype(int)
    codes = {symbol: code for code, symbol in enumerate(alphabet)}
    moved = (np.array([codes[symbol] for symbol in seq]) + shifts) % len(alphabet)
    return [alphabet[code] for code in moved.tolist()]


def from_mid_chunk(truth: Hierarchy, length: int, seed: int) -> list[Symbol]:
    """The sample with this seed, from the first symbol on that does not begin a chunk."""
    symbols, _, offsets = truth.sample_labelled(length + _SEARCHED, seed=seed)
    if not offsets[:_SEARCHED].any():
        raise InputError("this hierarchy has no chunk to start inside: set study.mid_chunk=false")
    start = int((offsets > 0).argmax())
    return symbols[start : start + length]


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells).sort_values(["mid_chunk", "noise"], kind="stable")
    frame["training data"] = [
        "starts in mid-chunk" if mid_chunk else f"{100 * share:g}% replaced" if share else "clean"
        for share, mid_chunk in zip(frame["noise"], frame["mid_chunk"], strict=True)
    ]
    clean = frame[frame["training data"] == "clean"].set_index(_PAIRED)["excess_bits"]
    frame["cost"] = frame["excess_bits"] - frame.join(clean.rename("clean"), on=_PAIRED)["clean"]
    yield Text(
        "Each condition damages the same training sequences: a share of the symbols is replaced by "
        "others at random, or the sequence starts inside a chunk. Models are scored on clean data, "
        f"from hierarchies of depth {', '.join(map(str, sorted(frame['depth'].unique())))}."
    )
    yield _curves(frame)
    longest = frame[frame["length"] == frame["length"].max()]
    table = pd.DataFrame(
        {
            "model": label,
            "training data": condition,
            "excess bits": plus_minus(own["excess_bits"]),
            "minus clean": "" if condition == "clean" else plus_minus(own["cost"]),
            "KL": plus_minus(own["kl"]),
            "recall": plus_minus(own["recall"], 2),
            "precision": plus_minus(own["precision"], 2),
            "chunks": plus_minus(own["chunks"], 1),
        }
        for label, runs in longest.groupby("variant", sort=False)
        for condition, own in runs.groupby("training data", sort=False)
    )
    caption = (
        f"After {frame['length'].max():,} symbols, with 95% intervals. Differences are paired."
    )
    yield Table("scores", table, caption)


def _curves(frame: pd.DataFrame) -> Figure:
    conditions = list(frame.groupby("training data", sort=False))
    measures = {name: label for name, label in _MEASURES.items() if frame[name].notna().any()}
    width = len(conditions)
    figure, grid = panels(
        len(measures) * width, columns=width, size=(2.2, 2.0), sharex=True, sharey="row"
    )
    for line, (name, label) in enumerate(measures.items()):
        row = grid[line * width : (line + 1) * width]
        log = name in ("excess_bits", "kl") and frame[name].min() > 0
        for axes, (condition, own) in zip(row, conditions, strict=True):
            draw_curves(axes, own, "length", name, log=log)
            axes.set(
                xscale="log", yscale="log" if log else "linear", title="" if line else condition
            )
            plain_ticks(axes.xaxis)
        if log:
            plain_ticks(row[0].yaxis)
        elif name in ("recall", "precision"):
            row[0].set_ylim(0, 1.03)
        row[0].set_ylabel(label)
    for axes in grid[-width:]:
        axes.set_xlabel("Training symbols")
    shared_legend(figure)
    return Figure("noise", figure, "Bands are 95% intervals over hierarchies.")
