"""The report's answer to whether the data hold more than transitions."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Table, Text
from hcm.report.hierarchy import labels, name, symbol_gap
from hcm.report.wording import counted, opening_count
from hcm.stats.permutation import LEVEL
from hcm.studies.recordings.own_file.result import MarkovTest

_LISTED = 10
_COLUMNS = ["chunk", "pattern", "observed", "expected", "p", "q", "explained_by"]


def p_text(p: float) -> str:
    return "< 0.0001" if p < 0.00009 else f"{p:.2g}"


def p_is(p: float, letter: str = "p") -> str:
    return f"{letter} {p_text(p)}" if p < 0.00009 else f"{letter} = {p_text(p)}"


def markov_table(test: MarkovTest) -> pd.DataFrame:
    table = pd.DataFrame(test["chunks"], columns=_COLUMNS)
    return table.assign(chunk=table["chunk"].map(tuple))


def chain(test: MarkovTest) -> str:
    """What the chunks were tested against, as the subject of "explain"."""
    return "transitions" if test["order"] == 1 else f"Markov chains of order {test['order']}"


def verdict(test: MarkovTest) -> str:
    table, order = markov_table(test), test["order"]
    passed = int((table["q"] < LEVEL).sum())
    null = f"a Markov chain of order {order}"
    beyond = "transitions" if order == 1 else null
    if table.empty:
        return (
            f"There is no sign that the data hold more than {beyond}: no chunk has the "
            f"{order + 2} symbols that a test needs."
        )
    tested = f"Of {counted(len(table), 'chunk')} long enough to test ({order + 2} symbols or more)"
    where = "in the held-out data"
    if test["relearned"]:
        tested = f"Chunks were learned anew on half of the data. {tested}"
        where = "in the other half"
    often = f"more often {where} than {null} would give, at a false discovery rate of {LEVEL:.0%}"
    if passed:
        occur = "occurs" if passed == 1 else "occur"
        return f"The data hold more than {beyond}. {tested}, {passed:,} {occur} {often}."
    if caveat(test):
        often += ", once flicker and how long labels last are allowed for"
    return (
        f"There is no sign that the data hold more than {beyond}. {tested}, none occurs {often}. "
        "Such a chain alone yields chunks, even fixed runs of different symbols, so these are no "
        "evidence of a longer memory."
    )


def caveat(test: MarkovTest) -> str:
    """A sentence on the chunks that only flicker or durations set apart, if there are any."""
    counts = markov_table(test)["explained_by"].value_counts()
    reasons = {"flicker": "flicker between labels", "durations": "how long labels last or repeat"}
    if not (found := [reason for reason in reasons if reason in counts]):
        return ""
    count, why = counts[found].sum(), " or ".join(reasons[r] for r in found)
    verbs = ("exceeds", "it does") if count == 1 else ("exceed", "they do")
    return (
        f"{opening_count(count, 'chunk')} {verbs[0]} what {chain(test)} predict, but that may be "
        f"due to {why}, so {verbs[1]} not count."
    )


def markov_blocks(test: MarkovTest, gap: str, model: str) -> Iterator[Block]:
    """`gap` parts the symbols in chunks' labels."""
    table = markov_table(test)
    yield Text(" ".join([verdict(test), *(test.get("notes", []) if len(table) else [])]))
    if table.empty:
        return
    top = table.head(_LISTED)
    shown = pd.DataFrame(
        {
            "chunk": labels(top, gap),
            "observed": top["observed"],
            "expected": top["expected"].map("{:,.1f}".format),
            "p": top["p"].map(p_text),
            "q": top["q"].map(p_text),
        }
    )
    if any(top["explained_by"].dropna()):
        shown["explained by"] = top["explained_by"]
    caption = (
        "The chunks with the smallest p. Expected is the mean count in shuffles of the same data "
        "that keep the chain's counts. q is p corrected for the many chunks."
    )
    if "explained by" in shown:
        caption += (
            " A chunk must also beat the durations and repeats of labels, flicker, the chunks "
            "inside it and other chunks. p is the largest of all these tests, and the last column "
            "names the first that a chunk failed."
        )
    yield Table("beyond_markov", shown, caption)
    yield all_tested(table.assign(model=model))


def all_tested(table: pd.DataFrame) -> Table:
    """Rows of `markov_table`, for their CSV file."""
    gap = symbol_gap(table["chunk"])
    spelled = table.assign(chunk=[name(chunk, gap) for chunk in table["chunk"]])
    return Table("markov", spelled, "All chunks that were tested:", "beyond_markov.csv", shown=0)


def markov_methods(test: MarkovTest, min_bout: int | None) -> str:
    """`min_bout` is None for the cells of protocol 1, which knew only the chain."""
    data = "the held-out data"
    if test["relearned"]:
        data = "a random half of the data, with chunks learned anew on the other half"
    text = (
        f"Chunks of {test['order'] + 2} symbols or more were tested against a Markov chain of "
        f"order {test['order']} on {data}, by comparing each chunk's count with its counts in "
        "shuffles that keep the chain's transition counts (Kandel et al., 1996). "
    )
    if min_bout is not None:
        text += (
            "No shuffle mixed subjects, and copies of a sequence counted once. A chunk had to pass "
            "also when each run of one label counted once; when, in labels of frames, bouts of "
            f"under {min_bout} frames were left out; and for what it adds to other passing chunks. "
        )
    return text + f"The false discovery rate was held at {LEVEL:.0%} (Benjamini and Hochberg)."
