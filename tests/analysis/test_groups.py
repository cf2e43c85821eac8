import numpy as np
import pandas as pd
import pytest
from analysis.simulated import cohort, holds_motif

import hcm
from hcm import analysis

QUICK = hcm.RationalHCM(max_chunks=60)


@pytest.mark.parametrize(
    ("design", "contrast"),
    [
        ({"motif": (0, 0.02)}, "B − A"),
        ({"motif": (0, 0.02), "lengths": (1500, 500), "paired": True}, "B − A"),
        ({"motif": (0, 0, 0.02), "sizes": (4, 9, 6), "lengths": (600, 1200, 600)}, "C − "),
    ],
)
def test_a_planted_motif_is_found(design, contrast):
    found = analysis.compare_groups(**cohort(0, **design), model=QUICK)
    best = found.chunks.iloc[0]
    assert found.p < 0.05 and holds_motif(best.chunk) and best.q < 0.05
    assert best.contrast.startswith(contrast) and 0 < best.low < best.effect < best.high


def test_the_subject_is_the_unit():
    whole = cohort(1)
    model = hcm.RationalHCM(max_chunks=30).fit(whole["data"])
    copies = {key: whole[key] * 5 for key in ("data", "groups", "subjects")}
    once, five = (analysis.compare_groups(**each, model=model) for each in (whole, copies))
    assert five.p == pytest.approx(once.p, abs=0.1) and five.p > 0.05
    assert five.counts["rate"].tolist() == pytest.approx(once.counts["rate"].tolist())


def test_drift_in_longer_recordings_is_no_effect():
    rng = np.random.default_rng(0)

    def tiring(length):
        return np.where(
            rng.random(length) < np.arange(length) / 2000, 0, rng.integers(1, 4, length)
        )

    data = [tiring(400) for _ in range(8)] + [tiring(1600) for _ in range(8)]
    found = analysis.compare_groups(data, "A" * 8 + "B" * 8, model=QUICK)
    assert found.p > 0.05 and "40% in all" in found.notes[0]


def test_chunks_classify_where_transitions_cannot():
    rng = np.random.default_rng(0)
    words = [["axb", "cxd"]] * 6 + [["axd", "cxb"]] * 6
    data = [list("".join(rng.choice(own, 100))) for own in words]
    model = hcm.Hierarchy.from_chunks(dict.fromkeys(["axb", "cxd", "axd", "cxb"], 1))
    table = analysis.compare_groups(data, [0] * 6 + [1] * 6, model=model).classification
    assert table["accuracy"].iloc[2] == 1 and table["accuracy"].iloc[1] < 0.9


def test_subjects_without_a_pair_are_named():
    arguments = cohort(0, sizes=(8, 7), paired=True)
    found = analysis.compare_groups(**arguments, model=QUICK, reference="B")
    assert "every group: s7." in found.notes[0] and set(found.chunks.contrast) == {"A − B"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (cohort(0, sizes=(3, 3)), r"too small for a test \(A: 3, B: 3\)"),
        (cohort(0, sizes=(1, 30)), "too small"),
        (cohort(0, sizes=(5, 5), paired=True), "six subjects"),
        (cohort(0, paired=True) | {"paired": False}, "in several groups"),
        ({"paired": True}, "none is"),
        ({"groups": "A" * 16}, "two groups"),
        ({"groups": "AB"}, "each of the 16 sequences"),
        ({"groups": [np.nan, *"A" * 7, *"B" * 8]}, "no label for the sequences 0"),
        ({"reference": "Z"}, "must be one of 'A', 'B'"),
    ],
)
def test_a_faulty_design_is_refused(change, message):
    with pytest.raises(hcm.InputError, match=message):
        analysis.compare_groups(**cohort(0) | change)


def test_models_are_compared_in_pairs():
    scores = pd.DataFrame(
        {"subject": [*"xyz"] * 2, "model": [*"aaabbb"], "bits": [1, 5, 9, 1.1, 5.2, 9.3]}
    )
    (row,) = analysis.compare_models(scores).itertuples(index=False)
    assert row[:2] == ("a", "b") and row[2:] == pytest.approx(
        (-0.2, -0.4484, 0.0484, 3, 3), abs=1e-4
    )


def test_true_and_false_can_name_groups():
    found = analysis.compare_groups(cohort(0)["data"], np.arange(16) < 8, model=QUICK)
    (axes,) = analysis.plot_subjects(found, most=1).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["True", "False"]
