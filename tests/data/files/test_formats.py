"""Each format, and the refusals of text that may be something else."""

import gzip
import io
import json

import pytest
from scipy.io import savemat

import hcm
from hcm import InputError
from hcm.data.files.events import Events
from hcm.data.files.formats import known_formats, register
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
    assert timed(read(BORIS)) == timed(reading)
    assert read(BORIS, group="Observation id") == [["dig", "dig", "call"], ["call"]]
    assert reading.subjects == ["m", "f", "m"]
    unended = read(BORIS.replace("one,m,dig,STOP,5\n", ""))
    assert timed(unended)[0] == ("dig", 1, 1) and "without a stop" in unended.summary()


def test_boris_pairs_by_modifier(read):
    rows = ["wash,paw,START,1", "wash,ear,START,2", "wash,ear,STOP,4", "wash,paw,STOP,7"]
    text = "\n".join(["Behavior,Modifier #1,Behavior type,Time", *rows, "sit,,POINT,8"])
    assert timed(read(text)) == [("wash", 1, 7), ("wash", 2, 4), ("sit", 8, 8)]
    assert read(text, column=["Behavior", "Modifier #1"]) == [["wash|paw", "wash|ear", "sit"]]


def test_boris_on_pictures_counts_frames(read):
    text = "Observation id,Behavior,Behavior type,Time,Image index\n"
    reading = read(text + "x,sit,START,NA,2\nx,sit,STOP,NA,6\nx,NA,POINT,NA,8\n")
    assert (reading, reading.time_unit) == ([["sit", "NA"]], "frames")
    assert (reading.starts[0].tolist(), reading.ends[0].tolist()) == ([2, 8], [6, 9])


def test_boris_with_a_preamble_or_aggregated(read):
    old = "Observation id\tx\nMedia file(s)\nPlayer #1\ta.mp4\nTime offset (s)\t0\n\n"
    old += "Time\tFPS\tSubject\tBehavior\tStatus\n1\t25\t\tdig\tSTART\n2\t25\t\tdig\tSTOP\n"
    assert timed(read(old, "a.tsv", column="Behavior")) == [("dig", 1, 2)]
    aggregated = "Behavior,Behavior type,Start (s),Stop (s)\ndig,STATE,3,4\ncall,POINT,1,1\n"
    assert timed(read(aggregated)) == [("call", 1, 1), ("dig", 3, 4)]


@pytest.mark.parametrize("name", ["a.fa", "a.txt"])
def test_fasta(read, name):
    reading = read(">x first\x01z second\nACg\nt\n\n>y\nTT\n", name)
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
        ('{"m": [1, 2], "f": [2, 1]}', {}, [[1, 2], [2, 1]]),
        (lines({"k": "b", "onset": 2}, {"k": "a", "onset": 1}), {"key": "k"}, ["ab"]),
        (lines({"k": [1], "n": 1}, {"k": [2], "n": 0}), {"key": "k", "where": {"n": 0}}, [[2]]),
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


WHOLE = {"unit": "whole"}
STEPS = ["Open file", "Ask for papers", "Pay out", "Open file", "Pay out", "Open file"]
SONGS = ["iiabbcde", "iabcdeabcde", "iabbbcd", "iiiabcdeab"]


