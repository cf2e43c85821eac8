"""The report's answer to whether the data hold more than transitions."""

from collections.abc import Iterator
from itertools import pairwise

import pandas as pd

from hcm.report.blocks import Block, Table, Text
from hcm.report.hierarchy import name
from hcm.results.cell import Cell
from hcm.stats.permutation import LEVEL
from hcm.studies.recordings.own_file.result import MarkovTest, Yardstick

_LISTED = 10


def p_text(p: float) -> str:
    return "< 0.0001" if p < 0.00009 else f"{p:.2g}"


def yardstick_label(cell: Cell, peer: Yardstick) -> str:
    """A control is named after the very variant of the model that it belongs to."""
    return peer["model"].replace(f"{cell.model} without", f"{cell.label} without")


def markov_table(test: MarkovTest) -> pd.DataFrame:
    table = pd.DataFrame(test["chunks"], columns=["chunk", "observed", "expected", "p", "q"])
    return table.assign(chunk=table["chunk"].map(tuple))


def verdict(test: MarkovTest) -> str:
    table, order = markov_table(test), test["order"]
    passed = table[table["q"] < LEVEL]
    chain = f"a Markov chain of order {order}"
    beyond = "transitions" if order == 1 else chain
    if table.empty:
        return (
            f"There is no sign that the data hold more than {beyond}: no chunk has the "
            f"{order + 2} symbols that a test needs."
        )
    tested = (
        f"Of the {len(table):,} chunks that are long enough to test ({order + 2} symbols or more)"
    )
    where = "in the held-out data"
    if test["relearned"]:
        tested = f"Chunks were learned anew on half of the data. {tested}"
        where = "in the other half"
    often = f"more often {where} than {chain} would give, at a false discovery rate of {LEVEL:.0%}"
    if passed.empty:
        return (
            f"There is no sign that the data hold more than {beyond}. {tested}, none occurs "
            f"{often}. Such a chain alone yields chunks and a hierarchy, so these are no evidence "
            "of longer motifs."
        )
    occur = "occurs" if len(passed) == 1 else "occur"
    text = f"The data hold more than {beyond}. {tested}, {len(passed):,} {occur} {often}."
    if passed["chunk"].map(lambda chunk: any(a == b for a, b in pairwise(chunk))).mean() > 0.5:
        text += (
            " Most of those repeat a symbol, so they may only show how long symbols last: "
            "data.collapse=true asks about their order alone."
        )
    return text


def markov_blocks(test: MarkovTest, gap: str, label: str) -> Iterator[Block]:
    """`gap` parts the symbols in chunks' names, and `label` is the model's."""
    yield Text(verdict(test))
    table = markov_table(test)
    if table.empty:
        return
    top = table.head(_LISTED)
    shown = top.assign(
        chunk=[name(chunk, gap, short=True) for chunk in top["chunk"]],
        expected=top["expected"].map("{:,.2f}".format),
        p=top["p"].map(p_text),
        q=top["q"].map(p_text),
    )
    caption = (
        "The chunks that exceed the chain most clearly. Expected is the mean count in shuffles of "
        "the same data that keep the chain's counts. q is p corrected for the many chunks."
    )
    yield Table("beyond_markov", shown, caption)
    everything = table.assign(chunk=[name(chunk, gap) for chunk in table["chunk"]], model=label)
    yield Table("markov", everything, "All chunks that were tested:", "beyond_markov.csv", shown=0)
