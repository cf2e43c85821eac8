"""A reader for each format in the catalogue. The files are pinned, so nothing is guessed."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from pathlib import Path

from hcm.core.alphabet import Symbol
from hcm.data.catalogue.entry import Recordings

_MOVE = re.compile(r"O-O(?:-O)?[+#]?|[KQRBN]?[a-h]?[1-8]?x?[a-h][1-8](?:=[QRBN])?[+#]?")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(_text(path).splitlines(), delimiter=delimiter))


def _numbered(kind: str, sequences: Iterable[Sequence[Symbol]]) -> Recordings:
    return {f"{kind} {number}": seq for number, seq in enumerate(sequences, 1)}


def characters(path: Path) -> Recordings:
    return {path.name: _text(path)}


def novel(path: Path) -> Recordings:
    """Moby Dick from its first line to its last, with single spaces in place of the layout."""
    text = _text(path)
    story = text[text.index("Call me Ishmael") : text.index("End of Project Gutenberg's")]
    return {"Moby Dick": " ".join(story.split())}


def distinct_songs(path: Path) -> Recordings:
    """A song a line. The file's last fifth copies earlier songs, so each is taken once."""
    return _numbered("song", dict.fromkeys(_text(path).split()))


def unspaced_lines(path: Path) -> Recordings:
    lines = ("".join(line.split()) for line in _text(path).splitlines())
    return _numbered("utterance", filter(None, lines))


def treebank_sentences(path: Path) -> Recordings:
    return _numbered("sentence", re.findall(r"^# text = (.+)$", _text(path), re.MULTILINE))


def whale_songs(path: Path) -> dict[str, list[tuple[str, ...]]]:
    """A phrase a line: population, recording, theme and phrase, and then its units."""
    recordings = defaultdict(list)
    for line in filter(str.strip, _text(path).splitlines()):
        _, recording, _, _, *units = (field.strip() for field in line.split(","))
        recordings[recording].append(tuple(units))
    return recordings


def whale_recordings(path: Path) -> Recordings:
    return {name: list(chain(*phrases)) for name, phrases in whale_songs(path).items()}


def mouse_bouts(path: Path) -> Recordings:
    """A label a frame, of which a run counts once. Only the first and last frames lack one."""
    labels = (row["kmeans.25"] for row in _rows(path, ";"))
    return {path.name: [int(label) for label, _ in groupby(labels) if label != "NA"]}


def abc_tunes(path: Path) -> Recordings:
    """`X:` starts a tune. Comments, and fields such as `T:` and `K:`, are left out."""
    tunes = re.split(r"^X:.*\n", _text(path), flags=re.MULTILINE)[1:]
    music = (re.sub(r"^(%|[A-Z]:).*\n", "", tune, flags=re.MULTILINE).strip() for tune in tunes)
    return _numbered("tune", music)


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
