"""Every table and test, with a model whose chunks are not their spellings."""

import numpy as np
import pytest

import hcm
from hcm import analysis
from hcm.analysis.parses import stored_parse, stored_spans
from hcm.analysis.repertoire import parse_of
from hcm.analysis.timeline import Timeline


def recording(rng, share=0.1):
    """`a b+ c [d|e] f g` among random letters, and how often it was put in."""
    planted = rng.random(150) < share
    pieces = [
        f"a{'b' * rng.integers(2, 6)}c{rng.choice(['d', 'e'])}fg" if own else rng.choice(LETTERS)
        for own in planted
    ]
    return list("".join(pieces)), planted.sum()


LETTERS, RNG = list("abcdefghijkl"), np.random.default_rng(0)
DATA, PLANTED = map(list, zip(*(recording(RNG, s) for s in [0.05] * 6 + [0.2] * 6), strict=True))
GROUPS = "A" * 6 + "B" * 6


@pytest.fixture(scope="module")
def model():
    return hcm.FlexibleHCM(context=False).fit(DATA)


@pytest.fixture(scope="module")
def motif(model):
    return analysis.chunk_table(model, DATA).iloc[0]


def test_the_table_of_chunks_shows_the_pattern_and_the_commonest_forms(motif):
    assert "b+" in motif.pattern and "|" in motif.pattern and len(motif.forms) == 5
    assert motif.uses == pytest.approx(sum(PLANTED), abs=5) and motif.occurrences >= motif.uses
    assert max(motif.forms.values()) < motif.uses / 3


def test_the_forms_of_a_parse_are_the_data(model, motif):
    data = [[*DATA[0], "?", *DATA[1]], [], DATA[2]]
    parse, timeline = analysis.parse_table(model, data), Timeline.of(data)
    assert parse.groupby("sequence").form.sum().map(list).to_dict() == {0: data[0], 2: data[2]}
    assert parse[parse.pattern == motif.pattern].length.nunique() > 2
    assert [chunk.form for own in model.parse(data) for chunk in own] == list(parse.form)
    found = analysis.occurrences(model, data)
    assert found[found.in_parse].form.tolist() == [form for form in parse.form if form != ("?",)]
    chunks, spans = parse_of(model, timeline)
    stored = stored_spans(stored_parse(chunks, spans, timeline), [c.symbols for c in chunks])
    columns = ["sequence", "position", "form", "length", "start", "end"]
    assert stored[columns].to_dict() == parse[columns].to_dict()


def test_groups_are_compared_by_all_forms_of_a_chunk(model, motif):
    found = analysis.compare_groups(DATA, GROUPS, model=model)
    counts = found.counts[found.counts.pattern == motif.pattern]["count"]
    assert counts.tolist() == pytest.approx(PLANTED, abs=2)
    assert found.chunks.set_index("pattern").q[motif.pattern] < 0.05
    changes = analysis.own_change(DATA, GROUPS, model=lambda *_: model).changes
    assert changes.set_index("pattern").q[motif.pattern] < 0.05


def test_the_motif_passes_and_comes_back(model, motif):
    best = analysis.beyond_markov(DATA, model=model).iloc[0]
    assert "b+" in best.pattern and best.q < 0.001 and best.observed > 40
    stable = analysis.stability(DATA, model, resamples=4).set_index("pattern").stability
    assert stable[motif.pattern] == 1
