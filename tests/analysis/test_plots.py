import numpy as np
import pytest
from analysis.simulated import cohort, songs
from matplotlib.collections import LineCollection, PathCollection

import hcm
from hcm import analysis
from hcm.report.diagram import WIDE_COLUMN


@pytest.fixture(scope="module")
def found():
    made = cohort(0, sizes=(4, 4), motif=(0, 0.05))
    groups = ["post" if group == "A" else "pre" for group in made["groups"]]
    return analysis.compare_groups(made["data"], groups, model=hcm.RationalHCM(), reference="pre")


def segments(axes):
    lines = (each for each in axes.collections if isinstance(each, LineCollection))
    return np.array([segment for each in lines for segment in each.get_segments()])


def test_effects_are_drawn_in_the_unit_of_their_table(found):
    (axes,) = analysis.plot_effects(found, most=5).axes
    (marks,) = (each for each in axes.collections if isinstance(each, PathCollection))
    assert marks.get_offsets()[:, 0].tolist() == pytest.approx(found.chunks["effect"][:5].tolist())
    assert axes.get_xlabel() == "post − pre\n(per 1,000 symbols)"


def test_the_reference_comes_first_and_no_rate_is_below_zero(found):
    figure = analysis.plot_subjects(found, most=12)
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["pre", "post"]
    assert min(segments(axes)[:, :, 1].min() for axes in figure.axes) == 0
    assert figure.get_figwidth() <= WIDE_COLUMN


def test_songs_have_boundaries_and_their_parse_is_a_figure():
    sung = songs(6, np.random.default_rng(0))
    model = hcm.RationalHCM().fit(sung * 5)
    (axes,) = analysis.plot_ethogram(model, sung, rows=["bird"] * 6, chunks=["cde"]).axes
    assert segments(axes)[:, 0, 0].tolist() == np.cumsum(list(map(len, sung)))[:-1].tolist()
    (axes,) = analysis.plot_parse(model, sung).axes
    texts = [text.get_text() for text in axes.texts]
    assert "".join(texts[1 : texts.index("2")]) == "".join(sung[0])


def test_reaction_times_are_drawn_against_surprisal():
    keys = np.random.default_rng(0).choice(list("aab"), 400).tolist()
    bits = hcm.OnlineHCM().observe(keys, alphabet="ab")
    figure = analysis.plot_times(analysis.explain_times(hcm.OnlineHCM(), keys, 300 + 50 * bits))
    x, y = figure.axes[0].lines[0].get_data()
    assert len(x) == 8 and y == pytest.approx(300 + 50 * x)
