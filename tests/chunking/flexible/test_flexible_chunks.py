"""What FlexibleHCM finds where the truth is known."""

from collections import Counter
from itertools import accumulate, pairwise

import numpy as np
import pytest

import hcm
from hcm import analysis
from hcm.chunking.flexible import model as flexible
from hcm.data.generators.planted import PlantedData
from hcm.studies.recordings.structure.scoring import score_spans

NOISE = {"sub": 0.05, "ins": 0.025, "dele": 0.025}


def fit(data, **options):
    return hcm.FlexibleHCM(context=False, **options).fit(data)


def patterns(model):
    return {chunk.pattern for chunk in model.chunks if len(chunk) > 1}


def spans(model, sequences):
    return [
        (i, stop - len(chunk), stop, chunk.symbols)
        for i, parse in enumerate(model.parse(sequences))
        for chunk, stop in zip(parse, accumulate(map(len, parse)), strict=True)
        if len(chunk.symbols) > 1
    ]


def planted(**options):
    return PlantedData(n=4000, test_length=10, **options).split({"graph": 0}, seed=0)


def among_noise(words, count=600, seed=0):
    """Each of `words` is a function of a generator. Capital letters lie between them."""
    rng = np.random.default_rng(seed)
    drawn = (words[rng.integers(len(words))](rng) for _ in range(count))
    return "".join(word + "".join(rng.choice(list("ABCDEFGHIJ"), 3)) for word in drawn)


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 0.98),
        (NOISE, 0.85),
        ({**NOISE, "repeats": 1, "slots": 1}, 0.85),
        ({**NOISE, "markov": 0.8}, 0.85),
        ({**NOISE, "line": 4000}, 0.85),
        ({**NOISE, "alphabet": 150}, 0.85),
        ({**NOISE, "alphabet": 4, "lengths": (12, 16)}, 0.7),
        ({"k": 2, "lengths": (30, 40), "slots": 4, "cover": 1}, 0.98),
    ],
    ids=str,
)
def test_planted_templates_are_recovered(options, least):
    split = planted(**{"k": 4} | options)
    scores = score_spans(spans(fit(split.train), split.train), split.spans)
    assert (scores["recovered"], scores["surplus"]) == (options.get("k", 4), 0)
    assert scores["span_f"] >= least


def test_a_markov_chain_has_no_chunks():
    assert not patterns(fit(planted(k=0, markov=0.8).train))


def test_a_pattern_shows_repeats_slots_and_doubles():
    text = among_noise(
        [
            lambda rng: "ab" + "c" * rng.integers(1, 6) + "d",
            lambda rng: "ef" + rng.choice(["g", "h"], p=[0.65, 0.35]) + "iij",
        ]
    )
    model = fit(text)
    assert patterns(model) == {"a b c+ d", "e f [g|h] i i j"}
    (chunk,) = (chunk for chunk in model.chunks if chunk.symbols == tuple("efgiij"))
    assert chunk.forms == {tuple(form): text.count(form) for form in ("efgiij", "efhiij")}
    assert chunk.count == sum(chunk.forms.values())
    # With an insertion, a deletion and a substitution that training never had.
    parse = model.parse("AefgBiijCefiijDeAgiijE")
    assert ["".join(each.form) for each in parse if each == chunk] == ["efgBiij", "efiij", "eAgiij"]


def test_chunks_are_made_of_chunks_which_are_found_within_them():
    text = among_noise([lambda _: "abcdefgh", lambda _: "abcdwxyz", lambda _: "wxyz"])
    model = fit(text)
    chunks = {"".join(chunk.symbols): chunk for chunk in model.chunks}
    assert chunks["abcdwxyz"].parts == (chunks["abcd"], chunks["wxyz"])
    assert chunks["abcd"].count == 0, "it is only ever a part"
    found = Counter(analysis.occurrences(model, [list(text)]).pattern)
    assert [found[" ".join(part)] for part in ("abcd", "wxyz")] == [
        text.count(part) for part in ("abcd", "wxyz")
    ]


