import numpy as np
import pandas as pd
import pytest
from analysis.simulated import (
    cohort,
    collapsed,
    confounded,
    crossed,
    doses,
    frames,
    holds_motif,
    own_chain,
    random_chain,
    walk,
    without_stays,
)

import hcm
from hcm import analysis

QUICK = hcm.RationalHCM(max_chunks=60)


@pytest.mark.parametrize(
    ("design", "contrast"),
    [
        ({"motif": (0, 0.02)}, "B − A"),
        ({"motif": (0, 0.02), "lengths": (1500, 500), "paired": True}, "B − A"),
        ({"motif": (0, 0, 0.02), "sizes": (4, 9, 6), "lengths": (600, 1200, 600)}, "C − A"),
    ],
)
def test_a_planted_motif_is_found(design, contrast):
    found = analysis.compare_groups(**cohort(0, **design), model=QUICK)
    best = found.chunks.iloc[0]
    assert found.p < 0.05 and holds_motif(best.chunk) and best.q < 0.05
    assert best.contrast == contrast and 0 < best.low < best.effect < best.high


def test_the_subject_is_the_unit():
    whole = cohort(1)
    model = hcm.RationalHCM(max_chunks=30).fit(whole["data"])
    pieces = {key: [x for x in whole[key] for _ in range(5)] for key in ("groups", "subjects")}
    pieces["data"] = [list(part) for seq in whole["data"] for part in np.array_split(seq, 5)]
    copies = {key: whole[key] * 5 for key in ("data", "groups", "subjects")}
    once, cut, five = (analysis.compare_groups(**x, model=model) for x in (whole, pieces, copies))
    assert five.p == once.p > 0.05 and cut.p == pytest.approx(once.p, abs=0.15)
    assert five.counts["rate"].tolist() == pytest.approx(once.counts["rate"].tolist())


def test_without_subjects_the_file_is_the_unit(tmp_path):
    rng = np.random.default_rng(0)
    for mouse in range(8):
        chain = random_chain(rng)
        lines = ["".join(walk(chain, 60, rng)) for _ in range(15)]
        (tmp_path / f"{mouse}.txt").write_text("\n".join(lines))
    data = hcm.read(tmp_path / "*.txt")
    found = analysis.compare_groups(data, np.arange(120) // 15 % 2, model=QUICK)
    assert found.p > 0.05 and found.counts["subject"].nunique() == 8
    with pytest.raises(hcm.InputError, match=r"too small.*pass subjects="):
        analysis.compare_groups(data.select(range(30)), np.arange(30) // 15)


def test_a_recording_that_was_saved_again_is_no_further_subject():
    few = cohort(0, sizes=(2, 2))
    with pytest.raises(hcm.InputError, match=r"too small for a test \(A: 2, B: 2\)"):
        analysis.compare_groups(few["data"] * 3, few["groups"] * 3)


@pytest.mark.parametrize("read", [collapsed, list])
def test_longer_bouts_are_a_difference_in_durations_alone(read):
    rng = np.random.default_rng(0)
    chain = without_stays(random_chain(rng, 2))
    labels = [walk(without_stays(own_chain(chain, rng)), 400, rng) for _ in range(12)]
    data = [frames(own, rng, slower="ab" * (i >= 6))[:2400] for i, own in enumerate(labels)]
    found = analysis.compare_groups(read(data), "A" * 6 + "B" * 6, model=QUICK)
    assert found.p < 0.01 and found.differs == ["durations"]
    longer = found.durations.query("q < 0.05")
    assert set(longer.pattern) == {"a", "b"} and longer.effect.between(11, 15).all()


@pytest.mark.parametrize("aspect", ["rates", "order"])
def test_rates_and_order_are_told_apart(aspect):
    rng = np.random.default_rng(0)
    chains = [np.full((8, 8), 1 / 8)] * 2
    if aspect == "rates":
        chains[1] = np.tile(np.arange(1, 9) / 36, (8, 1))
    else:
        chains[1] = 0.8 * chains[0] + 0.2 * np.roll(np.eye(8), 1, axis=1)
    data = [walk(chain, 800, rng) for chain in chains for _ in range(8)]
    found = analysis.compare_groups(data, "A" * 8 + "B" * 8, model=QUICK)
    assert found.differs == [aspect] and found.durations.empty


def test_effects_are_measured_from_the_reference():
    found = analysis.compare_groups(**doses(0, step=0.01), reference="3 mg", model=QUICK)
    assert found.groups == ["3 mg", "0 mg", "10 mg", "30 mg"]
    assert set(found.contrasts.contrast) == {f"{dose} mg − 3 mg" for dose in (0, 10, 30)}
    means = found.chunks.filter(like="mean ")
    farthest = means.sub(means["mean 3 mg"], axis=0).abs().max(axis=1)
    assert found.chunks.effect.abs().tolist() == pytest.approx(farthest.tolist())


def test_a_trend_follows_the_numbers_in_the_labels():
    found = analysis.compare_groups(**doses(0, step=0.01), trend=True, model=QUICK)
    best = found.chunks.iloc[0]
    assert found.p < 0.01 and holds_motif(best.chunk) and 5 < best.effect < 13
    assert best.contrast == "per step from 0 mg to 30 mg"


def test_a_covariate_explains_what_goes_with_it():
    arguments = confounded(0) | {"model": QUICK}
    assert analysis.compare_groups(**arguments | {"covariates": None}).p < 0.05
    assert analysis.compare_groups(**arguments).p > 0.05
    assert analysis.compare_groups(**confounded(0, effect=0.04), model=QUICK).p < 0.05


@pytest.mark.parametrize("within", [True, False])
def test_an_interaction_is_told_from_two_main_effects(within):
    both, only = (
        analysis.compare_groups(**crossed(0, within=within, motif=motif), model=QUICK)
        for motif in [((0, 0.04), (0, 0.04)), ((0, 0), (0, 0.04))]
    )
    assert both.terms.term[both.terms.p < 0.05].tolist() == ["time"]
    assert only.groups == ["wt, pre", "wt, post", "ko, pre", "ko, post"] and only.p < 0.05
    best = only.chunks.query("term == 'genotype × time'").iloc[0]
    assert best.q < 0.05 and best.low > 0 and best.contrast == "(ko − wt) × (post − pre)"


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
        ({"trend": True}, "a trend needs the order"),
        ({"covariates": ["Sex"]}, "must be a DataFrame"),
        ({"covariates": pd.DataFrame({"Cage": [*"1" * 8, *"2" * 8]})}, "cannot be told from"),
        ({"covariates": pd.DataFrame({"Age": [np.nan, *range(15)]})}, "'Age' has no label"),
        (
            {"groups": pd.DataFrame({"a": [*"x" * 8, *"y" * 8], "b": [*"u" * 8, *"v" * 8]})},
            "x, v: 0",
        ),
        (crossed(0) | {"subjects": np.arange(20) % 10 // 2}, "only one may"),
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
