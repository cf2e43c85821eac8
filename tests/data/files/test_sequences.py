import csv
import unicodedata

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hcm import InputError
from hcm.data.files.cells import numbers
from hcm.data.files.sequences import SequenceReader
from hcm.data.files.tables import column, read_table

TABLE = "Animal ID,time,act\n1,0.5,None\n1,1.5,café\n1,2.5,0\n2,0.5,1\n2,1.5,rear up\n"
CLEAN = [["None", "café", "0"], ["1", "rear up"]]


AS_SAVED = {
    "clean": TABLE,
    "tabs": TABLE.replace(",", "\t"),
    "bars": TABLE.replace(",", "|"),
    "decimal commas": TABLE.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + TABLE.replace(",", ";"),
    "spaces": TABLE.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in TABLE.splitlines()),
    "crlf": TABLE.replace("\n", "\r\n"),
    "cr": TABLE.replace("\n", "\r"),
    "title": "Session 4, left cage\nexported today,,\n\n" + TABLE,
    "blank rows": TABLE.replace("\n", "\n,,\n  \n\n"),
    "trailing separators": TABLE.replace("\n", ",\n"),
    "names": TABLE.replace("Animal ID,time,act", " animal_id,TIME,Act "),
    "header again": TABLE.replace("\n2,0.5", "\nAnimal ID,time,act\n2,0.5"),
    "1.0": TABLE.replace("2,0.5,1", "2.0,0.5,1.0"),
    "decomposed": unicodedata.normalize("NFD", TABLE),
    **{name: TABLE.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
}


@pytest.mark.parametrize("variant", AS_SAVED)
def test_tables_as_people_save_them(read, variant):
    assert read(AS_SAVED[variant], column="act", group="Animal ID").sequences == CLEAN


@pytest.mark.parametrize("header", ["act,frame,time", "frame,act,time", "frame,act"])
@pytest.mark.parametrize("options", [{}, {"time": "frame"}])
def test_tables_pasted_together_with_their_columns_in_other_places(read, header, options):
    first = "frame,time,act\n" + "".join(f"{i},{i / 2},walk\n" for i in range(300))
    with pytest.raises(InputError, match="line 302 repeats the header with its columns in other"):
        read(f"{first}{header}\n1,2,3\n", column="act", **options)


def test_labels_may_be_the_names_of_columns(read):
    text = "left,right\n" + "right,left\nleft,left\nup,down\n" * 2
    assert read(text, column="left", header=1).sequences == [["right", "left", "up"] * 2]


def test_excel(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    acts = ["None", "café", 0, 1.0, "rear up"]
    for row in [["A title"], [], ["id", "act"], *zip([1, 1, 1, 2, 2], acts, strict=True)]:
        sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    assert SequenceReader(column="act", group="id").read(tmp_path / "data.xlsx").sequences == CLEAN


def test_one_column(read):
    assert read("key\n1,0\n2,0\n1\n").sequences == [["1", "2", "1"]]
    assert read("a\nb\na\n").sequences == read("key\na\nb\na\n").sequences == [["a", "b", "a"]]
    assert read("3\n1\n2\n").sequences == [["3", "1", "2"]]


def test_a_missing_value_breaks_the_sequence_and_is_counted(read):
    reading = read("t,k\n1,a\n2,a\n3,NA\n4,a\n5,\n6,na\n7,b\n", column="k", collapse=True)
    assert reading.sequences == [["a"], ["a"], ["na", "b"]]
    assert "2 missing values" in reading.summary()


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("abc\r\n\r\nde \r\n", {}, ["abc", "de"]),
        ("a  b\tc\nd 1.0\n", {}, ["abc", "d1"]),
        ("a b\n", {"unit": "characters"}, ["a b"]),
        ("ab|c]d\ne", {"separator": "|]"}, ["ab", "c", "d", "e"]),
        ("ab\nc.d\ne", {"separator": ".", "join_lines": True}, ["abc", "de"]),
        ("ab\ncd\nab\n", {"unique": True}, ["ab", "cd"]),
        (
            "привет, как дела у тебя\n".encode("cp1251"),
            {"encoding": "cp1251"},
            [["привет,", "как", "дела", "у", "тебя"]],
        ),
    ],
)
def test_text(read, text, options, expected):
    assert read(text, "songs.txt", **options).sequences == list(map(list, expected))


def test_arrays_and_globs(tmp_path):
    np.save(tmp_path / "10.npy", np.array([[1, 2], [3, 4]]))
    np.save(tmp_path / "2.npy", np.array([5.0, np.nan, 6.0]))
    (tmp_path / "3.npy").touch()
    reading = SequenceReader().read(tmp_path / "*.npy")
    assert reading.sequences == [[5], [6], [1, 2], [3, 4]]
    assert (reading.missing, reading.empty_files) == (1, ["3.npy"])


@pytest.mark.parametrize(
    ("content", "name", "options", "cause"),
    [
        (TABLE, "a.csv", {"column": "nope"}, "'Animal ID', 'time', 'act'"),
        (TABLE, "a.csv", {}, "data.column="),
        (TABLE + "2,1,a,b\n", "a.csv", {"column": "act"}, "line 7"),
        (TABLE + ",1,a\n", "a.csv", {"column": "act", "group": "animal id"}, "line 7"),
        ("k,k\n1,2\n", "a.csv", {"column": "k"}, "2 columns named"),
        ("x\n" + "".join(f"{i / 7}\n" for i in range(99)), "a.csv", {}, "measurements"),
        ("a;b\n1;1,200\n2;950\n", "a.csv", {"column": "b"}, "thousands"),
        ('t,k\n1,"a\n2,b\n3,c\n', "a.csv", {"column": "k"}, "quote"),
        ("a,b\n", "a.csv", {"column": "a"}, "no rows"),
        (" \n\n", "a.txt", {}, "is empty"),
        (bytes(range(256)), "a.txt", {}, "binary"),
        ("text", "a.npy", {}, "not a .npy"),
        ("text", "a.xlsx", {}, "not a readable"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, name, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name, **options)


def test_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("rt;note\n0,5;1\n−2;x\nNA;1\n", encoding="utf-8")
    table = read_table(tmp_path / "a.csv")
    assert numbers(column(table, "RT")) == pytest.approx([0.5, -2, np.nan], nan_ok=True)
    with pytest.raises(InputError, match="line 3: 'x'"):
        numbers(column(table, "note"))


@given(
    st.lists(
        st.text('ab,;|" =é漢', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=9
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_labels_come_back(tmp_path_factory, symbols, separator, encoding):
    path = tmp_path_factory.mktemp("table") / "data.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("trial", "key"), *enumerate(symbols)])
    assert SequenceReader(column="key").read(path).sequences == [symbols]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.binary(max_size=60) | st.text('1,.;"\n\te-', max_size=40).map(str.encode),
    st.sampled_from(
        ["a.txt", "a.csv", "a.npy", "a.xlsx", "a.json", "a.fa", "a.TextGrid", "a.not.mat"]
    ),
)
def test_any_bytes_give_sequences_or_a_clear_error(tmp_path_factory, content, name):
    path = tmp_path_factory.mktemp("junk") / name
    path.write_bytes(content)
    try:
        assert all(SequenceReader().read(path).sequences)
    except InputError as error:
        assert name in str(error)