def test_a_stereotyped_song_is_cut_where_it_branches():
    rng = np.random.default_rng(0)
    follows = {"i": "aae", "a": "ek", "e": "aak", "k": "ae"}

    def song():
        state, parts = "i", []
        for _ in range(14):
            runs = "b" * rng.integers(2, 7)
            parts.append({"i": "ij", "a": f"a{runs}cd", "e": "efg", "k": "klmn"}[state])
            state = rng.choice(list(follows[state]))
        return list("".join(parts))

    for _ in range(2):
        songs = [song() for _ in range(60)]
        assert patterns(fit(songs)) == {"i j", "a b+ c d", "e f g", "k l m n"}


def test_phrases_in_series_begin_where_their_sequences_begin():
    rng = np.random.default_rng(0)
    phrases = ["Mabcb", "Mdede", "Mfghh", "Mijki", "Mlmnm"]
    units = [
        [phrases[k] for k in rng.permutation(5) for _ in range(rng.integers(3, 8))]
        for _ in range(20)
    ]
    sequences = [list("".join(each)) for each in units]
    assert [list(map("".join, cut)) for cut in fit(sequences).segment(sequences)] == units


def test_routines_in_two_blocks_of_one_log_are_cut_at_their_ends():
    rng = np.random.default_rng(0)
    routines = [rng.integers(15, size=length) for length in (32, 44)]
    units = [routines[i // 40].copy() for i in range(80)]
    for unit in units:
        unit[4::8] += rng.integers(3, size=len(unit[4::8]))  # slots
    log = np.concatenate(units).tolist()
    model = fit(log)
    assert model.segment(log) == [tuple(unit.tolist()) for unit in units]
    assert len(set(model.parse(log))) == 2


def test_segment_leaves_no_word_without_a_vowel():
    rng = np.random.default_rng(0)
    shapes = rng.choice(["v", "cv", "cvc", "vc", "cvcv"], 40)
    words = [
        "".join(rng.choice(list("aeiou" if x == "v" else "ptkmnl")) for x in s) for s in shapes
    ]
    said = [[w + "n" * (rng.random() < 0.05) for w in rng.choice(words, 3)] for _ in range(900)]
    utterances = [list("".join(each)) for each in said]
    model = fit(utterances)
    cut = model.segment(utterances)
    exact = hcm.CompressiveHCM(context=False).fit(utterances).segment(utterances)
    assert any(("n",) in each for each in exact), "or else this would test nothing"
    assert all(set(word) & set("aeiou") for each in cut for word in each)
    ends = [
        {
            (i, pair)
            for i, each in enumerate(units)
            for pair in pairwise([0, *accumulate(map(len, each))])
        }
        for units in (said, cut)
    ]
    assert len(ends[0] & ends[1]) > 0.6 * max(map(len, ends))
    assert model.segment("pa?") == [("p", "a"), ("?",)]
    assert model.segment("") == []


def test_max_length_limits_the_places():
    text = among_noise([lambda _: "abcdefgh"], count=100)
    assert max(map(len, fit(text, max_length=4).chunks)) == 4
    assert not patterns(fit(text, max_length=1))


def test_a_long_text_is_sampled_from_end_to_end_and_counted_whole(monkeypatch):
    monkeypatch.setattr(flexible, "_SEARCHED", 4000)
    text = among_noise([lambda _: "abcde"]) + among_noise([lambda _: "vwxyz"])
    counts = {chunk.pattern: chunk.count for chunk in fit(text).chunks if len(chunk) > 1}
    assert counts == {"a b c d e": 600, "v w x y z": 600}


@pytest.mark.parametrize(
    "data",
    ["a", "a" * 300, "ab" * 150, "abcabcabc", list(range(200)), [["a"]] * 120, [list("ab")] * 60],
    ids=["one", "run", "cycle", "three", "distinct", "singles", "pairs"],
)
def test_degenerate_data_are_parsed_cut_and_predicted(data, tmp_path):
    hcm.FlexibleHCM().fit(data).save(tmp_path / "model.json")
    model = hcm.load(tmp_path / "model.json")
    seq = list(data[0] if isinstance(data[0], list) else data)
    assert [symbol for chunk in model.parse(seq) for symbol in chunk.form] == seq
    assert [symbol for unit in model.segment(seq) for symbol in unit] == seq
    assert model.predict_proba(seq).sum(axis=1) == pytest.approx(1)
