"""The readers that the files in `sets/` name. The data are pinned, so nothing is guessed.

A reader takes the paths of a data set's files, in the order of their pins.
"""

import csv
import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from hcm.core.alphabet import Symbol

Recordings = Mapping[str, Sequence[Symbol]]  # by name, in the order in which they are split
# The units of each sequence, such as words. A unit is a tuple of symbols, or a string of them.
Segmented = Sequence[Sequence[Sequence[Symbol]]]
Types = Sequence[Sequence[str | None]]  # what each of those units is an instance of, if known

_MOVE = re.compile(r"O-O(?:-O)?[+#]?|[KQRBN]?[a-h]?[1-8]?x?[a-h][1-8](?:=[QRBN])?[+#]?")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(_text(path).splitlines(), delimiter=delimiter))


def _numbered(kind: str, sequences: Iterable[Sequence[Symbol]]) -> Recordings:
    return {f"{kind} {number}": seq for number, seq in enumerate(sequences, 1)}


def _joined(kind: str, sequences: Segmented) -> Recordings:
    return _numbered(kind, (list(chain(*units)) for units in sequences))


# Text and speech


def characters(path: Path) -> Recordings:
    return {path.name: _text(path)}


def novel(path: Path) -> Recordings:
    """Moby Dick from its first line to its last, with single spaces in place of the layout."""
    text = _text(path)
    story = text[text.index("Call me Ishmael") : text.index("End of Project Gutenberg's")]
    return {"Moby Dick": " ".join(story.split())}


def clauses(prose: str) -> list[list[str]]:
    """The words of each stretch between . , ; : ! and ?, in the letters a to z alone."""
    letters = re.sub(r"[^a-z\s.,;:!?]", "", prose.lower().replace("--", " "))
    return [words for clause in re.split(r"[.,;:!?]", letters) if (words := clause.split())]


def prose_clauses(path: Path) -> Segmented:
    return clauses(_text(path))


def spaced_lines(path: Path) -> list[list[str]]:
    """The words of each line that has any."""
    return [words for line in _text(path).splitlines() if (words := line.split())]


def unspaced_lines(path: Path) -> Recordings:
    return _numbered("utterance", map("".join, spaced_lines(path)))


def spoken_words(path: Path) -> Segmented:
    """An utterance a line. Spaces part the phones, and || ends a word."""
    lines = (line.split("||") for line in _text(path).splitlines())
    return [[tuple(word.split()) for word in words if word.strip()] for words in lines]


def spoken_phones(path: Path) -> Recordings:
    return _joined("utterance", spoken_words(path))


def spoken_word_types(path: Path, dictionary_forms: Path) -> Types:
    """The words of the same line in the second file, where it has as many."""
    lines = zip(spoken_words(path), spaced_lines(dictionary_forms), strict=False)
    return [forms if len(forms) == len(said) else [None] * len(said) for said, forms in lines]


def treebank_sentences(path: Path) -> Recordings:
    return _numbered("sentence", re.findall(r"^# text = (.+)$", _text(path), re.MULTILINE))


def treebank_clauses(path: Path) -> Segmented:
    """The tokens of a CoNLL-U file as they are written, in lower case, cut at punctuation."""
    tokens: list[str | None] = []
    for sentence in _text(path).split("\n\n"):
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


# Animals


def distinct_songs(path: Path) -> Recordings:
    """A song a line. The file's last fifth copies earlier songs, so each is taken once."""
    return _numbered("song", dict.fromkeys(_text(path).split()))


def marked_songs(path: Path) -> Recordings:
    """One line, with a character a syllable, in which Y starts a song."""
    return _numbered("song", filter(None, _text(path).strip().split("Y")))


def _whale_songs(path: Path) -> dict[str, list[tuple[str, tuple[str, ...]]]]:
    """A phrase a line: population, recording, type of phrase and its name, and then its units."""
    recordings = defaultdict(list)
    for line in filter(str.strip, _text(path).splitlines()):
        _, recording, kind, _, *units = (field.strip() for field in line.split(","))
        recordings[recording].append((kind, tuple(units)))
    return recordings


