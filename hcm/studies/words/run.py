"""Unsupervised word segmentation: put back the spaces that were taken out of a text."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hcm.bench.job import Job, Task
from hcm.core.errors import InputError, check_choice, check_int
from hcm.data.catalogue import corpora
from hcm.data.catalogue.public import fetch
from hcm.data.files.text import read_text

Segmented = list[list[str]]  # the words of each utterance

_CORPORA: dict[str, tuple[str, Callable[[Path], Segmented]]] = {
    "brent": (corpora.BRENT, corpora.spaced_lines),
    "moby_dick": (corpora.MOBY_DICK, lambda path: corpora.clauses(read_text(path))),
}
_EXAMPLES, _EXAMPLE_WORDS = 8, 14


def _items(utterances: Segmented) -> dict[str, set[Any]]:
    """An utterance's own start and end are given, so they are no boundaries to be found."""
    items: dict[str, set[Any]] = {"token": set(), "boundary": set()}
    for number, words in enumerate(utterances):
        cuts = [0, *accumulate(map(len, words))]
        items["token"].update((number, *span) for span in pairwise(cuts))
        items["boundary"].update((number, cut) for cut in cuts[1:-1])
    return items | {"lexicon": set(chain.from_iterable(utterances))}


def score_words(found: Segmented, true: Segmented) -> dict[str, float]:
    """Precision, recall and F of tokens, boundaries and the lexicon, as Brent (1999) has them."""
    scores, wanted = {}, _items(true)
    for level, items in _items(found).items():
        hits = len(items & wanted[level])
        scores[f"{level}_precision"] = hits / max(len(items), 1)
        scores[f"{level}_recall"] = hits / max(len(wanted[level]), 1)
        scores[f"{level}_f"] = 2 * hits / max(len(items) + len(wanted[level]), 1)
    return scores


def cut_at_random(true: Segmented, rng: np.random.Generator) -> Segmented:
    """Cut each place with the same chance, which gives the true number of words on average."""
    texts = ["".join(words) for words in true]
    chance = (sum(map(len, true)) - len(true)) / max(sum(map(len, texts)) - len(true), 1)
    cuts = (np.flatnonzero(rng.random(len(text) - 1) < chance) + 1 for text in texts)
    return [
        [text[start:stop] for start, stop in pairwise([0, *inner, len(text)])]
        for text, inner in zip(texts, cuts, strict=True)
    ]


class Words:
    """Learns from the whole text without its spaces, and is scored on it, as is the custom.

    The options are the keys of conf/study/words.yaml.
    """

    name, protocol = "words", 1
    not_settings = ("study.corpora",)

    def __init__(self, *, corpora: Sequence[str], utterances: int | None) -> None:
        names = corpora if isinstance(corpora, list) and corpora else [corpora]
        self.corpora = [check_choice("study.corpora", name, _CORPORA) for name in names]
        whole = utterances is None
        self.utterances = None if whole else check_int("study.utterances", utterances, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        if job.data is not None:
            reading = getattr(job.data, "reading", None)
            if reading is None or "characters" in reading.kinds:
                raise InputError(
                    "study=words needs a text with spaces between its words: use data=file, and "
                    "add data.unit=tokens if most of its lines hold one word"
                )
            words = [[str(word) for word in line] for line in reading.sequences]
            yield Task({"corpus": "file"}, partial(self._run, job, lambda: words), reading.inputs)
            return
        for name in self.corpora:  # their hashes are pinned, so they need no fingerprints
            path, read = fetch(_CORPORA[name][0]), _CORPORA[name][1]
            yield Task({"corpus": name}, partial(self._run, job, partial(read, path)))

    def _run(self, job: Job, read: Callable[[], Segmented], key: str) -> dict[str, Any]:
        model, true = job.new_model("words"), read()[: self.utterances]
        job.require(model, "parse")
        texts = ["".join(words) for words in true]
        seconds = job.fit(model, [list(text) for text in texts])["fit_cpu_seconds"]
        readings = {"parse": lambda text: [chunk.symbols for chunk in model.parse(text)]}
        if hasattr(model, "segment"):
            readings = {"segment": model.segment, **readings}
        rows = []
        shown = slice(len(true) // 2, len(true) // 2 + _EXAMPLES)
        examples = {"true": [words[:_EXAMPLE_WORDS] for words in true[shown]]}
        for units, cut in readings.items():
            found = [["".join(unit) for unit in cut(text)] for text in texts]
            rows.append({"units": units, **score_words(found, true), "fit_cpu_seconds": seconds})
            examples[units] = [words[:_EXAMPLE_WORDS] for words in found[shown]]
        guessed = cut_at_random(true, np.random.default_rng(job.stream("random words")))
        return {
            "rows": rows,
            "random": score_words(guessed, true),
            "examples": examples,
            "size": {
                "utterances": len(true),
                "words": sum(map(len, true)),
                "symbols": sum(map(len, texts)),
            },
        }
