"""What CompressiveHCM learns. The promises of every model are checked in test_contract.py."""

import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

import baselines
import hcm
from hcm.core.storage import seal
from hcm.data.generators.source import GeneratorData

FIXTURE = Path(__file__).parents[2] / "fixtures" / "compressive" / "v1.json"
WORDS = ["tupiro", "golabu", "bidaku", "padoti", "a"]


def longer(model):
    return {str(chunk) for chunk in model.chunks if len(chunk) > 1}


def speech(n, seed):
    return np.random.default_rng(seed).choice(WORDS, n).tolist()


def song(n, seed):
    """A walk over 14 states, some of which sing the same syllable."""
    onward = np.random.default_rng(0).integers(14, size=14)
    state, sung = 0, []
    for draw in np.random.default_rng(seed).random(n):
        state = onward[state] if draw < 0.3 * (state % 2) else (state + 1) % 14
        sung.append("abcdefghi"[state % 9])
    return "".join(sung)


@pytest.mark.parametrize("depth", [3, 5, 8])
def test_it_recovers_the_generators_chunks_and_predicts_like_it(depth):
    truth = hcm.Hierarchy.random(depth, seed=1)
    model = hcm.CompressiveHCM().fit(truth.sample(30_000, seed=2))
    assert longer(model) == longer(truth)
    test = truth.sample(10_000, seed=3)
    assert model.surprisal(test).mean() - truth.surprisal(test).mean() < 0.002


def test_the_gap_that_a_chunk_leaves_is_not_read_as_more_chunks():
    truth = hcm.Hierarchy.random(3, seed=3111)
    data = truth.sample(30_000, seed=111)
    assert longer(hcm.CompressiveHCM(context=False).fit(data)) > longer(truth)
    assert longer(hcm.CompressiveHCM(exclusive=False).fit(data)) > longer(truth)
    assert longer(hcm.CompressiveHCM().fit(data)) == longer(truth)


def test_a_first_guess_full_of_false_chunks_is_left_behind():
    split = GeneratorData(length=30_000).split({"depth": 5, "length": 30_000, "graph": 24}, seed=0)
    assert longer(hcm.CompressiveHCM(memory=False).fit(split.train)) == longer(split.truth)


@pytest.mark.parametrize("memory", [True, False])
def test_where_the_chunks_are_the_whole_truth_the_experts_cost_nothing(memory):
    """Rough estimates would delete four of these five chunks while the experts are being judged."""
    split = GeneratorData(length=30_000).split({"depth": 5, "length": 30_000, "graph": 27}, seed=3)
    model = hcm.CompressiveHCM(memory=memory).fit(split.train)
    assert split.truth.score(split.test) - model.score(split.test) < 0.001


def test_noise_has_no_chunks():
    noise = (np.random.default_rng(seed).integers(5, size=3000) for seed in range(40))
    assert sum(bool(longer(hcm.CompressiveHCM(context=False).fit(data))) for data in noise) <= 2


def test_stepping_stones_are_deleted_and_every_chunk_names_its_parts():
    text = "".join(speech(500, 0))
    model = hcm.CompressiveHCM().fit(text)
    assert longer(model) == set(WORDS) - {"a"}
    for chunk in model.chunks[len(model.alphabet) :]:
        assert sum((part.symbols for part in chunk.parts), ()) == chunk.symbols
    counts = np.bincount(model.encode(text), minlength=len(model.chunks))
    assert [chunk.count for chunk in model.chunks] == counts.tolist()


def test_the_parse_is_the_likeliest_and_not_the_greedy_one():
    truth = hcm.Hierarchy.from_chunks({"ab": 4, "cde": 4, "abc": 1, "f": 2})
    model = hcm.CompressiveHCM().fit(truth.sample(5000, seed=0))
    assert list(map(str, model.parse("abcdeabcf"))) == ["ab", "cde", "abc", "f"]


def test_no_chunk_is_longer_than_max_length():
    model = hcm.CompressiveHCM(max_length=3).fit("".join(speech(500, 0)))
    assert max(map(len, model.chunks)) == 3