@pytest.mark.parametrize(
    ("text", "name", "asked", "advice", "options", "expected"),
    [
        ("4\n11\n4\n", "a.txt", {}, "data.unit=whole", WHOLE, [["4", "11", "4"]]),
        (
            "4\n11\n4\n",
            "a.txt",
            {},
            "data.unit=characters",
            {"unit": "characters"},
            ["4", "11", "4"],
        ),
        ("code\n4\n11\n", "a.txt", {}, "data.header=1", {"header": 1}, [["4", "11"]]),
        (
            "dig\nsit up\ndig\n\ndig\ndig",
            "a.txt",
            {},
            "unit=whole",
            WHOLE,
            [["dig", "sit up", "dig"], ["dig"] * 2],
        ),
        ("dig\nsit\nhop\ndig\n", "a.txt", {}, "unit=whole", WHOLE, [["dig", "sit", "hop", "dig"]]),
        ("\n".join(STEPS), "a.txt", {}, "data.unit=whole", WHOLE, [STEPS]),
        *[
            (
                f"up{mark}in{mark}up\nin{mark}on{mark}on",
                "a.txt",
                {},
                f"token_separator='{mark.strip()}'",
                {"token_separator": mark.strip()},
                [["up", "in", "up"], ["in", "on", "on"]],
            )
            for mark in (";", ", ", "-", " > ", " -> ", "/", "→", "_")
        ],
        (
            "sit up\tgo\ngo\tsit up\tgo\n",
            "a.txt",
            {},
            "token_separator",
            {"token_separator": r"\t"},
            [["sit up", "go"], ["go", "sit up", "go"]],
        ),
        ("go left\ngo on\n" * 3, "a.txt", {}, "unit=whole", WHOLE, [["go left", "go on"] * 3]),
        (
            "a b c\nab\nba\n",
            "a.txt",
            {},
            "first line.*#.*data.unit",
            {"unit": "characters"},
            ["a b c", "ab", "ba"],
        ),
        ('{"k": [2, 1, 2], "t": [0, 1, 2]}', "a.json", {}, "data.key", {"key": "k"}, [[2, 1, 2]]),
        ("t,k\n0,a\n1,b\n2,a\n", "a.txt", {}, "data.column", {"column": "k"}, ["aba"]),
        ("who\tk\nm\ta\nm\tb\nf\ta\n", "a.txt", {}, "data.column", {"column": "k"}, ["aba"]),
        (
            "a,b,a\nb,a\na,b,b,a\n",
            "a.csv",
            {},
            "data.format=wide",
            {"format": "wide"},
            ["aba", "ba", "abba"],
        ),
        ("intro\na\nb\na\n", "a.csv", {}, "data.header=0", {"header": 0}, [["intro", *"aba"]]),
        (
            "k\n" + "\n".join(SONGS),
            "a.csv",
            {"column": "k"},
            "data.unit=characters",
            {"unit": "characters"},
            SONGS,
        ),
        ("k\n" + "\n".join(SONGS), "a.csv", {"column": "k"}, "data.unit=whole", WHOLE, [SONGS]),
        (
            "k\nA-A-B\nB-B-A-A\n",
            "a.csv",
            {"column": "k"},
            "token_separator='-'",
            {"token_separator": "-"},
            ["AAB", "BBAA"],
        ),
        (
            "k\na a b\nb b a a\n",
            "a.csv",
            {"column": "k"},
            "data.unit=tokens",
            {"unit": "tokens"},
            ["aab", "bbaa"],
        ),
        (
            json.dumps(["xyz", "xyzz", "xyz"]),
            "a.json",
            {},
            "data.unit=characters",
            {"unit": "characters"},
            ["xyz", "xyzz", "xyz"],
        ),
        ('{"k": [[1, 2]], "who": ["m"]}', "a.json", {}, "data.key", {"key": "k"}, [[1, 2]]),
        ('{"m": [1, 2], "f": [3]}', "a.json", {}, r"'\*' for all", {"key": "*"}, [[1, 2], [3]]),
        ("aNbEc\n", "a.txt", {"separator": "END"}, r"\[E,N,D\]", {"separator": ["E", "N"]}, "abc"),
        (
            "id,sex,d1,d2\n7,f,a,b\n",
            "a.csv",
            {"format": "wide"},
            "data.columns",
            {"columns": "d1:"},
            ["ab"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "data." in value else "",
)
def test_the_advice_of_a_refusal_reads_the_file_rightly(
    read, text, name, asked, advice, options, expected
):
    with pytest.raises(InputError, match=advice):
        read(text, name, **asked)
    assert read(text, name, **asked | options) == list(map(list, expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\n2\n1\n", ["121"]),
        ("iabcd\niabbcd\n" * 20, ["iabcd", "iabbcd"] * 20),
        ("abcd\n" * 9, ["abcd"] * 9),
        ("go up go\nup go\n" * 9, [["go", "up", "go"], ["up", "go"]] * 9),
        ("iab-cd--e\n-iabcd\n", ["iab-cd--e", "-iabcd"]),
        ("(()())\n()\n(())\n", ["(()())", "()", "(())"]),
        ("# the bird on day 3, with a long remark\nabc\n# again\nab\n", ["abc", "ab"]),
        ("# a b # c\nb # a\n", ["#ab#c", "b#a"]),
        ("ma nan NA ko\n", [["ma", "nan", "NA", "ko"]]),
        ("4 nan 5 6 NA 4\n", ["4", "56", "4"]),
    ],
    ids=range(10),
)
def test_what_a_text_settles_needs_no_option(read, text, expected):
    assert read(text, "a.txt") == list(map(list, expected))


def test_the_files_of_a_glob_have_one_unit(save):
    save("dig hop dig\n", "1.txt")
    folder = save("hop\n", "2.txt").parent
    assert hcm.read(folder / "*.txt") == [["dig", "hop", "dig"], ["hop"]]
    save("abcabd\n", "3.txt")
    with pytest.raises(InputError, match=r"3\.txt has no spaces.*data\.unit"):
        hcm.read(folder / "*.txt")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("XML", '<?xml version="1.0"?>\n<log><e>a</e></log>\n'),
        ("ABC", "X:1\nT:A tune\nK:G\nGAB cde|\n"),
        ("PGN", '[Event "x"]\n[Site "y"]\n\n1. e4 e5 2. Nf3\n'),
        ("CoNLL", "# text = Hi you\n1\tHi\thi\tINTJ\t_\t_\t0\n2\tyou\tyou\tPRON\t_\t_\t1\n"),
        ("FASTQ", "@read1\nACGT\n+\nIIII\n"),
        ("Lisp", "((:pitch 60) (:dur 2))\n"),
        ("markup", "songs:\n  first: abc\n  second: abd\n"),
    ],
    ids=range(7),
)
def test_markup_is_refused_by_name(read, name, text):
    with pytest.raises(InputError, match=f"looks like {name}.*data.format=text"):
        read(text, "a.txt")
    assert len(read(text, "a.txt", format="text")) == len(list(filter(None, text.split("\n"))))


def test_a_new_format_takes_one_function(read, monkeypatch):
    monkeypatch.setitem(known_formats(), "melody", None)  # so that it is removed afterwards

    @register("melody", suffixes=[".mel"])
    def read_melody(file, options):
        return [Events.of("notes", [file.text.split("~")])]

    assert read("do~do~re", "a.MEL", collapse=True) == [["do", "re"]]
    assert read(gzip.compress(b"do~re"), "a.dat", format="melody") == [["do", "re"]]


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
