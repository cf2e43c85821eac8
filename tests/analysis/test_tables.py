import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hcm
from hcm import analysis
from hcm.analysis.finder import Finder
from hcm.analysis.timeline import Timeline

words = st.text("abc", min_size=1, max_size=4)


@given(st.lists(words, unique=True, min_size=1), st.lists(st.text("abd"), min_size=1).filter(any))
def test_the_finder_agrees_with_string_search(chunks, texts):
    timeline = Timeline.of([list(text) for text in texts])
    finder = Finder(list(map(tuple, chunks)), timeline.alphabet)
    joined = "|".join(texts)
    every = [
        [i + len(c) - 1 for i in range(len(joined)) if joined.startswith(c, i)] for c in chunks
    ]
    separate = [joined.count(chunk) for chunk in chunks]
    assert finder.totals(timeline.text).tolist() == [list(map(len, every)), separate]
    last, which = map(np.concatenate, zip(*finder.batches(timeline.text), strict=True))
    assert [sorted(last[which == i]) for i in range(len(chunks))] == every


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
