"""The report on each participant: the chunks that they formed, and their trials."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Heading, Table, Text
from hcm.report.hierarchy import name, symbol_gap
from hcm.results.cell import Cell
from hcm.studies.recordings.human.result import Person, Result

_ROWS = 60  # of the table on the page, shared among the participants
_HEADERS = {
    "formed": "times formed",
    "occurrences": "occurrences in the stimuli",
    "first_rt": "first RT (ms)",
    "later_rt": "later RTs (ms)",
}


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
    trials = pd.concat(map(_trials, people), ignore_index=True)
    for cell in cells:
        own = pd.concat(pd.DataFrame(person["surprisal"]) for person in cell.result["people"])
        for settings, bits in own.items():
            trials[f"surprisal {predictor(cell.label, settings)}"] = bits.to_numpy()
    caption = "Each trial that the models saw, with their surprisal in bits, and its RT if scored:"
    yield Table("surprisal", trials, caption, "human_surprisal.csv", shown=0)
