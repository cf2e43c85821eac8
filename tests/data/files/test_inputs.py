"""DataFrames, packed and binary files, XML, choices of rows and columns, and limits of size."""

import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest

import hcm
from hcm import InputError
from hcm.data.files import text
from hcm.data.files.source import FileData, training_lengths
from hcm.data.files.trials import TrialTables

pytestmark = pytest.mark.usefixtures("no_stray_warnings")

FRAME = pd.DataFrame(
    {
        "animal": ["m", "m", "f", "m", "m", "f"],
        "bout": [1, 1, 1, 2, 2, 1],
        "t": [0.5, 1.5, 0.25, 2.5, 3.5, 4.0],
        "label": [1, 2, 2, None, 3, 1],
        "hand": list("LRLLrR"),
    }
)


@pytest.mark.parametrize(
    "options",
    [
        {"column": "label"},
        {"column": "label", "group": "animal", "time": "t"},
        {"column": ["label", "hand"], "group": ["animal", "bout"]},
        {"column": "hand", "where": {"bout": 1}},
        {"columns": ["bout", "label"], "group": "animal"},
    ],
)
def test_a_frame_and_its_files_read_alike(tmp_path, options):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    FRAME.to_parquet(tmp_path / "a.parquet")
    expected = hcm.read(tmp_path / "a.csv", **options).table().iloc[:, 1:]
    frames = [FRAME, FRAME.convert_dtypes(), FRAME.astype(object), FRAME.set_index("animal")]
    for source in [*frames, FRAME.astype({"label": "category"}), tmp_path / "a.parquet"]:
        assert hcm.read(source, **options).table().iloc[:, 1:].equals(expected)


def test_what_only_a_frame_can_hold(tmp_path):
    assert hcm.read(pd.Series(["label", "a", None, "Total"], name="label")) == [
        ["label", "a"],
        ["Total"],
    ]
    songs = pd.DataFrame({"song": [["a", "b b"], ["c"]], "bird": ["x", "y"]})
    songs.to_parquet(tmp_path / "a.parquet")
    for source in (songs, tmp_path / "a.parquet"):
        assert hcm.read(source, column="song", group="bird") == [["a", "b b"], ["c"]]
    dated = pd.DataFrame({"k": ["b", "a"], "at": pd.to_datetime([60, 0], unit="s", utc=True)})
    assert hcm.read(dated, column="k", time="at").starts[0].tolist() == [0, 60]
    with pytest.raises(InputError, match="DataFrame has no column named 'z'"):
        hcm.read(dated, column="z")
    for empty in (dated[:0], pd.DataFrame()):
        with pytest.raises(InputError, match="DataFrame is empty"):
            hcm.read(empty)
    with pytest.raises(InputError, match="a path or a pandas DataFrame, not list"):
        hcm.read([["a"]])


def test_trials_from_a_frame_with_further_columns():
    frame = pd.DataFrame(
        {"key": list("ababab"), "rt": range(300, 360, 10), "arm": ["x"] * 5 + [None]}
    )
    (person,) = (
        TrialTables(path=frame, stimulus="key", rt="rt", unit="ms").trials(["arm"]).participants
    )
    assert (person.stimuli, person.labels) == (list("ababab"), {"arm": ["x"] * 5 + [None]})


def test_where_keeps_rows_and_their_frames():
    reading = hcm.read(FRAME, column="hand", where={"animal": "M", "bout": [1, 2.0]})
    assert (reading, reading.starts[0].tolist()) == ([list("LRLr")], [0, 1, 3, 4])
    assert hcm.read(FRAME, column="bout", where={"hand": "R"}) == [["1", "1"]]
    with pytest.raises(InputError, match=r"matches data\.where: animal holds m, f"):
        hcm.read(FRAME, column="hand", where={"animal": "x"})


