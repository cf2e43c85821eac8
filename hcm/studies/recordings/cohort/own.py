"""The report on subjects that each have a lexicon of their own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import pandas as pd

from hcm.analysis.designs import Effects, compare_measures
from hcm.analysis.group_figures import draw_effects, draw_subjects
from hcm.analysis.layout import Layout, NoTestError
from hcm.analysis.subjects import by_subject, compare_models
from hcm.report.blocks import Answer, Block, Figure, File, Heading, Table, Text
from hcm.report.hierarchy import labels, name, symbol_gap
from hcm.report.models import readable
from hcm.report.style import colour
from hcm.report.wording import counted, listed
from hcm.results.cell import Cell
from hcm.stats.permutation import LEVEL
from hcm.studies.recordings.cohort.design import (
    arguments,
    design_methods,
    design_of,
    members_of,
    who,
)
from hcm.studies.recordings.cohort.lexicon import counts_table, ethogram, motifs_of, parse_files
from hcm.studies.recordings.cohort.result import Result
from hcm.studies.recordings.cohort.shared import groups_verdict, intervals
from hcm.studies.recordings.own_file.markov import all_tested, markov_methods, markov_table, p_text
from hcm.studies.recordings.own_file.methods import model_methods, reference_label, track_methods
from hcm.studies.recordings.own_file.motifs import data_name

Cells = list[Cell[Result]]

_MEASURES = {"bits": "held-out bits/symbol", "chunk_length": "mean chunk length (symbols)"}
_KINDS = {"chunk": "chunks", "repeat": "repeats", "branch": "branches"}
_CHANGED = {"chunk": "chunks' rates", "repeat": "repeats' lengths", "branch": "transitions"}
_PICTURED = 12  # subjects
_CHANGES = 4  # of each kind, in a subject's figure


def own_blocks(cells: Cells) -> Iterator[Block]:
    by_model = [list(own) for _, own in groupby(cells, lambda cell: cell.label)]
    with_chunks = [own for own in by_model if "lexicon" in own[0].result]
    first, scores = (with_chunks or by_model)[0], _scores(cells)
    answer = [who(cells), _change_verdict(_changes(first))]
    if design_of(cells)["factors"]:
        answer.append(_groups_verdict(first))
    if len(by_model) > 1 or len(answer) == 2:
        answer.append(_models_verdict(scores))
    yield Answer(" ".join(filter(None, answer)))
    for own in with_chunks:
        if any("change" in cell.result for cell in own):
            yield from _own_changes(own, _by(own, by_model), pictured=own is first)
    if design_of(cells)["factors"]:
        for own in by_model:
            yield from _groups(own, _by(own, by_model))
    for own in with_chunks:
        yield from _lexicons(own, _by(own, by_model), pictured=own is first)
    yield from _models(scores, data_name(cells[0]))


def _by(own: Cells, by_model: list[Cells]) -> str:
    """What a heading needs to tell this model's part from the others'."""
    return f" By {readable(own[0].label)}" if len(by_model) > 1 else ""


def _changes(cells: Cells, key: str = "changes") -> pd.DataFrame:
    tables = [dict(cell.result["change"])[key] for cell in cells if "change" in cell.result]
    return pd.concat([pd.DataFrame(), *map(pd.DataFrame, tables)], ignore_index=True)


def _change_verdict(changes: pd.DataFrame) -> str:
    if changes.empty:
        return ""
    tested, found = changes["subject"].nunique(), changes[changes["q"] < LEVEL]
    if found.empty:
        return "There is no evidence that any subject's own sequences changed."
    kinds = found.groupby("kind")["subject"].nunique()
    each = listed(f"{what} in {kinds[kind]}" for kind, what in _CHANGED.items() if kind in kinds)
    return f"Compared with themselves, {found['subject'].nunique()} of {tested} changed: {each}."


def _own_changes(cells: Cells, by: str, *, pictured: bool) -> Iterator[Block]:
    yield Heading(f"What changed in each subject?{by}")
    results = [cell.result["change"] for cell in cells if "change" in cell.result]
    notes = map(Text, dict.fromkeys(note for result in results for note in result["notes"]))
    changes, bits, model = _changes(cells), _changes(cells, "bits"), cells[0].label
    if changes.empty:
        yield from notes
        return
    counts = changes.assign(found=changes["q"] < LEVEL).groupby(["subject", "kind"], sort=False)[
        "found"
    ]
    summary = counts.agg(lambda found: f"{found.sum()} of {len(found)}").unstack()
    summary = summary.reindex(index=changes["subject"].unique(), columns=list(_KINDS)).rename(
        columns=_KINDS
    )
    groups = [g for g in design_of(cells)["groups"] if g in set(bits["group"])]
    shown = bits.assign(text=intervals(bits, ["bits", "low", "high"], ".2f"))
    for group, own in shown.set_index("subject").groupby("group"):
        summary[f"bits, {group}"] = own["text"]
    summary = summary[[*_KINDS.values(), *(f"bits, {group}" for group in groups)]]
    caption = (
        "How many of a subject's chunks (their rates), repeats (their lengths) and branches "
        f"(their probabilities) changed at q < {LEVEL}. More bits per symbol mean a more variable "
        "order. Sequences are the unit, so this shows that the recordings differ, and not why."
    )
    yield Table("changed", summary.reset_index(), caption, latex=True)
    yield from notes
    gap = symbol_gap(changes["chunk"])
    spelled = changes.assign(chunk=[name(chunk, gap) for chunk in changes["chunk"]], model=model)
    yield Table("changes", spelled, "Every change that was tested:", "cohort_changes.csv", shown=0)
    caption = "Each subject's bits in each group:"
    yield Table("change_bits", bits.assign(model=model), caption, "cohort_change_bits.csv", shown=0)
    if not pictured:
        return
    table = by_subject(bits, "bits").reindex(columns=groups)
    drawing = draw_subjects({"Held-out bits/symbol": table}, paired=True)
    caption = "How variable each subject's order is. Black: the mean and its 95% interval."
    yield Figure(f"change_bits_{model}", drawing, caption)
    for subject, own in list(changes[changes["q"] < LEVEL].groupby("subject", sort=False))[
        :_PICTURED
    ]:
        clearest = own.drop_duplicates(["kind", "pattern"]).groupby("kind").head(_CHANGES)
        top = own.merge(clearest[["kind", "pattern"]])
        top = top.sort_values("kind", key=lambda kind: kind.map(list(_KINDS).index), kind="stable")
        drawing = draw_effects(top.assign(chunk=top["pattern"]))
        caption = f"The clearest changes in {subject}, with 95% intervals."
        yield Figure(f"changes_{subject}_{model}", drawing, caption)


def _compared(cells: Cells) -> Effects:
    """The groups, by the `_MEASURES` of their subjects."""
    members, design = members_of(cells), design_of(cells)
    options, table = arguments(design, members), pd.DataFrame(members).rename(columns=_MEASURES)
    layout = Layout.of(**options)
    durations = layout.means(table[["duration"]].to_numpy())[:, 0]
    if layout.between:  # within a subject, one model has learned all groups
        totals = durations.reshape(-1, layout.block).mean(axis=1).repeat(layout.block)
        if (layout.matched(totals) < totals).any():
            raise NoTestError(
                "their recordings differ in length, and a model learns more from longer ones"
            )
    return compare_measures(table[[m for m in _MEASURES.values() if m in table]], **options)


def _groups_verdict(cells: Cells) -> str:
    try:
        found = _compared(cells)
    except NoTestError as error:
        return f"No groups were compared across subjects: {error}."
    verdict = groups_verdict(found.p, found.terms, design_of(cells)["trend"])
    measures = "held-out bits" + " and chunk length" * (found.table["measure"].nunique() > 1)
    return f"{verdict}, by one permutation test of the subjects' {measures}."


def _groups(cells: Cells, by: str) -> Iterator[Block]:
    first, design = cells[0], design_of(cells)
    yield Heading(f"Do the groups differ?{by}")
    yield Text(
        "Subjects' own chunks cannot be compared one by one, so the groups are compared by their "
        f"held-out parts as a whole. {_groups_verdict(cells)}"
    )
    try:
        effects = _compared(cells).table
    except NoTestError:
        pass
    else:
        shown = effects.filter(regex="^measure$|^mean |^contrast$").assign(
            effect=intervals(effects, ["effect", "low", "high"]), q=effects["q"].map(p_text)
        )
        yield Table("measures", shown, "With 95% intervals, and p corrected as q.", latex=True)
        effects = effects.assign(model=first.label)
        yield Table("all_measures", effects, "As numbers:", "cohort_measures.csv", shown=0)
    members = pd.DataFrame(members_of(cells))
    tables = {
        title.capitalize(): by_subject(members, key).reindex(columns=design["groups"])
        for key, title in _MEASURES.items()
        if key in members
    }
    caption = "A point per subject, under its one model. Black: the mean and its 95% interval."
    drawing = draw_subjects(tables, paired=design["paired"])
    yield Figure(f"subjects_{data_name(first)}_{first.label}", drawing, caption)


def _scores(cells: Cells) -> pd.DataFrame:
    """`subject, model, bits` of the models that were run and of the references, the best first."""
    run = [(c.axes["subject"], c.label, c.result["rows"][0]["bits"]) for c in cells]
    beside = [
        (cell.axes["subject"], reference_label(cell, reference), reference["bits"])
        for cell in cells
        for reference in cell.result["yardsticks"]
    ]
    scores = pd.DataFrame(run + beside, columns=["subject", "model", "bits"])
    scores = scores.drop_duplicates(["subject", "model"])
    means = scores.groupby("model")["bits"].transform("mean")
    return scores.loc[means.sort_values(kind="stable").index]


def _models_verdict(scores: pd.DataFrame) -> str:
    pairs, best = compare_models(scores), scores["model"].iloc[0]
    if pairs.empty:
        return ""
    bits = scores["bits"][scores["model"] == best].mean()
    text = f"{readable(best)} has the fewest bits per held-out symbol ({bits:.3f})"
    if scores["subject"].nunique() < 2:
        return f"{text}, but one subject is too few for intervals."
    tied = pairs["against"][(pairs["model"] == best) & ~(pairs["high"] < 0)].map(readable)
    test = f"it cannot be told from {listed(tied)}" if len(tied) else "it beats all the others"
    return f"On average, {text}. By paired intervals, {test}."


def _models(scores: pd.DataFrame, stem: str) -> Iterator[Block]:
    yield Heading("Which model predicts best?")
    yield Text(
        "Each model learned each subject apart, and was scored on the end of its recordings. "
        + _models_verdict(scores)
    )
    pairs, bits = compare_models(scores), by_subject(scores, "bits", "model")
    if len(pairs) and len(bits) > 1:
        shown = pairs[["model", "against"]].assign(
            **{
                "difference in bits": intervals(pairs, ["difference", "low", "high"], ".3f"),
                "ahead in": [f"{a} of {n}" for a, n in pairs[["ahead", "subjects"]].to_numpy()],
            }
        )
        yield Table("pairs", shown, "Means over subjects, with paired 95% intervals.", latex=True)
        yield Table("all_pairs", pairs, "As numbers:", "cohort_models.csv", shown=0)
    above = bits.sub(bits.iloc[:, 0], axis=0)
    title = "Bits/symbol above the best model's"
    panels = {"Held-out bits/symbol": bits, title: above}
    colours = {readable(label): colour(label) for label in bits}
    panels = {name: table.rename(columns=readable) for name, table in panels.items()}
    drawing = draw_subjects(panels, paired=True, signed=[title], colour=colours.__getitem__)
    yield Figure(
        f"models_{stem}", drawing, "A line per subject. Black: the mean and its 95% interval."
    )
    yield Table("bits", scores, "Each subject's bits:", "cohort_bits.csv", shown=0)


def _lexicons(cells: Cells, by: str, *, pictured: bool) -> Iterator[Block]:
    model, order = cells[0].label, cells[0].result["lexicon"]["markov"]["order"]
    yield Heading(f"Which chunks does each subject have?{by}")
    found = {cell.axes["subject"]: motifs_of(cell.result["lexicon"]) for cell in cells}
    rows, tests = [], []
    for cell, (subject, motifs) in zip(cells, found.items(), strict=True):
        tested, used = markov_table(cell.result["lexicon"]["markov"]), motifs.used
        passed = tested[tested["q"] < LEVEL]
        row = {
            "subject": subject,
            "chunks in use": len(used),
            "share": f"{used['share'].sum():.0%}",
        }
        if "stability" in used:
            row["stable"] = len(motifs.stable)
        row |= {"tested": len(tested), "beyond the chain": len(passed)}
        rows.append(row | {"clearest": ", ".join(labels(passed.head(3), motifs.gap))})
        tests.append(tested.assign(subject=subject, model=model))
    table = pd.DataFrame(rows)
    yield Text(
        f"In {(table['beyond the chain'] > 0).sum()} of {counted(len(table), 'subject')}, some "
        f"chunk occurs more often in the held-out data than a Markov chain of order {order} would "
        f"give. Each has a false discovery rate of {LEVEL:.0%}, so about one in twenty may pass by "
        "chance."
    )
    caption = (
        f"Share is that of the symbols in chunks. Chunks of {order + 2} symbols or more can be "
        "tested, and a stable one is learned again from most random halves of the subject's data."
    )
    yield Table("lexicons", table, caption)
    yield all_tested(pd.concat(tests))
    yield counts_table(cells)
    for number, (cell, (subject, motifs)) in enumerate(zip(cells, found.items(), strict=True)):
        stem, shown = f"{subject}_{model}", pictured and number < _PICTURED
        if shown:
            yield Heading(f"The chunks of {subject}")
            yield ethogram(cell, stem)
        blocks = [*motifs.tables(model), *parse_files(cell.result["lexicon"], motifs, model, stem)]
        for block in blocks:
            if isinstance(block, Table) and block.csv:
                yield replace(block, frame=block.frame.assign(subject=subject))
            elif shown or isinstance(block, File):
                yield (
                    replace(block, name=f"{block.name}_{subject}")
                    if isinstance(block, Table)
                    else block
                )
        if shown:
            yield from motifs.hierarchy(f"hierarchy_{stem}", f"hierarchy_{stem}")


def own_methods(cells: Cells) -> Iterator[str]:
    first = next((cell for cell in cells if "lexicon" in cell.result), cells[0])
    share = first.settings.get("data.holdout", 0.2)
    yield (
        f"Each subject was learned apart, by {model_methods(cells)}, with the last {share:.0%} of "
        f"its recordings in each group held out. {track_methods(first)} Models were compared by "
        "paired t intervals over subjects."
    )
    if len(_changes(cells)):
        yield (
            "For each subject's own change, chunks were learned from all its sequences, blind to "
            "the groups. With sequences as the unit, we then tested the rate of each chunk, the "
            "length of each repeated symbol's runs and the probability of each branch from one "
            f"symbol to another, at a false discovery rate of {LEVEL:.0%} within the subject. Its "
            "bits in each group are those of a random fifth of the sequences, under a model that "
            "learned equally many symbols in each group."
        )
    if design_of(cells)["factors"]:
        with suppress(NoTestError):
            _compared([cell for cell in cells if cell.label == first.label])
            yield f"Groups were compared by their subjects' held-out parts. {design_methods(cells)}"
    if "lexicon" in first.result:
        yield markov_methods(
            first.result["lexicon"]["markov"], first.settings.get("study.min_bout")
        )
        yield motifs_of(first.result["lexicon"]).stability_methods()
