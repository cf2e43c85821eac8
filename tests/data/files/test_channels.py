"""Tables of channels and of fMRI regions: clocks, headers and what is missing."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import zscore

from hcm import InputError
from hcm.data.files.fmri import FmriData
from hcm.data.files.grids import GridData

pytestmark = pytest.mark.usefixtures("no_stray_warnings")

VALUES = np.random.default_rng(0).normal(size=(12, 4)).round(3)
FRAMES = np.rint(zscore(VALUES))
TABLE = pd.DataFrame(VALUES, columns=list("abcd"))
BARE = TABLE.to_csv(header=False, index=False)


@pytest.fixture
def grid(save):
    return lambda content, **options: GridData(path=save(content), **options).grid


@pytest.mark.parametrize("clock", [np.arange(12) % 6, np.arange(12) // 2])
def test_a_named_clock_may_restart_or_stand_still(grid, clock):
    assert grid(TABLE.assign(Time=clock).to_csv(index=False)).channels == list("abcd")


def test_a_channel_with_a_clocks_name_stays(grid):
    assert len(grid(TABLE.rename(columns={"b": "volume"}).to_csv(index=False)).channels) == 4


def test_a_clock_without_a_name_is_left_out_if_it_is_even(grid, save):
    text = TABLE.to_csv(header=False)
    assert np.array_equal(grid(text).frames, FRAMES)
    assert "first column counts up" in GridData(path=save(text)).summary
    with pytest.raises(InputError, match=r"mostly counts up.*data.columns='2:'"):
        grid(text.replace("\n11,", "\n15,"))
    assert np.array_equal(grid(text, columns="2:").frames, FRAMES)
    assert grid(text, columns=":").frames.shape == (12, 5)


@pytest.mark.parametrize("cell", ["NaN", "", "null"])
def test_a_first_row_with_a_gap_is_no_header(grid, cell):
    with pytest.raises(InputError, match=r"missing.*line 1, column '1'"):
        grid(f"{cell},0.5,1.5,2.5\n{BARE}")


def test_a_header_of_numbers(grid):
    with pytest.raises(InputError, match=r"data.header=1.*data.header=0"):
        grid("17,4,90,3\n" + BARE)
    assert len(grid("17,4,90,3\n" + BARE, header=0).frames) == 13
    found = grid("17,4,90,3\n" + BARE, header=1, columns=[4, 17])
    assert np.array_equal(found.frames, FRAMES[:, [1, 0]])


@pytest.mark.parametrize("options", [{}, {"header": 3}, {"header": [2, 3]}, {"columns": "paw_x:"}])
@pytest.mark.parametrize("parts", ["paw,paw,ear,ear", "paw,,ear,"])
def test_several_header_rows(grid, options, parts):
    header = f"scorer,n,n,n,n\nbodyparts,{parts}\ncoords,x,y,x,y\n"
    found = grid(header + TABLE.to_csv(header=False), **options)
    assert found.channels == ["paw x", "paw y", "ear x", "ear y"]
    assert np.array_equal(found.frames, FRAMES)


def test_a_row_of_units(grid):
    assert grid("a,b,c,d\nmV,mV,g,g\n" + BARE).channels == list("abcd")


def test_colours_are_numbered_like_another_files(tmp_path):
    colours = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255]], np.uint8)
    for name, pixels in (("old.png", [[0, 0, 1]]), ("new.png", [[1, 1, 1, 2, 2, 0]])):
        Image.fromarray(colours[np.array(pixels)]).save(tmp_path / name)
    data = GridData(path=tmp_path / "new.png", like=tmp_path / "old.png")
    assert data.grid.frames.ravel().tolist() == [1, 1, 1, 2, 2, 0]
    assert np.array_equal(data.grid.colours[:, :3], colours) and len(data.inputs()) == 2


def test_censored_runs_may_shift_the_events(save):
    save(TABLE.to_csv(index=False), "sub-1.csv")
    folder = save(TABLE[:9].to_csv(index=False), "sub-2.csv").parent
    assert "9 to 12 volumes" in FmriData(path=folder).summary
    save("onset\n4\n", "events.tsv")
    with pytest.warns(UserWarning, match="unequal length.*shifts the events"):
        FmriData(path=folder)


def test_an_empty_region_is_left_out_for_everybody(save):
    save(TABLE.to_csv(index=False), "sub-1.csv")
    save(
        "name\tx\ty\tz\n" + "".join(f"{r}\t{i}\t0\t0\n" for i, r in enumerate("abcd")),
        "regions.tsv",
    )
    folder = save(TABLE.assign(b="n/a").to_csv(index=False), "sub-2.csv").parent
    with pytest.warns(UserWarning, match=r"left out for everybody: b \(sub-2\)"):
        data = FmriData(path=folder)
    assert (data.regions, data.coordinates[:, 0].tolist()) == (["a", "c", "d"], [0, 2, 3])
    assert np.array_equal(data.measured[1], VALUES[:, [0, 2, 3]])
    assert np.array_equal(data.discretise(data.measured[1]), data.series[1])
    save(TABLE.assign(b=[1.5] * 11 + [None]).to_csv(index=False), "sub-2.csv")
    with pytest.raises(InputError, match="line 13, column 'b'"):
        FmriData(path=folder)


def test_a_sheet_for_each_person(tmp_path):
    with pd.ExcelWriter(tmp_path / "all.xlsx") as book:
        for person in ("ann", "bob"):
            TABLE.to_excel(book, sheet_name=person, index=False)
    assert FmriData(path=tmp_path / "all.xlsx", columns="a:c").ids == ["ann", "bob"]
    with pytest.raises(InputError, match=r"data\.sheet"):
        FmriData(path=tmp_path / "all.xlsx")
    assert FmriData(path=tmp_path / "all.xlsx", sheet=[1, 2]).ids == ["ann", "bob"]


def test_a_person_with_two_values_of_motion_is_refused(save):
    folder = save(TABLE.to_csv(index=False), "sub-1.csv").parent
    save("participant_id\tmean_fd\nsub-1\t0.1\nsub-1\t0.1\nsub-1\tn/a\n", "motion.tsv")
    assert FmriData(path=folder).motion.tolist() == [0.1]
    save("participant_id\tmean_fd\nsub-1\t0.1\nsub-1\t0.9\n", "motion.tsv")
    with pytest.raises(InputError, match="more than one 'mean_fd' for sub-1"):
        FmriData(path=folder)
