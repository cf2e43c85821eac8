"""The report on subjects that each have a lexicon of their own."""

from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from hcm.analysis.group_figures import by_subject, draw_subjects
from hcm.analysis.groups import compare_measures
from hcm.analysis.models import compare_models
from hcm.analysis.subjects import NoTestError, some
from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.hierarchy import name, symbol_gap
from hcm.report.style import colour
from hcm.results.cell import Cell
from hcm.stats.permutation import LEVEL
from hcm.studies.recordings.cohort.lexicon import counts_table, pictures
from hcm.studies.recordings.cohort.result import Result
from hcm.studies.recordings.cohort.shared import with_interval
from hcm.studies.recordings.own_file.markov import markov_table, p_text, yardstick_label
from hcm.studies.recordings.own_file.section import recording

_MEASURES = {"bits": "held-out bits/symbol", "chunk_length": "mean chunk length (symbols)"}
_PICTURED = 20  # subjects


def own_blocks(cells: list[Cell[Result]]) -> Iterator[Block]:
    yield from _models(cells)
    by_model = [list(own) for _, own in groupby(cells, lambda cell: cell.label)]
    if cells[0].settings["study.group"] is not None:
        for own in by_model:
            yield from _groups(own)
    with_chunks = [own for own in by_model if "lexicon" in own[0].result]
    if not with_chunks:
        return
    for own in with_chunks:
        yield from _lexicons(own)
    for cell in with_chunks[0][:_PICTURED]:
        yield Heading(f"What {cell.label} found in {cell.axes['subject']}")
        yield from pictures(cell, cell.axes["subject"], "the chunks that cover most")


def _models(cells: list[Cell[Result]]) -> Iterator[Block]:
    yield Heading("Which model predicts best?")
    run = [(c.axes["subject"], c.label, c.result["rows"][0]["bits"]) for c in cells]
    beside = [
        (cell.axes["subject"], yardstick_label(cell, peer), peer["bits"])
        for cell in cells
        for peer in cell.result["yardsticks"]
    ]
    scores = pd.DataFrame(run + beside, columns=["subject", "model", "bits"])
    scores = scores.drop_duplicates(["subject", "model"])
    means = scores.groupby("model")["bits"].mean()
    scores = scores.sort_values("model", key=lambda model: model.map(means), kind="stable")
    pairs, best = compare_models(scores), means.idxmin()
    if scores["subject"].nunique() < 2:
        yield Text("One subject is too few for intervals.")
    elif len(pairs):
        tied = pairs["against"][(pairs["model"] == best) & ~(pairs["high"] < 0)]
        test = f"it cannot be told from {some(tied)}" if len(tied) else "it beats all the others"
        yield Text(
            "Each model learned each subject apart, and was scored on the end of its recordings. "
            f"{best} has the fewest bits on average ({means[best]:.3f}). "
            f"By paired intervals, {test}."
        )
        shown = pairs[["model", "against"]].assign(
            **{
                "difference in bits": with_interval(pairs, ["difference", "low", "high"], ".3f"),
                "ahead in": [f"{a} of {n}" for a, n in pairs[["ahead", "subjects"]].to_numpy()],
            }
        )
        yield Table("pairs", shown, "Means over subjects, with paired 95% intervals.")
        yield Table("all_pairs", pairs, "As numbers:", "cohort_models.csv", shown=0)
    bits = by_subject(scores, "bits", "model")
    above = bits.sub(bits[best], axis=0)
    panels = {"Each subject": bits, f"Minus {best}": above}
    drawing = draw_subjects(panels, "Held-out bits/symbol", paired=True, colour=colour)
    caption = "A line per subject. Black: the mean and its 95% interval."
    yield Figure(f"models_{recording(cells[0])}", drawing, caption)
    yield Table("bits", scores, "Each subject's bits:", "cohort_bits.csv", shown=0)


def _groups(cells: list[Cell[Result]]) -> Iterator[Block]:
    first, paired = cells[0], cells[0].settings["study.paired"]
    yield Heading(f"Do the groups differ? By each subject's {first.label}")
    members = pd.DataFrame(member for cell in cells for member in cell.result["members"])
    members = members.rename(columns=_MEASURES)
    measures = [measure for measure in _MEASURES.values() if measure in members]
    try:
        p, effects = compare_measures(members, measures, paired, first.result["reference"])
    except NoTestError as error:
        yield Text(f"No groups were compared: {error}.")
    else:
        verdict = "The groups differ" if p < LEVEL else "There is no evidence that they differ"
        yield Text(
            "Subjects' own chunks cannot be compared one by one, so the groups are compared by "
            f"their held-out parts as a whole. {verdict}: p = {p_text(p)}, by one permutation test."
        )
        shown = effects.filter(regex="^measure$|^mean |^contrast$").assign(
            effect=with_interval(effects, ["effect", "low", "high"], ".3g"),
            q=effects["q"].map(p_text),
        )
        yield Table("measures", shown, "With 95% intervals, and p corrected as q.")
        effects = effects.assign(model=first.label)
        yield Table("all_measures", effects, "As numbers:", "cohort_measures.csv", shown=0)
    drawing = draw_subjects({m: by_subject(members, m) for m in measures}, "", paired=paired)
    caption = "A point per subject. Black: the mean and its 95% interval."
    yield Figure(f"subjects_{recording(first)}_{first.label}", drawing, caption)


def _lexicons(cells: list[Cell[Result]]) -> Iterator[Block]:
    label, order = cells[0].label, cells[0].result["lexicon"]["markov"]["order"]
    yield Heading(f"Do the data hold more than transitions? By the chunks of {label}")
    rows, tests = [], []
    for cell in cells:
        lexicon, subject = cell.result["lexicon"], cell.axes["subject"]
        gap = symbol_gap(chunk["symbols"] for chunk in lexicon["chunks"])
        tested = markov_table(lexicon["markov"])
        passed = [name(chunk, gap, short=True) for chunk in tested["chunk"][tested["q"] < LEVEL]]
        rows.append(
            (
                subject,
                cell.result["rows"][0]["chunks"],
                len(tested),
                len(passed),
                ", ".join(passed[:3]),
            )
        )
        tests.append(tested.assign(chunk=[name(c, gap) for c in tested["chunk"]], subject=subject))
    table = pd.DataFrame(
        rows, columns=["subject", "chunks", "tested", "beyond the chain", "clearest"]
    )
    yield Text(
        f"In {(table['beyond the chain'] > 0).sum()} of {len(table)} subjects, some chunk occurs "
        f"more often in the held-out data than a Markov chain of order {order} would give. Each "
        f"has a false discovery rate of {LEVEL:.0%}, so about one in twenty may pass by chance."
    )
    caption = f"Chunks have two symbols or more, and those of {order + 2} or more can be tested."
    yield Table("lexicons", table, caption)
    everything = pd.concat(tests).assign(model=label)
    yield Table("markov", everything, "All chunks that were tested:", "beyond_markov.csv", shown=0)
    yield counts_table(cells)
