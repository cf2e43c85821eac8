"""A cohort's report: who was read, and then by a shared lexicon or by each subject's own."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Table, Text
from hcm.results.cell import Cell
from hcm.studies.recordings.cohort.own import own_blocks
from hcm.studies.recordings.cohort.result import Result
from hcm.studies.recordings.cohort.shared import shared_blocks


def _title(cells: list[Cell[Result]]) -> str:
    return f"The cohort in {cells[0].settings.get('data.path', 'the recordings')}"


TITLE = _title


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    first = cells[0].result
    yield Text(f"Read {first['reading']}.")
    yield from map(Text, first["notes"])
    members = pd.DataFrame(member for cell in cells for member in cell.result["members"])
    durations = members.drop_duplicates(["subject", "group"]).groupby("group", sort=False)
    sizes = durations["duration"].agg(
        subjects="size", shortest="min", median="median", longest="max"
    )
    sizes = sizes.rename(index={"": "all"}).reset_index()
    yield Table("groups", sizes, f"How long each subject was recorded, in {first['time_unit']}.")
    if "subject" in cells[0].axes:
        yield from own_blocks(cells)
    else:
        for cell in cells:
            yield from shared_blocks(cell)
