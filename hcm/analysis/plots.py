"""Figures for a notebook or a paper. Each is a matplotlib Figure: keep it with `savefig`."""

import io
from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hcm.analysis.ethogram import MOST_CHUNKS, draw_ethogram, ethogram_spans
from hcm.analysis.group_figures import draw_effects, draw_rates, draw_times
from hcm.analysis.repertoire import Repertoire, check_has_chunks, parse_of
from hcm.analysis.tables import covering
from hcm.analysis.timeline import Timeline, labels_of
from hcm.core.errors import InputError, check_choice, check_int
from hcm.report.diagram import draw_parse
from hcm.report.hierarchy import chunk_records, draw_hierarchies, labels, name, symbol_gap
from hcm.report.style import house_style

if TYPE_CHECKING:
    from hcm.analysis.groups import GroupComparison
    from hcm.analysis.reaction_times import ReactionTimes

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


def _labels(chunks: pd.DataFrame) -> dict[Any, str]:
    """By spelling, from a table with `chunk` and `pattern`."""
    distinct = chunks.drop_duplicates("chunk")
    return dict(zip(distinct["chunk"], labels(distinct), strict=True))


@_plot
def plot_hierarchy(model: Any, *, most: int = 30, title: str | None = None) -> Figure:
    """The chunks that cover most, each above its parts in their order: about `most` in all."""
    check_has_chunks(model)
    titled = {title or "": chunk_records(model.chunks)}
    return draw_hierarchies(titled, most=check_int("most", most, 1))


@_plot
def plot_parse(model: Any, data: Any) -> Figure:
    """The first sequences, cut into chunks. Those that cover most have a colour each."""
    timeline = Timeline.of(data)
    chunks, spans = parse_of(model, timeline)
    repertoire = Repertoire.of(model, timeline.alphabet)
    named = _labels(pd.DataFrame(repertoire.columns()))
    names = [named[chunk.symbols] if len(chunk) > 1 else None for chunk in chunks]
    covered, gap = np.bincount(spans.chunk, spans.lengths), symbol_gap([timeline.alphabet.symbols])
    key = [names[i] for i in np.argsort(-covered, kind="stable") if covered[i]]
    met = timeline.table(spans.first, spans.last, chunk=spans.chunk, form=timeline.forms(spans))
    sequences = [
        ((name(form, gap), names[i]) for form, i in zip(own["form"], own["chunk"], strict=True))
        for _, own in met.groupby("sequence")
    ]
    return draw_parse(sequences, list(filter(None, key)))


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
    repertoire = Repertoire.of(model, timeline.alphabet)
    if chunks is None:
        chunks = covering(model, data)[: MOST_CHUNKS - 1]
    if not 1 <= len(chunks) <= MOST_CHUNKS:
        raise InputError(f"an ethogram shows from 1 to {MOST_CHUNKS} chunks, not {len(chunks)}")
    wanted = [tuple(getattr(chunk, "symbols", chunk)) for chunk in chunks]
    if not set(wanted) <= set(repertoire.spellings):
        repertoire = Repertoire.exact([*repertoire.spellings, *wanted], timeline.alphabet)
    named = _labels(pd.DataFrame(repertoire.columns()))
    rows = labels_of("rows", timeline.recordings if rows is None else rows, len(timeline.names))
    shown = {chunk: named[chunk] for chunk in wanted}
    spans = ethogram_spans(timeline, repertoire, shown, list(map(str, rows)))
    return draw_ethogram(spans, timeline.time_unit, title or "")


def _strongest(found: "GroupComparison", most: int, term: str | None) -> pd.DataFrame:
    """The first rows of `found.chunks` for one term, by default that with the smallest p."""
    terms = found.terms.sort_values("p", kind="stable")["term"].tolist()
    term = terms[0] if term is None else check_choice("term", term, terms)
    return found.chunks[found.chunks["term"] == term].head(check_int("most", most, 1))


@_plot
def plot_effects(found: "GroupComparison", *, most: int = 20, term: str | None = None) -> Figure:
    """Each group's effect on the `most` strongest chunks, with 95% intervals.

    Of two factors, `term` picks one or their interaction; by default, that with the smallest p.
    """
    top = _strongest(found, most, term)[["chunk", "term", "q"]].merge(found.contrasts)
    return draw_effects(
        top.assign(chunk=top["chunk"].map(_labels(found.counts).get), unit=found.unit)
    )


@_plot
def plot_subjects(found: "GroupComparison", *, most: int = 6, term: str | None = None) -> Figure:
    """Each subject's rate of the `most` strongest chunks. `term` is as for `plot_effects`."""
    named = _labels(found.counts)
    top = [named[chunk] for chunk in _strongest(found, most, term)["chunk"]]
    counts = found.counts.assign(chunk=found.counts["chunk"].map(named.get))
    return draw_rates(counts, top, found.groups, paired=found.paired)


@_plot
def plot_times(found: "ReactionTimes") -> Figure:
    """One person's mean RT against the model's surprisal, with 95% intervals."""
    return draw_times(found.trials.assign(participant=""), {"surprisal": ""})
