"""The report on the participants: their trials, the chunks that they formed, and their groups."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from hcm.analysis.designs import Effects, compare_measures
from hcm.analysis.group_figures import draw_subjects
from hcm.analysis.layout import NoTestError
from hcm.analysis.reaction_times import MEASURES
from hcm.analysis.subjects import by_subject
from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.hierarchy import name, symbol_gap
from hcm.report.models import readable
from hcm.report.wording import listed, with_interval
from hcm.results.cell import Cell
from hcm.stats.permutation import LEVEL
from hcm.studies.recordings.human.result import Groups, Person, Result
from hcm.studies.recordings.own_file.markov import p_is, p_text

_ROWS = 60  # of the table on the page, shared among the participants
_HEADERS = {
    "formed": "times formed",
    "occurrences": "occurrences in the stimuli",
    "first_rt": "first RT (ms)",
    "later_rt": "later RTs (ms)",
}
_DIFFERENCES = {"rt": "mean RT", "slope": "how RT follows surprisal", "size": "chunk size"}


def predictor(label: str, settings: str) -> str:
    return f"{label}, tuned" if settings == "tuned" else label


def _trials(person: Person) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "participant": person["name"],
            "trial": range(1, len(person["rt"]) + 1),
            "stimulus": person["stimuli"],
            "rt": person["rt"],
            "continues_chunk": person["continues"],
        }
    )


def people_blocks(cells: list[Cell[Result]]) -> Iterator[Block]:
    people = cells[0].result["people"]
    yield Heading("The chunks that each participant formed")
    gap = symbol_gap(person["stimuli"] for person in people)
    formed = pd.DataFrame(
        {"participant": person["name"], **chunk, "chunk": name(chunk["chunk"], gap)}
        for person in people
        for chunk in person["chunks"]
    )
    if formed.empty:
        yield Text("No run of quick responses came twice on the same stimuli.")
    else:
        top = formed.groupby("participant").head(min(10, max(1, _ROWS // len(people))))
        caption = (
            "Those that cover most trials. A chunk is a trial with the quick trials after it, as "
            "under Chunk size. This describes and does not test: noise alone makes some trials "
            "quick, so look for chunks that are formed on many of their occurrences."
        )
        shown = top.round({"first_rt": 0, "later_rt": 0}).rename(columns=_HEADERS)
        yield Table("formed", shown, caption)
        yield Table("all_formed", formed, "All formed twice or more:", "human_chunks.csv", shown=0)
    caption = "Each trial that the models saw, with their surprisal in bits, and its RT if scored:"
    yield Table("surprisal", trial_table(cells), caption, "human_surprisal.csv", shown=0)


def trial_table(cells: list[Cell[Result]]) -> pd.DataFrame:
    """A row per trial, and a column "surprisal NAME" for each predictor."""
    trials = pd.concat(map(_trials, cells[0].result["people"]), ignore_index=True)
    for cell in cells:
        own = pd.concat(pd.DataFrame(person["surprisal"]) for person in cell.result["people"])
        for settings, bits in own.items():
            trials[f"surprisal {predictor(cell.label, settings)}"] = bits.to_numpy()
    return trials.astype({"rt": float})


def _compared(groups: Groups) -> Effects:
    members = pd.DataFrame(groups["members"], columns=["participant", "group", *MEASURES])
    if members.empty:
        raise NoTestError("no participant has a group")
    return compare_measures(
        members[list(MEASURES)],
        members["group"],
        subjects=members["participant"],
        paired=groups["paired"],
        reference=groups["reference"] if groups["reference"] in set(members["group"]) else None,
    )


def groups_verdict(groups: Groups) -> str:
    try:
        found = _compared(groups)
    except NoTestError as error:
        return f"No groups were compared: {error}."
    names = listed(found.groups)
    if found.p >= LEVEL:
        return f"There is no evidence that the groups {names} differ ({p_is(found.p)})."
    differing = [_DIFFERENCES[each] for each in found.table["measure"][found.table["q"] < LEVEL]]
    how = f", in {listed(differing)}" if differing else ""
    return f"The groups {names} differ ({p_is(found.p)}){how}."


def group_blocks(cell: Cell[Result]) -> Iterator[Block]:
    """The slopes are those on the surprisal of this cell's model, as it was configured."""
    groups = cell.result["groups"]
    yield Heading("Do the groups differ?")
    slope = f"The slope is that of RT on the surprisal of {readable(cell.label)}."
    yield Text(f"{groups_verdict(groups)} {slope}")
    if not groups["members"]:
        return
    members = pd.DataFrame(groups["members"])
    order = list(members["group"].unique())
    with suppress(NoTestError):
        found = _compared(groups)
        effects, order = found.table.drop(columns="term"), found.groups
        estimates = effects[["effect", "low", "high"]].to_numpy()
        shown = effects.filter(regex="^measure$|^mean |^contrast$").assign(
            measure=effects["measure"].map(MEASURES),
            effect=[with_interval(each, ".3g") for each in estimates],
            q=effects["q"].map(p_text),
        )
        yield Table("groups", shown, "With 95% intervals, and p corrected as q.", latex=True)
        yield Table(
            "all_groups",
            effects.assign(model=cell.label),
            "As numbers:",
            "human_groups.csv",
            shown=0,
        )
    subjects = members.rename(columns={"participant": "subject"})
    tables = {title: by_subject(subjects, key)[order] for key, title in MEASURES.items()}
    drawing = draw_subjects(tables, paired=groups["paired"], signed=[MEASURES["slope"]])
    caption = "A point per participant. Black: the mean and its 95% interval."
    yield Figure("human_groups", drawing, caption)
    caption = "Each participant's measures:"
    yield Table("members", members.assign(model=cell.label), caption, "human_members.csv", shown=0)
