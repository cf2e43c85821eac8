"""What the report shows of a lexicon, whether all subjects share it or one has it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hcm.analysis.ethogram import draw_ethogram
from hcm.analysis.subjects import long_counts
from hcm.report.blocks import Block, Figure, Table
from hcm.report.hierarchy import names
from hcm.results.cell import Cell
from hcm.studies.recordings.cohort.result import Lexicon, Result
from hcm.studies.recordings.own_file.motifs import Motifs


def motifs_of(lexicon: Lexicon) -> Motifs:
    chunks, markov = lexicon["chunks"], lexicon["markov"]
    return Motifs(chunks, lexicon.get("parse"), lexicon.get("stability"), markov)


def counts_of(cell: Cell[Result], *, short: bool = False) -> pd.DataFrame:
    """A row per subject, group and chunk, which is named as `names` does it."""
    lexicon = cell.result["lexicon"]
    members = pd.DataFrame(cell.result["members"])[["subject", "group", "duration"]]
    counts = np.array(lexicon["counts"])
    chunks = names(lexicon["chunks"], short=short)[: counts.shape[1]]
    return long_counts(members, chunks, counts, cell.result["time_unit"])


def counts_table(cells: list[Cell[Result]]) -> Table:
    counts = pd.concat(counts_of(cell).assign(model=cell.label) for cell in cells)
    caption = f"Every occurrence of each chunk in each subject, and its rate {counts.unit.iloc[0]}:"
    return Table("counts", counts, caption, "cohort_counts.csv", shown=0)


def ethogram(cell: Cell[Result], stem: str) -> Figure:
    spans = pd.DataFrame(cell.result["lexicon"]["ethogram"])
    return Figure(
        f"ethogram_{stem}",
        draw_ethogram(spans, cell.result["time_unit"]),
        "When these chunks occur. A subject's sequences follow each other in one row, which is cut "
        "short where the marks would run together.",
    )


def parse_files(lexicon: Lexicon, motifs: Motifs, model: str, stem: str) -> Iterator[Block]:
    if "parse" in lexicon:
        caption = f"The parse, with starts and ends in {lexicon['parse']['time_unit']}:"
        yield Table("parse", motifs.parse_rows().assign(model=model), caption, "parse.csv", shown=0)
        yield from motifs.annotations(lexicon["recordings"], stem)
