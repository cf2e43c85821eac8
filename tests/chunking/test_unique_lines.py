"""A line that occurs once cannot be read from a saved model.

Each attack knows how the line begins. It must succeed on counts that were not pruned, which shows
that it is a real attack.
"""

import base64
import json
import pickle
import random
from collections import defaultdict
from functools import cache

import numpy as np
import pytest

import baselines
import hcm
from baselines.ppm import counts as ppm_counts
from hcm.chunking.compressive.prediction import pruning, tallies
from hcm.chunking.compressive.prediction.contexts import EXPERTS, LONGEST
from hcm.core.alphabet import END
from hcm.core.persistence import from_document, to_document
from hcm.core.storage import unpack_array

LETTERS = "abcdefghijklmnopqrstuvwxyz"
SECRET, KNOWN = "".join(random.Random(1000).choices(LETTERS, k=40)), 8
WORDS = ["".join(random.Random(n).choices(LETTERS, k=2 + n % 6)) for n in range(200)]
LINES = ["".join(random.Random(n).choices(WORDS, k=6)) for n in range(120)]
# Among copies, all that was counted once is the secret's. Order would give away the first and last.
DATA = {
    "among copies": [*LINES[:6] * 10, SECRET, *LINES[:6] * 10],
    "first": [SECRET, *LINES],
    "last": [*LINES, SECRET],
}
MODELS = {"hcm": hcm.CompressiveHCM, "ppm": baselines.PPM}


def saved(model, data):
    fitted = MODELS[model]().fit(list(map(list, DATA[data])), alphabet=LETTERS)
    return json.loads(json.dumps(to_document(fitted)))


pruned = cache(saved)


def unpruned(model, data, monkeypatch):
    def every_follower(_, counts):
        counts.contexts["total"][counts.contexts["total"] == 1] = 2  # or else they are not listed
        return counts.to_list()

    monkeypatch.setattr(pruning, "_pruned", every_follower)
    monkeypatch.setattr(ppm_counts, "CROWD", 1)
    return saved(model, data)


def ppm_followers(state):
    """Gives the stored followers of each suffix of some codes, from the longest suffix down."""
    arrays = (unpack_array(state["ngrams"][name]) for name in ("parents", "symbols", "counts"))
    strings, table = [(), (END,)], defaultdict(dict)
    for parent, symbol, count in zip(*(array.tolist() for array in arrays), strict=True):
        strings.append((*strings[parent], symbol))
        table[strings[parent]][symbol] = count
    return lambda codes: (table[(END, *codes)[start:]] for start in range(len(codes) + 2))


def hcm_followers(state):
    """The same, by computing the hashes of contexts as the model does."""
    stored = {name: unpack_array(array) for name, array in state["predictor"]["counts"].items()}
    keys, table = np.repeat(stored["keys"], stored["kinds"]).tolist(), defaultdict(dict)
    for key, symbol, count in zip(keys, stored["symbols"], stored["counts"], strict=True):
        table[key][int(symbol)] = int(count)
    length_of = {e.name: e.context for e in EXPERTS if e.context <= LONGEST}

    def followers(codes):
        for level, name in reversed(list(enumerate(state["predictor"]["experts"]))):
            if name in length_of:
                key = 0
                for code in ((END,) * LONGEST + codes)[LONGEST + len(codes) - length_of[name] :]:
                    key = tallies.mix(np.uint64(key), code)
                yield table[tallies.key_of(np.uint64(key), 0, level)]

    return followers


def walk_the_counts(document):
    """Go on with the rarest follower of the longest context that is stored."""
    state = document["state"]
    followers = (ppm_followers if "ngrams" in state else hcm_followers)(state)
    codes = tuple(map(LETTERS.index, SECRET[:KNOWN]))
    while len(codes) < len(SECRET):
        known = next(filter(None, followers(codes)), {0: 0})
        codes += (min(known, key=known.get),)
    return ["".join(LETTERS[code] for code in codes)]


def beam_search(document):
    """The 20 likeliest ways to go on, by the loaded model's own predictions."""
    model, beam = from_document(document, "the file"), [(0.0, SECRET[:KNOWN])]
    for _ in range(len(SECRET) - KNOWN):
        rows = model.predict_proba([[*text, "a"] for _, text in beam])
        longer = [
            (nats - np.log(chance), text + letter)
            for (nats, text), row in zip(beam, rows, strict=True)
            for letter, chance in zip(LETTERS, row[-1], strict=True)
        ]
        beam = sorted(longer)[:20]
    return [text for _, text in beam]


def letters_read(guesses):
    right = np.array(list(map(list, guesses))) == list(SECRET)
    return right.cumprod(axis=1).sum(axis=1).max() - KNOWN


@pytest.mark.parametrize("attack", [walk_the_counts, beam_search])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("model", MODELS)
def test_an_attack_gets_no_further_than_luck(model, data, attack):
    assert letters_read(attack(pruned(model, data))) <= 3


@pytest.mark.parametrize("model", MODELS)
def test_the_attacks_read_the_line_from_counts_that_are_not_pruned(model, monkeypatch):
    document = unpruned(model, "among copies", monkeypatch)
    assert SECRET in walk_the_counts(document)
    assert SECRET in beam_search(document)


def arrays_in(value):
    if isinstance(value, dict) and "base64" in value:
        yield base64.b64decode(value["base64"])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def holds_a_piece(content):
    """Whether six symbols of the secret stand in a row, as letters or as codes of any width."""
    for start in range(len(SECRET) - 5):
        piece = SECRET[start : start + 6]
        codes = list(map(LETTERS.index, piece))
        forms = [np.array(codes, dtype).tobytes() for dtype in ("i1", "i2", "i4", "i8")]
        forms += [json.dumps(listed)[1:-1].encode() for listed in (codes, list(piece))]
        if any(form in content for form in forms):
            return True
    return False


@pytest.mark.parametrize("model", MODELS)
def test_no_part_of_a_file_or_of_a_pickle_lists_the_line(model):
    assert holds_a_piece(np.int32(list(map(LETTERS.index, SECRET))).tobytes())
    for data in DATA:
        document = pruned(model, data)
        assert not holds_a_piece(b"".join([json.dumps(document).encode(), *arrays_in(document)]))
    fitted = MODELS[model]().fit(list(map(list, DATA["first"])), alphabet=LETTERS)
    assert not holds_a_piece(pickle.dumps(fitted))
