"""What chunks add: the compressive learner beside the same predictor without chunks."""

from collections.abc import Iterable, Iterator

import pandas as pd

from hcm.report.blocks import Block, Heading, Table, Text
from hcm.results.cell import Cell
from hcm.stats.bootstrap import geometric_mean, ratio_of_sums
from hcm.studies.prediction.suite.ranking import with_interval

LEARNER, CONTROL = "hcm_compressive", "hcm_no_chunks"


def control_of(label: str, labels: Iterable[str]) -> str | None:
    """The control that has the same options as the learner with this label, if it was run."""
    control = label.replace(LEARNER, CONTROL, 1)
    return control if control in set(labels) else None


def _saving(ratio: float, low: float, high: float) -> str:
    return with_interval((1 - ratio, 1 - high, 1 - low), "+.1%")


def what_chunks_add(cells: list[Cell]) -> Iterator[Block]:
    """For cells that have a `dataset` axis, and `blocks` in their result."""
    blocks = {
        (cell.label, cell.axes["dataset"]): cell.result["blocks"]
        for cell in cells
        if "blocks" in cell.result
    }
    for label in dict.fromkeys(cell.label for cell in cells if cell.model == LEARNER):
        yield Heading(f"What chunks add to {label}")
        control = control_of(label, (cell.label for cell in cells))
        rows, ratios = [], []
        for (own, dataset), learner in blocks.items():
            if own == label and control and (without := blocks.get((control, dataset))):
                ratios.append(ratio_of_sums(learner["bits"], without["bits"]))
                symbols = sum(learner["symbols"])
                rows.append(
                    {
                        "data set": dataset,
                        "bits with chunks": sum(learner["bits"]) / symbols,
                        "bits without": sum(without["bits"]) / symbols,
                        "saved by chunks": _saving(*ratios[-1]),
                    }
                )
        if not rows:
            yield Text(f"Run model={CONTROL} with the same options to see.")
            continue
        yield Text(
            f"{control} is the same predictor without chunks. Chunks save bits on "
            f"{sum(high < 1 for _, _, high in ratios)} of {len(rows)} data sets, and cost bits on "
            f"{sum(low > 1 for _, low, _ in ratios)}; on any other, the interval includes 0. "
            f"The mean saving is {_saving(*geometric_mean(ratio for ratio, _, _ in ratios))}."
        )
        caption = "The 95% intervals are paired: both models are scored on each draw of the test."
        yield Table(f"chunks_add_{label}", pd.DataFrame(rows), caption)
