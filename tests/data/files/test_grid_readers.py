"""Frames from files as people save them."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import zscore

from hcm import InputError
from hcm.data.files.discretise import Palette
from hcm.data.files.grids import GridData, GridReader

VALUES = np.random.default_rng(0).normal(size=(30, 3)).round(4)
TABLE = pd.DataFrame(VALUES, columns=["Fz", "Cz é", "Pz"])
COLOURS = np.array([[20, 40, 80], [255, 0, 0], [0, 255, 0]], np.uint8)
VIDEO = np.random.default_rng(0).choice(3, (12, 5, 6), p=[0.7, 0.2, 0.1])


def read(path, **options):
    return GridReader(**options).read(path)


def save_animation(path, frames=COLOURS[VIDEO]):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, lossless=True)
    return path


@pytest.mark.parametrize("name", ["a b.GIF", "a.png", "a.tiff", "a.webp"])
def test_animations(tmp_path, name):
    grid = read(save_animation(tmp_path / name))
    assert np.array_equal(grid.frames, VIDEO)
    assert np.array_equal(grid.colours[:, :3], COLOURS)


def test_a_folder_is_read_in_natural_order_without_its_litter(tmp_path):
    for t, frame in enumerate(COLOURS[VIDEO]):
        image = Image.fromarray(frame)
        (image.quantize() if t % 2 else image).save(
            tmp_path / f"Frame {t}.{'BMP' if t % 3 else 'png'}"
        )
    for litter in ("._Frame 1.png", "Thumbs.db", "notes.txt"):
        (tmp_path / litter).write_text("litter")
    assert np.array_equal(read(tmp_path).frames, VIDEO)
    Image.new("RGB", (7, 5)).save(tmp_path / "last.png")
    with pytest.raises(InputError, match=r"ragged.*last\.png has 5 × 7"):
        read(tmp_path)


def test_sixteen_bit_grey_is_not_clipped(tmp_path):
    for t, frame in enumerate(VIDEO):
        Image.fromarray((1000 + 1000 * frame).astype(np.uint16)).save(tmp_path / f"{t}.png")
    assert np.array_equal(read(tmp_path).frames, VIDEO)


def test_large_images_are_shrunk_and_it_is_said(tmp_path):
    path = save_animation(tmp_path / "a.gif", COLOURS[VIDEO].repeat(20, 1).repeat(20, 2))
    assert np.array_equal(read(path, size=6).frames, VIDEO)
    assert "shrunk from 100 × 120" in read(path).summary()


def test_many_colours_share_a_palette_and_transparency_is_one_colour():
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (*VIDEO.shape, 4), np.uint8)
    pixels[..., 3] = np.where(VIDEO == 0, 0, 255)
    values, colours, found = Palette.of(pixels, 9).apply(pixels)
    assert (found, len(colours)) == (np.count_nonzero(VIDEO) + 1, 9)
    assert np.array_equal(values == 0, VIDEO == 0)
    assert np.abs(colours[values].astype(int) - pixels)[VIDEO > 0].mean() < 35


@pytest.mark.parametrize(
    "array",
    [
        VIDEO,
        VIDEO.astype(">f4"),
        np.asfortranarray(VIDEO),
        VIDEO[..., None],
        COLOURS[VIDEO],
        COLOURS[VIDEO] / 255,
        (100 * VIDEO).astype(np.uint8),
    ],
)
def test_arrays(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert np.array_equal(read(tmp_path / "a.npy").frames, VIDEO)


WRITERS = {
    "plain.csv": lambda p: TABLE.to_csv(p, index=False),
    "index.csv": lambda p: TABLE.to_csv(p),
    "numbered.csv": lambda p: pd.DataFrame(VALUES).to_csv(p),
    "numbered_header.csv": lambda p: pd.DataFrame(VALUES).to_csv(p, index=False),
    "german.csv": lambda p: TABLE.to_csv(p, sep=";", decimal=",", index=False, encoding="cp1252"),
    "wide.tsv": lambda p: TABLE.to_csv(p, sep="\t", index=False, encoding="utf-16"),
    "seconds.csv": lambda p: TABLE.assign(**{"Time (s)": np.arange(30) ** 2}).to_csv(
        p, index=False
    ),
    "dates.csv": lambda p: TABLE.set_index(pd.date_range("2020", periods=30, name="Date")).to_csv(
        p
    ),
    "clock.csv": lambda p: np.savetxt(p, np.c_[np.arange(30) / 4, VALUES], delimiter=","),
    "sheet.xlsx": lambda p: TABLE.to_excel(p, startrow=2),
    "numpy.txt": lambda p: np.savetxt(p, VALUES, header="made by numpy"),
    "numpy.csv": lambda p: np.savetxt(p, VALUES),
    "afni.1D": lambda p: np.savetxt(p, VALUES, "%10.4f", header="a b c", comments=""),
    "floats.npy": lambda p: np.save(p, VALUES),
}


@pytest.mark.parametrize("name", WRITERS)
def test_tables_give_rounded_z_scores(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert np.array_equal(read(tmp_path / name).frames, np.rint(zscore(VALUES)))


def test_columns_and_rules(tmp_path):
    TABLE.assign(label="x").to_csv(path := tmp_path / "a.csv", index=False)
    grid = read(path, columns=["pz", "FZ"], step=0.5)
    assert grid.channels == ["Pz", "Fz"]
    assert np.array_equal(grid.frames, np.rint(2 * zscore(VALUES[:, [2, 0]])))
    assert (
        np.bincount(read(path, columns="Fz", rule="quantile").frames[:, 0] + 1).tolist() == [10] * 3
    )
    for options, message in [
        ({}, "'x' is not a number"),
        ({"columns": "Oz"}, "its columns are 'Fz'"),
        ({"columns": "Fz", "rule": "none"}, "whole numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path, **options)


def test_whole_numbers_stay_and_a_first_row_that_could_be_data_is_data(tmp_path):
    (path := tmp_path / "a.csv").write_text("0,1,2\n2,-1,0\n1.0,0,2\n")
    assert read(path).frames.tolist() == [[0, 1, 2], [2, -1, 0], [1, 0, 2]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a,b\n1.5,2\nNA,3\n", "missing.*line 3, column 'a'"),
        ("a.csv", "a,b\n1.5,2\n1\n2,3\n", "missing.*line 3, column 'b'"),
        ("a.csv", "a,b\n1.5,2\n0.5,2\n", "constant.*'b'"),
        ("a.txt", "3 2 1\n1 2\n", "ragged"),
        ("a.csv", "", "empty"),
        ("a.gif", "GIF89a", "damaged"),
        ("a.npy", "text", "damaged"),
        ("a.mp4", "", "save it as"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1.0, np.nan]]), "NaN"),
        (np.array([[1], [1, 2]], object), "ragged"),
        (np.zeros((2, 2, 2, 2)), "shape"),
        (np.zeros((0, 2)), "expected numbers"),
    ],
)
def test_bad_arrays(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.npy")


def test_a_huge_array_is_refused_unread(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (30_000, 100, 100))  # sparse
    with pytest.raises(InputError, match="too many"):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize("rule", ["zscore", "quantile"])
def test_a_constant_channel_can_be_empty(rule):
    values = np.c_[VALUES[:, 0], np.full(30, 0.1)]
    found = GridReader(rule=rule, constant="empty").discretise(values, None).frames
    assert found[:, 0].any() and not found[:, 1].any()


@given(
    st.sampled_from(["gif", "png", "npy"]),
    st.integers(0, 10**6),
    st.integers(0, 255),
    st.booleans(),
)
def test_damage_gives_frames_or_a_message(tmp_path_factory, kind, place, byte, cut):
    path = tmp_path_factory.mktemp("damage") / f"a.{kind}"
    if kind == "npy":
        np.save(buffer := io.BytesIO(), VIDEO.astype(np.int8))
    content = bytearray(buffer.getvalue() if kind == "npy" else save_animation(path).read_bytes())
    content[place % len(content)] = byte
    path.write_bytes(content[: place % len(content)] if cut else content)
    try:
        assert read(path).frames.dtype == np.int32
    except InputError as error:
        assert path.name in str(error)


def test_a_short_gif_loops_and_other_data_lose_their_end(tmp_path):
    train, test = GridData(path=save_animation(tmp_path / "a.gif")).frames()
    assert np.array_equal(train, np.tile(VIDEO, (100, 1, 1))) and len(test) == 240
    np.save(tmp_path / "a.npy", VIDEO)
    train, test = GridData(path=tmp_path / "a.npy", holdout=0.25).frames()
    assert np.array_equal(train, VIDEO[:9]) and np.array_equal(test, VIDEO[9:])
