"""How often the tests find what is not there, and what is. `pytest -m slow -s` prints the rates."""

from functools import partial

import numpy as np
import pytest
from analysis import simulated
from analysis.simulated import (
    MOTIF,
    cohort,
    collapsed,
    dropped_in,
    frames,
    holds_motif,
    own_chain,
    random_chain,
    walk,
    without_stays,
)
from scipy import stats

import hcm
from hcm import analysis

QUICK = hcm.RationalHCM(max_chunks=40)
RUNS = 100


@pytest.fixture(autouse=True)
def _fewer_permutations(monkeypatch):
    """A permutation test has the same level with fewer."""
    monkeypatch.setattr("hcm.stats.permutation.PERMUTATIONS", 399)
    monkeypatch.setattr("hcm.stats.contrasts.PERMUTATIONS", 1999)


def groups_differ(draw, seed, term=None, **options):
    found = analysis.compare_groups(**draw(seed), model=QUICK, seed=seed, **options)
    return (found.terms.set_index("term").p[term] if term else found.p) < 0.05


def timed_mice(seed, slower=""):
    rng = np.random.default_rng(seed)
    chain = without_stays(random_chain(rng, 2))
    labels = [walk(without_stays(own_chain(chain, rng)), 300, rng) for _ in range(16)]
    data = [frames(own, rng, slower=slower * (i >= 8))[:1800] for i, own in enumerate(labels)]
    return {"data": collapsed(data), "groups": "A" * 8 + "B" * 8}


def differs_in(aspect, seed):
    return aspect in analysis.compare_groups(**timed_mice(seed, "ab"), model=QUICK).differs


def animal_changed(seed, **change):
    rng = np.random.default_rng(seed)
    songs = simulated.songs(100, rng) + simulated.songs(30, rng, **change)
    found = analysis.own_change(songs, ["pre"] * 100 + ["post"] * 30, model=QUICK, seed=seed)
    return (found.changes.q < 0.05).any()


def chunk_passes(draw, seed, counts=lambda chunk: True):
    rng = np.random.default_rng(seed)
    tested = analysis.beyond_markov(draw(random_chain(rng, 0.3), rng), model=QUICK, seed=seed)
    return any(map(counts, tested.chunk[tested.q < 0.05]))


def of_cohort(**design):
    return partial(groups_differ, partial(cohort, **design))


def of_crossed(term, **design):
    return partial(groups_differ, partial(simulated.crossed, **design), term=term)


def of_chain(draw, **options):
    return partial(chunk_passes, draw, **options)


def lasting(chain, rng, flicker, motif=0):
    chain = without_stays(chain)
    return [frames(walk(chain, 300, rng, motif=motif), rng, flicker=flicker) for _ in range(4)]


def is_not_the_motif(chunk):
    return chunk != MOTIF[:3]


BOTH_CHANGE, INTERACTION = ((0, 0.04), (0, 0.04)), "genotype × time"
NULLS = {
    "8 and 8 subjects": of_cohort(),
    "4 and 16": of_cohort(sizes=(4, 16)),
    "5 short and 15 long": of_cohort(sizes=(5, 15), lengths=(150, 1200)),
    "5 long and 15 short": of_cohort(sizes=(5, 15), lengths=(1500, 200)),
    "three groups": of_cohort(sizes=(4, 6, 9), lengths=(300, 600, 900), motif=(0.01,) * 3),
    "8 pairs": of_cohort(lengths=(300, 900), paired=True),
    "with durations": partial(groups_differ, timed_mice),
    "order, where durations differ": partial(differs_in, "order"),
    "a covariate": partial(groups_differ, simulated.confounded),
    "a trend": partial(groups_differ, simulated.doses, trend=True),
    "interaction, between": of_crossed(INTERACTION, within=False, motif=BOTH_CHANGE),
    "interaction, within": of_crossed(INTERACTION, motif=BOTH_CHANGE),
    "own change": animal_changed,
    "one sequence": of_chain(lambda chain, rng: [walk(chain, 3000, rng)]),
    "a chain each": of_chain(lambda c, rng: [walk(own_chain(c, rng), 400, rng) for _ in range(8)]),
    "short, one start": of_chain(lambda c, rng: [walk(c, 8, rng, first=0) for _ in range(400)]),
    "two chains pooled": of_chain(
        lambda c, rng: [
            walk(own, 12, rng) for own in (c, random_chain(rng, 0.3)) for _ in range(150)
        ]
    ),
    "copies": of_chain(lambda _, rng: rng.integers(8, size=(40, 25)).tolist() * 3),
    "frames": of_chain(partial(lasting, flicker=0)),
    "flicker": of_chain(lambda chain, rng: collapsed(lasting(chain, rng, 0.3))),
    "another chunk beside a motif": of_chain(
        lambda chain, rng: [dropped_in(chain, 3000, rng, MOTIF[:3])], counts=is_not_the_motif
    ),
}
ONE_CHANGES = ((0, 0), (0, 0.02))
EFFECTS = {
    "8 and 8 subjects": of_cohort(motif=(0, 0.01)),
    "8 pairs": of_cohort(lengths=(300, 900), paired=True, motif=(0, 0.01)),
    "with durations": partial(differs_in, "durations"),
    "a covariate": partial(groups_differ, partial(simulated.confounded, effect=0.02)),
    "a trend": partial(groups_differ, partial(simulated.doses, step=0.005), trend=True),
    "interaction, between": of_crossed(INTERACTION, within=False, motif=ONE_CHANGES),
    "interaction, within": of_crossed(INTERACTION, motif=ONE_CHANGES),
    "own change": partial(animal_changed, branch=0.75),
    "one sequence": of_chain(lambda c, rng: [walk(c, 3000, rng, motif=0.02)], counts=holds_motif),
    "short, one start": of_chain(
        lambda c, rng: [walk(c, 8, rng, first=0, motif=0.05) for _ in range(400)],
        counts=holds_motif,
    ),
    "flicker": of_chain(
        lambda chain, rng: collapsed(lasting(chain, rng, 0.3, motif=0.05)), counts=holds_motif
    ),
}


def within_chance(findings):
    """A test at exactly 5% exceeds it in half of all samples, so allow for sampling alone."""
    return stats.binomtest(int(sum(findings)), len(findings), 0.05, "greater").pvalue > 0.005


def test_data_without_an_effect_seldom_give_a_finding():
    assert within_chance([finds(seed) for seed, finds in enumerate(NULLS.values())])


@pytest.mark.slow
@pytest.mark.parametrize("name", NULLS)
def test_the_rate_of_false_findings(name):
    first = 1000 * list(NULLS).index(name)
    findings = [NULLS[name](seed) for seed in range(first, first + RUNS)]
    print(f"{name}: {sum(findings)} of {RUNS}")
    assert within_chance(findings)


@pytest.mark.slow
@pytest.mark.parametrize("name", EFFECTS)
def test_the_rate_of_true_findings(name):
    findings = [EFFECTS[name](seed) for seed in range(RUNS // 4)]
    print(f"{name}, with an effect: {sum(findings)} of {len(findings)}")
    assert np.mean(findings) > 0.3
