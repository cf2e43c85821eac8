"""The fMRI study on series with planted structure, its statistics, and its readers."""

import shutil
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import pearsonr

from hcm import GridChunk, InputError
from hcm.data.files.fmri import FmriData
from hcm.studies.paper.fmri.age import correlation
from hcm.studies.paper.fmri.nulls import (
    active_soon,
    event_volumes,
    locking,
    shared_phases,
    shift_regions,
)
from hcm.studies.paper.fmri.section import verdict

REGIONS = ["L Ins", "R Ins", "<b>ACC", "V1", "M1"]
ONSETS = np.array([10, 36, 50, 92, 110, 146, 170, 200, 214, 250, 290, 318])


@pytest.fixture
def folder(tmp_path):
    """Eight people whose two insulae rise together, 4 s after each hug."""
    rng, root = np.random.default_rng(0), tmp_path / "my study"
    root.mkdir()
    for person in range(1, 9):
        x = rng.normal(size=(180, 5))
        x[:, :2] *= 0.3
        x[ONSETS // 2 + 2, :2] = 1.9
        table = pd.DataFrame(x, columns=REGIONS)
        table = table[REGIONS[::-1]] if person == 3 else table
        table.to_csv(root / f"sub-{person:02}_task-movie_timeseries.tsv", sep="\t", index=False)
    people = {"participant_id": [f"sub-{n:02}" for n in range(9, 0, -1)], "Age": range(19, 10, -1)}
    pd.DataFrame(people | {"mean_fd": rng.random(9)}).to_csv(
        root / "participants.tsv", sep="\t", index=False
    )
    events = {"onset": [*ONSETS, 22, 130, 270], "trial_type": ["hug"] * 12 + ["None"] * 3}
    pd.DataFrame(events).to_csv(root / "events.tsv", sep="\t", index=False)
    return root


def test_the_study_finds_what_was_planted(folder, run_experiment):
    report = run_experiment("experiment=fmri", f"data.path='{folder}'", "study.surrogates=1")
    people = pd.read_csv(report / "fmri.csv").query("test == 'corrected'")
    assert people.query("surrogate == 0").age.tolist() == list(range(11, 19))
    chunks = people.groupby("kind").chunks.mean()
    assert chunks["real"] >= 1 and chunks["shifted"] < 0.3 and "phases" in chunks
    links = pd.read_csv(report / "fmri_events.csv", keep_default_na=False).query(
        "p_corrected <= 0.05"
    )
    assert set(zip(links.chunk, links.event, links.probability, strict=True)) == {
        ("L Ins +3, R Ins +3", "hug", 1.0)
    }
    late = pd.read_csv(report / "fmri_events_lagged.csv").set_index(["chunk", "event"]).sort_index()
    assert late.probability["L Ins +3, R Ins +3", "hug"].max() < 0.2  # the window has passed it
    assert "L Ins +3 | R Ins +3" in set(pd.read_csv(report / "fmri_chunks.csv").parts)
    assert "<b>ACC" not in (report / "index.html").read_text()


def test_series_alone_are_enough(tmp_path, run_experiment):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(12, 2)))
    report = run_experiment(
        "experiment=fmri", f"data.path={tmp_path / 'a.npy'}", "study.surrogates=1"
    )
    page = (report / "index.html").read_text()
    assert "no events to test" in page and "needs the ages" in page


