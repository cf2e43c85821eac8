import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import yaml

from hcm import InputError
from hcm.data import Split
from hcm.data.catalogue import ENTRIES, formats, load
from hcm.data.catalogue.overlap import overlap
from hcm.data.catalogue.public import FILES
from hcm.data.catalogue.source import PublicData, capped
from hcm.data.catalogue.study_files import STUDY_FILES

ROOT = Path(__file__).parents[3]


def needs(public_data, name):
    return [public_data(ENTRIES[name].name(file)) for file in ENTRIES[name].sha256]


@pytest.mark.parametrize("name", ENTRIES)
def test_each_entry_has_its_config(name):
    config = yaml.safe_load((ROOT / f"conf/data/{name}.yaml").read_text())
    assert config == {"_target_": "hcm.data.catalogue.source.PublicData", "name": name}


def test_every_pin_has_a_commit_a_hash_and_a_name_of_its_own():
    assert len(FILES) == sum(len(each.sha256) for each in [*ENTRIES.values(), *STUDY_FILES])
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
        (formats.unspaced_lines, "a b \n\nc\n", ["ab", "c"]),
        (formats.treebank_sentences, "# text = A b.\n# text_en = C.\n1\tA\n", ["A b."]),
    ],
)
def test_formats(read, text, expected, tmp_path):
    (tmp_path / "file").write_text(text)
    assert list(read(tmp_path / "file").values()) == expected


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


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="humpback"):
        load("whales")


def test_the_benchmark_takes_a_data_set_by_name(public_data, run_experiment):
    needs(public_data, "life_courses")
    report = run_experiment("data=life_courses", "model=hcm")
    (row,) = pd.read_csv(report / "results.csv").itertuples()
    assert row.length == 570 * 72
    assert 0 < row.bits < 1
