"""A cohort's report: by a shared lexicon or by each subject's own, and then what was read."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Heading, Table, Text
from hcm.results.cell import Cell
from hcm.studies.recordings.cohort.design import design_of, members_of
from hcm.studies.recordings.cohort.own import own_blocks, own_methods
from hcm.studies.recordings.cohort.result import Result
from hcm.studies.recordings.cohort.shared import shared_blocks, shared_methods
from hcm.studies.recordings.own_file.methods import OUTDATED, reading_methods


def _title(cells: list[Cell[Result]]) -> str:
    return f"The cohort in {cells[0].settings.get('data.path', 'the recordings')}"


TITLE = _title


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    first, is_own = cells[0].result, "subject" in cells[0].axes
    blocks = own_blocks(cells) if is_own else shared_blocks(cells)
    yield next(blocks)  # the answer
    if cells[0].protocol < 2:
        yield Text(OUTDATED)
    yield from blocks
    yield Heading("What was read")
    yield Text(" ".join([f"{first['reading']}.", *first["notes"]]))
    sizes = pd.DataFrame(members_of(cells)).groupby("group")["duration"]
    sizes = sizes.agg(subjects="size", shortest="min", median="median", longest="max")
    sizes = sizes.reindex(design_of(cells)["groups"]).rename(index={"": "all"}).reset_index()
    yield Table("groups", sizes, f"How long each subject was recorded, in {first['time_unit']}.")
    yield Heading("Methods")
    sentences = [reading_methods(cells[0]), *(own_methods if is_own else shared_methods)(cells)]
    yield Text(" ".join(filter(None, sentences)))
