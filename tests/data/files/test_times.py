"""Every symbol keeps its source and its times, whatever is done to the sequences."""

import pickle
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hcm
from hcm import InputError
from hcm.analysis.timeline import Timeline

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
        ("t_min;t_max", ["1;2", "3;5"], [("a", 1, 2), ("b", 3, 5)]),
        ("time", ["23:59:59", "00:00:01"], [("a", 86_399, 86_399), ("b", 86_401, 86_401)]),
        (
            "start;end",
            ["23:59:59;0:00:01", "0:00:02;0:00:03"],
            [("a", 86_399, 86_401), ("b", 86_402, 86_403)],
        ),
        ("time", ["23:50", "0:10"], [("a", 85_800, 85_800), ("b", 87_000, 87_000)]),
        ("time;date", ["9:00;2024-02-01", "9:01;2024-02-01"], [("a", 0, 0), ("b", 60, 60)]),
        ("time", ["11:59:59 AM", "1:00 PM"], [("a", 43_199, 43_199), ("b", 46_800, 46_800)]),
        ("when", ["31/01/2024 23:59", "1/2/2024 0:01:01"], [("a", 0, 0), ("b", 121, 121)]),
        ("when", ["1/31/24 11:59 PM", "2/1/24 12:01 AM"], [("a", 0, 0), ("b", 120, 120)]),
        ("when", ["01.02.2024", "02.02.2024"], [("a", 0, 0), ("b", 86_400, 86_400)]),
        ("when", ["1 Feb 2024", "2 Feb 2024"], [("a", 0, 0), ("b", 86_400, 86_400)]),
        (
            "time;date",
            ["9:00:00;2024-02-01", "8:00:00;2024-02-02"],
            [("a", 0, 0), ("b", 82_800, 82_800)],
        ),
        (
            "stamp",
            ["1700000000000", "1700000001000"],
            [("a", 1.7e9, 1.7e9), ("b", 1.7e9 + 1, 1.7e9 + 1)],
        ),
        ("frame", ["4", "9"], [("a", 4, 5), ("b", 9, 10)]),
        ("onset;offset", ["1;2", "3;5"], [("a", 1, 2), ("b", 3, 5)]),
        ("onset;duration", ["1;1", "3;2"], [("a", 1, 2), ("b", 3, 5)]),
        ("timeMs", ["500", "61000"], [("a", 0.5, 0.5), ("b", 61, 61)]),
        ("frame_ms", ["40", "80"], [("a", 0.04, 0.04), ("b", 0.08, 0.08)]),
        ("time_us", ["500000", "2000000"], [("a", 0.5, 0.5), ("b", 2, 2)]),
        ("onset_US", ["4", "9"], [("a", 4, 4), ("b", 9, 9)]),
        ("Time (min)", ["0.5", "2"], [("a", 30, 30), ("b", 120, 120)]),
        ("Time (frames)", ["4", "9"], [("a", 4, 5), ("b", 9, 10)]),
        ("sample_onset", ["4", "9"], [("a", 4, 4), ("b", 9, 9)]),
        ("onset_ms;duration", ["1000;500", "3000;250"], [("a", 1, 1.5), ("b", 3, 3.25)]),
        ("onset_ms;duration_ms", ["1000;500", "3000;250"], [("a", 1, 1.5), ("b", 3, 3.25)]),
        ("Start (s);Duration (ms)", ["1;500", "3;250"], [("a", 1, 1.5), ("b", 3, 3.25)]),
        ("start_s;end_frame;end_s", ["1;50;2", "3;125;5"], [("a", 1, 2), ("b", 3, 5)]),
        ("start_frame;duration_s", ["25;2", "75;2"], [("a", 25, 26), ("b", 75, 76)]),
        ("start_frame;duration", ["25;2", "75;5"], [("a", 25, 27), ("b", 75, 80)]),
    ],
)
def test_a_tables_own_times(read, header, times, expected):
    text = f"k;{header}\na;{times[0]}\nb;{times[1]}\n"
    reading = read(text, column="k", time=header.split(";")[0])
    assert spans(reading) == [expected]
    in_frames = header.startswith(("frame", "start_frame", "Time (frames)")) and "ms" not in header
    assert reading.time_unit == ("frames" if in_frames else "seconds")


