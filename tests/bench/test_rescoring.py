import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import hcm
from hcm.bench.rescoring import data_for, rescore
from hcm.data.files.grids import GridData
from hcm.data.files.recipe import keep_recipe, kept_recipe
from hcm.data.files.source import FileData
from hcm.training import load_checkpoint

CHECKPOINTS = Path(__file__).parents[1] / "fixtures/checkpoints"


def test_new_symbols_are_counted_and_the_rest_scored(tmp_path, caplog):
    model = hcm.RationalHCM().fit([1, 2, 3, 1, 2, 3, 3] * 40)
    (tmp_path / "new.csv").write_text("label\n" + "\n".join(["1", "1", "2", "=9", "1", "2"]))
    data = FileData(path=str(tmp_path / "new.csv"), column="label", collapse=True)
    (row,) = rescore(model, data, 0, tmp_path / "out").itertuples()
    assert (row.symbols, row.unknown) == (5, 1) and "'=9' (1×)" in caplog.text
    assert row.bits == pytest.approx(model.surprisal([1, 2]).mean())
    bits, parse, found = (
        pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("surprisal", "parse", "occurrences")
    )
    assert bits.symbol[bits.surprisal.isna()].tolist() == ["'=9"]
    assert bits.surprisal.mean() == pytest.approx(row.bits)
    assert bits[["position", "start"]].T.values.tolist() == [[1, 2, 3, 4, 5], [0, 2, 3, 4, 5]]
    assert parse.end.tolist() == [*parse.start[1:], 6]
    assert found[found.chunk == "1 2"][["start", "end"]].values.tolist() == [[0, 3], [4, 6]]


def test_a_file_of_other_symbols_is_refused(tmp_path):
    (tmp_path / "new.txt").write_text("xyz")
    with pytest.raises(hcm.InputError, match="none of the data"):
        rescore(hcm.RationalHCM().fit("abc"), FileData(path=str(tmp_path / "new.txt")), 0)


def test_a_grid_model_scores_new_frames(tmp_path):
    shown = np.random.default_rng(0).random(300) < 0.4
    model = hcm.GridHCM(max_duration=1).fit(np.outer(shown, [1, 2, 0]))
    frames = np.array([[1, 2, 0], [1, 0, 0], [1, 2, 7], [0, 0, 0]])
    np.save(tmp_path / "new.npy", frames)
    (row,) = rescore(model, GridData(path=str(tmp_path / "new.npy")), 0, tmp_path).itertuples()
    assert (row.frames, row.unknown) == (4, 1)
    bits = pd.read_csv(tmp_path / "surprisal.csv").surprisal
    assert bits.isna().tolist() == [False, False, True, False]
    assert bits[:2].tolist() == pytest.approx(model.surprisal(frames[:2]))
    found = pd.read_csv(tmp_path / "occurrences.csv").merge(pd.read_csv(tmp_path / "chunks.csv"))
    first = found[found.cells == "((0, 0, 1),)"]
    assert first[["start", "in_parse"]].values.tolist() == [[0, False], [1, True], [2, False]]
    assert pd.read_csv(tmp_path / "parse.csv")["size"].sum() == np.count_nonzero(frames)


@pytest.fixture
def like_training(tmp_path):
    """Reads a file as `evaluate.py` would for a checkpoint that was trained on `training`."""

    def read(training, path, **typed):
        with zipfile.ZipFile(checkpoint := tmp_path / "model.ckpt", "w") as archive:
            archive.writestr("model/data.pkl", "")
        keep_recipe(checkpoint, training)
        assert str(tmp_path).encode() not in checkpoint.read_bytes()
        return data_for(checkpoint, partial(type(training), path=str(path), **typed), typed)

    return read


