"""The paper's two claims: HCM needs less data than an RNN, and its lead grows with depth."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.studies.prediction.benchmark.leaderboard import REPLICATE

_RECURRENT = ("LSTM", "GRU", "ElmanRNN")
_METRICS = {"excess_bits": "excess bits", "kl_paper": "the paper's KL"}
# What an interval above zero means, and one below zero.
_VERDICTS = {
    "lead": ("HCM is ahead", "HCM is behind"),
    "slope": ("HCM gains with depth", "HCM loses with depth"),
}


def _slopes(lead: pd.Series) -> np.ndarray:
    """For each graph number that ran at every depth: the least-squares slope of its leads.

    Every graph is drawn independently, so these are independent estimates of one slope. Their t
    interval holds even though deeper graphs vary more.
    """
    by_depth = lead.unstack(["seed", "graph"]).dropna(axis=1)
    if len(by_depth) < 2 or by_depth.empty:
        return np.empty(0)
    return np.polyfit(by_depth.index, by_depth.to_numpy(), 1)[0]


def leads(frame: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """For each (network, HCM), metric and length: the network minus HCM, and its slope over depth.

    The intervals hold together with 95% confidence.
    """
    samples = {}
    for (network, hcm), metric in product(pairs, _METRICS):
        wide = frame.pivot_table(metric, ["length", *REPLICATE], "variant")
        wide = wide.reindex(columns=[network, hcm]).dropna()
        for length, lead in (wide[network] - wide[hcm]).groupby("length"):
            samples[network, hcm, metric, length, "lead"] = lead.to_numpy()
            samples[network, hcm, metric, length, "slope"] = _slopes(lead.droplevel("length"))
    samples = {key: values for key, values in samples.items() if len(values) > 1}
    found = []
    for key, values in samples.items():
        mean, low, high = interval(values, comparisons=len(samples))
        above, below = _VERDICTS[key[-1]]
        verdict = above if low > 0 else below if high < 0 else "undecided"
        found.append((*key, len(values), mean, low, high, verdict))
    names = "network minus metric length quantity n mean low high verdict"
    return pd.DataFrame(found, columns=names.split())


def _sentence(own: pd.DataFrame) -> str:
    """The lengths under each verdict, as in: HCM is ahead at 50, 100; undecided at 500 symbols."""
    lengths = own.groupby("verdict", sort=False)["length"]
    text = "; ".join(f"{verdict} at {', '.join(f'{n:,}' for n in at)}" for verdict, at in lengths)
    return f"{text} symbols."


def _compact(found: pd.DataFrame) -> pd.DataFrame:
    """A row for each network and length."""
    table: dict[tuple[str, int], dict[str, str]] = {}
    for row in found.itertuples():
        name = _METRICS[row.metric]
        column = name if row.quantity == "lead" else f"slope of {name}"
        mark = "" if row.verdict == "undecided" else " *"
        pair = f"{readable(row.network)} − {readable(row.minus)}"
        entries = table.setdefault((pair, row.length), {})
        entries[column] = f"{row.mean:+.4f} ± {row.high - row.mean:.4f}{mark}"
    return pd.DataFrame(
        {"difference": pair, "length": length, **entries}
        for (pair, length), entries in table.items()
    ).fillna("")


def claim_blocks(cells: list[Cell]) -> Iterator[Block]:
    """Nothing, unless `hcm` and a recurrent network ran on the same graphs."""
    networks = dict.fromkeys(c.label for c in cells if c.parts["model"].name in _RECURRENT)
    learners = dict.fromkeys(c.label for c in cells if c.model == "hcm")
    found = leads(rows(cells), list(product(networks, learners)))
    if found.empty:
        return
    yield Heading("Does HCM need less data than an RNN, and does its lead grow with depth?")
    for (network, hcm, metric), own in found.groupby(["network", "minus", "metric"], sort=False):
        lead, slope = (own[own.quantity == quantity] for quantity in _VERDICTS)
        text = f"{readable(network)} against {readable(hcm)}, in {_METRICS[metric]}. "
        text += f"Lead: {_sentence(lead)}"
        yield Text(text if slope.empty else f"{text} Slope: {_sentence(slope)}")
    caption = (
        "The network minus HCM on the same graphs, in bits: above zero, HCM is ahead. A slope is "
        f"the change in that for each step of depth. The {len(found)} intervals hold together "
        "with 95% confidence (Bonferroni's correction), and * marks those that exclude zero."
    )
    yield Table("claims", _compact(found), caption)
    yield Table("claims_numbers", found, "Its numbers:", csv="claims.csv", shown=0)