def test_the_public_participants(public_data):
    public_data("fmri/timeseries.npy")
    data = FmriData(rule="zscore")
    assert (len(data.ids), data.series[0].shape, data.regions[1]) == (155, (168, 64), "Insula_2")
    assert np.isfinite([data.ages, data.motion]).all()
    assert (len(data.onsets["pain"]), data.onsets["joy scene"][0]) == (9, 32)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("sub-77.tsv", "a\tb\n1.5\t2\n2\t1\n", "exactly one participant_id"),
        ("sub-09.tsv", "a\tb\n1.5\t2\n2\t1\n", "sub-09.*5 regions"),
        ("regions.tsv", "name\nA\nB\n", "2 rows"),
        ("events.tsv", "onset\n10000\n36000\n", "in seconds"),
        ("events.tsv", "start\tkind\n1\ta\n", "named 'onset'; its columns are"),
        ("scenes.csv", "Dominant Emotion\njoy\nfear\n", "one for each"),
    ],
)
def test_files_that_do_not_fit(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        FmriData(path=folder)


def test_two_runs_of_one_person_are_refused(folder):
    shutil.copy(next(folder.glob("sub-01*")), folder / "sub-01_run-2.tsv")
    with pytest.raises(InputError, match="more than one series for sub-01"):
        FmriData(path=folder)


def test_nothing_is_downloaded_unasked(monkeypatch):
    monkeypatch.delenv("HCM_DATA", raising=False)
    with pytest.raises(InputError, match=r"data\.download=true"):
        FmriData()


def test_the_window_follows_the_event():
    series = np.zeros((20, 2), int)
    series[8, 0] = series[9, 1] = 1  # the chunk begins at 16 s
    active = active_soon([GridChunk(((0, 0, 1), (1, 1, 1)))], series, 3)[0]
    hits = [t for t in range(30) if active[event_volumes(np.array([t]), 2.0, 20, 3)].all()]
    assert hits == [10, 11, 12, 13, 14, 15]
    assert event_volumes(np.array([33.9, 34, -4]), 2.0, 20, 3).tolist() == [17]


def test_the_correction_holds_the_error_rate_with_slow_signals():
    rng, events = np.random.default_rng(0), [np.array([5, 7, 9, 40]), np.array([20, 60, 61])]
    slow = (rng.random((300, 30, 20)) < 0.3).repeat(5, axis=2)
    found = [locking(np.roll(active, rng.integers(5), axis=1), events) for active in slow]
    assert np.mean([(each.p <= 0.05).any() for each in found]) > 0.3
    assert np.mean([(each.p_corrected <= 0.05).any() for each in found]) < 0.08


def test_surrogates_keep_each_region_and_break_their_links():
    series = np.random.default_rng(0).normal(size=(100, 1)).repeat(3, axis=1)
    shifted = shift_regions(series, np.random.default_rng(0))
    assert np.abs(np.fft.rfft(shifted, axis=0)) == pytest.approx(
        np.abs(np.fft.rfft(series, axis=0))
    )
    assert np.abs(np.corrcoef(shifted.T) - np.eye(3)).max() < 0.4


@pytest.mark.parametrize("volumes", [50, 51])
def test_shared_phases_keep_every_covariance_and_nothing_else(volumes):
    x = np.random.default_rng(0).exponential(size=(volumes, 3)).cumsum(axis=1)
    y = shared_phases(x, np.random.default_rng(1))
    for lag in (0, 1, 5):
        assert y.T @ np.roll(y, lag, axis=0) == pytest.approx(x.T @ np.roll(x, lag, axis=0))
    assert abs(np.corrcoef(x[:, 0], y[:, 0])[0, 1]) < 0.5


def test_the_verdict_can_come_out_both_ways():
    surrogates = pd.Series(range(19))
    assert "brains have more" in verdict(19, surrogates, 0.05)
    assert "not clearly ahead" in verdict(18, surrogates, 0.05)
    assert "too few" in verdict(19, surrogates[:5], 0.05)


def test_correlations_agree_with_scipy_and_statsmodels():
    values = np.random.default_rng(0).normal(size=(40, 3)).cumsum(axis=1) + 5
    people = pd.DataFrame(values, columns=["motion", "age", "size"])
    assert correlation(people, "size", "age", None) == pytest.approx(tuple(pearsonr(*values.T[1:])))
    fit = sm.OLS(people["size"], sm.add_constant(people[["age", "motion"]])).fit()
    r = fit.tvalues.age / np.hypot(fit.tvalues.age, np.sqrt(fit.df_resid))
    assert correlation(people, "size", "age", "motion") == pytest.approx((r, fit.pvalues.age))


def test_extraction_and_glass_brain(tmp_path, monkeypatch, run_experiment):
    """Only the downloads are replaced: by small NIfTI files, in the shapes that nilearn returns."""
    datasets, nibabel = pytest.importorskip("nilearn.datasets"), pytest.importorskip("nibabel")
    rng, maps = np.random.default_rng(0), np.zeros((6, 6, 6, 3), np.float32)
    for region in range(3):
        maps[2 * region : 2 * region + 2, :, :, region] = 1
    nibabel.Nifti1Image(maps, np.eye(4)).to_filename(tmp_path / "maps.nii")
    scans = SimpleNamespace(func=[], confounds=[])
    scans.phenotypic = pd.DataFrame({"participant_id": ["sub-b", "sub-a"], "Age": [30, 5]})
    for person in "ab":
        signals, motion = rng.normal(size=(3, 100)), rng.random(100)
        signals[1] = signals[0]
        signals[2] += 100 * motion
        scans.func.append(str(tmp_path / f"sub-{person}_task-pixar_bold.nii.gz"))
        scans.confounds.append(str(tmp_path / f"sub-{person}_confounds.tsv"))
        nibabel.Nifti1Image((maps @ signals).astype(np.float32), np.eye(4)).to_filename(
            scans.func[-1]
        )
        pd.DataFrame({"framewise_displacement": motion}).to_csv(
            scans.confounds[-1], sep="\t", index=False
        )
    coordinates = [[-40, 5, 0], [40, 5, 0], [0, -80, 5]]
    atlas = SimpleNamespace(
        maps=str(tmp_path / "maps.nii"), labels=REGIONS[:3], region_coords=coordinates
    )
    (tmp_path / "scenes.csv").write_text("TR,Dominant Emotion\n" + "1,joy\n2,sad\n" * 50)
    for name, result in (("fetch_atlas_msdl", atlas), ("fetch_development_fmri", scans)):
        monkeypatch.setattr(
            datasets, name, mock.create_autospec(getattr(datasets, name), return_value=result)
        )
    monkeypatch.setattr("hcm.data.catalogue.development.fetch", lambda _: tmp_path / "scenes.csv")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")

    report = run_experiment("experiment=fmri", "data.download=true", "study.surrogates=1")
    data = FmriData(download=True)
    datasets.fetch_development_fmri.assert_called_once()
    assert (data.ids, data.ages.tolist()) == (["sub-a", "sub-b"], [5, 30])
    assert np.array_equal(data.series[1][:, 0], data.series[1][:, 1])
    assert abs(np.corrcoef(data.series[1][:, 2], motion)[0, 1]) < 0.2
    assert (report / "fmri_brain_corrected_hcm_grid.png").exists()
