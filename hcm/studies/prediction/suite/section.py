"""The suite: who wins where, in each track, at what cost, and from how little data."""

from collections.abc import Iterator, Sequence

import pandas as pd

from hcm.core.tracks import TRACKS
from hcm.data.catalogue import ENTRIES
from hcm.data.catalogue.overlap import STRETCH
from hcm.report.blocks import Answer, Block, Figure, Heading, Points, Table, Text
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.wording import counted
from hcm.results.cell import Cell
from hcm.studies.prediction.ranking import MOST_PLACED, leader, pairs, standing
from hcm.studies.prediction.suite import figures
from hcm.studies.prediction.suite.control import what_chunks_add
from hcm.studies.prediction.suite.ranks import TrackRanking
from hcm.studies.prediction.suite.reference import UNRANKED, with_reference
from hcm.studies.prediction.suite.run import Result
from hcm.studies.sections import TRACK_RULES

TITLE = "The suite of data sets"
BOTH_TRACKS = POOLS_SEEDS = True
CSV = None  # `build` writes suite.csv, with the reference rows
_FIRST_COLUMNS = ["dataset", "model", "track", "seed", "bits", "fit_cpu_seconds", "reference"]


def _current(cells: list[Cell[Result]]) -> list[Cell[Result]]:
    """The cells of each data set's newest version, in the catalogue's order."""
    newest = pd.DataFrame([cell.axes for cell in cells]).groupby("dataset")["version"].max()
    places = {name: at for at, name in enumerate(ENTRIES)}
    kept = [cell for cell in cells if cell.axes["version"] == newest[cell.axes["dataset"]]]
    return sorted(kept, key=lambda cell: places.get(cell.axes["dataset"], len(places)))


def _whole(cells: list[Cell[Result]]) -> list[Cell[Result]]:
    """Those that are not points of a learning curve."""
    return [cell for cell in cells if "rows" in cell.result]


def _numbers(frame: pd.DataFrame, tracks: Sequence[str]) -> Table:
    """The user's rows, and the reference rows of the same tracks."""
    frame = frame[frame["track"].isin(tracks)].drop(columns="parts")
    frame = frame[list(dict.fromkeys([*_FIRST_COLUMNS, *frame]))]
    return Table("rows", frame, "All numbers of this section:", "suite.csv", shown=0)


def _answer(track: str, ranked: TrackRanking) -> str:
    """What the user ran is theirs, unless they ran many models: then, those that are not ours."""
    verdicts, ran = ranked.ranking["verdict"], ranked.rows["variant"][~ranked.rows["reference"]]
    is_few = ran.nunique() < len(verdicts) and ran.nunique() <= MOST_PLACED
    places = standing(verdicts, ran if is_few else None, ranked.ranking["to_best"])
    datasets = counted(ranked.rows["dataset"].nunique(), "data set")
    return f"In the {track} track, on {datasets}, {leader(verdicts)}.{places}"


def _ranking(track: str, ranked: TrackRanking) -> Iterator[Block]:
    shown, models = ranked.table(), ranked.rows.groupby("variant")
    caption = (
        f"The {track} track. Geometric means over "
        f"{counted(ranked.rows['dataset'].nunique(), 'data set')}; lower is better. The 95% "
        "intervals are paired, and include the spread between seeds. A model ties with the best if "
        "the interval of their ratio includes 1. CPU time is the mean to fit and score a data set."
    )
    if track == "adaptive":
        shown["adapts by"] = models["adaptation"].last()
    if ranked.rows["reference"].any():
        shown["reference"] = models["reference"].all().map({True: "yes", False: ""})
        caption += " Reference rows came with the package, so they have no time."
    yield Table(f"suite_ranking_{track}", shown, caption, latex=True)
    if ranked.unit is None:
        yield Text("Run model=ngram too, to get the ratios to it and their heat map.")
    numbers = ranked.ranking.assign(measure=ranked.measure, track=track).reset_index()
    yield Table(f"numbers_{track}", numbers, "As numbers:", "suite_ranking.csv", shown=0)
    if len(ranked.ranking) > 1:
        every = pairs(ranked.models).assign(track=track)
        caption = "Every pair of models, and whether they tie:"
        yield Table(f"pairs_{track}", every, caption, "suite_pairs.csv", shown=0)
        yield from _figures(track, ranked)


