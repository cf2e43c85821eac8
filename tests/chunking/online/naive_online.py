"""The online learner with dictionaries, and with every count decayed at every chunk."""

import math
from collections import Counter

from scipy.stats import chi2


class NaiveOnline:
    def __init__(self, size, settings):
        self.size, self.settings = size, settings
        self.critical = chi2.isf(settings.alpha, 1)
        self.counts, self.pairs, self.sightings = {}, {}, Counter()
        self.pending, self.previous, self.since_sweep = (), None, 0
        for chunk in map(tuple, settings.initial_chunks or []):
            for atom in chunk:
                self.counts.setdefault((atom,), 0.0)
            self.counts[chunk] = self.counts.get(chunk, 0.0) + settings.min_count + 1

    def observe(self, seq):
        bits = []
        for symbol in seq:
            bits.append(-math.log2(self.probability(symbol)))
            self.pending += (symbol,)
            self.parse(final=False)
        return bits

    def end_sequence(self):
        self.parse(final=True)
        self.previous = None

    def mass(self, prefix):
        return sum(n for chunk, n in self.counts.items() if chunk[: len(prefix)] == prefix)

    def starts(self, before, symbol):
        overall = (self.mass((symbol,)) + 0.5) / (self.mass(()) + 0.5 * self.size)
        if not self.settings.context:
            return overall
        after = [(right[0], n) for (left, right), n in self.pairs.items() if left == before]
        seen = sum(n for first, n in after if first == symbol)
        return (seen + 2 * overall) / (sum(n for _, n in after) + 2)

    def longest(self):
        ends = range(1, len(self.pending) + 1)
        return max((self.pending[:i] for i in ends if self.pending[:i] in self.counts), key=len)

    def probability(self, symbol):
        prefix = self.pending
        if not prefix:
            return self.starts(self.previous, symbol)
        chunk = self.longest()
        singles = math.prod(self.starts(None, each) for each in prefix[len(chunk) :])
        ends = self.counts[chunk] * singles + 0.1
        onward = sum(self.mass((*prefix, each)) for each in range(self.size))
        return (self.mass((*prefix, symbol)) + ends * self.starts(prefix, symbol)) / (onward + ends)

    def parse(self, final):
        while prefix := self.pending:
            self.counts.setdefault(prefix[:1], 0.0)
            if not final and any(c != prefix and c[: len(prefix)] == prefix for c in self.counts):
                return
            chunk = self.longest()
            self.pending = prefix[len(chunk) :]
            self.take(chunk)
            self.since_sweep += 1
            nodes = len({c[:i] for c in self.counts for i in range(len(c) + 1)})
            if self.since_sweep * (1 - self.settings.decay) >= 1 and self.since_sweep * 4 >= nodes:
                self.forget()

    def take(self, right):
        settings = self.settings
        for table in (self.counts, self.pairs):
            for key in table:
                table[key] *= settings.decay
        self.counts[right] += 1
        left, self.previous = self.previous, right
        if left is None:
            return
        pair = left, right
        self.pairs[pair] = self.pairs.get(pair, 0.0) + 1
        self.sightings[pair] += 1
        if (
            self.dependent(pair)
            and self.sightings[pair] > settings.min_count
            and len(left + right) <= settings.max_length
            and settings.empty not in (left[-1], right[-1])
        ):
            moved, self.pairs[pair], self.sightings[pair] = self.pairs[pair], 0.0, 0
            self.previous = left + right
            self.counts[left + right] = self.counts.get(left + right, 0.0) + moved
            for parent in pair:
                self.counts[parent] = max(self.counts[parent] - moved, 0.0)

    def dependent(self, pair):
        table = Counter()
        for (left, right), n in self.pairs.items():
            table[left == pair[0], right == pair[1]] += n
        a, b, c, d = table[1, 1], table[1, 0], table[0, 1], table[0, 0]
        excess, margins = a * d - b * c, (a + b) * (c + d) * (a + c) * (b + d)
        return excess > 0 and (a + b + c + d) * excess**2 / margins > self.critical

    def forget(self):
        least = self.settings.forget_below
        self.counts = {c: n for c, n in self.counts.items() if len(c) == 1 or n >= least}
        self.pairs = {
            pair: n
            for pair, n in self.pairs.items()
            if n >= least and all(chunk in self.counts for chunk in pair)
        }
        self.sightings = Counter({pair: self.sightings[pair] for pair in self.pairs})
        self.previous = self.previous if self.previous in self.counts else None
        self.since_sweep = 0
