"""How often the tests find what is not there. `pytest -m slow -s` prints the rates."""

import numpy as np
import pytest
from analysis.simulated import cohort, own_chain, random_chain, walk
from scipy import stats

import hcm
from hcm import analysis

QUICK = hcm.RationalHCM(max_chunks=80)
COHORTS = {
    "equal": {},
    "unequal groups": {"sizes": (4, 16)},
    "few and short": {"sizes": (5, 15), "lengths": (150, 1200)},
    "few and long": {"sizes": (5, 15), "lengths": (1500, 200)},
    "three groups": {"sizes": (4, 6, 9), "lengths": (300, 600, 900), "motif": (0.01,) * 3},
    "paired": {"lengths": (300, 900), "paired": True},
}


def _sticky(rng):
    return 0.6 * np.eye(8) + 0.4 * random_chain(rng)


CHAINS = {
    "one sequence": lambda chain, rng: [walk(chain, 5000, rng)],
    "a chain each": lambda chain, rng: [walk(own_chain(chain, rng), 600, rng) for _ in range(8)],
    "short, from one start": lambda chain, rng: [walk(chain, 8, rng, first=0) for _ in range(600)],
    "long runs": lambda _, rng: [walk(_sticky(rng), 1200, rng) for _ in range(4)],
}


def cohort_findings(design, seeds):
    found = (analysis.compare_groups(**cohort(s, **design), model=QUICK, seed=s) for s in seeds)
    return [each.p < 0.05 or (each.chunks["q"] < 0.05).any() for each in found]


def chain_findings(draw, seeds):
    generators = [np.random.default_rng(seed) for seed in seeds]
    data = (draw(random_chain(rng, 0.3), rng) for rng in generators)
    return [(analysis.beyond_markov(each, model=QUICK)["q"] < 0.05).any() for each in data]


def within_chance(findings):
    """A test at exactly 5% exceeds it in half of all samples, so allow for sampling alone."""
    return stats.binomtest(int(sum(findings)), len(findings), 0.05, "greater").pvalue > 0.01


def test_cohorts_without_an_effect_seldom_give_a_finding():
    findings = [
        cohort_findings(design, range(100 * i, 100 * i + 10))
        for i, design in enumerate(COHORTS.values())
    ]
    assert within_chance(np.ravel(findings))


def test_markov_chains_seldom_hold_more_than_transitions():
    findings = [chain_findings(draw, range(3)) for draw in CHAINS.values()]
    assert within_chance(np.ravel(findings))


@pytest.mark.slow
@pytest.mark.parametrize("name", COHORTS)
def test_the_rate_of_false_findings_in_cohorts(name):
    first = 1000 * list(COHORTS).index(name)
    findings = cohort_findings(COHORTS[name], range(first, first + 200))
    print(f"{name}: {sum(findings)} of {len(findings)}")
    assert within_chance(findings)


@pytest.mark.slow
@pytest.mark.parametrize("name", CHAINS)
def test_the_rate_of_false_findings_in_chains(name):
    findings = chain_findings(CHAINS[name], range(100))
    print(f"{name}: {sum(findings)} of {len(findings)}")
    assert within_chance(findings)
