"""The peak memory of a process that fits `NGram` on 500,000 bases, and scores some.

The catalogue's contig has 391,023, so its start comes again. That makes `fit` choose order 32,
which is the costly case. Run twice, as compiling takes memory: python benchmarks/ngram_memory.py
"""

from one_process import peak_megabytes

import baselines
from hcm.data.catalogue.public import fetch

if __name__ == "__main__":
    lines = fetch("dna/1390.SAMEA104415756.OFHT01000022.fna").read_text().splitlines()
    bases = ("".join(lines[1:]) * 2)[:500_000]
    model = baselines.NGram().fit(bases)
    model.surprisal(bases[:50_000])
    print(f"order {model.chosen_order}, {model.n_parameters:,} n-grams: {peak_megabytes():.0f} MB")
