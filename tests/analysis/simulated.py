"""Markov chains, and cohorts of them, with or without a planted motif."""

from bisect import bisect

import numpy as np

MOTIF = tuple("cafbed")
SYMBOLS = "abcdefgh"


def random_chain(rng, concentration=0.7):
    return rng.dirichlet(np.full(len(SYMBOLS), concentration), len(SYMBOLS))


def walk(chain, length, rng, *, motif=0.0, first=None):
    """`motif` is the chance that MOTIF comes in place of a step."""
    steps = chain.cumsum(axis=1).tolist()
    states = [int(rng.integers(len(chain))) if first is None else first]
    for draw, planted in zip(rng.random(length).tolist(), rng.random(length) < motif, strict=True):
        if planted:
            states += map(SYMBOLS.index, MOTIF)
        else:
            states.append(bisect(steps[states[-1]], draw))
    return [SYMBOLS[state] for state in states[:length]]


def own_chain(chain, rng):
    """An individual's version of `chain`."""
    return np.array([rng.dirichlet(60 * row + 0.01) for row in chain])


def cohort(seed, sizes=(8, 8), lengths=(600, 600), motif=(0.0, 0.0), paired=False):
    """Arguments of `compare_groups`. Subjects differ, and lengths vary about their group's."""
    rng = np.random.default_rng(seed)
    chain = random_chain(rng)
    chains, data, groups, subjects = {}, [], [], []
    for group, (size, length, share) in enumerate(zip(sizes, lengths, motif, strict=True)):
        for number in range(size):
            subject = f"s{number}" if paired else f"s{group}.{number}"
            own = chains.setdefault(subject, own_chain(chain, rng))
            data.append(walk(own, int(length * rng.uniform(0.6, 1.4)), rng, motif=share))
            groups.append("ABC"[group])
            subjects.append(subject)
    return {"data": data, "groups": groups, "subjects": subjects, "paired": paired}


def holds_motif(chunk):
    """Whether a chunk shares four symbols in a row with MOTIF."""
    return any("".join(MOTIF[i : i + 4]) in "".join(chunk) for i in range(len(MOTIF) - 3))
