"""Every conclusion that a section draws can come out each way, on made-up cells."""

import pytest
from studies.made_up import ABOVE, BELOW, MIXED, cell, said, table


@pytest.mark.parametrize(
    ("gains", "effect"), [(ABOVE, "helps"), (BELOW, "hinders"), (MIXED, "no clear effect")]
)
@pytest.mark.parametrize(("key", "name"), [("rows", "gains"), ("authors", "authors_gains")])
def test_what_the_past_does_to_transfer(gains, effect, key, name):
    row = {"environment": "next", "length": 50, "naive": 1, "given": 1}
    cells = [
        cell("rnn", {key: [row | {"gain": gain}]}, {"study.first_length": 9}, graph=graph)
        for graph, gain in enumerate(gains)
    ]
    found = table("transfer", cells, name).iloc[0]
    assert found["at first, the past"] == found["on average, the past"] == effect


@pytest.mark.parametrize(
    ("lead", "best", "sure"), [(ABOVE, "a", True), (BELOW, "b", True), (MIXED, "a", False)]
)
def test_the_shortest_code_of_images(lead, best, sure):
    row = {"excess_bits": 0, "independent_bits": 9, "fit_cpu_seconds": 1}
    settings = {"study.frames": 9, "study.frequent": 2}
    cells = [
        cell(model, {"rows": [row | {"bits": bits}]}, settings, hierarchy="paper", graph=graph)
        for model, values in {"a": 0 * lead, "b": lead}.items()
        for graph, bits in enumerate(values)
    ]
    text = said("visual", cells, "shortest code")
    assert text.startswith(f"{best} has") and ("not significant" not in text) == sure


@pytest.mark.parametrize(("loss", "best"), [(0.1, "b"), (0.3, "a")])
def test_the_winner_on_video(loss, best):
    cells = [
        cell(model, {"rows": [{"bits": bits}], "reading": "", "replayed": False}, scene="s")
        for model, bits in {"a": 0.2, "b": loss}.items()
    ]
    assert said("video", cells, "shortest code").startswith(f"{best} has")
