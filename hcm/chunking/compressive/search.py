"""The search for the lexicon with the shortest description: propose, refit, accept."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from hcm.chunking.chunk_model import inventory_of
from hcm.chunking.compressive.batch_search import Batches, pruned
from hcm.chunking.compressive.description import TOLERANCE, Description
from hcm.chunking.compressive.exclusive import affordable
from hcm.chunking.compressive.local_search import Deletions, ExclusiveChanges, SingleChanges
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.rational.model import RationalHCM
from hcm.core.alphabet import Corpus

Report = Callable[[Description], None]
Described = TypeVar("Described", bound=Description)
Proposal = TypeVar("Proposal")

_FIRST_JOINS = 1000  # the most that the rational learner makes for a start
_SMALL_LEXICON = 60  # longer chunks up to which changes are tried one at a time
_FEW_SYMBOLS, _FALSE_CHUNKS = 16, 400  # with so few, a handful of true chunks can look like so many


class Changes(Protocol[Described, Proposal]):
    """One way to change a lexicon. It runs out of proposals when its work no longer pays."""

    def propose(self, current: Described) -> Iterator[Proposal]: ...

    def refit(self, proposal: Proposal) -> Described: ...


def descend(current: Described, changes: Changes[Described, Proposal], report: Report) -> Described:
    """Accept the first change that shortens the description, until none does."""
    while True:
        for proposal in changes.propose(current):
            changed = changes.refit(proposal)
            if changed.nats < current.nats - TOLERANCE:
                current = changed
                report(current)
                break
        else:
            return current


def search(corpus: Corpus, max_length: int, exclusive: bool, report: Report) -> Description:
    """Descend by many changes at once; then, if the lexicon is small, by one at a time."""
    atoms = len(corpus.alphabet)
    best = descend(_rational(corpus, max_length), Batches(max_length), report)
    longer = len(best.lexicon) - atoms
    starts = [best] if longer <= _SMALL_LEXICON else []
    if 0 < longer <= (_FALSE_CHUNKS if atoms <= _FEW_SYMBOLS else 2 * _SMALL_LEXICON):
        starts.append(_unchunked(corpus))  # joins by frequency can all be off by one symbol
    for start in starts:
        start.converge()
        best = _shorter(best, descend(start, SingleChanges(max_length), report))
    if exclusive and atoms < len(best.lexicon) <= _SMALL_LEXICON and affordable(best):
        changes = ExclusiveChanges(max_length)
        best = _shorter(best, descend(changes.start(best), changes, report))
    return best


def supported(described: Description) -> Description:
    """Delete the chunks that do not pay in its text, and add none.

    The estimates of `pruned` can be wrong about a chunk, which matters where there are few.
    """
    if len(described.lexicon) - described.lexicon.atoms > _SMALL_LEXICON:
        return pruned(described)
    described.converge()
    return descend(described, Deletions(), lambda _: None)


def _rational(corpus: Corpus, max_length: int) -> Description:
    """The chunks of the paper's learner, under a corrected test."""
    most = len(corpus.alphabet) + _FIRST_JOINS
    learner = RationalHCM(correction="bonferroni", max_chunks=most, max_length=max_length)
    inventory = inventory_of(learner.fit(corpus))
    described = Description(corpus.text, inventory.lexicon, inventory.counts + 1.0)
    described.reestimate()
    return described


def _unchunked(corpus: Corpus) -> Description:
    lexicon = Lexicon(len(corpus.alphabet))
    return Description(corpus.text, lexicon, lexicon.count(corpus.text) + 1.0)


def _shorter(first: Description, second: Description) -> Description:
    return second if second.nats < first.nats else first