def test_segment_finds_words_and_passes_unknown_symbols_through():
    model, words = hcm.CompressiveHCM().fit("".join(speech(500, 0))), speech(30, 1)
    assert model.segment("".join([*words, "?", *words])) == list(map(tuple, [*words, "?", *words]))
    assert model.segment("") == []
    with pytest.raises(hcm.InputError, match="not fitted"):
        hcm.CompressiveHCM().segment("a")


@pytest.mark.parametrize("data", ["a", "ab" * 50, [[1, 2, 3]] * 40, [[1], [2]] * 9, range(300)])
def test_segment_keeps_the_symbols_of_degenerate_data(data):
    seq = list(data[0] if isinstance(data, list) else data)
    assert list(sum(hcm.CompressiveHCM().fit(data).segment(seq), ())) == seq


def test_context_is_used_where_it_pays():
    train, test = song(1500, 1), song(3000, 2)
    models = [
        hcm.CompressiveHCM(),
        baselines.NGram(order=8, discount=0.75, strength=0),
        hcm.CompressiveHCM(context=False),
    ]
    ours, ngram, alone = (model.fit(train).surprisal(test).mean() for model in models)
    assert ours < 0.95 * alone
    assert models[0].n_parameters > models[2].n_parameters == len(models[2].chunks)
    assert ours < 1.05 * ngram  # which is nearly the true model of this source


def test_context_serves_large_alphabets():
    rng = np.random.default_rng(0)
    data = np.cumsum(rng.integers(1, 4, size=20_000)) % 1000
    assert hcm.CompressiveHCM(max_length=1).fit(data).surprisal(data[:500]).mean() < 2.2


def test_long_runs_finish_and_are_predicted():
    runs = np.random.default_rng(0).integers(1, 60, 100)
    data = np.repeat(np.arange(len(runs)) % 2, runs)
    model = hcm.CompressiveHCM().fit(data)
    assert model.surprisal(data).mean() < 0.3
    assert 50 < len(list(groupby(model.sample(len(data), seed=0)))) < 200


def test_progress_is_shown_only_on_request(capsys):
    hcm.CompressiveHCM().fit("abcabd" * 30)
    assert capsys.readouterr() == ("", "")
    hcm.CompressiveHCM().fit("abcabd" * 30, progress=True)
    assert "bits a symbol" in capsys.readouterr().err


def test_context_and_words_survive_saving(tmp_path):
    model, test = hcm.CompressiveHCM().fit(song(3000, 1)), song(200, 2)
    model.save(tmp_path / "model.json")
    loaded = hcm.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict_proba(test), model.predict_proba(test))
    assert loaded.segment(test) == model.segment(test)


def test_a_file_of_version_1_still_loads():
    model = hcm.load(FIXTURE)
    assert model.segment("ABCDABC") == [("A", "B", "C"), ("D",), ("A", "B", "C")]
    assert model.surprisal("ABCD") == pytest.approx([1, 0, 0, 1], abs=0.25)


@pytest.mark.parametrize("change", [{"words": [[0, 9]]}, {"words": []}, {"predictor": {"x": 1}}])
def test_an_inconsistent_file_is_refused(change, tmp_path):
    body = json.loads(FIXTURE.read_text())
    kind, version, _ = (body.pop(key) for key in ("format", "version", "checksum"))
    body["state"] |= change
    (tmp_path / "model.json").write_text(json.dumps(seal(kind, version, body)))
    with pytest.raises(hcm.InputError, match="damaged"):
        hcm.load(tmp_path / "model.json")


def test_birdsong(public_data):
    songs = "".join(public_data("birdsong/bl26lb16_sequences.txt").read_text().split())
    train, test = songs[: len(songs) * 4 // 5], songs[len(songs) * 4 // 5 :]
    models = hcm.CompressiveHCM(), baselines.NGram(order=8)
    ours, ngram = (model.fit(train).surprisal(test).mean() for model in models)
    assert ours < ngram
