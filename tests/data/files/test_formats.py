"""Each format, and the warnings for text that may be something else."""

import io
import json

import pytest
from scipy.io import savemat

from hcm import InputError
from hcm.data.files.source import FileData

pytestmark = pytest.mark.usefixtures("no_stray_warnings")


def timed(reading):
    assert reading.time_unit == "seconds"
    return list(reading.table()[["symbol", "start", "end"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        "0.5\t1.0\tlong call\n2.0\t2.0\t7\n",
        "2,0\t2,0\t7\n0,5\t1,0\tlong call\n1,2\t1,4\t\n",
        "0.5\t1.0\tlong call\n\\\t900.5\t7000.0\n2.0\t2.0\t7\n\\\t-1.0\t-1.0\n",
    ],
)
def test_audacity(read, text):
    assert timed(read(text, "a.txt")) == [("long call", 0.5, 1), ("7", 2, 2)]


def test_raven_has_each_selection_once(read):
    rows = ["Selection,View,Channel,Begin Time (s),End Time (s),Annotation"]
    rows += ["1,Waveform 1,1,3.5,4,", "1,Spectrogram 1,1,3.5,4,b"]
    rows += [f"{n},{view},1,{n - 1},{n - 0.5},a" for n in (2, 3) for view in ("W", "S")]
    text = "\n".join(rows).replace(",", "\t")
    assert timed(read(text, "a.txt")) == [("a", 1, 1.5), ("a", 2, 2.5), ("b", 3.5, 4)]


LONG_GRID = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = -1
xmax = 3
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "IntervalTier"
        name = "words"
        xmin = -1
        xmax = 3
        intervals: size = 3
        intervals [1]:
            xmin = -1
            xmax = 1e-05
            text = "say ""2 = x""!"
        intervals [2]:
            xmin = 1e-05
            xmax = 2
            text = " "
        intervals [3]:
            xmin = 2
            xmax = 3
            text = "ə"
    item [2]:
        class = "TextTier"
        name = "tones"
        xmin = -1
        xmax = 3
        points: size = 1
        points [1]:
            number = 0.5
            mark = "H*"
"""
SHORT_GRID = LONG_GRID[:52] + "\n".join(
    line.partition(" = ")[2] for line in LONG_GRID.splitlines()[2:] if " = " in line
)


@pytest.mark.parametrize("content", [LONG_GRID, SHORT_GRID.encode("utf-16")], ids=["long", "short"])
def test_textgrid(read, content):
    assert timed(read(content, "a.txt", tier="words")) == [('say "2 = x"!', -1, 1e-5), ("ə", 2, 3)]
    assert timed(read(content, "a.TextGrid", tier=2)) == [("H*", 0.5, 0.5)]
    assert read(content, "a.TextGrid", tier=1, gap=1.5) == [['say "2 = x"!'], ["ə"]]


def test_notmat(read):
    savemat(
        file := io.BytesIO(), {"labels": "i-", "onsets": [[10], [500]], "offsets": [[60], [750]]}
    )
    assert timed(read(file.getvalue(), "a.cbin.not.mat")) == [("i", 0.01, 0.06), ("-", 0.5, 0.75)]


BORIS = """Observation id,Subject,Behavior,Behavior type,Time
one,m,dig,START,1
one,f,dig,START,2
one,f,dig,STOP,3
one,m,call,POINT,4
one,m,dig,STOP,5
two,m,call,POINT,0.5
"""


def test_boris_pairs_each_subjects_start_and_stop(read):
    reading = read(BORIS, group="Subject")
    assert reading.groups == ["one m", "one f", "two m"]
    assert timed(reading) == [("dig", 1, 5), ("call", 4, 4), ("dig", 2, 3), ("call", 0.5, 0.5)]
    with pytest.warns(UserWarning, match="data.group=Subject"):
        assert read(BORIS) == [["dig", "dig", "call"], ["call"]]
    with pytest.warns(UserWarning, match="START in line 2 has no STOP"):
        read(BORIS.replace("one,m,dig,STOP,5\n", ""), group="Subject")


def test_boris_with_a_preamble_or_aggregated(read):
    old = "Observation id\tx\nMedia file(s)\nPlayer #1\ta.mp4\nTime offset (s)\t0\n\n"
    old += "Time\tFPS\tSubject\tBehavior\tStatus\n1\t25\t\tdig\tSTART\n2\t25\t\tdig\tSTOP\n"
    assert timed(read(old, "a.tsv", column="Behavior")) == [("dig", 1, 2)]
    aggregated = "Behavior,Behavior type,Start (s),Stop (s)\ndig,STATE,3,4\ncall,POINT,1,1\n"
    assert timed(read(aggregated)) == [("call", 1, 1), ("dig", 3, 4)]


@pytest.mark.parametrize("name", ["a.fa", "a.txt"])
def test_fasta(read, name):
    reading = read(">x first\nACg\nt\n\n>y\nTT\n", name)
    assert (reading, reading.groups) == ([list("ACGT"), list("TT")], ["x", "y"])


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("[1, 2, null, 3.0]", {}, [[1, 2], [3]]),
        ('["walk", "rear", "walk"]', {}, [["walk", "rear", "walk"]]),
        ('["ab", "ba"]', {"unit": "characters"}, ["ab", "ba"]),
        ('{"by": "me", "a": {"b": [[1, 2], [3]]}}', {"key": "a.b"}, [[1, 2], [3]]),
        ('{"x": {"k": [1, 2]}, "y": {"k": [3]}}', {"key": "k"}, [[1, 2], [3]]),
        (lines([1, 2], [3]), {}, [[1, 2], [3]]),
        (lines({"k": ["a", "b"]}, {"k": ["c"]}), {"key": "k"}, ["ab", "c"]),
        (lines({"k": "a b"}, {"k": "c d"}), {"key": "k", "unit": "tokens"}, ["ab", "cd"]),
        (lines({"k": "a"}, {"k": "b"}, {}, {"k": "a"}), {"key": "k"}, ["ab", "a"]),
        (lines({"k": "a", "t": 1}, {"k": "b", "t": 5}), {"key": "k", "time": "t", "gap": 3}, "ab"),
    ],
)
def test_json(read, text, options, expected):
    assert read(text, "a.json", **options) == read(text, "a.txt", **options)
    assert read(text, "a.json", **options) == list(map(list, expected))


WIDE = "id,sex,d1,d2,d3\n7,f,a,b,NA\n8,m,b,,c\n"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (WIDE, {"columns": "d1:d3"}, ["ab", "b", "c"]),
        (WIDE, {"columns": "3:"}, ["ab", "b", "c"]),
        (WIDE, {"columns": ["d2", "d1"]}, ["ba", "b"]),
        (WIDE, {"group": ["id", "sex"]}, ["ab", "b", "c"]),
        ("a,b,c\nc,a,b\n", {}, ["abc", "cab"]),
        ("2,1\n1,2,3,4,1,2\n3\n4,3,2\n", {}, ["21", "123412", "3", "432"]),
    ],
)
def test_wide(read, text, options, expected):
    assert read(text, format="wide", **options) == list(map(list, expected))


def test_tagged_phones(read):
    text = "h ə ;esyll l əʊ ;esyll ;eword r e d ;eword\nw iː ;eword\n"
    reading = read(text, "a.txt")
    assert reading.words == [[["h", "ə", "l", "əʊ"], ["r", "e", "d"]], [["w", "iː"]]]
    assert reading == [["h", "ə", "l", "əʊ", "r", "e", "d"], ["w", "iː"]]
    assert read(text, "a.txt", separator=";eword") == [*reading.words[0], *reading.words[1]]
    assert read("a b | c\n", "a.txt", word_tag="|").words == [[["a", "b"], ["c"]]]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "rear up, dig,\ndig,,rest\n",
            {"token_separator": ","},
            [["rear up", "dig"], ["dig"], ["rest"]],
        ),
        ("1-22\n3\n", {"token_separator": "-", "join_lines": True}, [["1", "22", "3"]]),
        ("so <eos> see\n", {"separator": "<eos>", "unit": "tokens"}, [["so"], ["see"]]),
        ("aENDbE\n", {"separator": ["END"]}, ["a", "bE"]),
        ("It cost 2,500 in 1990\n", {}, [["It", "cost", "2,500", "in", "1990"]]),
        (
            "Well, it was late, and we left.\n",
            {"unit": "characters"},
            ["Well, it was late, and we left."],
        ),
        ("[[]]\n[][]\n", {}, ["[[]]", "[][]"]),
        ("12341234\n43214321\n", {}, ["12341234", "43214321"]),
        ("1\t2\t3\n2\t3\t1\n", {}, ["123", "231"]),
        ("ACNGT\n", {"missing": ["N"]}, ["AC", "GT"]),
    ],
)
def test_text(read, text, options, expected):
    assert read(text, "a.txt", **options) == list(map(list, expected))


@pytest.mark.parametrize(
    ("text", "advice", "options", "expected"),
    [
        (
            "4\n11\n4\n",
            "data.unit=tokens data.join_lines=true",
            {"unit": "tokens", "join_lines": True},
            ["4", "11", "4"],
        ),
        ("code\n4\n11\n", "data.format=table", {"format": "table"}, ["4", "11"]),
        (
            "dig\nrear up\ndig\ndig\ndig\n",
            "data.format=table",
            {"format": "table"},
            ["dig", "rear up", "dig", "dig", "dig"],
        ),
        ("4;11;4\n", "data.token_separator=';'", {"token_separator": ";"}, ["4", "11", "4"]),
        ("t,k\n0,a\n1,b\n2,a\n", "data.column", {"column": "k"}, ["a", "b", "a"]),
    ],
)
def test_the_advice_for_ambiguous_text_reads_it_rightly(read, text, advice, options, expected):
    with pytest.warns(UserWarning, match=advice):
        read(text, "a.txt")
    assert read(text, "a.txt", **options) == [expected]


def test_a_digit_per_line_is_not_advised_to_run_together(save):
    with pytest.raises(InputError, match=r"data\.unit=tokens data\.join_lines=true"):
        FileData(path=save("1\n2\n", "a.txt"))


@pytest.mark.parametrize(
    "text",
    [
        '<?xml version="1.0"?>\n<log><e>a</e></log>\n',
        "X:1\nT:A tune\nK:G\nGAB cde|\n",
        '[Event "x"]\n[Site "y"]\n\n1. e4 e5 2. Nf3\n',
        "# text = Hi you\n1\tHi\thi\tINTJ\t_\n2\tyou\tyou\tPRON\t_\n",
        "@read1\nACGT\n+\nIIII\n",
        "songs:\n  first: abc\n  second: abd\n",
    ],
)
def test_unknown_structure_is_not_learned_silently(read, text):
    with pytest.warns(UserWarning, match="structured format.*data.format=text"):
        guessed = read(text, "a.txt")
    assert read(text, "a.txt", format="text") == guessed


@pytest.mark.parametrize(
    ("content", "name", "options", "cause"),
    [
        (LONG_GRID, "a.TextGrid", {}, "data.tier= from 'words', 'tones'"),
        (LONG_GRID[:400], "a.TextGrid", {}, "ends too soon"),
        ("0.5\t1\ta\noops\n", "a.txt", {"format": "audacity"}, "line 2"),
        ("ACGT\n", "a.fasta", {}, "not FASTA"),
        ('{"a": [1], "b": 2}', "a.json", {}, "data.key= to one of 'a', 'b'"),
        ('{"a": [1]}', "a.json", {"key": "b"}, "no key 'b'"),
        ("[[[60, 64]]]", "a.json", {}, "three deep"),
        ("[0.5, 1]", "a.json", {}, "floats"),
        ('{"a": [1', "a.json", {}, "not valid JSON"),
        (WIDE, "a.csv", {"columns": "d3:d1"}, "comes before"),
        ("a b\n", "a.txt", {"format": "tagged"}, "data.word_tag"),
        ("a b\n", "a.txt", {"format": "midi"}, "data.format must be"),
        ("a b\n", "a.txt", {"colapse": True}, "did you mean collapse"),
    ],
    ids=range(13),
)
def test_mistakes_are_named(read, content, name, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name, **options)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("a.txt", "tier", "words"),
        ("a.txt", "gap", 1),
        ("a.txt", "separator", "|"),
        ("a.txt", "missing", ["?"]),
        ("a.txt", "empty", "rest"),
        ("a.csv", "sheet", 2),
        ("a.csv", "join_lines", True),
        ("a.csv", "separator", "end"),
    ],
)
def test_a_setting_that_does_nothing_is_reported(save, name, option, value):
    with pytest.warns(UserWarning, match=f"data.{option}"):
        FileData(path=save("label\nab\nba\n", name), **{option: value})
