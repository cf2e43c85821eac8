"""experiment=interpret at a tiny size, on checkpoints, and the words that its report chooses."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hcm
from hcm.interpret import Labelled
from hcm.report.blocks import Answer, Text
from hcm.results.cell import Cell
from hcm.studies.networks.interpret import section
from hcm.studies.networks.interpret.ceiling import ideal_accuracy
from hcm.studies.networks.interpret.methods import METHODS
from hcm.studies.networks.interpret.verdicts import MEASURES

SMALL_MODEL = ("model.units=12", "model.layers=2", "data.length=1000")
QUICK = ("experiment=interpret", "data.test_length=2048", "study.cases=32")


def test_the_experiment_measures_everything_beside_its_controls(run_experiment):
    steps = ("study.das_steps=2", "study.sae_steps=2", "data.graphs=1")
    report = run_experiment(*QUICK, *SMALL_MODEL, *steps, "data.test_length=768")
    table = pd.read_csv(report / "interpret.csv")
    assert list(table)[:5] == ["model", "method", "layer", "score", "control"]
    assert np.isfinite(table[["score", "control"]]).all(axis=None)
    methods = table.groupby("model")["method"].agg(set)
    assert methods["transformer"] == set(METHODS) == methods["rnn"] | {"attention"}
    assert set(zip(table["method"], table["measure"], strict=True)) == set(MEASURES)
    probes = table[table["method"] == "probe"]
    assert set(probes["layer"]) == {"layers.0", "layers.1"}
    assert set(probes["control_name"]) == {"untrained network", "control task", "current symbol"}
    assert (probes["score"] != probes["control"]).any()
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "Do the networks chunk?" in page and "LSTM (one hierarchy, so no intervals): " in page
    assert (report / "interpret.png").exists() and (report / "interpret_pca.png").exists()


def test_the_labelled_training_data_are_those_that_were_trained_on():
    truth = hcm.Hierarchy.random(8, seed=0)
    assert truth.sample_labelled(500, seed=1)[0] == truth.sample(500, seed=1)


def test_a_checkpoint_is_inspected_on_its_own_hierarchy(train, evaluate, results, tmp_path, capsys):
    origin = ("seed=3", "data.depth=6", "data.graphs=1")
    assert train("model=rnn", *SMALL_MODEL, *origin, "study.kl_sample=100") == 0
    (checkpoint,) = (results / "checkpoints").iterdir()
    moved = shutil.copy(checkpoint, tmp_path / "moved.ckpt")
    lens = (*QUICK, "study.methods=[lens]")
    assert train(*lens, f"study.checkpoint='{moved}'") == 1
    assert "does not predict hierarchy 0 of depth 8" in capsys.readouterr().err

    shutil.rmtree(results / "runs")
    assert train(*lens, f"study.checkpoint='{checkpoint}'") == 0
    assert train(*lens, *origin, "data.length=1000", f"study.checkpoint='{moved}'") == 0
    assert train(*lens, *origin, *SMALL_MODEL, "model=rnn") == 0
    assert evaluate() == 0
    table = pd.read_csv(results / "report" / "interpret.csv")
    assert set(zip(table["model"], table["depth"], strict=True)) == {("rnn", 6)}
    scores = table.groupby("condition")[["score", "control"]].agg(tuple)
    assert len(scores) == 3 and len(scores.drop_duplicates()) == 1


def test_a_hierarchy_without_chunks_is_reported_as_unmeasured(run_experiment):
    tiny = ("model=rnn", "data.depth=0", "data.graphs=1", "model.max_steps=1", "study.sae_steps=1")
    page = (run_experiment(*QUICK, *SMALL_MODEL, *tiny) / "index.html").read_text(encoding="utf-8")
    assert "no answer" in page and "longer chunks" in page


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=hcm"], "needs a model with module"),
        (["data=none"], "needs data=generator"),
        (["study.methods=[lense]"], "must be one of 'behaviour'"),
        (["study.checkpoint=absent.ckpt"], "cannot read absent.ckpt"),
        (["study.layers=[top]", "data.graphs=1", "model.max_steps=1"], "layers embedding, "),
    ],
)
def test_a_wrong_setting_is_named(train, capsys, overrides, message):
    model = [] if "model=hcm" in overrides else ["model=rnn"]
    assert train("study=interpret", *model, *overrides) == 1
    assert message in capsys.readouterr().err


def words(das=(0.9,) * 4, probe=(0.9,) * 4, behaviour=(0.9,) * 4, output=False, ceiling=1):
    """The section's text for scores on four hierarchies, where every control is 0.5."""
    scores = {
        ("das", "later"): das,
        ("probe", "chunk"): probe,
        ("behaviour", "distant"): behaviour,
        ("lens", "accuracy"): (0.9,) * 4,
    }
    cells = []
    for graph in range(4):
        control = {"layer": "layers.0", "control": 0.5, "control_name": "untrained network"}
        rows = [
            {"method": m, "measure": k, "score": each[graph], "is_output": m == "lens" and output}
            for (m, k), each in scores.items()
            if graph < len(each)
        ]
        result = {
            "rows": [
                row | control | {"ceiling": ceiling if row["method"] == "probe" else None}
                for row in rows
            ],
            "bits": [{"bits": 1.1, "oracle_bits": 1.0, "unigram_bits": 2.0}],
            "pictures": {},
        }
        axes = {"depth": 8, "length": 3000, "graph": graph}
        named = {"study": "interpret", "model": "rnn", "label": "rnn", "protocol": 1}
        cells.append(Cell(**named, settings={}, axes=axes, inputs={}, result=result))
    blocks = section.build(cells)
    return " ".join(block.text for block in blocks if isinstance(block, Answer | Text))


