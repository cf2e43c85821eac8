import gzip
import json
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from hcm import InputError
from hcm.bench.runner import Runner
from hcm.data import Split
from hcm.data.catalogue import ENTRIES, formats, load
from hcm.data.catalogue.entries import ORIGINS, read_facts
from hcm.data.catalogue.overlap import overlap
from hcm.data.catalogue.public import FILES, fetch_all
from hcm.data.catalogue.source import PublicData, capped, known_types, known_units, revision

ROOT = Path(__file__).parents[3]


def needs(public_data, name):
    return [public_data(ORIGINS[name].name(file)) for file in ORIGINS[name].sha256]


FACTS = """credit = "us"
terms = "none"
remote = "a/b/c"
folder = "birds"
[wren]
domain = "animal song"
about = "songs; a syllable"
read = "marked_songs"
holdout = 0.5
in_suite = false
sha256."wren.txt" = "0"
[wren_notes]
terms = "other"
sha256."notes.txt" = "1"
"""


def test_one_file_describes_a_data_set_and_its_other_files(tmp_path):
    (tmp_path / "wren.toml").write_text(FACTS)
    tables = dict(read_facts(tmp_path / "wren.toml"))
    wren, notes = tables["wren"], tables["wren_notes"]
    assert (wren.read, wren.terms, wren.holdout) == (formats.marked_songs, "none", 0.5)
    assert (notes.credit, notes.terms, notes.name("notes.txt")) == (
        "us",
        "other",
        "birds/notes.txt",
    )


@pytest.mark.parametrize(
    "right, wrong, cause",
    [("marked_songs", "songs", "'songs'"), ("holdout", "test", "'test'"), ("0.5", "", "line 9")],
)
def test_a_mistake_in_such_a_file_is_named(right, wrong, cause, tmp_path):
    (tmp_path / "wren.toml").write_text(FACTS.replace(right, wrong))
    with pytest.raises(InputError, match=rf"wren\.toml.*{cause}"):
        dict(read_facts(tmp_path / "wren.toml"))


def test_no_two_files_give_the_same_name():
    paths = (ROOT / "hcm/data/catalogue/sets").glob("*.toml")
    assert sorted(name for path in paths for name, _ in read_facts(path)) == sorted(ORIGINS)


def test_every_pin_has_a_commit_a_hash_and_a_name_of_its_own():
    assert len(FILES) == sum(len(each.sha256) for each in ORIGINS.values())
    for source in FILES.values():
        assert re.fullmatch(r"[0-9a-f]{64}", source.sha256)
        assert re.fullmatch(r"[\w.-]+/[\w.-]+/[0-9a-f]{40}(/[\w.-]+)+", source.location)


@pytest.mark.parametrize("name", ENTRIES)
def test_the_split_is_the_one_that_the_manual_states(name, public_data):
    """This also fixes each split: a reader that gives other data needs a new `version`."""
    needs(public_data, name)
    split = load(name)
    sizes = [f"{sum(map(len, part)):,} in {len(part):,}" for part in (split.train, split.test)]
    shares = [f"{share:.1%}" for share in overlap(split).values()]
    row = " | ".join([f"`{name}`", *sizes, f"{len(split.alphabet):,}", *shares])
    assert f"| {row} |" in (ROOT / "docs/data.md").read_text(encoding="utf-8")


def test_games_have_as_many_moves_as_their_tags_say(public_data):
    (path,) = needs(public_data, "chess")
    stated = [int(count) for count in re.findall(r'PlyCount "(\d+)', path.read_text())]
    assert [len(game) for game in formats.pgn_games(path).values()] == stated


@pytest.mark.parametrize(
    "read, text, expected",
    [
        (
            formats.pgn_games,
            '[Event "a4"]\n[Site "b5"]\n\n1. e4 {or (d4} e5 $1 (1... c5 (1... e6) 2. c3)\n'
            '2. O-O-O+ exd8=Q# 1-0\n\n[Event "b"]\n\n1. Nbd2 1/2-1/2\n',
            [["e4", "e5", "O-O-O+", "exd8=Q#"], ["Nbd2"]],
        ),
        (
            formats.abc_tunes,
            "X: 1\nT:Jig\n% note\nK:A\nabc|\nP:B\nde:|\n\n\nX: 2\nK:D\nf2||\n",
            ["abc|\nde:|", "f2||"],
        ),
        (formats.fasta_records, ">a x>y\nAC\nGT\n>b\nM*\n", ["ACGT", "M*"]),
        (
            formats.whale_recordings,
            "P, r1, 1, r1_1, a, b(L)\nP, r1, 2, r1_2, c\nP, r2, 1, r2_1, a\n",
            [["a", "b(L)", "c"], ["a"]],
        ),
        (formats.mouse_bouts, '"r";"kmeans.25"\nNA;NA\nNone;3\nUp;3\nUp;12\nNA;NA\n', [[3, 12]]),
        (formats.cases, "CaseID,ActivityID\n7,1\n2,5\n7,3\n", [[1, 3], [5]]),
        (formats.monthly_states, "id,male,Jul.93,Aug.93\n1,no,FE,HE\n", [["FE", "HE"]]),
        (formats.distinct_songs, "ab\ncd\nab\n", ["ab", "cd"]),
        (formats.marked_songs, "YabYYcY\n", ["ab", "c"]),
        (formats.spoken_phones, "y uw || s iy ||\nah ||\n", [["y", "uw", "s", "iy"], ["ah"]]),
        (formats.unspaced_lines, "a b \n\nc\n", ["ab", "c"]),
        (formats.treebank_sentences, "# text = A b.\n# text_en = C.\n1\tA\n", ["A b."]),
    ],
)
def test_formats(read, text, expected, tmp_path):
    (tmp_path / "file").write_text(text)
    assert list(read(tmp_path / "file").values()) == expected


