import numpy as np
import pytest

import hcm
from hcm import analysis
from hcm.analysis.parses import parse_by_surprisal, stored_parse, stored_spans
from hcm.analysis.repertoire import parse_of
from hcm.analysis.timeline import Timeline


@pytest.fixture
def model():
    return hcm.Hierarchy.from_chunks({"ab": 1, "abc": 1, "a": 1, "b": 1, "c": 1})


def test_occurrences_are_not_only_top_level_uses(model):
    table = analysis.chunk_table(model, [list("abcabcab"), [], list("cab")]).set_index("chunk")
    assert table[["occurrences", "uses"]].T.to_dict("list") == {
        ("a", "b", "c"): [2, 2],
        ("a", "b"): [4, 2],
        ("c",): [3, 1],
        ("a",): [4, 0],
        ("b",): [4, 0],
    }
    assert table["share"].sum() == pytest.approx(1)


def test_times_survive_collapsing_and_missing_values(model, tmp_path):
    (tmp_path / "m.csv").write_text("label\n" + "\n".join([*"aabbbc", "NA", *"zaab"]))
    data = hcm.read(tmp_path / "m.csv", column="label", collapse=True)
    found = analysis.occurrences(model, data).query("length > 1")
    assert found[["sequence", "position", "start", "end", "in_parse"]].values.tolist() == [
        [0, 0, 0, 6, True],
        [0, 0, 0, 5, False],
        [1, 1, 8, 11, True],
    ]
    assert analysis.parse_table(model, data)["chunk"].map("".join).tolist() == ["abc", "z", "ab"]
    counts = analysis.count_table(model, data, subjects=["m", "m"]).set_index("chunk")
    assert counts[["count", "duration", "rate"]].T[[("a", "b")]].values.T.tolist() == [[2, 10, 200]]


def test_unknown_symbols_get_no_surprisal_and_the_rest_do(model):
    bits = analysis.surprisal_table(model, "abzzcab")["surprisal"]
    expected = [*model.surprisal("ab"), np.nan, np.nan, *model.surprisal("cab")]
    assert bits.tolist() == pytest.approx(expected, nan_ok=True)


def test_a_model_of_other_symbols_is_refused():
    with pytest.raises(hcm.InputError, match="knows none"):
        analysis.chunk_table(hcm.RationalHCM().fit([1, 2, 3]), "123")


def test_a_chunk_model_of_a_users_own_has_the_same_tables(model):
    class Own:
        chunks, parse = model.chunks, staticmethod(model.parse)

    data = [list("abczab"), [], list("cab")]
    for table in (analysis.parse_table, analysis.occurrences, analysis.chunk_table):
        assert table(Own(), data).equals(table(model, data))


@pytest.mark.parametrize("parse", [parse_of, parse_by_surprisal])
def test_a_stored_parse_gives_the_sequences_back(model, parse):
    data = [list("abcabcab" * 3), [], list("cab")]
    timeline = Timeline.of(data)
    chunks, spans = parse(model, timeline)
    table = stored_spans(stored_parse(chunks, spans, timeline), [c.symbols for c in chunks])
    assert table.groupby("sequence")["form"].sum().map(list).to_dict() == {0: data[0], 2: data[2]}
    assert table["end"].iloc[-1] == 3
