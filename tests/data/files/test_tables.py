"""The one table reader: headers, quotes, sheets and encodings."""

import csv
import io
import re
import zipfile
from datetime import timedelta
from itertools import groupby

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hcm
from hcm import InputError
from hcm.data.files.tables import read_table

pytestmark = pytest.mark.usefixtures("no_stray_warnings")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("10,4\n20,5\n30,2\n40,4\n", {"column": 2}, ["4524"]),
        ("A title\nby me\n10,4\n20,5\n30,2\n", {"column": 2}, ["452"]),
        ("1,a\n2,b\n3,a\n", {"column": 2}, ["aba"]),
        ("m,a\nm,b\nf,b\nf,a\n", {"column": 2, "group": 1}, ["ab", "ba"]),
        ("t,k\n1,a\n2,b\n", {"column": 2}, ["ab"]),
        ("t k\n1 a\n2  b\n", {"column": "k"}, ["ab"]),
        (",0,1\n0,m,a\n1,f,b\n2,m,c\n", {"column": 1, "group": 0}, ["ac", "b"]),
        ("who,1990,1991\nann,4,5\nbob,5,6\n", {"column": 1991}, ["56"]),
        ('"k"\n"1","a"\n"2","b"\n'.replace(",", ";"), {"column": "k"}, ["ab"]),
        ("t:k\n1:a\n2:b\n", {"column": "k", "delimiter": ":"}, ["ab"]),
        ("x,y\n5,6\n1,a\n2,b\n", {"column": 6, "header": 2}, ["ab"]),
        ("i\na\nb\n", {"header": 0}, ["iab"]),
        ("A,B\nA,Bb\nA,B\nB,A\n", {"column": "A"}, ["AB"]),
        ('t,k,note\n1,a,"two\nlines"\n2,b,\n', {"column": "k"}, ["ab"]),
        ("t,k\n1,a\n2,b,,,\n3\n4,c\n", {"column": "k"}, ["ab", "c"]),
        ("song\na\nb\n\nc\n\n\n", {"column": "song"}, ["ab", "c"]),
        ("song\r\r\na\r\r\nb\r\r\n", {"column": "song"}, ["ab"]),
        ("song\na\nb\nsong\nc\n", {"column": "song"}, ["abc"]),
        ("a,b\ngo,go\n1,2\n2,1\n", {"column": "b"}, [["go", "2", "1"]]),
        ("x\ny\nx\nz\nz\n", {"column": "x"}, ["yxzz"]),
        ("x\na\nx, y\nb\n", {"column": "x"}, [["a", "x, y", "b"]]),
    ],
)
def test_every_row_of_data_is_read(read, content, options, expected):
    assert read(content, **options) == list(map(list, expected))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("2.1 2.10 2.1 2.10 2.1", "2.1 2.10 2.1 2.10 2.1"),
        ("0.50 0.25 0.50 0.25", "0.5 0.25 0.5 0.25"),
        ("07 7 7.0 TRUE True", "07 7 7 TRUE True"),
    ],
)
def test_codes_stay_apart(read, cells, expected):
    table = "".join(f"{i};{cell}\n" for i, cell in enumerate(cells.split() * 9))
    assert read(table, column=2) == [expected.split() * 9]


def test_codes_stay_apart_far_down_a_large_table(read):
    text = "n,k\n" + "1,1.1\n1,1.10\n" * 300_000
    assert read(text, column="k").alphabet() == ["1.1", "1.10"]


def test_codes_stay_apart_across_files(save):
    save("code\n1.1\n1.1\n", "a.csv")
    folder = save("code\n1.10\n1.10\n", "b.csv").parent
    assert hcm.read(folder / "*.csv").alphabet() == ["1.1", "1.10"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ('t,k,n\n1,a,"slow\n2,b,\n\n3,c,\n', {}, "line 2: an unclosed quote"),
        ('t,k,n\n1,a,\n2,b,"slow\n3,c\n4,a,"fast\n5,b,\n', {}, "line 3: an unclosed quote"),
        ('t,k,n\n1,a,"slow\n\n2,b,\n3,c,5"\n4,a,\n', {}, "line 2: a stray quote"),
        ("t,k\n" + "1,a\n" * 900 + '2,"b', {}, "line 902: an unclosed quote"),
        ("t,k\n" + "1,a\n" * 900 + "2,b,c\n", {}, "line 902 is ragged"),
        ("t,k\n1,a\n2,b\n", {"group": 0}, "numbered from 1"),
        ("t,name\n1,a\n2,k\n3,a\n4,k\n", {}, "no column named 'k'"),
        ("t,k\n1,a\n", {"header": 9}, "data.header=9"),
        ("t,k\n1,a\n", {"delimiter": "::"}, "data.delimiter must"),
        ("t,k\n1,a\n", {"encoding": "klingon"}, "not the name of an encoding"),
    ],
    ids=range(10),
)
def test_what_would_lose_rows_is_refused(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, column="k", **options)


