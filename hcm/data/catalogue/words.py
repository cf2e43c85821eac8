"""The public corpora in which the true words are marked."""

from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from hcm.core.alphabet import Symbol
from hcm.data.catalogue.corpora import BRENT, MOBY_DICK, clauses, spaced_lines
from hcm.data.catalogue.formats import whale_phrases

# The words of each utterance. A word is a string of one-character symbols, or a tuple of symbols.
Segmented = Sequence[Sequence[Sequence[Symbol]]]


class WordCorpus(NamedTuple):
    title: str
    file: str  # as `fetch` takes it
    read: Callable[[Path], Segmented]


def prose_clauses(path: Path) -> Segmented:
    return clauses(path.read_text(encoding="utf-8"))


def treebank_clauses(path: Path) -> Segmented:
    """The tokens of a CoNLL-U file as they are written, in lower case, cut at punctuation."""
    tokens: list[str | None] = []
    for sentence in path.read_text(encoding="utf-8").split("\n\n"):
        covered = 0  # a line such as "12-13" gives the written form of the two lines after it
        for line in sentence.splitlines():
            if line.startswith("#"):
                continue
            number, form, _, kind = line.split("\t")[:4]
            if "." not in number and int(number.partition("-")[0]) > covered:
                covered = int(number.rpartition("-")[2])
                # Python would give the Turkish İ a second, combining character.
                word = form.replace("İ", "i").replace(" ", "").lower()
                tokens.append(None if kind == "PUNCT" else word)
        tokens.append(None)
    return [list(filter(None, words)) for are_words, words in groupby(tokens, bool) if are_words]


WORD_CORPORA = {
    "brent": WordCorpus("Brent", BRENT, spaced_lines),
    "moby_dick": WordCorpus("Moby Dick", MOBY_DICK, prose_clauses),
    "sesotho": WordCorpus("Sesotho words", "sesotho/sesotho-word-gold.txt", spaced_lines),
    "sesotho_morphemes": WordCorpus(
        "Sesotho morphemes", "sesotho/sesotho-morph-gold.txt", spaced_lines
    ),
    "turkish": WordCorpus("Turkish", "ud/tr_pud-ud-test.conllu", treebank_clauses),
    "chinese": WordCorpus("Chinese", "ud/zh_pud-ud-test.conllu", treebank_clauses),
    "mboshi": WordCorpus("Mboshi", "mboshi/gold.txt", spaced_lines),
    "finnish": WordCorpus("Finnish", "ud/fi_pud-ud-test.conllu", treebank_clauses),
    "humpback": WordCorpus("Humpback phrases", "humpback/phrases.txt", whale_phrases),
}
