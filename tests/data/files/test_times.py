"""Every symbol keeps its source and its times, whatever is done to the sequences."""

import pickle
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hcm
from hcm import InputError

pytestmark = pytest.mark.usefixtures("no_stray_warnings")


def spans(reading):
    return [
        list(zip(*each, strict=True))
        for each in zip(reading, reading.starts, reading.ends, strict=True)
    ]


def test_the_table_of_symbols(save):
    save("k,who\na,m\na,m\nNA,m\nb,m\nc,f\n", "day 1/a.csv")
    path = save("k,who\nd,m\n", "day 2/a.csv")
    reading = hcm.read(path.parent.parent / "*/a.csv", column="k", group="who", collapse=True)
    assert reading.names == [
        "day 1/a.csv m #1",
        "day 1/a.csv m #2",
        "day 1/a.csv f #1",
        "day 2/a.csv m #1",
    ]
    table = reading.table()
    assert list(table.columns) == ["source", "sequence", "position", "symbol", "start", "end"]
    assert table.iloc[:, 1:].to_numpy().tolist() == [
        [0, 0, "a", 0, 2],
        [1, 0, "b", 3, 4],
        [2, 0, "c", 4, 5],
        [3, 0, "d", 0, 1],
    ]
    assert table["source"].iloc[-1] == str(path)
    assert pickle.loads(pickle.dumps(reading)).table().equals(table)


@settings(max_examples=60)
@given(st.text("aab-", min_size=1, max_size=30), st.integers(1, 3), st.booleans())
def test_runs_agree_with_a_plain_loop(tmp_path_factory, frames, min_run, collapse):
    frames += "aaa-"
    expected = []
    for missing, piece in groupby(enumerate(frames), lambda frame: frame[1] == "-"):
        runs = [list(run) for _, run in groupby(piece, lambda frame: frame[1])]
        kept = [(symbol, i, i + 1) for run in runs if len(run) >= min_run for i, symbol in run]
        if collapse:
            runs = [list(run) for _, run in groupby(kept, lambda frame: frame[0])]
            kept = [(*run[0][:2], run[-1][2]) for run in runs]
        if kept and not missing:
            expected.append(kept)
    (path := tmp_path_factory.mktemp("runs") / "a.txt").write_text(frames)
    assert spans(hcm.read(path, missing="-", min_run=min_run, collapse=collapse)) == expected


@pytest.mark.parametrize(
    ("header", "times", "expected"),
    [
        ("time", ["0,5", "61"], [("a", 0.5, 0.5), ("b", 61, 61)]),
        ("time_ms", ["500", "61000"], [("a", 0.5, 0.5), ("b", 61, 61)]),
        ("time", ["0:00.5", "0:01:01"], [("a", 0.5, 0.5), ("b", 61, 61)]),
        ("date", ["2024-12-31 23:59:59", "2025-01-01T00:01:00"], [("a", 0, 0), ("b", 61, 61)]),
        ("frame", ["4", "9"], [("a", 4, 5), ("b", 9, 10)]),
        ("onset;offset", ["1;2", "3;5"], [("a", 1, 2), ("b", 3, 5)]),
        ("onset;duration", ["1;1", "3;2"], [("a", 1, 2), ("b", 3, 5)]),
    ],
)
def test_a_tables_own_times(read, header, times, expected):
    text = f"k;{header}\na;{times[0]}\nb;{times[1]}\n"
    reading = read(text, column="k", time=header.split(";")[0])
    assert spans(reading) == [expected]
    assert reading.time_unit == ("frames" if header == "frame" else "seconds")


def test_events_are_ordered_by_time_within_their_group(read):
    text = "who,t,k\nm,3,c\nf,2,y\nm,1,a\nf,0,x\nm,1,b\n"
    with pytest.warns(UserWarning, match="put in order of 't'.*data.group"):
        assert read(text, column="k", group="who", time="t") == [list("abc"), list("xy")]


def test_a_pause_counts_from_the_latest_end(read):
    text = "k,from,to\na,0,5\nb,1,2\nb,5.1,5.3\nb,5.4,6\nb,6.2,7\n"
    reading = read(text, column="k", time=["from", "to"], gap=0.1, collapse=True)
    assert spans(reading) == [[("a", 0, 5), ("b", 1, 6)], [("b", 6.2, 7)]]


def test_transposed_melodies_are_equal(read):
    reading = read("60 62 62 59\n65 67 67 64\n70\n", "a.txt", intervals=True, unique=True)
    assert spans(reading) == [[(2, 0, 2), (0, 1, 3), (-3, 2, 4)]]
    assert "1 sequences too short" in reading.summary()
    assert read("0.1 0.2 0.3 0.2 0.1 0.2\n", "a.txt", intervals=True).alphabet() == ["-0.1", "0.1"]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("a,1,2\nb,,3\n", {"time": "t"}, "line 3: the time is missing"),
        ("a,01/02/2024,2\n", {"time": "t"}, "line 2: '01/02/2024' is not a time"),
        ("a,3,2\n", {"time": ["t", "u"]}, "line 2: it ends before it starts"),
        ("a,1,2\nb,2,3\n", {"intervals": True}, "needs numbers.*'a'"),
        ("a,1,2\nb,2,3\n", {"min_run": 2, "collapse": True}, "no symbols left.*data.min_run=2"),
        ("a,1,2\n", {"gap": -1}, "data.gap must be"),
    ],
)
def test_mistakes_are_named(read, rows, options, cause):
    with pytest.raises(InputError, match=cause):
        read("k,t,u\n" + rows, column="k", **options)


def test_files_in_seconds_and_in_frames_are_not_mixed(save):
    save("abc\n", "a.txt")
    with pytest.raises(InputError, match="mixes"):
        hcm.read(save("0.5\t1\ta\n", "b.txt").parent / "*.txt")