def test_sheets_are_read_like_files(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        notes=[["by me"]],
        m1=[["t", "k"], [1, "a"], [2, "b"]],
        unused=[["t", "k"]],
        m2=[["Title"], ["k"], ["c"], [None], ["d"], ["e"]],
    )
    reading = hcm.read(path, column="k")
    assert reading == [["a", "b"], ["c"], ["d", "e"]]
    assert reading.names == ["a.xlsx m1 #1", "a.xlsx m2 #1", "a.xlsx m2 #2"]
    assert (
        hcm.read(path, column="k", sheet="M1") == hcm.read(path, column="k", sheet=2) == reading[:1]
    )
    assert reading.subjects == ["m1", "m2", "m2"]
    for ambiguous in (
        lambda: read_table(path, expect=["k"]),
        lambda: hcm.read(path, column="k", time="t"),
    ):
        with pytest.raises(InputError, match=r"several sheets.*data\.sheet"):
            ambiguous()
    with pytest.raises(InputError, match="its sheets are 'notes', 'm1'"):
        hcm.read(path, sheet="m3")


def test_the_stated_size_of_a_sheet_is_not_trusted(tmp_path):
    whole = workbook(tmp_path / "whole.xlsx", s=[["t", "k"], *enumerate("abcdef")])
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, re.sub(b'dimension ref="A1:B7', b'dimension ref="A1:A3', old.read(name))
            )
    assert hcm.read(tmp_path / "a.xlsx", column="k") == [list("abcdef")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-32", "utf-32-be"])
def test_unicode_needs_no_option(read, encoding):
    text = "t,k\n" + "1,walk\n" * 40_000 + "2,бег\n"
    assert read(text.encode(encoding), column="k").alphabet() == ["walk", "бег"]


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", "Körperpflege Größe Schnüffeln Fressen"),
        ("cp1252", "arrêt marche défense léchage"),
        ("cp1250", "chůze čištění odpočinek běh žraní"),
        ("cp1251", "бег отдых умывание прыжок"),
        ("gbk", "行走 站立 休息 进食 理毛"),
        ("big5", "行走 站立 休息 進食 理毛"),
        ("cp932", "歩行 休息 摂食 毛づくろい"),
        ("cp949", "걷기 서기 휴식 먹기 털고르기"),
    ],
    ids=range(8),
)
def test_code_pages_need_no_option(read, encoding, labels):
    text = "t,k\n" + "".join(f"{t},{k}\n" for t, k in enumerate(labels.split() * 3))
    assert read(text.encode(encoding), column="k") == [labels.split() * 3]


def test_any_code_page_can_be_named(read):
    assert read("t,k\n1,αβ\n".encode("cp1253"), column="k", encoding="cp1253") == [["αβ"]]


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.sampled_from(["", "a", " b ", "1", 'c,"', "d\ne"]), max_size=3), max_size=30
    ),
    st.sampled_from(",;\t"),
)
def test_the_quick_parser_agrees_with_the_csv_module(tmp_path_factory, rows, delimiter):
    rows = [["a", "a", "1"], *rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(
        [["one", "two", "three"], *rows]
    )
    (path := tmp_path_factory.mktemp("table") / "a.csv").write_bytes(text.getvalue().encode())
    seconds = [[*row, "", ""][1].strip() for row in rows if any(row)]
    expected = [list(run) for filled, run in groupby(seconds, bool) if filled]
    assert hcm.read(path, column="two") == expected
    assert read_table(path, expect=["two"])["two"].tolist() == seconds


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("0,C#\n# paused, for a while\n1,#1\n", [["C#", "#1"]]),
        ("0,a\n1,#REF!\n2,b\n3,#DIV/0!\n4,a\n", ["a", "b", "a"]),
        ("0,1\n1,2\n\nTotal,3\nMean,1.5\n", ["12"]),
        ("s,\n0.5,1\n1.5,2\n", ["12"]),
        ("(ms),code\n10,a\n20,b\n30,a\n", ["aba"]),
    ],
    ids=["comment", "errors", "totals", "a unit", "units"],
)
@pytest.mark.parametrize("options", [{}, {"time": "t"}])
def test_rows_that_are_no_data(read, rows, expected, options):
    assert read(f"t,k\n{rows}", column="k", **options) == list(map(list, expected))


def test_a_label_that_recurs_is_no_total(read):
    assert read("k\nsum\nadd\nsum\n", column="k") == [["sum", "add", "sum"]]


@pytest.mark.parametrize("quote", ['"', ""])
def test_a_table_as_r_writes_it(read, quote):
    assert read("~x~\n~1~ ~a~\n~2~ ~b~\n".replace("~", quote), "a.txt", column="x") == [["a", "b"]]


def test_na_is_an_id_only_among_its_like(read):
    assert read("id,k\nMZ,a\nNA,b\n", column="k", group="id").groups == ["MZ", "NA"]
    with pytest.raises(InputError, match=r"line 3.*data\.missing=\[\]"):
        read("id,k\nm1,a\nNA,b\n", column="k", group="id")
    assert read("id,k\nm1,a\nNA,b\n", column="k", group="id", missing=[]).groups == ["m1", "NA"]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=[["key"], ["b"], ["a"]], new=[["key"], ["a"], ["b"]])
    book = openpyxl.load_workbook(path)
    book["old"].sheet_state, book.active = "hidden", 1
    book.save(path)
    assert hcm.read(path) == hcm.read(path, column="key") == [["a", "b"]]
    assert hcm.read(path, sheet="old") == [["b", "a"]]


def test_a_workbooks_elapsed_times_may_pass_a_day(tmp_path):
    rows = [["t", "k"], [timedelta(hours=23.5), "a"], [timedelta(hours=25, seconds=0.5), "b"]]
    reading = hcm.read(workbook(tmp_path / "a.xlsx", s=rows), column="k", time="t")
    assert reading.starts[0].tolist() == [84_600, 90_000.5]
