"""The suite: who wins where, at what cost, and from how little data."""

from collections.abc import Iterator

import pandas as pd

from hcm.data.catalogue import ENTRIES
from hcm.data.catalogue.overlap import STRETCH
from hcm.report.blocks import Block, Figure, Heading, Points, Table, Text
from hcm.report.groups import rows
from hcm.results.cell import Cell
from hcm.studies.prediction.suite import figures
from hcm.studies.prediction.suite.control import what_chunks_add
from hcm.studies.prediction.suite.ranking import (
    REFERENCE,
    against_the_first,
    rank,
    reference_label,
    with_interval,
)
from hcm.studies.prediction.suite.result import LEAST_BITS, Result

TITLE = "The suite of data sets"


def _current(cells: list[Cell[Result]]) -> list[Cell[Result]]:
    """The cells of each data set's newest version, in the catalogue's order."""
    newest = pd.DataFrame([cell.axes for cell in cells]).groupby("dataset")["version"].max()
    places = {name: at for at, name in enumerate(ENTRIES)}
    kept = [cell for cell in cells if cell.axes["version"] == newest[cell.axes["dataset"]]]
    return sorted(kept, key=lambda cell: places.get(cell.axes["dataset"], len(places)))


def _by_model(frame: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    """A row per model and a column per data set."""
    wide = frame.assign(value=values).pivot(index="variant", columns="dataset", values="value")
    return wide.loc[frame["variant"].unique(), frame["dataset"].unique()]


def _ranking(frame: pd.DataFrame) -> Iterator[Block]:
    bits, reference = _by_model(frame, frame["bits"].clip(LEAST_BITS)), reference_label(frame)
    ranking = rank(bits, reference)
    measure = f"bits ÷ {reference}'s" if reference else "bits per symbol"
    models = frame.groupby("variant")
    seconds = (models["fit_cpu_seconds"].mean() + models["score_cpu_seconds"].mean()).clip(1e-3)
    parameters = models["parameters"].median().round()
    table = pd.DataFrame(
        {
            "rank": ranking["rank"],
            "model": ranking.index,
            measure: [with_interval(own) for own in ranking[["mean", "low", "high"]].to_numpy()],
            "bits ÷ the first's": against_the_first(bits, ranking),
            "data sets": ranking["count"],
            "wins": (bits == bits.min()).sum(axis="columns"),
            "CPU s": seconds.map(lambda value: float(f"{value:.2g}")),
            "parameters": parameters,
        },
        index=ranking.index,
    )
    caption = (
        "Geometric means over data sets, with paired 95% intervals. Lower is better. A model that "
        "lacks a data set has no rank. CPU time is the mean to fit and score one data set, and "
        "size is the median."
    )
    if reference is None:
        yield Text(f"Run model={REFERENCE} too, to get the ratios to it and their heat map.")
    yield Table("ranking", table, caption)
    numbers = ranking.assign(measure=measure).reset_index()
    yield Table("ranking_numbers", numbers, "The means as numbers:", "suite_ranking.csv", shown=0)
    if len(bits) == 1:
        return
    label = measure.capitalize()
    if reference is not None:
        ratios = (bits / bits.loc[reference]).loc[ranking.index].rename_axis(columns=None)
        caption = "Blue is better than the n-gram model, and a data set's best is bold."
        yield Figure("suite_heat_map", figures.heat_map(ratios, label), caption)
    ranked = ranking.dropna(subset="rank")
    if len(ranked):
        costs = {"CPU seconds to fit and score a data set": seconds}
        if (parameters[ranked.index] > 0).any():
            costs["Parameters"] = parameters
        caption = "The ranking's means and intervals against cost. Lower left is better."
        yield Figure("suite_cost", figures.against_cost(ranked, costs, label), caption)


def _bits(frame: pd.DataFrame) -> Iterator[Block]:
    table = _by_model(frame, frame["bits"].map("{:.3f}".format)).fillna("")
    yield Table("bits", table.rename_axis("model").reset_index(), "Held-out bits per symbol.")
    caption = (
        "One fit of each model. The 95% intervals come from drawing the test's sequences or blocks "
        "again. All models share the test, so their differences are surer than these bars suggest."
    )
    yield Points([{f"{own.dataset}/bits": own.bits} for own in frame.itertuples()])
    yield Figure("suite_bits", figures.intervals(frame), caption)


def _datasets(cells: list[Cell[Result]]) -> Table:
    found = {}
    for cell in cells:
        name, result = cell.axes["dataset"], cell.result
        found[name] = {
            "data set": name,
            "domain": ENTRIES[name].domain if name in ENTRIES else "",
            "training": f"{result['rows'][0]['train_symbols']:,}",
            "test": f"{result['rows'][0]['test_symbols']:,}",
            "drawn as": f"{len(result['blocks']['bits']):,} {result['blocks']['kind']}",
            "alphabet": f"{result['alphabet']:,}",
            **{share: f"{value:.1%}" for share, value in result["overlap"].items()},
            "credit": f"{ENTRIES[name].credit}; {ENTRIES[name].terms}" if name in ENTRIES else "",
        }
    caption = (
        "Sizes in symbols; study.symbols=null lifts the caps. Of the test's symbols, the copied "
        "lie in a sequence that training has whole, the repeated lie in a stretch of "
        f"{STRETCH} that it has, and the unseen are not in it at all."
    )
    return Table("datasets", pd.DataFrame(found.values()), caption, "suite_datasets.csv")


def _curves(whole: pd.DataFrame, shorter: pd.DataFrame) -> Iterator[Block]:
    points = pd.concat([shorter.drop(columns="curve"), whole], ignore_index=True)
    points = points.merge(shorter[["variant", "dataset"]].drop_duplicates())
    points = points.sort_values("train_symbols", kind="stable")
    yield Heading("Learning curves")
    caption = (
        "Each point is a fit on the end of the training data, scored on the same test. Models with "
        "short-term memory, such as ppm and hcm_compressive, also learn from the sequence that "
        "they are reading; +short_term_memory=false turns that off."
    )
    yield Figure("suite_curves", figures.learning_curves(points), caption)
    yield Table("curves", points, "Their numbers:", "suite_curves.csv", shown=0)
    yield Points(
        [{"length": at.train_symbols, f"{at.dataset}/curve": at.bits} for at in points.itertuples()]
    )


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    cells = _current(cells)
    whole = [cell for cell in cells if "rows" in cell.result]
    frame, shorter = rows(whole), rows(cells, "curve")
    if whole:
        yield from _ranking(frame)
        yield Heading("Each data set")
        yield _datasets(whole)
        yield from _bits(frame)
        yield from what_chunks_add(whole)
    if len(shorter):
        yield from _curves(frame, shorter)
