import pytest

import hcm
from hcm import analysis
from hcm.chunking.chunk_model import Chunk
from hcm.report.hierarchy import chunk_records, chunk_table, names
from hcm.report.style import PAGE


@pytest.mark.parametrize("seed", range(3))
def test_under_each_chunk_stand_its_parts_in_their_order(seed):
    data = hcm.Hierarchy.random(12, seed=seed).sample(5000, seed=0)
    model = hcm.RationalHCM(max_chunks=28).fit(data)
    (axes,) = analysis.plot_hierarchy(model, most=40).axes
    boxes = [
        (box.get_bbox(), text.get_text())
        for box, text in zip(axes.patches, axes.texts[1:], strict=True)
    ]
    records = chunk_records(model.chunks)
    labels = names(records, short=True)
    parts = {labels[i]: [labels[part] for part in own["parts"]] for i, own in enumerate(records)}
    split = 0
    for box, label in boxes:
        below = [(b.x0, text) for b, text in boxes if b.y0 == box.y1 and box.x0 < b.x0 + 1 < box.x1]
        assert [text for _, text in sorted(below)] in (parts[label], [])
        split += bool(below)
        assert sum(box.padded(-0.1).overlaps(other) for other, _ in boxes) == 1
    assert split >= 10


def test_long_names_stay_within_a_page():
    words = [f"a rather long behaviour {i}" for i in range(30)]
    figure = analysis.plot_hierarchy(hcm.RationalHCM().fit([words * 40]))
    figure.draw_without_rendering()
    assert figure.get_figwidth() <= PAGE
    assert all(text.get_window_extent().x1 <= figure.bbox.x1 for text in figure.axes[0].texts)


def test_a_chunk_that_varies_shows_its_pattern_and_forms():
    a, b = Chunk(("a",), 4), Chunk(("b",), 0)
    forms = {tuple("abb"): 3, tuple("abbbbbb"): 1}
    varying = Chunk(tuple("abb"), 4, parts=(a, b), pattern="a b+", forms=forms)
    row = chunk_table(chunk_records([a, b, varying])).iloc[0]
    assert (row.chunk, row.pattern, row.forms) == ("abb", "a b+", "abb (75%), ab⁶ (25%)")
    assert row.coverage == 0.8
