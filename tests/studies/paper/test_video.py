"""experiment=visual and video, and a user's own frames, from the command to the report."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from hcm import GridHCM
from hcm.data.files.grids import GridData
from hcm.data.generators.image_hierarchy import crowd
from hcm.studies.paper.video.run import owners, split_up


def test_visual(run_experiment):
    options = "study.graphs=1", "study.frames=600", "study.test_frames=200"
    report = run_experiment("-m", "experiment=visual", "model=hcm_grid", *options)
    table = pd.read_csv(report / "visual.csv")
    assert table.hierarchy.tolist() == ["paper", "random"]
    assert (table.found_images == table.frequent_images).all() and not table.temporal_chunks.any()
    assert (table.bits < table.independent_bits / 2).all()
    assert (report / "visual_hierarchy_hcm_grid.png").exists()


def test_video_of_ones_own(run_experiment, train, tmp_path):
    frames = np.zeros((6, 8, 8, 3), np.uint8)
    for t in range(6):
        frames[t, t : t + 2, 3] = 255, 0, 0
    first, *rest = map(Image.fromarray, frames)
    first.save(path := tmp_path / "my dot.gif", save_all=True, append_images=rest)
    options = "experiment=video", f"data.path='{path}'", "data.repeat=30"
    assert train(*options, "model=rnn_frames", "model.max_steps=20") == 0
    report = run_experiment(*options, "model=hcm_grid")
    table = pd.read_csv(report / "video.csv").set_index("model")
    assert table.frames.tolist() == [180, 180] and table.largest_chunk["hcm_grid"] >= 12
    assert "data:image/gif" in (report / "index.html").read_text()


def test_the_squid(public_data, run_experiment):
    public_data("squid/octo_25.gif")
    options = (
        "model=hcm_grid_online",
        "data.repeat=30",
        "study.crowd_frames=60",
        "study.crowd_side=30",
    )
    table = pd.read_csv(run_experiment("experiment=video", *options) / "video.csv")
    assert dict(zip(table.scene, table.frames, strict=True)) == {"octo_25.gif": 300, "crowd": 60}
    x, _ = GridData().frames()
    model = GridHCM().fit(x)
    assert max(model.chunks, key=len).duration >= 10
    assert np.array_equal(model.render(model.parse(x), x.shape), x)


def test_a_table_whose_names_stay_text(run_experiment, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 3))
    x[:, 1] = x[:, 0] + 0.1 * x[:, 1]
    pd.DataFrame(x, columns=["=1+1", "<script>", "$x$ 脳"]).to_csv(tmp_path / "a.csv", index=False)
    report = run_experiment("data=grid", f"data.path={tmp_path / 'a.csv'}", "model=hcm_grid")
    assert "'=1+1 +1, <script> +1" in pd.read_csv(report / "grid_chunks.csv").chunk.tolist()
    assert "<script>" not in (report / "index.html").read_text()


def test_no_chunks_is_said(run_experiment, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((3, 2, 2), int))
    report = run_experiment("data=grid", f"data.path={tmp_path / 'a.npy'}", "model=hcm_grid")
    assert "No points occur together" in (report / "index.html").read_text()


def test_a_sequence_model_is_refused(train, tmp_path, capsys):
    np.save(tmp_path / "a.npy", np.eye(3))
    assert train("data=grid", f"data.path={tmp_path / 'a.npy'}", "model=hcm") == 1
    assert "use hcm_grid" in capsys.readouterr().err


@pytest.mark.parametrize("most", [1, 5, 1000])
def test_parts_explain_the_same_cells(most):
    loop = np.random.default_rng(0).integers(3, size=(4, 3, 3))
    x = crowd(loop, side=5, frames=400, noise=0.01, seed=0)
    model = GridHCM().fit(x)
    parts = split_up(model.parse(x), most)
    assert min(most, 10) / 2 < max(len(chunk) for _, chunk in parts) <= most
    assert np.array_equal(model.render(parts, x.shape), x)
    assert np.array_equal(owners(parts, 100, (8, 5, 5)) < 0, x[100:108] == 0)
