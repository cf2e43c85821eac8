"""The PAutomaC competition: probabilities of strings from automata and hidden Markov models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from hcm.bench import Job, Task
from hcm.core.capabilities import HasSize, can
from hcm.core.errors import InputError, as_list, check_int
from hcm.core.tracks import TRACKS
from hcm.data.catalogue import pautomac
from hcm.report.blocks import Block, Figure, Table, Text
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.wording import counted, with_interval
from hcm.results.cell import Cell
from hcm.studies.prediction.ranking import (
    by_model,
    leader,
    ngram_label,
    rank,
    ratio,
    shown,
    standing,
)
from hcm.studies.prediction.suite.control import controls
from hcm.studies.prediction.suite.figures import ratio_map

TITLE = "Automata (PAutomaC)"
POOLS_SEEDS = True


class Row(TypedDict):
    score: float
    best: float  # the true machine's own score
    gap: float
    fit_cpu_seconds: float
    validation_bits: float | None  # of networks
    parameters: int | None
    train_strings: int


class Result(TypedDict):
    rows: list[Row]


def perplexity(solution: np.ndarray, bits: np.ndarray) -> float:
    """2^(−Σ p log2 q), where `bits` is a model's surprisal at each whole test string.

    The truth's p and the model's q are each normalised over the test strings. That is done in
    logarithms, as a long string's probability can be too small for a float.
    """
    log_q = log_softmax(-np.log(2) * bits)
    return float(np.exp(-np.dot(solution / solution.sum(), log_q)))


def best_possible(solution: np.ndarray) -> float:
    """The score of the true probabilities, which no model can beat."""
    return perplexity(solution, -np.log2(solution))


class Automata:
    """The options are the keys of conf/study/automata.yaml."""

    name, protocol = "automata", 1
    tracks = TRACKS
    not_settings = ("study.problems",)

    def __init__(
        self,
        *,
        problems: Sequence[int] | int | str = (1, 7, 14, 24, 26, 29, 38, 43),
        strings: int | None = None,
    ) -> None:
        if problems == "all":
            problems = pautomac.PROBLEMS
        chosen = as_list(problems) or [problems]
        self.problems = sorted({pautomac.check_problem("study.problems", n) for n in chosen})
        self.strings = None if strings is None else check_int("study.strings", strings, 10)

    def tasks(self, job: Job) -> Iterator[Task]:
        if job.data is not None:
            raise InputError("study=automata brings its own data: add data=none")
        for number in self.problems:  # their hashes are pinned, so they need no fingerprints
            yield Task({"problem": number}, partial(self._run, job, number), seeded_data=False)

    def _run(self, job: Job, number: int, key: str) -> Result:
        problem = pautomac.problem(number)
        split = replace(problem.split, train=problem.split.train[: self.strings])
        model, fitting = job.fitted(split, "automata", number)
        bits = np.array([each.sum(dtype=float) for each in job.held_out(model, split).surprisals])
        score, best = perplexity(problem.solution, bits), best_possible(problem.solution)
        return {
            "rows": [
                {
                    "score": score,
                    "best": best,
                    "gap": score - best,
                    "fit_cpu_seconds": fitting["fit_cpu_seconds"],
                    "validation_bits": fitting["validation_bits"],
                    "parameters": model.n_parameters if can(model, HasSize) else None,
                    "train_strings": len(split.train),
                }
            ]
        }


def answer(cells: list[Cell[Result]]) -> str:
    frame = rows(cells)
    verdicts = rank(by_model(frame, "gap", "problem"), None)["verdict"]
    problems = counted(frame["problem"].nunique(), "problem")
    return f"In the {cells[0].track} track, on {problems}, {leader(verdicts)}.{standing(verdicts)}"


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    models = by_model(frame, "gap", "problem")
    ranking = rank(models, None)
    yield Text(
        "The score is a model's perplexity on the test strings, weighted by their true "
        "probabilities. The gap is that minus the true machine's own score, so 0 is perfect. "
        "Data: Verwer, Eyraud and de la Higuera (2012), for academic research only."
    )
    table = shown(ranking, "gap", ".3g")
    table["fit (CPU s)"] = frame.groupby("variant")["fit_cpu_seconds"].mean().round(1)
    caption = (
        "Geometric means over problems. The 95% intervals include the spread between seeds. A "
        "model ties with the best if the paired interval of their ratio includes 1."
    )
    yield Table("automata_ranking", table, caption, latex=True)
    for label, control in controls(models).items():
        yield Text(
            f"What chunks add: the ratio of the gap of {readable(label)} to that of "
            f"{readable(control)} is {with_interval(ratio(models[label], models[control]), '.2f')}."
        )
    gaps = np.exp(pd.DataFrame({label: models[label].logs for label in ranking.index}))
    best = frame.groupby("problem")["best"].first().map("{:.3f}".format)
    table = pd.concat(
        [best.rename("best possible score"), gaps.rename(columns=readable)], axis="columns"
    )
    yield Table("gaps", table.reset_index(), "The gap on each problem.")
    if len(models) > 1 and (ngram := ngram_label(frame)):
        drawing = ratio_map(gaps.T / gaps[ngram], "Gap ÷ the n-gram's", span=10)
        yield Figure("automata", drawing, "Blue is better, and a problem's best is bold.")
