"""PAutomaC: each model's gap to the best possible score."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Figure, Table, Text
from hcm.report.groups import rows
from hcm.results.cell import Cell
from hcm.stats.bootstrap import geometric_mean
from hcm.studies.prediction.automata.result import Result
from hcm.studies.prediction.suite.control import LEARNER, control_of
from hcm.studies.prediction.suite.figures import heat_map
from hcm.studies.prediction.suite.ranking import (
    against_the_first,
    rank,
    reference_label,
    with_interval,
)

TITLE = "Automata (PAutomaC)"
_LEAST_GAP = 1e-9  # stands for none at all, in logarithms and ratios


def _what_chunks_add(frame: pd.DataFrame, gaps: pd.DataFrame) -> Iterator[Text]:
    for label in frame.loc[frame["model"] == LEARNER, "variant"].unique():
        if control := control_of(label, gaps.index):
            ratios = (gaps.loc[label] / gaps.loc[control]).dropna()
            yield Text(
                f"What chunks add: {label} has a smaller gap than {control}, the same predictor "
                f"without chunks, on {(ratios < 1).sum()} of {len(ratios)} problems. The ratio of "
                f"their gaps is {with_interval(geometric_mean(ratios), '.2f')}."
            )


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    gaps = frame.pivot(index="variant", columns="problem", values="gap").clip(lower=_LEAST_GAP)
    ranking = rank(gaps, None)
    gaps = gaps.loc[ranking.index]
    yield Text(
        "The score is a model's perplexity on the test strings, weighted by their true "
        "probabilities. The gap is that minus the true machine's own score, so 0 is perfect. "
        "Data: Verwer, Eyraud and de la Higuera (2012), for academic research only."
    )
    table = pd.DataFrame(
        {
            "rank": ranking["rank"],
            "model": ranking.index,
            "gap": [
                with_interval(own, ".3g") for own in ranking[["mean", "low", "high"]].to_numpy()
            ],
            "gap ÷ the first's": against_the_first(gaps, ranking),
            "problems": ranking["count"],
            "fit (CPU s)": frame.groupby("variant")["fit_cpu_seconds"].mean().round(1),
        },
        index=ranking.index,
    )
    caption = "Geometric means over problems, with 95% intervals. The ratio's is paired."
    yield Table("ranking", table, caption)
    yield from _what_chunks_add(frame, gaps)
    best = frame.groupby("problem")["best"].first().map("{:.3f}".format)
    table = pd.concat([best.rename("best possible score"), gaps.T], axis="columns")
    yield Table("gaps", table.reset_index(), "The gap on each problem.")
    if len(gaps) > 1 and (reference := reference_label(frame)):
        ratios = (gaps / gaps.loc[reference]).rename_axis(columns="Problem")
        drawing = heat_map(ratios, f"Gap ÷ {reference}'s", span=10)
        yield Figure("automata", drawing, "Blue is better, and a problem's best is bold.")
