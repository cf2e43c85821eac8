"""Markov chains, and cohorts of them, with or without a planted motif."""

from bisect import bisect
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from hcm.data.files.reading import Reading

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


def dropped_in(chain, length, rng, motif, share=0.05):
    """A walk that `motif` interrupts, and that then goes on from where it was."""
    pieces = zip(walk(chain, length, rng), rng.random(length) < share, strict=True)
    return [symbol for own, planted in pieces for symbol in (own, *motif * int(planted))]


def without_stays(chain):
    chain = chain * (1 - np.eye(len(chain))) + 1e-6 * (1 - np.eye(len(chain)))
    return chain / chain.sum(axis=1, keepdims=True)


def frames(labels, rng, *, slower="", flicker=0.0):
    """A label for each frame. Bouts last 4 to 9 frames, and those of `slower` three times as long.

    `flicker` is the chance that a bout ends by wavering between its label and the next.
    """
    out = []
    for label, following in pairwise(labels):
        out += [label] * int(rng.integers(4, 10)) * (3 if label in slower else 1)
        if rng.random() < flicker:
            out += [following, label] * int(rng.integers(1, 3))
    return out


def collapsed(recordings):
    """As `hcm.read` gives a file for each recording, with `collapse=True`."""
    reading = Reading([[] for _ in recordings], [f"mouse{i}" for i in range(len(recordings))])
    for i, labels in enumerate(recordings):
        runs = [(label, len(list(run))) for label, run in groupby(labels)]
        reading[i], lengths = [label for label, _ in runs], np.array([size for _, size in runs])
        reading.ends[i] = lengths.cumsum()
        reading.starts[i] = reading.ends[i] - lengths
    return reading


def crossed(seed, *, size=5, within=True, motif=((0, 0), (0, 0))):
    """Arguments of `compare_groups` for genotype × time. `motif` is each cell's share."""
    rng, rows = np.random.default_rng(seed), []
    chain = random_chain(rng)
    for genotype, shares in zip(["wt", "ko"], motif, strict=True):
        for number in range(size):
            own = own_chain(chain, rng)
            for time, share in zip(["pre", "post"], shares, strict=True):
                own = own if within else own_chain(chain, rng)
                name = f"{genotype}{number}{'' if within else time}"
                rows.append((walk(own, 600, rng, motif=share), name, genotype, time))
    table = pd.DataFrame(rows, columns=["data", "subject", "genotype", "time"])
    groups = table[["genotype", "time"]]
    return {"data": list(table.data), "groups": groups, "subjects": table.subject, "paired": within}


def confounded(seed, *, effect=0.0):
    """Males show the motif, and most of group B are males. `effect` adds to its share in B."""
    rng = np.random.default_rng(seed)
    chain, later = random_chain(rng), np.arange(40) >= 20
    male = np.isin(np.arange(40), [*range(4), *range(24, 40)])
    shares = 0.01 + 0.04 * male + effect * later
    data = [walk(own_chain(chain, rng), 300, rng, motif=share) for share in shares]
    covariates = pd.DataFrame({"Sex": np.where(male, "M", "F"), "Weight": rng.normal(25, 2, 40)})
    return {"data": data, "groups": np.where(later, "B", "A"), "covariates": covariates}


def doses(seed, *, step=0.0):
    """Four subjects at each of four doses, listed out of order."""
    rng, levels = np.random.default_rng(seed), [10, 0, 30, 3]
    chain, rank = random_chain(rng), np.argsort(np.argsort(levels))
    data = [walk(own_chain(chain, rng), 600, rng, motif=step * r) for r in np.repeat(rank, 4)]
    return {"data": data, "groups": [f"{dose} mg" for dose in np.repeat(levels, 4)]}


def songs(count, rng, *, branch=0.5, repeats=3.0):
    """Each song has a branch probability of its own, so that its syllables are not independent."""
    out = []
    for _ in range(count):
        own, song = rng.beta(6 * branch, 6 * (1 - branch)), "i"
        for _ in range(rng.integers(2, 7)):
            song += "a" + "b" * (1 + rng.poisson(repeats - 1))
            song += "cde" if rng.random() < own else "fdg"
        out.append(list(song))
    return out
