import numpy as np
import pytest
from matplotlib.patches import FancyBboxPatch, PathPatch

import hcm
from hcm import analysis


@pytest.mark.parametrize("seed", range(3))
def test_each_edge_joins_a_part_to_its_whole_and_passes_behind_no_box(seed):
    model = hcm.RationalHCM(max_chunks=28).fit(
        hcm.Hierarchy.random(12, seed=seed).sample(5000, seed=0)
    )
    (axes,) = analysis.plot_hierarchy(model, most=40).axes
    boxes = [patch.get_bbox() for patch in axes.patches if isinstance(patch, FancyBboxPatch)]
    assert len(boxes) == len(model.chunks)

    def touched(points, margin):
        return [i for i, box in enumerate(boxes) if box.padded(margin).count_contains(points)]

    joined = set()
    for path in (patch.get_path() for patch in axes.patches if isinstance(patch, PathPatch)):
        (part,), (whole,) = touched(path.vertices[:1], 0.7), touched(path.vertices[-1:], 0.7)
        along = np.vstack([curve(np.linspace(0, 1, 50)) for curve, _ in path.iter_bezier()])
        assert set(touched(along, 0)) <= {part, whole}
        joined.add((model.chunks[part], model.chunks[whole]))
    assert joined == {(part, whole) for whole in model.chunks for part in whole.parts}
