import numpy as np
import pytest

import hcm
from hcm import analysis

MODEL = hcm.Hierarchy.from_chunks({"ab": 1, "a": 1, "b": 1})
SONG = '0.5\t0.6\ta\n0.7\t0.85\tb\n0.9\t1.0\tsay "ü"\n3.0\t3.1\ta\n3.1\t3.25\tb\n'
PARSE = (["a b", 'say "ü"', "a b"], [0.5, 0.9, 3.0], [0.85, 1.0, 3.25])
FORMATS = ["audacity", "textgrid", "raven"]


@pytest.fixture
def songs(tmp_path):
    for name in ("day1/song.txt", "day2/song.txt"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(SONG, encoding="utf-8")
    return hcm.read(tmp_path / "day*/song.txt", gap=1)


@pytest.mark.parametrize("format", FORMATS)
def test_each_recording_gets_a_file_that_reads_back(songs, tmp_path, format):
    paths = analysis.write_annotations(MODEL, songs, tmp_path / "out", format)
    assert [path.name.split(".")[0] for path in paths] == ["day1_song", "day2_song"]
    again = hcm.read(paths[1])
    assert (again[0], again.starts[0].tolist(), again.ends[0].tolist()) == PARSE


@pytest.mark.parametrize("format", FORMATS)
def test_crowsetta_reads_them(songs, tmp_path, format):
    crowsetta = pytest.importorskip("crowsetta")
    path = analysis.write_annotations(MODEL, songs, tmp_path / "out", format)[0]
    read = crowsetta.Transcriber({"audacity": "aud-seq"}.get(format, format)).from_file(path)
    if format == "raven":
        found = zip(*((box.label, box.onset, box.offset) for box in read.to_bbox()), strict=True)
    else:
        seq = read.to_seq()
        found = (seq.labels, seq.onsets_s, seq.offsets_s)
    labels, starts, ends = (np.asarray(each).tolist() for each in found)
    assert (
        [x.replace('""', '"') for x in labels],
        starts,
        ends,
    ) == PARSE  # it keeps Praat's quotes


def test_times_that_are_not_seconds_get_a_warning(tmp_path):
    (tmp_path / "songs.txt").write_text("abab\nbab\n")
    with pytest.warns(UserWarning, match="the times are symbols"):
        paths = analysis.write_annotations(MODEL, hcm.read(tmp_path / "songs.txt"), tmp_path)
    assert [hcm.read(path)[0] for path in paths] == [["a b", "a b", "b", "a b"]]
    assert (tmp_path / "songs.txt").read_text() == "abab\nbab\n"


def test_points_in_time_become_short_intervals(tmp_path):
    (tmp_path / "keys.txt").write_text("0.5\t0.5\tb\n0.75\t0.75\tb\n")
    data = hcm.read(tmp_path / "keys.txt")
    (path,) = analysis.write_annotations(MODEL, data, tmp_path, "textgrid")
    assert hcm.read(path).ends[0].tolist() == [0.501, 0.751]


def test_a_recording_is_never_overwritten(tmp_path):
    for name in ("song.txt", "song.chunks.txt"):
        (tmp_path / name).write_text(SONG, encoding="utf-8")
    with pytest.raises(hcm.InputError, match="one of the recordings"):
        analysis.write_annotations(MODEL, hcm.read(tmp_path / "*.txt"), tmp_path)
    assert (tmp_path / "song.chunks.txt").read_text(encoding="utf-8") == SONG