def test_prose_is_cut_at_punctuation():
    found = formats.clauses("Some years ago--never\nmind; Ahab's 2 legs!?")
    assert found == [["some", "years", "ago", "never", "mind"], ["ahabs", "legs"]]


def test_a_treebank_gives_written_tokens_in_lower_case(tmp_path):
    lines = ["# text = ...", "1|İki|_|NUM", "2-3|evdeki|_|_", "2|evde|_|NOUN", "3|ki|_|ADP"]
    lines += ["4|,|_|PUNCT", "5|5 000|_|NUM", "5.1|gap|_|VERB", "", "1|Son|_|NOUN", ""]
    path = tmp_path / "treebank.conllu"
    path.write_text("\n".join(lines).replace("|", "\t"), encoding="utf-8")
    assert formats.treebank_clauses(path) == [["iki", "evdeki"], ["5000"], ["son"]]


def test_a_whales_phrases_are_joined_by_recording(tmp_path):
    path = tmp_path / "phrases.txt"
    path.write_text("NC, R1, 2B, R1_1, M, WOP(L)\nNC, R1, 2B, R1_2, M\nEA, R2, 6, R2_1, PE-AM\n")
    assert formats.whale_phrases(path) == [[("M", "WOP(L)"), ("M",)], [("PE-AM",)]]
    assert formats.whale_phrase_types(path) == [["2B", "2B"], ["6"]]


def test_a_spoken_word_has_a_type_only_where_the_lines_match(tmp_path):
    (tmp_path / "said").write_text("y uw || s iy ||\nah || ah ||\n")
    (tmp_path / "written").write_text("yu si\n6\nmore\n")
    types = formats.spoken_word_types(tmp_path / "said", tmp_path / "written")
    assert types == [["yu", "si"], [None, None]]


def test_a_note_is_its_degree_and_the_strength_of_its_beat(tmp_path):
    notes = {"scaledegree": [1, 5, 5], "beatstrength": [0.5, 0.25, None], "phrase_ix": [0, 0, 1]}
    (tmp_path / "songs").write_bytes(gzip.compress(json.dumps({"features": notes}).encode()))
    assert formats.melody_phrases(tmp_path / "songs") == [[("1'", "5"), ("5",)]]


def test_the_zebrafish_have_the_bouts_and_motifs_that_bass_gives(public_data):
    needs(public_data, "zebrafish"), needs(public_data, "bass_motifs")
    runs = PublicData(name="zebrafish").reading
    shares = pd.Series([bout for run in runs for bout in run]).value_counts(normalize=True)
    assert (len(runs), sum(map(len, runs))) == (280, 84_746)
    assert shares.index[0] == 3 and shares.index[-1] == 0  # as in the weights of its mixture
    assert len(set.intersection(*map(formats.bass_dictionary, fetch_all("bass_motifs")))) == 57


@pytest.mark.parametrize("name", [name for name, origin in ORIGINS.items() if origin.units])
def test_no_known_unit_is_empty_and_each_has_a_type(public_data, name):
    needs(public_data, name), [*map(public_data, ORIGINS[name].types_from)]
    units, types = known_units(name), known_types(name)
    assert len(units) > 50 and all(own and all(own) for own in units)
    assert types is None or list(map(len, types)) == list(map(len, units))


def test_a_cap_keeps_the_end_of_training_and_the_start_of_the_test():
    split = Split(train=[list("zz"), list("abcdef"), list("ghijk")], test=[["x"], list("yyyw")])
    small = capped(split, 8)
    assert (small.train, small.test) == ([list("def"), list("ghijk")], [["x"], list("yyy")])
    assert list(small.alphabet) == list("defghijkxy")
    assert capped(split, 1000) == split


def test_overlap_counts_copies_stretches_and_new_symbols():
    long = list(range(30))
    test = [[1, 2], [99, *long[:22], 98, 97, *long[:19]], long[15:20]]
    shares = overlap(Split(train=[long, [1, 2]], test=test))
    assert shares == {"copied": 2 / 51, "repeated": 22 / 51, "unseen": 3 / 51}


def test_a_new_version_has_other_inputs(public_data, monkeypatch):
    needs(public_data, "progc")
    before = PublicData(name="progc").inputs()
    monkeypatch.setitem(ENTRIES, "progc", replace(ENTRIES["progc"], version=2))
    assert PublicData(name="progc").inputs() != before
    monkeypatch.setitem(ORIGINS, "progc", ENTRIES["progc"])
    assert revision("progc") != revision("paper1") == {}


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="humpback"):
        load("whales")


def test_the_benchmark_takes_a_data_set_by_name(public_data, run_experiment):
    needs(public_data, "life_courses")
    report = run_experiment("data=life_courses", "model=hcm")
    (row,) = pd.read_csv(report / "results.csv").itertuples()
    assert row.length == 570 * 72
    assert 0 < row.bits < 1


@pytest.mark.parametrize(("name", "subjects"), [("finch7", 1), ("life_courses", 712)])
def test_one_birds_songs_are_one_subject(public_data, name, subjects):
    needs(public_data, name)
    assert len(set(PublicData(name=name).reading.subjects)) == subjects


@pytest.mark.parametrize(("words", "model"), [([], "hcm_flexible"), (["model=hcm"], "hcm")])
def test_a_data_set_gets_the_learner_that_a_file_gets(
    public_data, train, monkeypatch, words, model
):
    needs(public_data, "finch7")
    asked = []
    monkeypatch.setattr(Runner, "_compute", lambda _, each: asked.append(each.cell.model))
    train("data=finch7", *words)
    assert asked == [model]
