from itertools import product

import numpy as np
import pytest
from scipy import stats

from hcm.report.blocks import Table, Text
from hcm.results.cell import Cell
from hcm.results.parts import Part
from hcm.studies.prediction.benchmark.claims import claim_blocks

CLASSES = {"hcm": "RationalHCM", "rnn": "LSTM", "ngram": "NGram"}


def made_up(lead, depths=(3, 5, 8), graphs=12):
    """Cells in which the other models score `lead(depth, length)` more than hcm, with noise."""
    rng, cells = np.random.default_rng(0), []
    for depth, length, graph in product(depths, (100, 3000), range(graphs)):
        difficulty = rng.uniform(0, 10)  # which only pairing by graph removes
        for model, name in CLASSES.items():
            bits = difficulty + (model != "hcm") * lead(depth, length) + rng.normal(0, 0.01)
            cell = Cell(study="benchmark", protocol=1, model=model, settings={}, axes={}, inputs={})
            cell.label, cell.parts = model, {"model": Part(name=name)}
            cell.axes = {"depth": depth, "length": length, "graph": graph}
            cell.result = {"rows": [{"excess_bits": bits, "kl_paper": -bits}]}
            cells.append(cell)
    return cells


def shown(cells):
    blocks = list(claim_blocks(cells))
    tables = [block for block in blocks if isinstance(block, Table)]
    return [block.text for block in blocks if isinstance(block, Text)], *tables


def test_each_claim_can_hold_fail_or_stay_undecided():
    (bits, kl), compact, _ = shown(made_up(lambda depth, length: 0.05 * depth * (length == 100)))
    assert bits == (
        "LSTM against Rational HCM, in excess bits. "
        "Lead: HCM is ahead at 100; undecided at 3,000 symbols. "
        "Slope: HCM gains with depth at 100; undecided at 3,000 symbols."
    )
    assert "HCM is behind at 100;" in kl and "HCM loses with depth at 100;" in kl
    assert [entry.endswith("*") for entry in compact.frame["excess bits"]] == [True, False]


def test_the_slope_is_least_squares_and_every_interval_counts_in_the_correction():
    cells = made_up(lambda depth, length: 0.5 - 0.02 * depth)
    _, compact, numbers = shown(cells)
    assert "The 8 intervals" in compact.caption and "Bonferroni" in compact.caption
    hcm, rnn = (
        [c for c in cells if (c.model, c.axes["length"]) == (m, 100)] for m in ("hcm", "rnn")
    )
    theirs, ours = ([c.result["rows"][0]["excess_bits"] for c in each] for each in (rnn, hcm))
    lead, slope = numbers.frame.iloc[0], numbers.frame.iloc[1]
    expected = stats.ttest_rel(theirs, ours).confidence_interval(1 - 0.05 / 8)
    assert (lead.low, lead.high) == pytest.approx(expected)
    line = stats.linregress([c.axes["depth"] for c in hcm], np.subtract(theirs, ours))
    assert slope["mean"] == pytest.approx(line.slope)
    assert (lead.verdict, slope.verdict) == ("HCM is ahead", "HCM loses with depth")


def test_what_did_not_run_gets_no_verdict():
    cells = made_up(lambda depth, length: 1, depths=[3])
    (bits, _), _, numbers = shown(cells[:-2])  # the last graph lacks its network
    assert "Slope" not in bits and list(numbers.frame.n) == [12, 11, 12, 11]
    assert not list(claim_blocks([cell for cell in cells if cell.model != "hcm"]))
    assert not list(claim_blocks(made_up(lambda depth, length: 1, depths=[3], graphs=1)))
