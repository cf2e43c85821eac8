"""The report on groups that share one lexicon."""

from collections.abc import Iterator

import pandas as pd

from hcm.analysis.group_figures import draw_effects, draw_rates
from hcm.analysis.groups import TRANSITIONS
from hcm.analysis.subjects import PER
from hcm.report.blocks import Block, Figure, File, Heading, Table, Text
from hcm.report.hierarchy import graphml, name, symbol_gap
from hcm.results.cell import Cell
from hcm.stats.classification import REPEATS
from hcm.stats.permutation import LEVEL, PERMUTATIONS
from hcm.studies.recordings.cohort.lexicon import counts_of, counts_table, pictures
from hcm.studies.recordings.cohort.result import Result
from hcm.studies.recordings.own_file.markov import markov_blocks, p_text
from hcm.studies.recordings.own_file.section import recording

_LISTED, _PANELS = 20, 6


def with_interval(table: pd.DataFrame, columns: list[str], form: str) -> list[str]:
    """A value, and the ends of its interval, as "1.2 [0.8, 1.6]"."""
    return [f"{a:{form}} [{b:{form}}, {c:{form}}]" for a, b, c in table[columns].to_numpy()]


def shared_blocks(cell: Cell[Result]) -> Iterator[Block]:
    result, of = cell.result, recording(cell)
    lexicon, row = result["lexicon"], result["rows"][0]
    gap = symbol_gap(chunk["symbols"] for chunk in lexicon["chunks"])
    yield Heading(f"Do the groups differ? By the chunks of {cell.label}")
    yield Text(
        f"One lexicon, with {row['chunks']:,} chunks of two symbols or more, was learned from all "
        "recordings, blind to the groups."
    )
    shown = "the chunks that cover most"
    if "comparison" in result:
        yield from _effects(cell, gap)
        yield Heading("Do chunks tell the groups apart better than transitions?")
        yield from _classification(pd.DataFrame(result["comparison"]["classification"]))
        if any(len(chunk) > 1 for chunk in result["comparison"]["effects"]["chunk"]):
            shown = "the longer chunks with the strongest effects"
    else:
        yield Text(f"No groups were compared: {result['refusal']}.")
    yield Heading("The chunks")
    yield counts_table([cell])
    yield from pictures(cell, of, shown)
    yield File(
        f"hierarchy_{of}_{cell.label}.graphml", graphml(lexicon["chunks"]), "holds them all."
    )
    yield Heading("Do the data hold more than transitions?")
    yield from markov_blocks(lexicon["markov"], gap, cell.label)
    scores = pd.DataFrame([{"model": cell.label, "bits": row["bits"]}, *result["yardsticks"]])
    scores = scores.sort_values("bits").rename(columns={"bits": "held-out bits/symbol"})
    yield Table("scores", scores, "Learned on the same half. Fewer bits mean better prediction.")


def _effects(cell: Cell[Result], gap: str) -> Iterator[Block]:
    comparison, per = cell.result["comparison"], PER[cell.result["time_unit"]][1]
    effects, p = pd.DataFrame(comparison["effects"]), comparison["p"]
    paired = cell.settings["study.paired"]
    yield Text(
        f"{'The groups differ' if p < LEVEL else 'There is no evidence that the groups differ'}: "
        f"p = {p_text(p)}, by one test over all chunks, with {PERMUTATIONS:,} permutations of the "
        f"labels {'within' if paired else 'between'} subjects. It takes the {len(effects):,} "
        "chunks and single symbols that occur once a subject or more. At a false discovery rate "
        f"of {LEVEL:.0%}, it finds a difference in {(effects['q'] < LEVEL).sum():,} of them."
    )
    yield from map(Text, comparison["notes"])
    top = effects.head(_LISTED)
    top = top.assign(chunk=[name(chunk, gap, short=True) for chunk in top["chunk"]])
    table = top.filter(regex="^chunk$|^mean |^contrast$").assign(
        effect=with_interval(top, ["effect", "low", "high"], ".3g"),
        p=top["p"].map(p_text),
        q=top["q"].map(p_text),
    )
    caption = (
        f"The strongest effects, in occurrences {per}, with 95% intervals. q is p corrected for "
        "the many chunks; the intervals are not, so the top effects are likely to be overstated."
    )
    yield Table("effects", table, caption)
    everything = effects.assign(chunk=[name(c, gap) for c in effects["chunk"]], model=cell.label)
    yield Table("all_effects", everything, "All that were tested:", "cohort_chunks.csv", shown=0)
    suffix = f"{recording(cell)}_{cell.label}"
    yield Figure(f"effects_{suffix}", draw_effects(top), "The same effects, with 95% intervals.")
    yield Figure(
        f"subjects_{suffix}",
        draw_rates(counts_of(cell, short=True), top["chunk"].head(_PANELS), paired=paired),
        "A point per subject, over its whole recordings. Black: the mean and its 95% interval.",
    )


def _classification(table: pd.DataFrame) -> Iterator[Block]:
    by_features = table.set_index("features")
    chunks, pairs = by_features.loc["chunks"], by_features.loc[TRANSITIONS]
    if pairs["gain_low"] > 0:
        answer = "Yes"
    elif pairs["gain_high"] < 0:
        answer = "No, they do worse"
    else:
        answer = "There is no evidence that they do"
    yield Text(
        f"{answer}. The group of a held-out subject is told with an accuracy of "
        f"{chunks['accuracy']:.0%} from chunks, and of {pairs['accuracy']:.0%} from {TRANSITIONS}. "
        f"Chance is {chunks['chance']:.0%}."
    )
    gains = with_interval(table, ["gain", "gain_low", "gain_high"], "+.0%")
    shown = table[["features", "count"]].assign(
        accuracy=with_interval(table, ["accuracy", "low", "high"], ".0%"),
        **{"chunks' gain": pd.Series(gains).where(table["features"] != "chunks")},
    )
    caption = (
        f"Balanced accuracy of a logistic regression, cross-validated over subjects {REPEATS} "
        "times. The 95% intervals allow for the overlap of the folds."
    )
    yield Table("classification", shown, caption)
    yield Table("accuracies", table, "As numbers:", "cohort_classification.csv", shown=0)
