"""What changed in each animal, such as after a lesion, where each has chunks of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hcm.analysis.bouts import bouts_of
from hcm.analysis.layout import Factor, NoTestError
from hcm.analysis.repertoire import Learner, Repertoire, chunk_learner_of, column_of, learner_of
from hcm.analysis.subjects import counts_by_row
from hcm.analysis.timeline import Timeline, labels_of, numbered, some
from hcm.core.alphabet import END, Symbol
from hcm.core.errors import check_int
from hcm.data.source import Sequences
from hcm.stats.bootstrap import ratio_of_sums
from hcm.stats.contrasts import compare_ratios

_FEWEST_SONGS = 5  # on each side of a comparison
_FEWEST_EVENTS = 10  # of a chunk, a repeat or a branch that is tested
_UNITS = {"chunk": "per 1,000 symbols", "repeat": "symbols in a row", "branch": "probability"}


@dataclass
class OwnChange:
    """What `own_change` found.

    Attributes:
        changes: A row per subject and measure, the clearest first. Its `kind` is a chunk's rate,
            the length of a symbol's repeat, or the probability of a branch from one symbol to
            another. `effect` is `after` minus `before`, from `low` to `high`, and `q` is `p`
            corrected within the subject.
        bits: A row per subject and group. `bits` per symbol, from `low` to `high`, are those of
            held-out sequences under a model of that group, and say how variable it is.
            `reference_bits` are those of the same sequences under the reference group's model.
        notes: What was left out, and why.
    """

    changes: pd.DataFrame = field(repr=False)
    bits: pd.DataFrame = field(repr=False)
    notes: list[str]


def own_change(
    data: Any,
    groups: Any,
    *,
    subjects: Any = None,
    model: Any = None,
    reference: Any = None,
    seed: int = 0,
) -> OwnChange:
    """Test each subject's change from the reference group. Its sequences, or songs, are the unit.

    Args:
        groups: A label for each sequence, such as "before" or "after".
        subjects: A label for each sequence. Without them, the data are one subject's.
        model: Says how to learn. A copy of it learns each subject's chunks, blind to the groups.
        reference: The group that changes are measured from. By default, the first.
    """
    seed, learn, whole = check_int("seed", seed, 0), learner_of(model), Timeline.of(data)
    count = len(whole.names)
    subjects = [""] * count if subjects is None else labels_of("subjects", subjects, count)
    factor = Factor.of("group", labels_of("groups", groups, count), reference)
    timeline, notes = whole.without_copies(zip(subjects, factor.codes, strict=True))
    sequences, owner = timeline.decoded(), numbered(subjects)
    changes, bits, too_few = list[pd.DataFrame](), list[pd.DataFrame](), []
    for number, subject in enumerate(dict.fromkeys(subjects)):
        songs = {}
        for code, level in enumerate(factor.levels):
            own = np.flatnonzero(
                (owner == number) & (factor.codes == code) & (timeline.lengths > 0)
            )
            if len(own) >= _FEWEST_SONGS:
                songs[level] = [sequences[i] for i in own]
            else:
                too_few.append(f"{subject} {level} has {len(own)}".strip())
        if factor.levels[0] in songs and len(songs) > 1:
            changes.append(_changes(songs, chunk_learner_of(model), seed))
            bits.append(_bits(songs, learn, seed))
            for tables in (changes, bits):
                tables[-1].insert(0, "subject", subject)
    needs = f"a change needs {_FEWEST_SONGS} sequences or more in the reference group and another"
    if not changes:
        raise NoTestError(
            f"{needs}, but {some(too_few) or 'there is one group'}. If a file holds many songs, "
            "cut it into them with the option separator or gap"
        )
    if too_few:
        notes.append(f"Not tested, as {needs}: {some(too_few)}.")
    return OwnChange(
        pd.concat(changes, ignore_index=True), pd.concat(bits, ignore_index=True), notes
    )


def _changes(songs: dict[Any, Sequences], learn: Learner, seed: int) -> pd.DataFrame:
    """Of one subject, from its songs in each group. The reference comes first."""
    timeline, (reference, *others) = Timeline.of([s for own in songs.values() for s in own]), songs
    group = np.repeat(np.arange(len(songs)), [len(own) for own in songs.values()])
    repertoire = Repertoire.of(
        learn(timeline.drawn(seed), timeline.alphabet.symbols), timeline.alphabet
    )
    kinds = list(_ratios(repertoire, timeline))
    names = pd.concat([own for own, _, _ in kinds], ignore_index=True)
    above, below = (np.hstack([kind[i] for kind in kinds]).astype(float) for i in (1, 2))
    tables = []
    for code, level in enumerate(others, start=1):
        rows = (group == 0) | (group == code)
        seen = [(below[group == side] > 0).sum(axis=0) >= _FEWEST_SONGS for side in (0, code)]
        at = np.ix_(rows, np.all(seen, axis=0))
        found = compare_ratios(above[at], below[at], group[rows] == code, seed)
        tables.append(names.iloc[at[1][0]].assign(contrast=f"{level} − {reference}", **found))
    table = pd.concat(tables, ignore_index=True)
    table = table.assign(
        q=stats.false_discovery_control(table["p"]), unit=table["kind"].map(_UNITS)
    )
    clarity = table["effect"].abs() / (table["high"] - table["low"])
    return table.iloc[np.lexsort((-clarity, table["p"]))]


def _ratios(
    repertoire: Repertoire, timeline: Timeline
) -> Iterator[tuple[pd.DataFrame, np.ndarray, np.ndarray]]:
    """For each kind of measure: the names, then songs × measures of the two parts of a ratio."""
    songs, symbols = np.arange(len(timeline.names)), timeline.alphabet.symbols
    counts = counts_by_row(repertoire, timeline, songs)
    common = counts.sum(axis=0) >= _FEWEST_EVENTS
    thousands = np.repeat(timeline.lengths[:, None] / 1000, common.sum(), axis=1)
    yield (
        pd.DataFrame({"kind": "chunk", **repertoire.columns(common)}),
        counts[:, common],
        thousands,
    )

    bouts = bouts_of(timeline)[0]
    atoms = Repertoire.exact([(symbol,) for symbol in symbols], timeline.alphabet)
    sung, runs = (counts_by_row(atoms, each, songs) for each in (timeline, bouts))
    repeated = np.flatnonzero((sung - runs).sum(axis=0) >= _FEWEST_EVENTS)
    yield (
        _names("repeat", [(symbols[i],) for i in repeated], "{}+"),
        sung[:, repeated],
        runs[:, repeated],
    )

    steps = np.column_stack([bouts.text[:-1], bouts.text[1:]])
    steps, times = np.unique(steps[(steps != END).all(axis=1)], axis=0, return_counts=True)
    pairs = [tuple(timeline.alphabet.decode(step)) for step in steps]
    taken = counts_by_row(Repertoire.exact(pairs, timeline.alphabet), bouts, songs)
    leaving = np.zeros_like(runs)
    np.add.at(leaving.T, steps[:, 0], taken.T)
    otherwise = leaving.sum(axis=0)[steps[:, 0]] - times
    branches = np.flatnonzero(np.minimum(times, otherwise) >= _FEWEST_EVENTS)
    names = _names("branch", [pairs[i] for i in branches], "{} → {}")
    yield names, taken[:, branches], leaving[:, steps[branches, 0]]


def _names(kind: str, chunks: list[tuple[Symbol, ...]], pattern: str) -> pd.DataFrame:
    patterns = column_of([pattern.format(*chunk) for chunk in chunks])
    return pd.DataFrame({"kind": kind, "chunk": column_of(chunks), "pattern": patterns})


def _bits(songs: dict[Any, Sequences], learn: Learner, seed: int) -> pd.DataFrame:
    """A random fifth of each group's songs is held out. Every model learns from equally many
    symbols, as it would otherwise predict the larger group better."""
    rng, parts = np.random.default_rng(seed), {}
    for level, own in songs.items():
        drawn, held = [own[i] for i in rng.permutation(len(own))], max(len(own) // 5, 2)
        parts[level] = Timeline.of(drawn[held:]), drawn[:held]
    size = min(train.lengths.sum() for train, _ in parts.values())
    alphabet = Timeline.of([song for own in songs.values() for song in own]).alphabet.symbols
    models, rows = [], []
    for level, (train, test) in parts.items():
        start = train.where(np.cumsum(train.text != END) <= size)
        models.append(learn([song for song in start.decoded() if song], alphabet))
        (bits, low, high), (reference_bits, _, _) = (
            ratio_of_sums([np.sum(model.surprisal(song)) for song in test], list(map(len, test)))
            for model in (models[-1], models[0])
        )
        rows.append((level, len(songs[level]), bits, low, high, reference_bits))
    return pd.DataFrame(
        rows, columns=["group", "sequences", "bits", "low", "high", "reference_bits"]
    )
