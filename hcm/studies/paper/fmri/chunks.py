"""Figure 6a to d: the chunks of each person, those that recur, and their links to events."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure as Drawing

from hcm.core.errors import InputError, import_extra
from hcm.report.blocks import Block, Figure, Heading, Html, Table, Text
from hcm.report.grid_pictures import chunk_name, named_hierarchy
from hcm.report.heat_map import heat_map
from hcm.report.style import panels, printable
from hcm.results.cell import Cell
from hcm.studies.paper.fmri.run import Result

_SHOWN = 12


def _glass_brains(result: Result) -> Drawing:
    plotting, chunks = import_extra("nilearn.plotting", "fmri"), result["recurring"][:6]
    figure = Drawing(figsize=(10, 2.1 * -(-len(chunks) // 2)))
    grid = figure.subplots(-(-len(chunks) // 2), 2, squeeze=False, gridspec_kw={"hspace": 0.3})
    for axes in grid.flat[len(chunks) :]:
        axes.remove()
    for axes, chunk in zip(grid.flat, chunks, strict=False):
        _, regions, values = np.array(chunk["cells"]).T
        box, name = axes.get_position(), chunk_name(chunk["cells"], result["regions"])
        figure.text((box.x0 + box.x1) / 2, box.y1, printable(name), ha="center", va="bottom")
        plotting.plot_markers(
            np.sign(values),
            np.array(result["coordinates"], float)[regions],
            node_size=70,
            node_cmap="coolwarm",
            node_vmin=-1,
            node_vmax=1,
            alpha=0.9,
            figure=figure,
            axes=axes,
            colorbar=False,
        )
    return figure


def recurring_blocks(cells: list[Cell[Result]]) -> Iterator[Block]:
    yield Heading("Chunks that recur across people")
    for cell in (cell for cell in cells if cell.axes["surrogate"] == 0):
        test, result = cell.axes["test"], cell.result
        others = [c for c in cells if c.axes["test"] == test and c is not cell]
        most = max((other.result["most_people"] for other in others), default=None)
        if not result["recurring"]:
            yield Text(f"With the {test} test, no chunk recurs.")
            continue
        table = pd.DataFrame(
            {
                "test": test,
                "chunk": chunk_name(c["cells"], result["regions"]),
                "people": c["people"],
            }
            for c in result["recurring"]
        ).assign(**{"most for any surrogate chunk": most, "model": cell.label})
        caption = "A number is the region's discrete value, and an arrow a step in time."
        yield Table(f"recurring_{test}", table, caption, csv="fmri_recurring.csv", shown=8)
        if result["coordinates"] is not None:
            try:
                caption = f"With the {test} test. Red regions are above 0, and blue ones below."
                yield Figure(f"fmri_brain_{test}_{cell.label}", _glass_brains(result), caption)
            except InputError as error:
                yield Text(f"No glass brain is drawn, since {error}.")


def _links_figure(cell: Cell[Result], kinds: dict[str, int], locking: dict[str, Any]) -> Drawing:
    result = cell.result
    chance, p, probability = (
        np.array(locking[name]) for name in ("chance", "p_corrected", "probability")
    )
    shown = np.argsort(p.min(axis=1), kind="stable")[:_SHOWN]
    figure, (axes,) = panels(1, size=(5.6 + 0.48 * len(kinds), 0.9 + 0.3 * max(len(shown), 6)))
    excess = (probability - chance)[shown]
    stars = np.where(p[shown] <= cell.settings["study.level"], "*", "")
    texts = np.char.add(np.char.mod("%.2f", probability[shown]), stars)
    names = [chunk_name(result["recurring"][i]["cells"], result["regions"]) for i in shown]
    titles = [f"{kind} ({n})" for kind, n in kinds.items()]
    limit = max(np.abs(excess).max(), 0.01)
    image = heat_map(axes, excess, titles, names, limit=limit, texts=texts)
    axes.set(title=f"Chunks of the {cell.axes['test']} test", xlabel="Event (how many)")
    figure.colorbar(image, label="Probability above chance")
    return figure


def event_blocks(real: list[Cell[Result]]) -> Iterator[Block]:
    yield Heading("Chunks after events")
    first, settings = real[0].result, real[0].settings
    if first["rare_events"]:
        rare, least = ", ".join(first["rare_events"]), settings["study.min_events"]
        yield Text(f"Not tested, as fewer than {least} lie within the scan: {rare}.")
    if not first["events"]:
        yield Text("There are no events to test: name a file with data.events or data.scenes.")
        return
    yield Text(
        f"The probability that a chunk begins within {settings['study.window']:g} s after an event "
        "is averaged over the people who learned it. It is compared with that after each of the "
        f"{first['volumes']} circular shifts of all events, so no p is below "
        f"{1 / first['volumes']:.3f}. The correction is over all chunks and kinds of event (max-T)."
    )
    if first.get("lagged_locking"):
        yield Text(
            f"Blood flow follows a stimulus late, so every test is repeated with "
            f"{settings['study.lag']:g} s added to the onsets. That is a second look at the same "
            "data, for which the p values are not corrected."
        )
    for cell in (cell for cell in real if cell.result["recurring"]):
        result = cell.result
        if locking := result["locking"]:
            yield from _links(cell, 0, result["events"], locking)
        if locking := result.get("lagged_locking"):
            yield from _links(cell, settings["study.lag"], result["lagged_events"], locking)


def _links(
    cell: Cell[Result], lag: float, kinds: dict[str, int], locking: dict[str, Any]
) -> Iterator[Block]:
    result, test, level = cell.result, cell.axes["test"], cell.settings["study.level"]
    names = [chunk_name(chunk["cells"], result["regions"]) for chunk in result["recurring"]]
    index = pd.MultiIndex.from_product([names, kinds], names=["chunk", "event"])
    table = pd.DataFrame({name: np.ravel(each) for name, each in locking.items()}, index)
    table = table.reset_index().sort_values(["p_corrected", "p"])
    linked, plain = ((table[p] <= level).sum() for p in ("p_corrected", "p"))
    caption = (
        f"With a lag of {lag:g} s: the chunks with the lowest p. Of {len(table):,} links, "
        f"{plain:,} have p ≤ {level:g}, and {linked:,} keep it after the correction (*). The "
        f"smallest corrected p is {table['p_corrected'].min():.3f}."
    )
    name = f"events_{test}_lagged" if lag else f"events_{test}"
    csv = "fmri_events_lagged.csv" if lag else "fmri_events.csv"
    yield Figure(f"fmri_{name}_{cell.label}", _links_figure(cell, kinds, locking), caption)
    yield Table(name, table.assign(test=test, model=cell.label), "All links:", csv=csv, shown=0)


def _personal_rows(cell: Cell[Result]) -> Iterator[dict[str, Any]]:
    result = cell.result
    for about, chunks in zip(result["rows"], result["people"], strict=True):
        names = [chunk_name(chunk["cells"], result["regions"]) for chunk in chunks]
        for name, chunk in zip(names, chunks, strict=True):
            if chunk["parts"]:
                row = {"model": cell.label, "test": cell.axes["test"]}
                row |= {"participant": about["participant"], "chunk": name}
                row |= {"size": len(chunk["cells"]), "count": chunk["count"]}
                row["parts"] = " | ".join(names[part] for part in chunk["parts"])
                for nth, kind in enumerate(result["events"]):
                    row[f"after {kind}"] = chunk["probability"][nth]
                    row[f"corrected p, {kind}"] = chunk["p_corrected"][nth]
                yield row


def personal_blocks(real: list[Cell[Result]]) -> Iterator[Block]:
    yield Heading("Each participant's chunks")
    tables = {cell.axes["test"]: pd.DataFrame(_personal_rows(cell)) for cell in real}
    everything = pd.concat(tables.values(), ignore_index=True)
    caption = "Every chunk of every participant, with its parts and its links to events:"
    yield Table("chunks", everything, caption, csv="fmri_chunks.csv", shown=0)
    for cell in (cell for cell in real if cell.axes["test"] == "corrected"):
        if (table := tables["corrected"]).empty:
            continue
        counts = Counter(table["participant"]).most_common()
        typical, ids = counts[len(counts) // 2][0], [r["participant"] for r in cell.result["rows"]]
        drawing = named_hierarchy(cell.result["people"][ids.index(typical)], cell.result["regions"])
        caption = f"The largest chunks of {typical}, who has the median number (corrected test)."
        yield Figure(f"fmri_hierarchy_{cell.label}", drawing, caption)
        lists = Markup("").join(
            Markup("<details><summary>{}: {} chunks</summary><ul>{}</ul></details>").format(
                person,
                len(own),
                Markup("").join(
                    Markup("<li>{} ({:g}×)</li>").format(parts, count)
                    for parts, count in zip(own["parts"], own["count"], strict=True)
                ),
            )
            for person, own in table.groupby("participant", sort=False)
        )
        title = "Each participant's chunks with the corrected test; a bar divides the two parts"
        yield Html(Markup("<details><summary>{}</summary>{}</details>").format(title, lists))
