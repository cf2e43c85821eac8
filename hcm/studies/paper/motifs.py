"""Section 9: learn on the symbols themselves, or on their projection, and score on new symbols."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from hcm.bench import Job, Task, held_out
from hcm.chunking.motifs import LETTERS, letters_for, project, projected_surprisal
from hcm.core.capabilities import HasChunks, Parses, Predicts, can
from hcm.core.errors import InputError, check_int
from hcm.data.source import HasReading
from hcm.report.blocks import Answer, Block, Figure, Table, Text
from hcm.report.groups import rows
from hcm.report.hierarchy import ChunkRecord, chunk_records, chunk_table
from hcm.report.models import readable
from hcm.report.style import GREY, colour, panels, printable
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.stats.intervals import interval

Sequences = list[list[Any]]
POOLS_SEEDS = True
TITLE = "Motifs"
_SPACES = ("plain", "projected")


class Row(TypedDict):
    test: str
    space: str  # plain or projected
    bits: float
    size: float | None  # of the chunks in the parse


class Result(TypedDict):
    rows: list[Row]
    uniform_bits: float
    motifs: NotRequired[list[ChunkRecord]]  # of the first seed


class Motifs:
    """The options are the keys of conf/study/motifs.yaml. With data=file, only the file counts."""

    name, protocol = "motifs", 1
    tracks = ("frozen",)
    not_settings = ("study.seeds",)

    def __init__(
        self, *, motifs: list[Any], symbols: int, trials: int, test_trials: int, seeds: int
    ) -> None:
        if not (isinstance(motifs, list) and motifs and all(map(str, motifs))):
            raise InputError(f"study.motifs must be a list such as [ABBA,ABAB], not {motifs!r}")
        projected = dict.fromkeys("".join(project(str(motif))) for motif in motifs)
        self.motifs = [LETTERS.encode(motif) for motif in projected]
        needed = max(int(motif.max()) for motif in self.motifs) + 1
        self.symbols = check_int("study.symbols", symbols, needed, 10_000)
        self.trials = check_int("study.trials", trials, 1)
        self.test_trials = check_int("study.test_trials", test_trials, 1)
        self.seeds = check_int("study.seeds", seeds, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        if job.data is None:
            for graph in range(self.seeds):
                yield Task({"graph": graph}, partial(self._generated, job, graph))
        elif isinstance(job.data, HasReading):
            yield Task({}, partial(self._file, job), job.data.reading.inputs)
        else:
            raise InputError("study=motifs takes data=none, to generate its own, or data=file")

    def _generated(self, job: Job, graph: int, key: str) -> Result:
        rng = np.random.default_rng(job.stream("motifs", graph))
        seen, new = np.arange(2 * self.symbols).reshape(2, -1)

        def draw(symbols: np.ndarray, n: int) -> Sequences:
            motifs = [self.motifs[i] for i in rng.integers(len(self.motifs), size=n)]
            return [rng.permutation(symbols)[motif].tolist() for motif in motifs]

        tests = {"seen symbols": draw(seen, self.test_trials)}
        tests["new symbols"] = draw(new, self.test_trials)
        tests["new symbols, shuffled"] = [rng.permutation(t).tolist() for t in tests["new symbols"]]
        return _compare(job, graph, draw(seen, self.trials), tests, range(2 * self.symbols))

    def _file(self, job: Job, key: str) -> Result:
        split = job.data.split({}, job.seed)
        if not split.test:
            raise InputError("study=motifs scores held-out sequences: set data.holdout above 0")
        rng = np.random.default_rng(job.stream("motifs"))
        shuffled = [[seq[i] for i in rng.permutation(len(seq))] for seq in split.test]
        tests = {"held out": split.test, "held out, shuffled": shuffled}
        return _compare(job, 0, split.train, tests, split.alphabet)


@dataclass
class _OnPlainSymbols:
    """Scores plain symbols with a model that was fitted on their projection."""

    model: Any
    alphabet: Sequence[Any]

    def surprisal(self, seq: Sequence[Any]) -> np.ndarray:
        return projected_surprisal(self.model, seq, size=len(self.alphabet))


def _compare(
    job: Job, graph: int, train: Sequences, tests: dict[str, Sequences], alphabet: Sequence[Any]
) -> Result:
    plain, renamed = job.new_model("motifs", graph), job.new_model("motifs", graph)
    job.require(plain, Predicts, "predict_proba")
    letters = letters_for(train)
    job.fit(plain, train, alphabet=alphabet)
    job.fit(renamed, [project(seq) for seq in train], alphabet=letters)
    rows = []
    for name, test in tests.items():
        projected = [project(seq, len(letters)) for seq in test]
        for space, model, own, scored in (
            ("plain", plain, test, plain),
            ("projected", renamed, projected, _OnPlainSymbols(renamed, alphabet)),
        ):
            bits = np.concatenate(held_out(scored, test, alphabet=alphabet).surprisals)
            parsed = sum(len(model.parse(seq)) for seq in own) if can(model, Parses) else None
            size = len(bits) / parsed if parsed else None
            rows.append(Row(test=name, space=space, bits=bits.mean(), size=size))
    result = Result(rows=rows, uniform_bits=np.log2(len(alphabet)))
    if graph == 0 and can(renamed, HasChunks):
        result["motifs"] = chunk_records(renamed.chunks)
    return result


def _answer(frame: pd.DataFrame) -> str:
    sentences: list[str] = []
    for test, own in frame.groupby("test", sort=False):
        bits = own.groupby(["space", "variant"])["bits"].mean()
        plain, projected = (
            f"{bits[space].min():.2f} ({readable(bits[space].idxmin())})" for space in _SPACES
        )
        sentences.append(
            f"On {test}, they are {projected} and {plain}."
            if sentences
            else f"On {test}, the fewest bits a symbol are {projected} if symbols are renamed by "
            f"their first appearance, and {plain} if not."
        )
    return " ".join(sentences)


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    yield Answer(_answer(frame))
    text = (
        "Each model is fitted twice: on the plain symbols, and on their projection, in which the "
        "symbols of each sequence are renamed A, B, C, ... by first appearance. Both are scored on "
        "the plain symbols, so a projected model also pays for saying which symbol is new. "
        "Shuffling a sequence keeps its symbols and destroys its motif."
    )
    if "graph" in frame:
        motifs = ", ".join(map(str, cells[0].settings["study.motifs"]))
        text += f" The motifs are {motifs}. New symbols never occur in training."
    yield Text(text)
    yield _bars(frame, cells[0].result["uniform_bits"])
    lines = []
    for (label, test), own in frame.groupby(["variant", "test"], sort=False):
        plain, projected = (own[own["space"] == space].reset_index() for space in _SPACES)
        lines.append(
            {
                "model": label,
                "test": test,
                "bits, plain": plus_minus(plain["bits"], 2),
                "bits, projected": plus_minus(projected["bits"], 2),
                "saved by projection": plus_minus(plain["bits"] - projected["bits"], 2),
                "chunk size, plain": plus_minus(plain["size"], 2),
                "chunk size, projected": plus_minus(projected["size"], 2),
            }
        )
    yield Table("scores", pd.DataFrame(lines), "Per symbol, with 95% intervals over seeds.")
    for cell in cells:
        if cell.seed == cells[0].seed and "motifs" in cell.result:
            table = (
                chunk_table(cell.result["motifs"])
                .query("count > 0")
                .rename(columns={"chunk": "motif"})
            )
            table.insert(0, "model", cell.label)
            caption = f"The motifs of {readable(cell.label)} that cover most of its training data."
            yield Table(f"found_{cell.label}", table, caption, "motifs_found.csv", shown=6)


def _bars(frame: pd.DataFrame, uniform: float) -> Figure:
    labels, tests = list(frame["variant"].unique()), list(frame.groupby("test", sort=False))
    figure, row = panels(len(tests), size=(3.4, 0.55 * len(labels) + 0.7), sharex=True, sharey=True)
    for axes, (test, own) in zip(row, tests, strict=True):
        for (label, space), runs in own.groupby(["variant", "space"], sort=False):
            place = labels.index(label) + 0.38 * _SPACES.index(space) - 0.19
            mean, low, high = interval(runs["bits"])
            fill = colour(label) if space == "projected" else "white"
            axes.barh(place, mean, 0.34, facecolor=fill, edgecolor=colour(label))
            axes.hlines(place, low, high, color="black", linewidth=1)
        axes.axvline(uniform, color=GREY, linewidth=0.8)
        axes.set(title=test.capitalize(), xlabel="Held-out bits per symbol")
    row[0].set_yticks(range(len(labels)), [printable(readable(label), 30) for label in labels])
    row[0].invert_yaxis()
    caption = "Open bars are plain, filled bars projected. The grey line is a uniform guess."
    return Figure("motifs", figure, caption)
