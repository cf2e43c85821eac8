"""The one table reader: headers, quotes, sheets and encodings."""

import csv
import io
import re
import subprocess
import sys
import zipfile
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


def test_a_guessed_header_is_said(read):
    with pytest.warns(UserWarning, match="line 1 was taken for the header.*data.header=0"):
        assert read("intro\na\nb\na\n") == [["a", "b", "a"]]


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
    with pytest.warns(UserWarning, match="only this sheet was read; data.sheet"):
        assert len(read_table(path, expect=["k"])) == 2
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


def test_a_code_page_is_a_guess_until_it_is_named(save):
    for name in ("a.csv", "b.csv"):
        path = save("t,k\n1,Größe\n2,µV\n".encode("cp1252"), name)
    with pytest.warns(UserWarning, match="a.csv and 1 more.*data.encoding") as said:
        reading = hcm.read(path.parent / "*.csv", column="k")
    assert (reading[0], len(said)) == (["Größe", "µV"], 1)
    assert "data.encoding" in reading.summary()
    path = save("t,k\n1,бег\n".encode("cp1251"))
    assert hcm.read(path, column="k", encoding="cp1251") == [["бег"]]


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


def test_text_is_read_without_pandas(save):
    code = "import sys, hcm.data; hcm.read(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, save("abc\n", "a.txt")], check=True)


@pytest.mark.parametrize("stray", ["# paused", "#REF!", "#DIV/0!", "Total"])
def test_a_comment_an_error_or_a_footer_among_the_labels_is_named(read, stray):
    text = f"k,n\nC#,1\n#1,2\n{stray},3\n"
    with pytest.warns(UserWarning, match=f"'{stray}' was taken for a label"):
        assert read(text, column="k") == [["C#", "#1", stray]]
    assert read(text, column="k", missing=[stray]) == [["C#", "#1"]]


def test_a_hidden_sheet_is_not_read_in_silence(tmp_path):
    path = workbook(tmp_path / "a.xlsx", new=[["k"], ["a"], ["b"]], old=[["k"], ["b"], ["a"]])
    book = openpyxl.load_workbook(path)
    book["old"].sheet_state = "hidden"
    book.save(path)
    with pytest.warns(UserWarning, match="sheet 'old': it is hidden"):
        assert hcm.read(path, column="k").groups == ["new", "old"]
    assert hcm.read(path, column="k", sheet="old") == [["b", "a"]]
