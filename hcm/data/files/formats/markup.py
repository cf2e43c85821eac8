"""Formats in XML: ELAN's annotations and XES event logs. XML entities are never expanded."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from hcm.core.errors import InputError
from hcm.data.files.events import Annotation, Events
from hcm.data.files.formats import OF_TIMES, register
from hcm.data.files.formats.annotations import tier_events
from hcm.data.files.formats.table import read_table
from hcm.data.files.options import Options
from hcm.data.files.text import EmptyFileError, File

_CASE, _TIME = "case:concept:name", "time:timestamp"


def _elements(file: File) -> Iterator[Element]:
    """Each as it closes."""
    try:
        for _, element in iterparse(io.BytesIO(file.content)):
            element.tag = element.tag.rpartition("}")[2]
            yield element
    except DefusedXmlException as error:
        raise InputError(f"{file} declares XML entities, which are not expanded") from error
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file} is not valid XML: {error}") from error


@register(
    "eaf",
    suffixes=[".eaf"],
    options=["tier"],
    looks_like=lambda file: "<ANNOTATION_DOCUMENT" in file.start,
)
def read_eaf(file: File, options: Options) -> list[Events]:
    from pympi import Eaf

    for element in _elements(file):  # pympi would expand entities
        element.clear()
    try:
        with (
            tempfile.TemporaryDirectory() as folder
        ):  # it reads only files, and none that is packed
            (path := Path(folder) / "annotations.eaf").write_bytes(file.content)
            document = Eaf(path, suppress_version_warning=True)
        tiers = [(name, list(_tier(document, name))) for name in document.get_tier_names()]
    except Exception as error:  # pympi raises many kinds for a part that is lacking
        raise InputError(f"{file} is damaged, or not an ELAN file") from error
    return tier_events(file, tiers, options)


def _tier(document: Any, name: str) -> Iterator[Annotation]:
    """An annotation without times of its own has those of the one that it refers to."""
    slots = pd.Series(document.timeslots, dtype=float).interpolate(limit_direction="both") / 1000
    aligned, referring = document.tiers[name][:2]
    labels = {key: own[2] for key, own in aligned.items()} | {k: r[1] for k, r in referring.items()}
    for key, label in labels.items():
        for _ in document.tiers:  # a chain of references has each tier once at most
            aligned, referring = document.tiers[document.annotations[key]][:2]
            key = referring[key][0] if key in referring else key
        yield slots[aligned[key][0]], slots[aligned[key][1]], label.strip()


@register(
    "xes",
    suffixes=[".xes"],
    options=["column", "group", "where", *OF_TIMES],
    looks_like=lambda file: "xes.version" in file.start,
)
def read_xes(file: File, options: Options) -> list[Events]:
    """A trace is a sequence. Attributes are columns, and those of a trace start with "case:"."""
    rows: list[dict[str, str]] = []
    seen = Counter[str]()
    for element in _elements(file):
        if element.tag == "trace":
            case = {f"case:{key}": value for key, value in _attributes(element).items()}
            seen[name := case.get(_CASE) or "trace"] += 1
            case[_CASE] = name if seen[name] == 1 else f"{name} ({seen[name]})"
            rows += [case | _attributes(event) for event in element.findall("event")]
            element.clear()
    if not rows:
        raise EmptyFileError(f"{file} has no XES traces with events")
    frame = pd.DataFrame(rows, dtype=object)
    timed = _TIME in frame and np.all(frame[_TIME].notna())
    defaults = replace(
        options,
        format="table",
        unit="whole",
        column=options.column or "concept:name",
        group=options.group or _CASE,
        time=options.time or (_TIME if timed else None),
        order="rows" if not (timed or options.time) else options.order,
        missing=options.missing or [],
    )
    events = read_table(replace(file, frame=frame), defaults)
    return [replace(each, in_fields=False) for each in events]


def _attributes(element: Element) -> dict[str, str]:
    return {each.attrib["key"]: each.get("value", "") for each in element if "key" in each.attrib}