def test_the_answer_follows_from_the_numbers():
    level, noisy = (0.5,) * 4, (0.9, 0.4, 0.9, 0.4)
    assert "LSTM (4 hierarchies): yes." in words() and "Every method" in words()
    assert "no sign of it." in words(level, level, level)
    assert "in part." in words(das=(0.55,) * 4)  # sure, but slight
    assert "in part." in words(das=(0.9,))
    assert "no answer" in words(das=())
    unsure = words(probe=noisy)
    assert (
        "in part." in unsure and "not beat all of their controls: probe (chunk) on LSTM" in unsure
    )
    assert "0.65 ± 0.46, not clearly above untrained network (0.50)" in unsure
    assert "0.20 ± 0.00, below untrained network" in words(probe=(0.2,) * 4)


def test_a_probe_is_judged_against_its_ceiling():
    assert ": yes." in words(probe=(0.64,) * 4, ceiling=0.66)
    assert "in part." in words(probe=(0.64,) * 4, ceiling=0.95)


@pytest.mark.parametrize(
    ("weights", "chunk"), [({"AB": 1, "CD": 1}, 1.0), ({"AAAB": 1, "AAAC": 1}, 1 / 4 + 3 / 8)]
)
def test_the_ceiling_is_what_the_past_reveals(weights, chunk):
    truth = hcm.Hierarchy.from_chunks(weights)
    data = Labelled.sample(truth, 20_000, seed=0)
    ceiling = ideal_accuracy(truth, data.symbols, data.chunks, data.offsets)
    assert ceiling == pytest.approx({"chunk": chunk, "offset": 1}, abs=0.04)


def test_the_networks_own_output_is_no_evidence_for_the_lens():
    assert "feeds the readout" in words() and "feeds the readout" not in words(output=True)


def test_the_worked_example_of_the_docs():
    page = (Path(__file__).parents[3] / "docs" / "interpret.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["preference"].score > 0.95
    assert names["chunk"].score > max(names["chunk"].controls.values()) + 0.1
    assert names["later"].score > max(names["later"].controls.values()) + 0.3
    assert names["kept"].score > 0.7 and names["kept"].details["size"] < 24
