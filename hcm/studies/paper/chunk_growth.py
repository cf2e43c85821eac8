"""Figure 3b and c: mean chunk size over training, on the sequence that people were shown."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypedDict

import numpy as np
import pandas as pd

from hcm.bench import Job, Task, held_out
from hcm.core.capabilities import Parses, can
from hcm.core.errors import InputError, check_int
from hcm.data.generators.hierarchy import Hierarchy
from hcm.report.blocks import Block, Figure, Table, Text
from hcm.report.curves import draw_curves, shared_legend
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.style import GREY, colour, panels, printable
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.stats.association import slope
from hcm.stats.intervals import interval
from hcm.stats.mixture import inside_chunk

POOLS_SEEDS = True
TITLE = "Chunk growth"
_SIZES = {"size": "Read off the surprisal", "own_size": "The model's own parse"}


class Row(TypedDict):
    length: int
    own_size: float | None  # of the chunks in the model's own parse
    bits: float
    size: float  # of the chunks that are read off its surprisal


class Result(TypedDict):
    rows: list[Row]
    true_size: float


def mean_size(inside: np.ndarray) -> float:
    """Symbols per chunk. The first symbol begins one, whatever its surprisal."""
    return len(inside) / (1 + np.count_nonzero(~inside[1:]))


class ChunkGrowth:
    """Fits afresh on ever longer prefixes, so that batch and online learners are treated alike.

    The options are the keys of conf/study/chunk_growth.yaml.
    """

    name, protocol = "chunk_growth", 1
    tracks = ("frozen",)
    not_settings = ("data", "study.graphs")

    def __init__(
        self, *, chunks: Sequence[str], lengths: Sequence[int], test_length: int, graphs: int
    ) -> None:
        if not (isinstance(chunks, list) and isinstance(lengths, list) and chunks and lengths):
            raise InputError("study.chunks and study.lengths must be lists, such as [ABC,D]")
        self.truth = Hierarchy.from_chunks(dict.fromkeys(map(str, chunks), 1))
        self.lengths = sorted({check_int("study.lengths", length, 1) for length in lengths})
        self.test_length = check_int("study.test_length", test_length, 2)
        self.graphs = check_int("data.graphs", graphs, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        for graph in range(self.graphs):
            yield Task({"graph": graph}, partial(self._run, job, graph))

    def _run(self, job: Job, graph: int, key: str) -> Result:
        train = self.truth.sample(self.lengths[-1], seed=job.stream("growth train", graph))
        test = self.truth.sample(self.test_length, seed=job.stream("growth test", graph))
        own_sizes, surprisals = [], []
        for length in self.lengths:
            model = job.new_model("growth", graph, truth=self.truth)
            job.fit(model, train[:length], alphabet=self.truth.alphabet)
            surprisals.append(held_out(model, [test], alphabet=self.truth.alphabet).surprisals[0])
            own_sizes.append(len(test) / len(model.parse(test)) if can(model, Parses) else None)
        # One mixture for the whole of training, as for a person's reaction times.
        inside = inside_chunk(np.concatenate(surprisals)).reshape(len(self.lengths), -1)
        stages = zip(self.lengths, own_sizes, surprisals, inside, strict=True)
        return Result(
            rows=[
                Row(length=length, own_size=own, bits=bits.mean(), size=mean_size(goes_on))
                for length, own, bits, goes_on in stages
            ],
            true_size=sum(len(chunk) * chunk.probability for chunk in self.truth.chunks),
        )


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    rates = pd.DataFrame(
        {"variant": label, **{size: 100 * slope(run["length"], run[size]) for size in _SIZES}}
        for (label, *_), run in frame.groupby(["variant", "seed", "graph"], sort=False)
    )
    yield Text(
        f"The chunks {', '.join(cells[0].settings['study.chunks'])} follow each other at random, "
        f"so the true mean size is {cells[0].result['true_size']:.3g}. One rule reads chunks off "
        "every model: a symbol continues a chunk if its surprisal lies in the lowest of three "
        "Gaussian components. Bands are 95% intervals over sequences."
    )
    figure, row = panels(3, size=(3.4, 3.0))
    for axes, (size, title) in zip(row, _SIZES.items(), strict=False):
        draw_curves(axes, frame, "length", size)
        axes.axhline(cells[0].result["true_size"], color=GREY, linewidth=0.8, zorder=0)
        axes.set(
            title=title, xlabel="Training length (symbols)", ylabel="Mean chunk size (symbols)"
        )
    for place, (label, own) in enumerate(rates.groupby("variant", sort=False)):
        mean, low, high = interval(own["size"])
        row[2].barh(place, mean, color=colour(label))
        row[2].hlines(place, low, high, color="black", linewidth=1)
    labels = [printable(readable(label), 24) for label in rates.variant.unique()]
    row[2].set_yticks(range(len(labels)), labels)
    row[2].set(title="Rate of growth", xlabel="Size gained per 100 symbols")
    row[2].invert_yaxis()
    shared_legend(figure)
    yield Figure("chunk_growth", figure, "The grey line is the true mean size.")
    last = frame[frame["length"] == frame["length"].max()].groupby("variant", sort=False)
    slopes = rates.groupby("variant", sort=False)
    table = pd.DataFrame(
        {
            "final size": last["size"].apply(plus_minus, 2),
            "growth per 100": slopes["size"].apply(plus_minus),
            "final size, own parse": last["own_size"].apply(plus_minus, 2),
            "growth per 100, own parse": slopes["own_size"].apply(plus_minus),
        }
    )
    caption = "Growth is the least-squares slope, so a model that learns at once shows little."
    yield Table("growth", table.rename_axis("model").reset_index(), caption)