def test_the_end_is_found_however_the_start_is_given(read):
    expected = [[("a", 1, 2), ("b", 3, 5)]]
    assert spans(read("k,onset,offset\na,1,2\nb,3,5\n", column=1, time=2)) == expected
    assert spans(read("k,t,dur\na,1,1\nb,3,2\n", column="k", time=["t", "dur"])) == expected
    records = '[{"k": "a", "onset": 1, "offset": 2}, {"k": "b", "onset": 3, "offset": 5}]'
    assert spans(read(records, "a.json", key="k", time="onset")) == expected


@pytest.mark.parametrize(
    ("name", "times", "unit", "seconds"),
    [
        ("t_min", (1, 2), "min", [60, 120]),
        ("t_min", (1, 2), "s", [1, 2]),
        ("Timestamp", (45_000.25, 45_001.5), "days", [0, 108_000]),
    ],
)
def test_a_doubtful_unit_must_be_given(read, name, times, unit, seconds):
    text = f"k,{name}\na,{times[0]}\nb,{times[1]}\n"
    with pytest.raises(InputError, match=f"data.time_unit={unit}"):
        read(text, column="k", time=name)
    assert read(text, column="k", time=name, time_unit=unit).starts[0].tolist() == seconds


def test_starts_and_ends_have_one_kind_of_unit(read):
    with pytest.raises(InputError, match=r"'duration'.*not both in frames"):
        read("k,start_frame,duration\na,25,0.4\n", column="k", time="start_frame")
    with pytest.raises(InputError, match=r"'end_s'.*not both in frames"):
        read("k,frame,end_s\na,25,40\n", column="k", time=["frame", "end_s"])


@pytest.mark.parametrize("late", ["", "k;t\n", "k ;t \n", "\n", ";\n", "NA;\n", "NA;NA\n"])
@pytest.mark.parametrize("last", ["300.1", "300,1", " 300.1 ", '"300.1"'])
def test_times_below_the_first_rows_are_read_as_those_among_them(read, late, last):
    text = "k;t\n" + "".join(f"a;{i / 3}\n" for i in range(300)) + f"{late}b;{last}\n"
    reading = read(text, column="k", time="t")
    assert reading.table()["start"].tolist() == pytest.approx([i / 3 for i in range(300)] + [300.1])
    assert len(reading) == (2 if "NA" in late else 1)


@pytest.mark.parametrize("cell", ["", "t", "word", "inf", "nan", "True", "1_0"])
def test_a_late_cell_that_is_no_time_is_refused(read, cell):
    text = "k,t\n" + "".join(f"a,{i}\n" for i in range(300)) + f"b,{cell}\n"
    with pytest.raises(InputError, match="line 302"):
        read(text, column="k", time="t")


def test_a_code_for_no_label_is_still_a_time_and_a_group(read):
    text = "k,t,who\n1.0,0,0\n0.0,1,0\n2,2,0\n0,3,0\n"
    reading = read(text, column="k", time="t", group="who", missing=[0])
    assert (spans(reading), reading.missing) == ([[("1", 0, 0)], [("2", 2, 2)]], 2)
    with pytest.raises(InputError, match="line 3: the time is missing"):
        read("k,t\n-1,0.5\nb,-1.0\n", column="k", time="t", missing=[-1])


@pytest.mark.parametrize("change", [list.pop, list.reverse, lambda data: data[0].append("a")])
def test_changed_sequences_do_not_get_the_times_of_others(read, change):
    reading = read("abc\nab\n", "a.txt", unit="characters")
    change(reading)
    with pytest.raises(InputError, match="changed after they were read"):
        reading.table()
    with pytest.raises(InputError, match="changed after they were read"):
        Timeline.of(reading)


def test_events_are_ordered_by_time_within_their_group(read):
    text = "who,t,k\nm,3,c\nf,2,y\nm,1,a\nf,0,x\nm,1,b\n"
    assert read(text, column="k", group="who", time="t") == [list("abc"), list("xy")]


@pytest.mark.parametrize("name", ["onset_s", "Start Time", "start", "time", "frame", "Timestamp"])
@pytest.mark.parametrize(
    "order", [(0, 2, 5, 1, 4, 3), (5, 4, 3, 2, 1, 0)], ids=["by label", "reversed"]
)
def test_a_column_of_times_orders_the_rows_unasked(read, name, order):
    text = f"k,{name}\n" + "".join(f"{'abacba'[i]},{i + 3}\n" for i in order)
    reading = read(text, column="k")
    assert reading == [list("abacba")] and sorted(reading.starts[0]) == reading.starts[0].tolist()
    assert reading.timed == (name == "onset_s")
    assert read(text, column="k", order="rows") == [["abacba"[i] for i in order]]