def test_new_files_are_read_with_the_options_of_training(tmp_path, like_training):
    (path := tmp_path / "a.csv").write_text("n;k\n1;a\n2;a\n3;b\n")
    training = FileData(path=path, column="k", delimiter=";", collapse=True)
    assert like_training(training, path).reading == [["a", "b"]]
    assert like_training(training, path, collapse=False).reading == [["a", "a", "b"]]
    for name, text in (("b.tsv", "n\tk\n1\tb\n2\tb\n3\ta\n"), ("b.txt", "bba\n")):
        (tmp_path / name).write_text(text)
        assert like_training(training, tmp_path / name).reading == [["b", "a"]]
    path.write_text("n;key\n1;a\n2;b\n")
    with pytest.raises(
        hcm.InputError, match=r"no column named 'k'.*checkpoint set.*data\.column=k"
    ):
        like_training(training, path)


def test_the_unit_that_was_found_in_training_is_kept(tmp_path, like_training):
    (path := tmp_path / "a.txt").write_text("dig hop dig\nhop dig\n")
    training = FileData(path=path)
    path.write_text("dig hop\nsomersault\n")
    assert like_training(training, path).reading == [["dig", "hop"], ["somersault"]]


@pytest.mark.parametrize("palette", [32, 2])
def test_colours_keep_their_numbers(tmp_path, like_training, palette):
    colours = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255]], np.uint8)
    for name, pixels in (("old.png", [[0, 1, 2, 0, 0, 1]]), ("new.png", [[0, 1, 2, 2, 2, 2]])):
        Image.fromarray(colours[np.array(pixels)]).save(tmp_path / name)
    training = GridData(path=tmp_path / "old.png", palette=palette)
    numbers = training.grid.frames.ravel()[:3]
    found = like_training(training, tmp_path / "new.png").grid.frames
    assert found.ravel().tolist() == numbers[[0, 1, 2, 2, 2, 2]].tolist()


@pytest.mark.parametrize("rule", ["auto", "quantile"])
def test_measurements_keep_their_scale_and_their_channels(tmp_path, like_training, rule):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["x", "y"])
    table.to_csv(path := tmp_path / "a.csv", index=False)
    training = GridData(path=path, rule=rule)
    table[["y", "x"]][:10].to_csv(path, index=False)
    assert np.array_equal(like_training(training, path).grid.frames, training.grid.frames[:10])
    (50 * table + 1000).to_csv(path, index=False)
    assert like_training(training, path, rule=rule).grid.frames.min() > 0
    assert np.array_equal(
        like_training(training, path, like=None).grid.frames, training.grid.frames
    )
    table[["x"]].to_csv(path, index=False)
    with pytest.raises(hcm.InputError, match="lacks the channel 'y'"):
        like_training(training, path)


def test_checkpoints_of_every_version_tell_how_to_read():
    assert kept_recipe(CHECKPOINTS / "recipe_v1_file.ckpt").options == {
        "column": "label",
        "collapse": True,
    }
    assert kept_recipe(CHECKPOINTS / "recipe_v1_grid.ckpt").coding["channels"] == ["x", "y"]
    older = [path for path in CHECKPOINTS.rglob("*.ckpt") if "recipe" not in path.name]
    assert older and not any(map(kept_recipe, older))


def test_the_command_applies_what_the_checkpoint_keeps(tmp_path, evaluate, capsys):
    (tmp_path / "a.csv").write_text("n,label\n" + "".join(f"0,{k}\n" for k in "aabbcaaab"))
    checkpoint = CHECKPOINTS / "recipe_v1_file.ckpt"
    assert evaluate(f"checkpoint={checkpoint}", "data=file", f"data.path={tmp_path}/a.csv") == 0
    assert capsys.readouterr().out.splitlines()[-1].split()[:2] == ["5", "0"]


def test_a_recipe_leaves_a_checkpoint_as_torch_reads_it(tmp_path):
    before, after = CHECKPOINTS / "v1/LSTM.ckpt", tmp_path / "LSTM.ckpt"
    after.write_bytes(before.read_bytes())
    (tmp_path / "a.txt").write_text("ABCD")
    keep_recipe(after, FileData(path=tmp_path / "a.txt", min_run=1, collapse=True))
    assert kept_recipe(after).options == {"collapse": True, "unit": "characters"}
    bits = [load_checkpoint(path).surprisal("ABCD").tolist() for path in (before, after)]
    assert bits[0] == bits[1]
