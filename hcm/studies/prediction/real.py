"""Shows the stored cells of the study `real`. New runs of `experiment=real` are of the suite."""

from collections.abc import Iterator

from hcm.report.blocks import Block, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.hierarchy import chunk_table
from hcm.report.models import readable
from hcm.results.cell import Cell

TITLE = "Birdsong and text, each as one sequence"


def build(cells: list[Cell]) -> Iterator[Block]:
    for dataset, own in rows(cells).groupby("dataset"):
        yield Heading(str(dataset))
        if dataset == "birdsong":
            yield Text("The held-out songs are copies of training songs, so these are not ranked.")
        else:
            own = own.sort_values("bits", kind="stable")
        table = own[["variant", "bits", "length", "fit_cpu_seconds", "chunks"]]
        names = ["model", "bits per symbol", "training symbols", "fit (CPU s)", "chunks"]
        yield Table(f"real_{dataset}", table.set_axis(names, axis="columns"))
        for cell in cells:
            if cell.axes["dataset"] == dataset and cell.result["chunks"]:
                table = chunk_table(cell.result["chunks"]).query("length > 1")
                table = table.assign(dataset=dataset, variant=cell.label)
                caption = (
                    f"The chunks of {readable(cell.label)} that cover most of the training symbols."
                )
                yield Table("real_chunks", table, caption, "real_chunks.csv", shown=5)