def _figures(track: str, ranked: TrackRanking) -> Iterator[Figure]:
    label = ranked.measure.capitalize()
    if ranked.unit is not None:
        caption = "Blue is better than the n-gram model, and a data set's best is bold."
        yield Figure(f"suite_heat_map_{track}", figures.ratio_map(ranked.ratios, label), caption)
    complete = ranked.ranking.dropna(subset="rank")
    costs = {
        "CPU seconds to fit and score a data set": ranked.seconds,
        "Parameters": ranked.parameters,
    }
    costs = {name: cost for name, cost in costs.items() if (cost[complete.index] > 0).sum() > 1}
    if costs:
        caption = "The ranking's means and intervals against cost. Lower left is better."
        yield Figure(f"suite_cost_{track}", figures.against_cost(complete, costs, label), caption)


def _bits(track: str, ranked: TrackRanking) -> Iterator[Block]:
    bits = ranked.bits.map("{:.3f}".format, na_action="ignore").fillna("")
    caption = f"Held-out bits per symbol in the {track} track."
    yield Table(f"suite_bits_{track}", bits.reset_index(names="model"), caption, latex=True)
    caption = (
        "The 95% intervals come from drawing the test's sequences or blocks again, and from the "
        "seeds. All models share the test, so their differences are surer than these bars suggest."
    )
    own = ranked.rows[~ranked.rows["reference"]].groupby("dataset")["bits"].mean()
    yield Points([{f"{track}/{dataset}/bits": mean} for dataset, mean in own.items()])
    yield Figure(f"suite_bits_{track}", figures.intervals(ranked.rows), caption)


def _curves(track: str, cells: list[Cell[Result]]) -> Iterator[Block]:
    if (shorter := rows(cells, "curve")).empty:
        return
    points = pd.concat([shorter.drop(columns="curve"), rows(cells)], ignore_index=True)
    points = points.merge(shorter[["variant", "dataset"]].drop_duplicates())
    points = points.sort_values("train_symbols", kind="stable")
    caption = "Each point is a fit on the end of the training data, scored on the same test."
    yield Figure(f"suite_curves_{track}", figures.learning_curves(points), caption)
    yield Table(f"curves_{track}", points, "Their numbers:", "suite_curves.csv", shown=0)
    yield Points(
        [
            {"length": at.train_symbols, f"{track}/{at.dataset}/curve": at.bits}
            for at in points.itertuples()
        ]
    )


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
        "Sizes are in symbols. Of the test's symbols, the copied lie in a sequence that training "
        f"has whole, the repeated lie in a stretch of {STRETCH} that it has, and the unseen are "
        "not in it at all."
    )
    return Table("datasets", pd.DataFrame(found.values()), caption, "suite_datasets.csv")


def _commonest(cells: list[Cell[Result]]) -> Iterator[Table]:
    found = {
        (cell.axes["dataset"], cell.label): ", ".join(cell.result["commonest"])
        for cell in cells
        if cell.result.get("commonest")
    }
    if found:
        chunks = pd.Series(found, name="chunks").rename_axis(["data set", "model"]).reset_index()
        caption = "The chunks that cover most of the training symbols, with their share."
        yield Table("commonest_chunks", chunks, caption, "suite_chunks.csv", shown=12)


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    cells = _current(cells)
    if not (whole := _whole(cells)):
        return
    frame = with_reference(whole)
    tracks = [track for track in TRACKS if any(cell.track == track for cell in whole)]
    rankings = {track: TrackRanking.of(frame, track) for track in tracks}
    for track, ranked in rankings.items():
        yield Answer(_answer(track, ranked))
    if any(cell.model == UNRANKED for cell in whole):
        yield Text(
            f"{readable(UNRANKED)} does not compete on equal terms. It reads only the end of the "
            "training data, and a public data set may have been in its pretraining."
        )
    for track, ranked in rankings.items():
        yield Heading(f"The {track} track")
        yield Text(TRACK_RULES[track])
        yield from _ranking(track, ranked)
        yield from _bits(track, ranked)
        yield from what_chunks_add(track, ranked.models)
        yield from _curves(track, [cell for cell in cells if cell.track == track])
    yield Heading("The data sets")
    yield _datasets(whole)
    yield from _commonest(whole)
    yield _numbers(frame, tracks)
