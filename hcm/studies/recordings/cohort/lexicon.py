"""What the report shows of a lexicon, whether all subjects share it or one has it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hcm.analysis.ethogram import draw_ethogram
from hcm.analysis.subjects import long_counts
from hcm.report.blocks import Block, Figure, Table
from hcm.report.hierarchy import draw_hierarchies, names
from hcm.results.cell import Cell
from hcm.studies.recordings.cohort.result import Result


def counts_of(cell: Cell[Result], *, short: bool = False) -> pd.DataFrame:
    """A row per subject, group and chunk, which is named as `names` does it."""
    lexicon = cell.result["lexicon"]
    members = pd.DataFrame(cell.result["members"])[["subject", "group", "duration"]]
    chunks = names(lexicon["chunks"], short=short)
    return long_counts(members, chunks, np.array(lexicon["counts"]), cell.result["time_unit"])


def counts_table(cells: list[Cell[Result]]) -> Table:
    counts = pd.concat(counts_of(cell).assign(model=cell.label) for cell in cells)
    caption = f"Every occurrence of each chunk in each subject, and its rate {counts.unit.iloc[0]}:"
    return Table("counts", counts, caption, "cohort_counts.csv", shown=0)


def pictures(cell: Cell[Result], of: str, shown: str) -> Iterator[Block]:
    """`of` names the recordings, and `shown` says which chunks the ethogram has."""
    lexicon, title = cell.result["lexicon"], f"{cell.label} on {of}"
    yield Figure(
        f"ethogram_{of}_{cell.label}",
        draw_ethogram(pd.DataFrame(lexicon["ethogram"]), cell.result["time_unit"], title),
        f"The occurrences of {shown}. A subject's recordings follow each other in one row, which "
        "is cut short where the marks would run together.",
    )
    yield Figure(
        f"hierarchy_{of}_{cell.label}",
        draw_hierarchies({title: lexicon["chunks"]}),
        "The chunks that cover most, and what they are made of, from left to right.",
    )
