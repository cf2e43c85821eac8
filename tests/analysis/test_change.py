import numpy as np
import pytest
from analysis.simulated import songs

import hcm
from hcm import analysis

QUICK = hcm.RationalHCM(max_chunks=25)


def test_each_animal_has_its_own_change():
    rng = np.random.default_rng(0)
    changes = {"branch": {"branch": 0.8}, "repeat": {"repeats": 5}, "none": {}}
    data = [song for how in changes.values() for song in songs(80, rng) + songs(60, rng, **how)]
    groups, birds = (["pre"] * 80 + ["post"] * 60) * 3, np.repeat(list(changes), 140)
    found = analysis.own_change(
        data + data[:3], groups + ["post"] * 3, subjects=[*birds, *"xxx"], model=QUICK
    )
    changed = found.changes.query("q < 0.05 and kind != 'chunk'").set_index(["subject", "pattern"])
    expected = [("branch", "b → c"), ("branch", "b → f"), ("repeat", "b+")]
    assert set(expected) <= set(changed.index) and ("repeat", "b → c") not in changed.index
    assert changed.low["repeat", "b+"] < 2 < changed.high["repeat", "b+"]
    assert changed.effect["branch", "b → c"] == pytest.approx(0.3, abs=0.1)
    assert not (found.changes.query("subject == 'none'").q < 0.05).any()
    bits = found.bits.set_index(["subject", "group"])
    assert bits.sequences.tolist() == [80, 60] * 3 and "x post has 3" in found.notes[-1]
    assert bits.reference_bits["repeat", "post"] > bits.bits["repeat", "post"]
    assert bits.reference_bits["none", "pre"] == bits.bits["none", "pre"]


def test_songs_that_were_not_cut_apart_are_refused():
    with pytest.raises(hcm.InputError, match=r"pre has 1, post has 1.*separator"):
        analysis.own_change([list("abcab"), list("abcb")], ["pre", "post"])
