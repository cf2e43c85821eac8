"""A parse as label files, to lay over the recordings in Audacity, Praat or Raven."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.repertoire import check_has_chunks
from hcm.analysis.tables import parse_table
from hcm.analysis.timeline import Timeline
from hcm.core.errors import InputError, check_choice
from hcm.core.storage import StrPath, replacing

_SHORTEST = 0.001  # seconds that an event without a duration gets, where a format needs one
_HIGHEST = 22_050.0  # Hz, up to which a Raven selection reaches


def write_annotations(
    model: Any, data: Any, folder: StrPath, format: str = "audacity"
) -> list[Path]:
    """Write the parse of each recording to a file in `folder`, and return their paths.

    `format` is "audacity", "textgrid" or "raven". A label is a chunk's pattern, or a symbol that
    lies in no longer chunk. `mouse1.csv` gives `mouse1.chunks.txt`, and so on.
    """
    check_has_chunks(model)
    timeline, parse = Timeline.of(data), parse_table(model, data)
    recordings = np.array(recordings_of(timeline), dtype=object)[parse["sequence"]]
    files = annotation_files(parse.assign(recording=recordings, label=parse["pattern"]), format)
    paths = [Path(folder).expanduser() / name for name in files]
    sources = {Path(source).resolve() for source in timeline.sources if source}
    if taken := next((path for path in paths if path.resolve() in sources), None):
        raise InputError(f"{taken} is one of the recordings: choose another folder")
    if timeline.time_unit != "seconds":
        warnings.warn(
            f"the times are {timeline.time_unit}, which other programs will take for seconds: "
            "give hcm.read the option fps or time",
            stacklevel=2,
        )
    for path, content in zip(paths, files.values(), strict=True):
        try:
            with replacing(path) as scratch:
                scratch.write_bytes(content)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
    return paths


def recordings_of(timeline: Timeline) -> list[str]:
    """For each sequence, its recording; or its own name where each starts the clock anew, as the
    lines of a text file do."""
    table = pd.DataFrame(
        {"recording": timeline.recordings, "start": timeline.starts[timeline.firsts]}
    )
    table = table[timeline.lengths > 0]
    restarted = set(table["recording"][table.groupby("recording")["start"].diff() <= 0])
    pairs = zip(timeline.names, timeline.recordings, strict=True)
    return [name if recording in restarted else recording for name, recording in pairs]


def annotation_files(spans: pd.DataFrame, format: str) -> dict[str, bytes]:
    """The name and content of a file for each `recording`, from its `start, end, label`."""
    suffix, write = _FORMATS[check_choice("format", format, _FORMATS)]
    files, used = {}, set()
    for recording, own in spans.groupby("recording", sort=False):
        plain = re.sub(r"(\.not)?\.[A-Za-z]{3,8}(?= |$)", "", str(recording), count=1)
        name = stem = re.sub(r"[^\w.-]+", "_", plain).strip("._")[:100] or "recording"
        number = 1
        while name.casefold() in used:  # some file systems ignore case
            name = f"{stem}_{(number := number + 1)}"
        used.add(name.casefold())
        labels = [" ".join(str(label).split()) for label in own["label"]]
        starts, ends = own[["start", "end"]].to_numpy(dtype=float).round(6).T
        files[f"{name}.chunks{suffix}"] = write(starts, ends, labels).encode()
    return files


def _audacity(starts: np.ndarray, ends: np.ndarray, labels: list[str]) -> str:
    rows = zip(starts, ends, labels, strict=True)
    return "".join(f"{start:.6f}\t{end:.6f}\t{label}\n" for start, end, label in rows)


def _raven(starts: np.ndarray, ends: np.ndarray, labels: list[str]) -> str:
    table = {
        "Selection": np.arange(1, len(labels) + 1),
        "View": "Spectrogram 1",
        "Channel": 1,
        "Begin Time (s)": starts,
        "End Time (s)": np.where(ends > starts, ends, starts + _SHORTEST),
        "Low Freq (Hz)": 0.0,
        "High Freq (Hz)": _HIGHEST,
        "Annotation": labels,
    }
    return pd.DataFrame(table).to_csv(
        sep="\t", index=False, float_format="%.6f", lineterminator="\n"
    )


def _textgrid(starts: np.ndarray, ends: np.ndarray, labels: list[str]) -> str:
    """One tier, in Praat's long form. Its intervals must follow each other without a gap or an
    overlap. So a pause is one without a label, and a chunk ends where the next one begins."""
    ends = np.where(ends > starts, ends, starts + _SHORTEST).round(6)
    ends = np.minimum(ends, np.append(starts[1:], np.inf))
    if (ends <= starts).any():
        raise InputError(
            f"two chunks begin at {starts[ends <= starts][0]:g}, which a TextGrid cannot hold: "
            "use the format audacity or raven"
        )
    intervals, reached = [], min(starts[0], 0)
    for start, end, label in zip(starts, ends, labels, strict=True):
        if start > reached:
            intervals.append((reached, start, ""))
        intervals.append((start, end, label.replace('"', '""')))
        reached = end
    first, last = f"xmin = {intervals[0][0]:.6f}", f"xmax = {reached:.6f}"
    tier = ['class = "IntervalTier"', 'name = "chunks"', first, last]
    tier.append(f"intervals: size = {len(intervals)}")
    for number, (start, end, label) in enumerate(intervals, start=1):
        tier += [f"intervals [{number}]:", f"    xmin = {start:.6f}", f"    xmax = {end:.6f}"]
        tier.append(f'    text = "{label}"')
    head = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", first, last]
    head += ["tiers? <exists>", "size = 1", "item []:", "    item [1]:"]
    return "".join(f"{line}\n" for line in [*head, *(" " * 8 + line for line in tier)])


_FORMATS = {
    "audacity": (".txt", _audacity),
    "textgrid": (".TextGrid", _textgrid),
    "raven": (".selections.txt", _raven),
}
