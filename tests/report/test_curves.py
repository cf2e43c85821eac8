import io
import warnings

from hcm.report.curves import shared_legend
from hcm.report.style import panels


def test_a_long_legend_leaves_the_axes_their_room():
    figure, (axes,) = panels(1, size=(4.6, 3.0))
    for number in range(25):
        axes.plot(number, label=f"A model with a very long name, number {number}")
    shared_legend(figure)
    with warnings.catch_warnings(action="error"):
        figure.savefig(io.BytesIO())
    assert axes.get_position().height * figure.get_figheight() > 2
