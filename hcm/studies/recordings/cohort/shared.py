"""The report on groups that share one lexicon."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hcm.analysis.group_figures import draw_effects, draw_rates
from hcm.analysis.groups import TRANSITIONS
from hcm.analysis.subjects import PER
from hcm.report.blocks import Answer, Block, Figure, Heading, Table, Text
from hcm.report.hierarchy import label_gap, labels, name, symbol_gap
from hcm.report.models import readable
from hcm.report.wording import counted, listed, with_interval
from hcm.results.cell import Cell
from hcm.stats.classification import REPEATS
from hcm.stats.permutation import LEVEL
from hcm.studies.recordings.cohort.design import design_methods, design_of, who
from hcm.studies.recordings.cohort.lexicon import (
    counts_of,
    counts_table,
    ethogram,
    motifs_of,
    parse_files,
)
from hcm.studies.recordings.cohort.result import GroupTests, Result
from hcm.studies.recordings.own_file.markov import markov_blocks, markov_methods, p_is, p_text
from hcm.studies.recordings.own_file.methods import model_methods, reference_label, track_methods
from hcm.studies.recordings.own_file.motifs import Motifs, data_name
from hcm.studies.recordings.own_file.result import STABLE

_LISTED, _PANELS = 12, 6
_ASPECTS = {
    "rates": "how often symbols occur",
    "order": "the order of symbols",
    "durations": "how long symbols last",
}
# For each table of effects in a cell: its key in wandb, its file, and what it is about.
_FILES = {
    "effects": ("all_effects", "cohort_chunks.csv", "the rate of every chunk and symbol tested"),
    "contrasts": ("contrasts", "cohort_contrasts.csv", "those rates, for each group"),
    "order": ("order", "cohort_order.csv", "transitions and chunks, given their parts"),
    "durations": ("durations", "cohort_durations.csv", "how long each symbol lasts"),
}


def intervals(table: pd.DataFrame, columns: list[str], form: str = ".3g") -> list[str]:
    """A column of values with their intervals, from one each of values, low ends and high ends."""
    return [with_interval(row, form) for row in table[columns].to_numpy(dtype=float)]


def groups_verdict(p: float, terms: pd.DataFrame, trend: Any) -> str:
    """Of the overall `p`, and of that of each `term`."""
    if len(terms) > 1:
        each = "; ".join(f"{term}, {p_is(own)}" for term, own in terms[["term", "p"]].to_numpy())
        start = "The groups differ" if p < LEVEL else "There is no evidence that the groups differ"
        return f"{start} ({p_is(p)} over the three tests: {each})"
    if trend:
        return (
            f"There is {'a' if p < LEVEL else 'no evidence of a'} trend over the groups ({p_is(p)})"
        )
    if p < LEVEL:
        return f"The groups differ ({p_is(p)})"
    return f"There is no evidence that the groups differ ({p_is(p)})"


def shared_blocks(cells: list[Cell[Result]]) -> Iterator[Block]:
    answers = [f"By {readable(cell.label)}: " * (len(cells) > 1) + _answer(cell) for cell in cells]
    yield Answer(" ".join([who(cells), *answers]))
    for cell in cells:
        if len(cells) > 1:
            yield Heading(f"By the chunks of {readable(cell.label)}")
        yield from _findings(cell)


def _terms(tests: GroupTests) -> pd.DataFrame:
    return pd.DataFrame(tests.get("terms", {"term": ["group"], "p": [tests["p"]]}))


def _answer(cell: Cell[Result]) -> str:
    design = design_of([cell])
    if "comparison" not in cell.result:
        hint = " Each subject's own change is tested with study.lexicon=subject."
        return f"No groups were compared: {cell.result['refusal']}.{hint * design['paired']}"
    tests = cell.result["comparison"]
    text = groups_verdict(tests["p"], _terms(tests), design["trend"])
    if design["covariates"]:
        text += f", allowing for {listed(design['covariates'])}"
    if tests["p"] >= LEVEL:
        return f"{text}."
    if differs := tests.get("differs"):
        text += f", in {listed(_ASPECTS[aspect] for aspect in differs)}"
    effects = pd.DataFrame(tests["effects"])
    found = effects["chunk"][effects["q"] < LEVEL].map(tuple).nunique()
    tested = counted(effects["chunk"].map(tuple).nunique(), "chunk or symbol", "chunks and symbols")
    text += f". The rate differs for {found or 'none'} of {tested}"
    if not found:
        return f"{text}."
    clearest, per = effects.head(1), PER[cell.result["time_unit"]][1]
    (chunk,), (effect,) = (
        labels(clearest, label_gap(cell.result["lexicon"]["chunks"])),
        intervals(clearest, ["effect", "low", "high"]),
    )
    return f"{text}, most clearly for “{chunk}”: {clearest['contrast'][0]} is {effect} {per}."


def _findings(cell: Cell[Result]) -> Iterator[Block]:
    result, stem = cell.result, f"{data_name(cell)}_{cell.label}"
    lexicon, motifs = result["lexicon"], motifs_of(result["lexicon"])
    if "comparison" in result:
        yield from _comparison(cell, motifs, stem)
    yield Heading("The chunks")
    cover = (
        f"Its parse uses {counted(len(motifs.used), 'chunk')}, for {motifs.used['share'].sum():.0%}"
    )
    yield Text(
        f"One lexicon was learned from all recordings, blind to the groups. {cover} of the "
        f"symbols. {motifs.stability_sentence()}"
    )
    yield ethogram(cell, stem)
    yield from motifs.tables(cell.label)
    yield from motifs.hierarchy(f"hierarchy_{stem}", f"hierarchy_{stem}")
    yield counts_table([cell])
    yield from parse_files(lexicon, motifs, cell.label, cell.label)
    yield Heading("Do the data hold more than transitions?")
    yield from markov_blocks(lexicon["markov"], motifs.gap, cell.label)
    beside = [(reference_label(cell, each), each["bits"]) for each in result["yardsticks"]]
    scores = pd.DataFrame(
        [(cell.label, result["rows"][0]["bits"]), *beside], columns=["model", "bits"]
    )
    scores = scores.sort_values("bits").rename(columns={"bits": "held-out bits/symbol"})
    caption = "Learned on the same half. Fewer bits mean better prediction."
    yield Table("scores", scores, caption, latex=True)


def _measures(cell: Cell[Result], motifs: Motifs) -> dict[str, pd.DataFrame]:
    """The cell's tables of effects, with each row's `label`, `unit` and `stability`."""
    tests: Any = cell.result["comparison"]
    time_unit = cell.result["time_unit"]
    units = {"order": "observed / expected", "durations": f"duration in {time_unit}"}
    stable = motifs.table.get("stability", pd.Series(dtype=float)).dropna()
    stability = {tuple(motifs.chunks[i]["symbols"]): value for i, value in stable.items()}
    tables = {}
    for key in _FILES:
        if len(table := pd.DataFrame(tests.get(key, {}))):
            table["chunk"] = table["chunk"].map(tuple)
            tables[key] = table.assign(
                term=table.get("term", "group"),
                label=labels(table, motifs.gap),
                unit=units.get(key, f"occurrences {PER[time_unit][1]}"),
                stability=table["chunk"].map(stability.get).astype(float),
            )
    return tables


def _comparison(cell: Cell[Result], motifs: Motifs, stem: str) -> Iterator[Block]:
    """Effects are shown only for a term that has some, as the largest of noise would mislead."""
    tests, measures = cell.result["comparison"], _measures(cell, motifs)
    terms, differ = _terms(tests), tests["p"] < LEVEL
    for number, (term, p) in enumerate(terms[["term", "p"]].to_numpy(), 1):
        if differ and p * len(terms) < LEVEL:
            if len(terms) > 1:
                yield Heading(f"The effects of {term}")
            own = {key: table[table["term"] == term] for key, table in measures.items()}
            yield from _effects(cell, own, stem, f"_{number}" if len(terms) > 1 else "")
    if not (differ and (measures["effects"]["q"] < LEVEL).any()):
        covering = motifs.used if len(motifs.used) else motifs.table
        shown = [motifs.labels[i] for i in covering.nlargest(_PANELS, "share").index]
        yield _subjects(cell, shown, stem, "the chunks that cover most")
    if "terms" in tests:
        table = terms.dropna(axis=1, how="all").set_index("term").map(p_text).reset_index()
        caption = (
            "The p of the test over everything, and of each of its aspects. Rates are those of "
            "single symbols, and order is what transitions and chunks add to them."
        )
        yield Table("terms", table, caption)
        table = terms.assign(model=cell.label)
        yield Table("all_terms", table, "As numbers:", "cohort_tests.csv", shown=0)
    yield from map(Text, tests["notes"])
    gap = symbol_gap(chunk["symbols"] for chunk in motifs.chunks)
    for key, table in measures.items():
        if key != "contrasts" or len(table) > len(measures["effects"]):
            title, file, about = _FILES[key]
            spelled = [name(chunk, gap) for chunk in table["chunk"]]
            table = table.assign(chunk=spelled, model=cell.label).drop(columns="label")
            yield Table(title, table, f"The effects on {about}:", file, shown=0)
    yield from _classification(pd.DataFrame(tests["classification"]), differ)


def _effects(
    cell: Cell[Result], measures: dict[str, pd.DataFrame], stem: str, suffix: str
) -> Iterator[Block]:
    """The clearest of one term's, with unstable chunks last. `suffix` tells it from other terms."""
    top = {
        key: table[table["q"] < LEVEL]
        .sort_values("stability", key=lambda own: own < STABLE, kind="stable")
        .head(_LISTED if key == "effects" else _LISTED // 3)
        for key, table in measures.items()
        if key != "contrasts"
    }
    rates, rows = top["effects"], pd.concat(top.values(), ignore_index=True)
    if rows.empty:
        yield Text("The difference is spread over many measures, none of which is clear by itself.")
        return
    if "contrasts" in measures:  # every group, and not only the one farthest from the reference
        top["effects"] = rates[["chunk", "q"]].merge(measures["contrasts"])
    drawn = pd.concat(top.values(), ignore_index=True)
    caption = f"The clearest differences (q < {LEVEL}), with 95% intervals."
    yield Figure(
        f"effects_{stem}{suffix}", draw_effects(drawn.assign(chunk=drawn["label"])), caption
    )
    if len(rates):
        yield _subjects(
            cell, list(rates["label"].head(_PANELS)), stem + suffix, "the clearest chunks"
        )
    table = rows[["label", "unit"]].rename(columns={"label": "chunk"})
    table = table.join(rows.filter(regex="^mean |^contrast$"))
    table = table.assign(effect=intervals(rows, ["effect", "low", "high"]), q=rows["q"].map(p_text))
    if rows["stability"].notna().any():
        table["stability"] = rows["stability"]
    caption = (
        "The same effects. q is p corrected for the many chunks; the intervals are not, so the top "
        "effects are likely to be overstated."
    )
    yield Table(f"effects{suffix}", table, caption, latex=True)


def _subjects(cell: Cell[Result], chunks: list[str], stem: str, which: str) -> Figure:
    design = design_of([cell])
    return Figure(
        f"subjects_{stem}",
        draw_rates(counts_of(cell, short=True), chunks, design["groups"], paired=design["paired"]),
        f"The rates of {which}: a point per subject, over its whole recordings. Black: the mean "
        "and its 95% interval.",
    )


def _classification(table: pd.DataFrame, groups_differ: bool) -> Iterator[Block]:
    if groups_differ:
        yield Heading("Do chunks tell the groups apart better than transitions?")
        yield Text(classification_verdict(table))
        gains = intervals(table, ["gain", "gain_low", "gain_high"], "+.0%")
        shown = table[["features", "count"]].assign(
            accuracy=intervals(table, ["accuracy", "low", "high"], ".0%"),
            **{"chunks' gain": pd.Series(gains).where(table["features"] != "chunks")},
        )
        caption = (
            f"Balanced accuracy of a logistic regression, cross-validated over subjects {REPEATS} "
            "times. The 95% intervals allow for the overlap of the folds."
        )
        yield Table("classification", shown, caption)
    caption = "How well symbols, transitions and chunks tell a subject's group:"
    yield Table("accuracies", table, caption, "cohort_classification.csv", shown=0)


def classification_verdict(table: pd.DataFrame) -> str:
    by_features = table.set_index("features")
    chunks, pairs = by_features.loc["chunks"], by_features.loc[TRANSITIONS]
    if pairs["gain_low"] > 0:
        answer = "Yes"
    elif pairs["gain_high"] < 0:
        answer = "No, they do worse"
    else:
        answer = "There is no evidence that they do"
    return (
        f"{answer}. The group of a held-out subject is told with an accuracy of "
        f"{chunks['accuracy']:.0%} from chunks, and of {pairs['accuracy']:.0%} from {TRANSITIONS}. "
        f"Chance is {chunks['chance']:.0%}."
    )


def shared_methods(cells: list[Cell[Result]]) -> Iterator[str]:
    first = cells[0]
    result, lexicon = first.result, first.result["lexicon"]
    subjects = counted(len({member["subject"] for member in result["members"]}), "subject")
    yield (
        f"Chunks were learned by {model_methods(cells)} from the recordings of {subjects}, in "
        "random order and without their groups."
    )
    if "comparison" in result:
        tests = result["comparison"]
        measured = [f"the occurrences of every chunk {PER[result['time_unit']][1]}"]
        if tests.get("order", {}).get("chunk"):
            measured.append("the ratio of observed to expected counts")
        if tests.get("durations", {}).get("chunk"):
            measured.append("each symbol's mean duration")
        yield f"We measured in each subject {listed(measured)}."
        yield design_methods(cells)
        yield (
            "One overall test combined the sum and the maximum of the measures' explained "
            f"variances, and single measures were held to a false discovery rate of {LEVEL:.0%}."
        )
    yield markov_methods(lexicon["markov"], first.settings.get("study.min_bout"))
    yield track_methods(first)
    yield motifs_of(lexicon).stability_methods()
