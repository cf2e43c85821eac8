from collections import Counter
from itertools import islice, permutations

import numpy as np
import pytest
from analysis.simulated import (
    MOTIF,
    collapsed,
    dropped_in,
    frames,
    holds_motif,
    random_chain,
    walk,
    without_stays,
)
from scipy import stats

import hcm
from hcm import analysis
from hcm.analysis.markov import against_markov
from hcm.analysis.shuffles import shuffles
from hcm.analysis.timeline import Timeline

LEARNERS = [hcm.RationalHCM(max_chunks=60), hcm.FlexibleHCM()]
each_learner = pytest.mark.parametrize("model", LEARNERS, ids=lambda model: type(model).__name__)


def passing(table):
    assert ((table.q < 0.05) == (table.explained_by == "")).all()
    return {"".join(chunk) for chunk in table.chunk[table.q < 0.05]}


def runs(texts, order, placed):
    """The counts that a shuffle must keep: of runs of symbols, by position if `placed`."""
    padded = ["^" * order + text + "$" for text in texts]
    return Counter(
        (i * placed, t[i : i + order + 1]) for t in padded for i in range(len(t) - order)
    )


@pytest.mark.parametrize(
    ("texts", "order"),
    [(["abacabca"], 1), (["aabaabba"], 2), (["abc", "cba", "bb", "ab"], 1)],
)
def test_shuffles_are_uniform_over_all_with_the_same_counts(texts, order):
    placed, timeline = len(texts) > 1, Timeline.of([list(text) for text in texts])
    if placed:  # all of these pass through b, where they may exchange their ends
        ends = permutations(text[2:] for text in texts)
        candidates = [[t[:2] + end for t, end in zip(texts, each, strict=True)] for each in ends]
    else:
        candidates = [["".join(each)] for each in set(permutations(texts[0]))]
    kept = runs(texts, order, placed)
    expected = Counter(tuple(sorted(c)) for c in candidates if runs(c, order, placed) == kept)
    letters = np.array([*timeline.alphabet.symbols, " "])
    pools = np.zeros(len(texts), dtype=int)
    drawn = islice(
        shuffles(timeline, order, pools, np.random.default_rng(0)), 100 * expected.total()
    )
    seen = Counter(tuple(sorted("".join(letters[text]).split())) for text in drawn)
    assert set(seen) == set(expected) and len(seen) > 1
    assert (
        stats.chisquare([seen[k] for k in expected], [100 * n for n in expected.values()])[1] > 0.01
    )


@each_learner
@pytest.mark.parametrize(("count", "length"), [(1, 3000), (100, 40), (600, 8)])
def test_a_planted_motif_exceeds_the_chain(model, count, length):
    rng = np.random.default_rng(0)
    chain = random_chain(rng)
    data = [walk(chain, length, rng, motif=0.02) for _ in range(count)]
    best = analysis.beyond_markov(data, model=model).iloc[0]
    assert holds_motif(best.chunk) and best.q < 0.001 and best.observed > best.expected


@each_learner
def test_pooled_animals_that_each_follow_a_chain_hold_no_more(model, tmp_path):
    rng = np.random.default_rng(0)
    chains = [random_chain(rng, 0.2) for _ in "AB"]
    rows = [
        f"m{animal},{bout},{label}"
        for animal, own in enumerate(chains)
        for bout in range(200)
        for label in walk(own, 12, rng)
    ]
    (tmp_path / "m.csv").write_text("\n".join(["animal,bout,label", *rows]))
    data = hcm.read(tmp_path / "m.csv", column="label", group=["animal", "bout"])
    for form, unit in [(data, "A subject"), (list(data), "Each sequence")]:
        tested = analysis.beyond_markov(form, model=model)
        assert not passing(tested) and tested.attrs["notes"][0].startswith(unit)


def test_trials_too_short_to_shuffle_alone_are_pooled_within_a_subject():
    trials, chunks = [list("axb"), list("cxd")] * 40, [tuple("axb")]
    assert passing(against_markov(chunks, trials)) == {"axb"}
    assert not passing(against_markov(chunks, trials, subjects="AB" * 40))


@each_learner
def test_an_opening_of_every_song_passes(model):
    rng = np.random.default_rng(0)
    data = [[*"sprqrtr", *rng.choice(list("uvw"), rng.integers(1, 6))] for _ in range(200)]
    assert "sprqrtr" in passing(analysis.beyond_markov(data, model=model))