def whale_recordings(path: Path) -> Recordings:
    songs = _whale_songs(path).items()
    return {name: [unit for _, units in song for unit in units] for name, song in songs}


def whale_phrases(path: Path) -> Segmented:
    return [[units for _, units in song] for song in _whale_songs(path).values()]


def whale_phrase_types(path: Path) -> Types:
    return [[kind for kind, _ in song] for song in _whale_songs(path).values()]


def mouse_bouts(*paths: Path) -> Recordings:
    """A label a frame, of which a run counts once. Only the first and last frames lack one."""
    mice = {path.name: groupby(row["kmeans.25"] for row in _rows(path, ";")) for path in paths}
    return {name: [int(label) for label, _ in runs if label != "NA"] for name, runs in mice.items()}


def swim_bouts(*paths: Path) -> Recordings:
    """Each bout is labelled by the likeliest of BASS's Gaussians, as weighted for exploring."""
    from scipy.stats import multivariate_normal

    bouts, lengths, means, covariances, weights = map(np.load, paths)
    scores = [
        np.log(weight) + multivariate_normal.logpdf(bouts[: lengths.sum()], mean, covariance)
        for weight, mean, covariance in zip(weights[0], means, covariances, strict=True)
    ]
    runs = np.split(np.argmax(scores, axis=0), np.cumsum(lengths)[:-1])
    return _numbered("run", (run.tolist() for run in runs))


def bass_dictionary(path: Path) -> set[tuple[int, ...]]:
    """The motifs of two or more bouts in a log of BASS, from lines such as `0.0158 392 [4 3]`."""
    motifs = re.findall(r"^\d\.\d+ \d+ \[(\d(?:\s+\d)+)\]", _text(path), re.MULTILINE)
    return {tuple(map(int, motif.split())) for motif in motifs}


# Music


def melody_phrases(path: Path) -> Segmented:
    """MTCFeatures' JSON, a song a line. A note is its scale degree, with ' on a strong beat."""
    songs = []
    for line in gzip.decompress(path.read_bytes()).splitlines():
        notes = json.loads(line)["features"]
        phrases = defaultdict(list)
        for phrase, degree, strength in zip(
            notes["phrase_ix"], notes["scaledegree"], notes["beatstrength"], strict=True
        ):
            is_strong = strength is not None and strength >= 0.5  # a song in free metre has none
            phrases[phrase].append(f"{degree}'" if is_strong else str(degree))
        songs.append(list(map(tuple, phrases.values())))
    return songs


def melodies(path: Path) -> Recordings:
    return _joined("song", melody_phrases(path))


def abc_tunes(path: Path) -> Recordings:
    """`X:` starts a tune. Comments, and fields such as `T:` and `K:`, are left out."""
    tunes = re.split(r"^X:.*\n", _text(path), flags=re.MULTILINE)[1:]
    music = (re.sub(r"^(%|[A-Z]:).*\n", "", tune, flags=re.MULTILINE).strip() for tune in tunes)
    return _numbered("tune", music)


# Games, molecules and people


def pgn_games(path: Path) -> Recordings:
    """The moves that were played, without {comments}, [tags] and (variations), which nest."""
    games = []
    for game in re.sub(r"\{[^}]*\}", " ", _text(path)).split("[Event ")[1:]:
        moves, variations = game.rpartition('"]')[2], 1
        while variations:
            moves, variations = re.subn(r"\([^()]*\)", " ", moves)
        games.append(_MOVE.findall(moves))
    return _numbered("game", filter(None, games))


def fasta_records(path: Path) -> Recordings:
    records = (record.partition("\n") for record in f"\n{_text(path)}".split("\n>")[1:])
    return {header.split()[0]: "".join(letters.split()) for header, _, letters in records}


def cases(path: Path) -> Recordings:
    found: dict[str, list[int]] = defaultdict(list)
    for row in _rows(path):
        found[f"case {row['CaseID']}"].append(int(row["ActivityID"]))
    return found


def monthly_states(path: Path) -> Recordings:
    """A person a row, with a column a month from `Jul.93` to the last."""
    rows = _rows(path)
    columns = list(rows[0])
    months = columns[columns.index("Jul.93") :]
    return {f"person {row['id']}": [row[month] for month in months] for row in rows}
