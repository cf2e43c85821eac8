import numpy as np
import pandas as pd
import pytest

import hcm
from hcm.bench.rescoring import rescore
from hcm.data.files.grids import GridData
from hcm.data.files.source import FileData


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