@pytest.mark.parametrize("woven", [True, False])
def test_a_chunk_passes_only_for_what_it_adds(woven):
    rng = np.random.default_rng(1)
    chain, motif = random_chain(rng, 2), "".join(MOTIF)
    data = walk(chain, 8000, rng, motif=0.05) if woven else dropped_in(chain, 8000, rng, MOTIF)
    wider = [each for s in "abgh" for each in (s + motif, motif + s, s + motif + s)]
    tested = against_markov([motif[:3], motif[:5], motif[2:], motif, *wider], data)
    assert passing(tested) == {motif[:3], motif[:5], motif[2:], motif}
    assert (tested.explained_by == "inner chunks").sum() >= 8


def test_chance_runs_of_a_motifs_symbols_do_not_pass_but_a_second_motif_does():
    rng, chain = np.random.default_rng(0), np.full((8, 8), 1 / 8)
    data = dropped_in(chain, 4000, rng, MOTIF, 0.15) + dropped_in(chain, 1000, rng, "ghah", 0.05)
    tested = against_markov(["".join(MOTIF), "ghah", *(f"g{s}g" for s in "afbe")], [data])
    assert passing(tested) == {"".join(MOTIF), "ghah"}
    assert "other chunks" in set(tested.explained_by)


def test_every_motif_passes_where_the_data_are_nothing_else():
    rng, words = np.random.default_rng(0), ["abcd", "efg", "hbfd", "kac"]
    songs = [list("".join(rng.choice(words, 8))) for _ in range(40)]
    assert passing(against_markov([*words, "cdef", "abcdkac"], songs)) == set(words)


@each_learner
def test_copies_are_no_evidence(model):
    lines = np.random.default_rng(0).choice(list("abcdef"), (30, 40)).tolist()
    tested = analysis.beyond_markov(lines * 4, model=model)
    assert not passing(tested) and "90 of 120 were left out" in tested.attrs["notes"][0]


def mice(**options):
    rng = np.random.default_rng(0)
    chain, motif = without_stays(random_chain(rng, 1)), options.pop("motif", 0)
    return [frames(walk(chain, 500, rng, motif=motif), rng, **options) for _ in range(4)]


@each_learner
def test_how_long_labels_last_is_no_finding(model):
    assert not passing(analysis.beyond_markov(mice(), model=model))


def test_the_notes_say_what_a_finding_would_rest_on():
    lasting = against_markov([tuple(s + "aaaa") for s in "bcdefgh"], mice())
    assert "chunks exceed" in lasting.attrs["notes"][1] and "lasts" in lasting.attrs["notes"][1]
    data = collapsed(mice(flicker=0.3, motif=0.05))
    chunks = [MOTIF, *(tuple(a + b + a + b) for a, b in permutations("abcd", 2))]
    tested = against_markov(chunks, data)
    assert passing(tested) == {"".join(MOTIF)} and "flicker" in tested.attrs["notes"][-1]
    assert len(passing(against_markov(chunks, data, min_bout=1))) > 5


@pytest.mark.parametrize(("model", "fps"), [(LEARNERS[0], 30), (LEARNERS[1], None)])
def test_flicker_is_no_finding(model, fps):
    data = collapsed(mice(flicker=0.3))
    if fps:
        data.starts, data.ends = ([t / fps for t in each] for each in (data.starts, data.ends))
        data.time_unit = "seconds"
    assert not passing(analysis.beyond_markov(data, model=model))


def test_a_higher_order_explains_more():
    rng = np.random.default_rng(0)
    data = list("".join(rng.choice(["axb", "cxd"], 300)))
    chunks = [tuple("axb"), tuple("axbc"), MOTIF]
    assert passing(against_markov(chunks, data)) == {"axb"}
    second = against_markov(chunks, data, order=2)
    assert second.chunk.map(len).tolist() == [4, 6] and (second.q == 1).all()


def test_a_fitted_model_is_learned_anew_and_left_as_it_was():
    rng = np.random.default_rng(0)
    data = walk(random_chain(rng), 2000, rng)
    model = hcm.RationalHCM(max_chunks=60).fit(data)
    before = model.chunks
    tested = analysis.beyond_markov(data, model=model)
    assert tested.equals(analysis.beyond_markov(data, model=hcm.RationalHCM(max_chunks=60)))
    assert len(tested) and model.chunks == before
