"""experiment=structure, and its scorer."""

import os
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hcm.data.generators.planted import PlantedData
from hcm.report.blocks import Answer
from hcm.results.cell import Cell
from hcm.studies.recordings.structure import section
from hcm.studies.recordings.structure.scoring import score_spans, spans_of_units


@pytest.fixture(scope="module")
def reference():
    """The generator and scorer that define planted data, which lie beside the public data."""
    path = Path(os.environ["HCM_DATA"]).resolve().parent / "planted.py"
    if not path.exists():
        pytest.skip("needs planted.py beside the folder that HCM_DATA names")
    return runpy.run_path(str(path))


def test_scores_of_a_worked_example():
    true = [(0, 0, 4, "A"), (0, 6, 10, "A"), (1, 0, 4, "B"), (1, 4, 8, None)]
    # Exact; three of five shared; two of four, which is not more than half; exact, without a type.
    found = [(0, 0, 4, "x"), (0, 7, 11, "x"), (1, 0, 2, "y"), (1, 4, 8, "z")]
    assert score_spans(found, true) == {
        "span_f": 0.5,
        "loose_f": 0.75,
        "recovered": 1,
        "surplus": 2,
    }
    assert score_spans([], []) == {"span_f": 0, "loose_f": 0, "recovered": 0, "surplus": 0}


def test_units_become_spans():
    spans = spans_of_units([["ab", "c"], [], ["def"]], [[1, 2], [], [1]])
    assert spans == [(0, 0, 2, 1), (0, 2, 3, 2), (2, 0, 3, 1)]


def test_the_scorer_agrees_with_the_reference(reference):
    rng, seen = np.random.default_rng(0), set()
    for graph in range(60):
        true = PlantedData(n=400, k=3, dele=0.2, test_length=1).split({"graph": graph}, 0).spans
        found, error = [], rng.random() / 2
        for sequence, start, stop, label in true:  # lost, doubled, moved or mislabelled
            for _ in range(rng.choice(3, p=[error / 2, 1 - error, error / 2])):
                first = start + (rng.random() < error) * rng.integers(-3, 4)
                last = max(first + 1, stop + (rng.random() < error) * rng.integers(-3, 4))
                found.append((sequence, first, last, label + 3 * (rng.random() < error)))
        scores = score_spans(found, true)
        assert scores == pytest.approx(reference["score"](found, true))
        seen.add(scores["recovered"])
    assert seen == {0, 1, 2, 3}


def test_the_generator_draws_data_like_the_reference(reference):
    options = {"lengths": (7, 7), "sub": 0.1, "ins": 0.1, "dele": 0.1, "repeats": 1, "slots": 1}
    ours = PlantedData(**options, test_length=1).split({"graph": 0}, 0).spans
    theirs = reference["generate"](**options)[1]

    def statistics(spans):
        lengths = [stop - start for _, start, stop, _ in spans]
        return [len(spans), np.mean(lengths), np.std(lengths), np.mean([s[3] for s in spans])]

    assert statistics(ours) == pytest.approx(statistics(theirs), rel=0.1)


def test_planted_templates_are_recovered_without_noise(run_experiment):
    small = ("data=planted", "data.n=3000", "data.k=3", "data.graphs=2", "data.test_length=1")
    report = run_experiment("experiment=structure", "model=hcm_compressive", *small)
    table = pd.read_csv(report / "structure.csv")
    assert list(table)[:6] == ["dataset", "model", "span_f", "loose_f", "recovered", "surplus"]
    assert list(table["recovered"]) == [3, 3] and (table["span_f"] > 0.95).all()


def test_two_halves_of_a_users_file_are_compared_without_their_runs(run_experiment, tmp_path):
    rng = np.random.default_rng(0)
    songs = ("".join(rng.choice(["abc", "de", "fgh", "zzzzzz"], 30)) for _ in range(20))
    (tmp_path / "songs.txt").write_text("\n".join(songs))
    data = ("data=file", f"data.path='{tmp_path / 'songs.txt'}'")
    report = run_experiment("experiment=structure", "model=hcm_compressive", *data)
    (row,) = pd.read_csv(report / "structure.csv").itertuples()
    assert (row.agreement, row.chunks_used) == (1, 3)
    assert row.covered == pytest.approx(8 / 14, abs=0.06)


def test_it_refuses_one_sequence_without_known_units_and_a_model_without_chunks(train, capfd):
    assert train("experiment=structure", "model=hcm", "data=generator", "data.graphs=1") == 1
    assert "needs at least 4" in capfd.readouterr().err
    assert train("experiment=structure", "model=ngram", "study.datasets=chain") == 1
    assert "needs a model with parse" in capfd.readouterr().err


def test_real_data_get_the_scores_that_they_allow(run_experiment, public_data):
    pytest.importorskip("sentencepiece")
    for name in ("humpback", "mtc", "finches", "zebrafish"):
        public_data(name)
    datasets = "study.datasets=[humpback,dutch_songs,finch5,zebrafish]"
    report = run_experiment(
        "experiment=structure", "model=hcm,sentencepiece", datasets, "study.sequences=6"
    )
    table = pd.read_csv(report / "structure.csv")
    has = table.groupby("dataset")[["token_f", "recovered", "agreement", "shared_motifs"]].count()
    assert has.T.to_dict("list") == {
        "humpback": [2, 2, 0, 0],
        "dutch_songs": [2, 0, 0, 0],
        "finch5": [0, 0, 2, 0],
        "zebrafish": [0, 0, 0, 2],
    }


def test_only_a_model_that_ran_on_all_the_data_can_lead():
    def cell(model, dataset, span_f):
        row = {"span_f": span_f, "loose_f": 1, "recovered": 1, "surplus": 0, "types": 1}
        fields = {"study": "structure", "protocol": 1, "settings": {}, "inputs": {}}
        result = {"rows": [row], "commonest": []}
        return Cell(model=model, label=model, axes={"dataset": dataset}, result=result, **fields)

    scores = {"a": (0.9, 0.1), "b": (0.6, 0.6), "c": (1.0,)}
    cells = [
        cell(model, dataset, score)
        for model, own in scores.items()
        for dataset, score in zip(("planted_10", "planted_30"), own, strict=False)
    ]
    answer = next(section.build(cells))
    assert isinstance(answer, Answer) and "that of b (0.60); next is a (0.50)" in answer.text
