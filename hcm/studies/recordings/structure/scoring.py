"""How well the occurrences that a model found match the true ones."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Sized
from itertools import accumulate, pairwise
from typing import TypedDict

from hcm.data.source import KnownSpan

RECOVERED_F = 0.7  # the loose F between one chunk and one true type, from which that is recovered

Spans = Sequence[KnownSpan]  # a found span has its chunk in the place of the type


class Recovery(TypedDict):
    span_f: float
    loose_f: float
    recovered: int  # true types that one chunk stands for
    surplus: int  # chunks in the parse, beyond one for each recovered type


def spans_of_units(
    units: Sequence[Sequence[Sized]], labels: Sequence[Sequence[Hashable]] | None
) -> list[KnownSpan]:
    """Where the units of each sequence lie, if they follow each other without a gap."""
    return [
        (sequence, start, stop, labels[sequence][nth] if labels else None)
        for sequence, own in enumerate(units)
        for nth, (start, stop) in enumerate(pairwise([0, *accumulate(map(len, own))]))
    ]


def span_f(found: Spans, true: Spans) -> float:
    """The F score of the occurrences that have both ends right, whatever their chunk."""
    return _f(len({span[:3] for span in found} & {span[:3] for span in true}), found, true)


def score_spans(found: Spans, true: Spans) -> Recovery:
    """Compare lists of (sequence, start, stop, label). `found` leaves the background out.

    A true span whose label is None counts in the F scores, but is no type to recover.
    """
    matches = Counter(_loose_matches(found, true))
    uses, instances = Counter(span[3] for span in found), Counter(span[3] for span in true)
    recovered = {
        kind
        for (chunk, kind), hits in matches.items()
        if kind is not None and 2 * hits >= RECOVERED_F * (uses[chunk] + instances[kind])
    }
    return {
        "span_f": span_f(found, true),
        "loose_f": _f(matches.total(), found, true),
        "recovered": len(recovered),
        "surplus": len(uses) - len(recovered),
    }


def _f(hits: int, found: Spans, true: Spans) -> float:
    return 2 * hits / max(len(found) + len(true), 1)


def _loose_matches(found: Spans, true: Spans) -> Iterator[tuple[Hashable, Hashable]]:
    """The labels of each found and true span that share more than half of their union, one to one.

    Such a true span holds the middle of the found one, so no other place need be looked at.
    """
    covering = defaultdict(list)
    for number, (sequence, start, stop, _) in enumerate(true):
        for position in range(start, stop):
            covering[sequence, position].append(number)
    taken = set()
    for sequence, start, stop, chunk in found:
        for number in covering.get((sequence, (start + stop) // 2), ()):
            _, true_start, true_stop, kind = true[number]
            shared = min(stop, true_stop) - max(start, true_start)
            union = max(stop, true_stop) - min(start, true_start)
            if 2 * shared > union and number not in taken:
                taken.add(number)
                yield chunk, kind
                break
