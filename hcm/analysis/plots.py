"""Figures for a notebook or a paper. Each is a matplotlib Figure: keep it with `savefig`."""

import io
from collections.abc import Callable, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec

from matplotlib.figure import Figure

from hcm.analysis.ethogram import COLOURS, draw_ethogram, ethogram_spans
from hcm.analysis.finder import Spelling
from hcm.analysis.group_figures import draw_effects, draw_rates
from hcm.analysis.groups import GroupComparison
from hcm.analysis.learners import check_has_chunks, chunks_of
from hcm.analysis.subjects import labels_of
from hcm.analysis.tables import covering
from hcm.analysis.timeline import Timeline
from hcm.core.errors import InputError, check_int
from hcm.report.hierarchy import chunk_records, draw_hierarchies, name, symbol_gap
from hcm.report.style import house_style

Options = ParamSpec("Options")


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def _plot(draw: Callable[Options, Figure]) -> Callable[Options, Figure]:
    """Draw in the report's style, and let a notebook show the figure without pyplot."""

    @wraps(draw)
    def styled(*arguments: Options.args, **options: Options.kwargs) -> Figure:
        with house_style():
            figure = draw(*arguments, **options)
        vars(figure)["_repr_png_"] = partial(_png, figure)
        return figure

    return styled


def _short_names(chunks: Sequence[Spelling], among: Any) -> dict[Spelling, str]:
    gap = symbol_gap(among)
    return {tuple(chunk): name(chunk, gap, short=True) for chunk in chunks}


@_plot
def plot_hierarchy(model: Any, *, most: int = 30, title: str | None = None) -> Figure:
    """The chunks that cover most, and their parts: about `most` boxes, symbols on the left."""
    check_has_chunks(model)
    titled = {type(model).__name__ if title is None else title: chunk_records(model.chunks)}
    return draw_hierarchies(titled, most=check_int("most", most, 1))


@_plot
def plot_ethogram(
    model: Any, data: Any, *, chunks: Any = None, rows: Any = None, title: str | None = None
) -> Figure:
    """Every occurrence of a few chunks over time.

    Args:
        chunks: Up to seven. By default, those of two symbols or more that cover most.
        rows: A label for each sequence, by default its recording. Equal labels share a row.
    """
    timeline = Timeline.of(data)
    known = chunks_of(model, timeline.alphabet)
    if chunks is None:
        chunks = covering(model, data)[: len(COLOURS) - 1]
    if not 1 <= len(chunks) <= len(COLOURS):
        raise InputError(f"an ethogram shows from 1 to {len(COLOURS)} chunks, not {len(chunks)}")
    rows = labels_of("rows", timeline.recordings if rows is None else rows, len(timeline.names))
    named = _short_names(chunks, [*known, timeline.alphabet.symbols])
    if title is None:
        title = Path(timeline.sources[0]).name if len(set(timeline.sources)) == 1 else ""
    spans = ethogram_spans(timeline, named, list(map(str, rows)))
    return draw_ethogram(spans, timeline.time_unit, title)


@_plot
def plot_effects(found: GroupComparison, *, most: int = 20) -> Figure:
    """The effects of the `most` strongest chunks, with their 95% intervals."""
    top = found.chunks.head(check_int("most", most, 1))
    named = _short_names(top["chunk"], found.counts["chunk"].unique())
    return draw_effects(top.assign(chunk=list(named.values())))


@_plot
def plot_subjects(found: GroupComparison, *, most: int = 6) -> Figure:
    """Each subject's rate of the `most` strongest chunks."""
    top = found.chunks["chunk"].head(check_int("most", most, 1))
    named = _short_names(top, found.counts["chunk"].unique())
    counts = found.counts.assign(chunk=[named.get(chunk) for chunk in found.counts["chunk"]])
    return draw_rates(counts, list(named.values()), paired=found.paired)