def test_frames_that_were_sorted_by_label_are_put_back(read):
    labels = ["a"] * 250 + ["b"] * 5 + ["a"] * 5
    rows = sorted(enumerate(labels), key=lambda row: row[1])
    assert read("frame,k\n" + "".join(f"{t},{k}\n" for t, k in rows), column="k") == [labels]


def test_a_column_that_may_be_no_clock_does_not_order_the_rows_unasked(read):
    text = "k,time\na,0.5\nb,0.3\nc,0.9\na,0.2\nb,0.7\nc,0.4\n"
    with pytest.raises(InputError, match=r"data\.order=time.*data\.order=rows"):
        read(text, column="k")
    assert read(text, column="k", order="time") == [list("abcabc")]
    assert read("k,start\nb,yes\na,no\n", column="k") == [["b", "a"]]


@pytest.mark.parametrize("second", [(0.5, 1.5, 2.5), (0.7, 1.1, 3.3)])
def test_a_clock_that_starts_again_needs_an_option(read, second):
    rows = [
        *zip("aba", (0.5, 1.4, 2.9), "mmm", strict=True),
        *zip("xyx", second, "fff", strict=True),
    ]
    text = "k,time,who\n" + "".join(f"{k},{t},{who}\n" for k, t, who in rows)
    with pytest.raises(InputError, match=r"starts again.*line 5.*data\.group.*data\.order=rows"):
        read(text, column="k", time="time")
    for settled in ({"group": "who"}, {"order": "rows"}):
        assert read(text, column="k", time="time", **settled) == [list("aba"), list("xyx")]
    assert read(text, column="k", time="time", order="time")[0][:2] == ["a", "x"]
    assert read(text, column="k") == [list("abaxyx")]


def test_rows_around_midnight_may_be_in_any_order(read):
    text = "k,time\na,0:00:09\na,23:59:50\nb,0:00:01\nb,23:59:55\n"
    assert read(text, column="k", time="time", order="time") == [list("abba")]


def test_day_first_dates_need_an_option_if_no_day_is_above_12(read):
    text = "k,when\na,01/02/2024\nb,02/01/2024\n"
    with pytest.raises(InputError, match=r"01/02/2024.*data\.dayfirst"):
        read(text, column="k", time="when")
    assert read(text, column="k", time="when", dayfirst=True) == [["b", "a"]]
    assert read(text, column="k", time="when", dayfirst=False) == [["a", "b"]]


@pytest.mark.parametrize("options", [{}, {"time": "onset"}])
def test_a_row_that_only_declares_a_label_is_no_event(read, options):
    reading = read("k,onset,offset\na,0.5,1\nz,,0\nb,2,3\ny,NaN,NaN\n", column="k", **options)
    assert spans(reading) == [[("a", 0.5, 1), ("b", 2, 3)]]


LOG = """case,step,lifecycle,at
1,ask,schedule,0
1,ask,start,1
1,pay,start,2
2,ask,complete,2
1,pay,complete,3
1,ask,complete,6
1,end,complete,7
"""


def test_a_start_and_its_completion_are_one_event(read):
    named = {"column": "step", "group": "case"}
    expected = [[("ask", 1, 6), ("pay", 2, 3), ("end", 7, 7)], [("ask", 2, 2)]]
    assert spans(read(LOG, **named, time="at")) == expected
    assert read(LOG, **named) == [["ask", "pay", "end"], ["ask"]]
    assert read(LOG, **named, where={"lifecycle": "COMPLETE"}) == [["ask"], ["pay", "ask", "end"]]
    assert len(read(LOG, column=["step", "lifecycle"], group="case")[0]) == 6


def test_fps_turns_frames_into_seconds(read):
    text = "frame,k\n10,a\n11,a\n14,b\n"
    reading = read(text, column="k", fps=2, collapse=True)
    assert (spans(reading), reading.time_unit) == ([[("a", 0, 1), ("b", 1, 1.5)]], "seconds")
    assert spans(read(text, column="k", time="frame", fps=2, collapse=True, gap=0.9)) == [
        [("a", 5, 6)],
        [("b", 7, 7.5)],
    ]
    with pytest.warns(UserWarning, match="data.fps was not used"):
        assert spans(read("0.5\t1\ta\n", "a.txt", fps=2)) == [[("a", 0.5, 1)]]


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
        ("a,31/31/2024,2\n", {"time": "t"}, "line 2: '31/31/2024' is not a time"),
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
