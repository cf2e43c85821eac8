"""Files of every format version open, and damaged ones are refused in plain words."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hcm
from hcm.core.storage import replacing, seal
from hcm.training import load_checkpoint

FIXTURES = Path(__file__).parent / "fixtures"
MODELS = sorted(FIXTURES.glob("models/v*/*.json"))
EXPECTED = json.loads((FIXTURES / "models/bits.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_stored_models_predict_as_they_did(name):
    bits = load_checkpoint(FIXTURES / name).surprisal("ABCDDABC")
    assert bits == pytest.approx(EXPECTED[name], abs=1e-4)


def test_stored_cells_give_a_report(results, evaluate):
    shutil.copytree(FIXTURES / "results/v1", results)
    assert evaluate() == 0
    table = pd.read_csv(results / "report/results.csv")
    assert table.model.tolist() == ["hcm", "ngram", "hcm"]
    assert (results / "report/chunk_growth.png").exists()
    assert table.bits.notna().all()
    assert (results / "report/chunks.csv").exists()


@given(st.sampled_from(MODELS), st.floats(0, 0.999), st.binary(max_size=3), st.booleans())
def test_a_damaged_model_is_refused_or_whole(tmp_path_factory, source, where, junk, truncate):
    content, path = source.read_bytes(), tmp_path_factory.mktemp("damaged") / "model.json"
    at = int(where * len(content))
    path.write_bytes(content[:at] + junk + (b"" if truncate else content[at + 1 :]))
    try:
        model = hcm.load(path)
    except hcm.InputError as error:
        assert str(path) in str(error)
    else:
        assert np.array_equal(model.surprisal("ABCD"), hcm.load(source).surprisal("ABCD"))


def resealed(path, **changes):
    body = json.loads((FIXTURES / "models/v1/RationalHCM.json").read_text())
    kind, version, _ = (body.pop(key) for key in ("format", "version", "checksum"))
    path.write_text(json.dumps(seal(kind, changes.pop("version", version), body | changes)))
    return path


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with pytest.raises(hcm.InputError, match="upgrade"):
        hcm.load(resealed(tmp_path / "model.json", version=2))


@pytest.mark.parametrize("name", ["this.s", "os.system", "hcm.load", "hcm.InputError"])
def test_a_file_cannot_name_code_to_run(tmp_path, name):
    with pytest.raises(hcm.InputError, match="not a known model"):
        hcm.load(resealed(tmp_path / "model.json", **{"class": name}))
    assert "this" not in sys.modules


def test_a_file_whose_parts_disagree_is_refused(tmp_path):
    with pytest.raises(hcm.InputError, match="damaged"):
        hcm.load(resealed(tmp_path / "model.json", alphabet=["A"]))


@pytest.mark.parametrize("keep", [0, 0.5, 0.99])
def test_a_truncated_checkpoint_is_refused(tmp_path, keep):
    content = (FIXTURES / "checkpoints/v1/LSTM.ckpt").read_bytes()
    (tmp_path / "model.ckpt").write_bytes(content[: int(keep * len(content))])
    with pytest.raises(hcm.InputError, match="damaged"):
        load_checkpoint(tmp_path / "model.ckpt")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "file") as scratch:
        scratch.write_text("half")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]