def test_subjects_are_the_first_group_or_the_files(save):
    assert hcm.read(FRAME, column="hand", group=["animal", "bout"]).subjects == ["m", "f", "m"]
    assert hcm.read(FRAME, column="hand", group="animal").subjects == ["m", "f"]
    path = save("ab\nba\n", "1.txt")
    assert hcm.read(path).subjects == ["1.txt"] * 2
    save("aab\n", "2.txt")
    reading = hcm.read(path.parent / "*.txt")
    assert reading.subjects == reading.recordings == ["1.txt", "1.txt", "2.txt"]
    assert reading.select([2, 0]).names == ["2.txt #1", "1.txt #1"]


def test_copies_count_once_but_short_equal_sequences_are_no_copies(save):
    rng = np.random.default_rng(0)
    songs = ["".join(rng.choice(list("abcdef"), 30)) for _ in range(10)]
    path = save("\n".join(songs * 2), "a.txt")
    split = FileData(path=path).split({}, 0)
    assert list(map("".join, split.train + split.test)) == songs and len(split.test) == 2
    assert training_lengths(split) == ([30] * 8 + [0] * 2) * 2
    assert len(FileData(path=path, keep_copies=True).split({}, 0).train) == 16
    trials = ["".join(rng.choice(list("ab"), 3)) for _ in range(100)]
    assert len(FileData(path=save("\n".join(trials), "b.txt")).split({}, 0).train) == 80


def test_a_column_for_each_behaviour(read):
    rows = ["0,1,0,0", "1,0,1,0", "2,0,0,0", "3,1,1,0", "4,NA,0,0", "5,0,0,1.0"]
    table = "\n".join(["frame,rest,dig,hop", *rows])
    expected = [["rest", "dig", "none", "rest+dig"], ["hop"]]
    assert read(table, format="indicators", columns="rest:hop") == expected
    assert read(table, format="indicators") == expected
    with pytest.raises(InputError, match=r"data\.format=indicators.*data\.format=wide"):
        read(table, columns="rest:hop")
    assert read(table.replace("3,1,1", "3,1,0"), columns="rest:hop", missing=["none", "NA"]) == [
        ["rest", "dig"],
        ["rest"],
        ["hop"],
    ]
    assert read("t1,t2,t3\n1,1,0\n0,1,1\n", columns="t1:t3") == [list("110"), list("011")]
    with pytest.raises(InputError, match=r"line 3: '0\.7' is neither 0 nor 1"):
        read("a,b\n1,0\n0.7,0\n", format="indicators", columns="a:b")


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_packed_files(read, suffix, packer):
    packed = packer.compress(b"key\na\nb\n")
    assert read(packed, f"a.csv.{suffix}") == [["a", "b"]]
    with pytest.raises(InputError, match="damaged or truncated"):
        read(packed[:-9], f"a.csv.{suffix}")


def hdf5(**sets):
    with h5py.File(content := io.BytesIO(), "w") as root:
        for name, options in sets.items():
            root.create_dataset(name, **options if isinstance(options, dict) else {"data": options})
    return content.getvalue()


def test_hdf5_has_a_recording_for_each_data_set(read):
    sets = {"m10/syllable": [4, 4], "m2/syllable": [1, 2, 1], "m2/heading": [0.1, 0.2, 0.3]}
    reading = read(hdf5(**sets), "results.h5")
    assert (reading, reading.subjects) == ([[1, 2, 1], [4, 4]], ["m2", "m10"])
    with pytest.raises(InputError, match=r"data\.key=.*'syllable'"):
        read(hdf5(**sets, other=[1]), "results.h5")
    assert read(hdf5(**sets, other=["a", "é"]), "results.h5", key="other") == [["a", "é"]]
    outside = {"shape": 4, "dtype": "u1", "external": [("elsewhere.bin", 0, 4)]}
    with pytest.raises(InputError, match="in other files"):
        read(hdf5(syllable=outside), "results.h5")


EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="EAFv3.0.xsd"><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="t2"/>
<TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="1500"/></TIME_ORDER>
<TIER TIER_ID="hand">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t2" TIME_SLOT_REF2="t3">
<ANNOTATION_VALUE>NA</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
<ANNOTATION_VALUE>up</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="speed" PARENT_REF="hand">
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a1">
<ANNOTATION_VALUE>slow</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="unused"/></ANNOTATION_DOCUMENT>"""
ROWS = [("hand", 500, 1000, "up"), ("hand", 1000, 1500, "NA"), ("speed", 1000, 1500, "slow")]


def elan_export(spell, participant="\t"):
    lines = (
        f"{tier}{participant}\t{spell(a)}\t{spell(b)}\t{spell(b - a)}\t{label}\n"
        for tier, a, b, label in ROWS
    )
    return "".join(lines)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (EAF, "a.eaf"),
        (EAF, "a.xml"),
        (elan_export(str), "a.txt"),
        (elan_export(lambda ms: ms / 1000, ""), "a.txt"),
        (elan_export(lambda ms: f"00:00:{ms / 1000:06.3f}\t{ms / 1000}", "\tAnn"), "a.txt"),
    ],
    ids=range(5),
)
def test_elan_has_a_sequence_for_each_tier(read, content, name):
    reading = read(content, name)
    assert reading.groups == ["hand", "speed"]
    found = reading.table()[["start", "end", "symbol"]].to_numpy().tolist()
    assert found == [[a / 1000, b / 1000, label] for _, a, b, label in ROWS]
    assert read(content, name, tier="speed") == [["slow"]]


def xes(**cases):
    def event(name, status, minute):
        return (
            f'<event><string key="concept:name" value="{name}"/>'
            f'<string key="lifecycle:transition" value="{status}"/>'
            f'<date key="time:timestamp" value="2024-01-01T10:0{minute}:00.000+01:00"/></event>'
        )

    traces = (
        f'<trace><string key="concept:name" value="{case}"/>'
        f"{''.join(event(*each) for each in events)}</trace>"
        for case, events in cases.items()
    )
    return f'<log xes.version="1.0" xmlns="http://www.xes-standard.org/">{"".join(traces)}</log>'


def test_xes(read):
    log = xes(
        NA=[("ask", "start", 0), ("ask", "complete", 2), ("NA", "complete", 3)],
        b=[("pay", "complete", 1)],
    )
    reading = read(gzip.compress(log.encode()), "log.xes.gz")
    assert (reading, reading.groups) == ([["ask", "NA"], ["pay"]], ["NA", "b"])
    assert reading.ends[0].tolist() == [120, 180]
    assert read(log, "log.xes", where={"lifecycle:transition": "start"}) == [["ask"]]


def workbook_with(change):
    book = openpyxl.Workbook()
    book.active.append(["key"])
    book.active.append(["a"])
    book.save(whole := io.BytesIO())
    with (
        zipfile.ZipFile(whole) as old,
        zipfile.ZipFile(made := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return made.getvalue()


ENTITY = '<!DOCTYPE x [<!ENTITY e "expanded">]>'


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.eaf", EAF.replace("?>", f"?>{ENTITY}").replace(">up<", ">&e;<"), "XML entities"),
        ("a.xes", ENTITY + xes(a=[("&e;", "complete", 0)]), "XML entities"),
        ("a.xlsx", workbook_with(lambda xml: ENTITY.encode() + xml), "not a readable"),
    ],
    ids=["eaf", "xes", "xlsx"],
)
def test_xml_entities_are_not_expanded(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


LARGE = {
    "a.txt.gz": lambda: gzip.compress(b"ab" * 15_000_000, 1),
    "a.xlsx": lambda: workbook_with(lambda xml: xml + b" " * 30_000_000),
    "far.xlsx": lambda: workbook_with(
        lambda xml: xml.replace(b'r="2"', b'r="900"').replace(b"A2", b"XFD900")
    ),
    "a.h5": lambda: hdf5(syllable={"shape": 10**9, "dtype": "i8", "chunks": True}),
    "a.parquet": lambda: pd.DataFrame({"k": np.zeros(3_000_000, np.int8)}).to_parquet(),
}


@pytest.mark.parametrize("name", LARGE)
def test_the_limit_holds_for_what_a_file_unpacks_to(save, monkeypatch, name):
    path = save(LARGE[name](), name)
    hcm.read(save("ab\n", "first.txt"))  # so that imports are not traced
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 20_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="unpacked, holds more than the limit"):
            hcm.read(path)
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()
