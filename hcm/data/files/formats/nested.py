"""JSON and JSON Lines: lists of symbols, wherever `key` finds them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, pairwise
from typing import Any

import pandas as pd

from hcm.core.alphabet import as_symbol
from hcm.core.errors import InputError, as_list
from hcm.data.files.ambiguity import check_cells
from hcm.data.files.events import Events
from hcm.data.files.formats import OF_TIMES, register
from hcm.data.files.formats.table import read_table
from hcm.data.files.options import Options
from hcm.data.files.remarks import warn
from hcm.data.files.text import File
from hcm.data.files.times import is_clock, is_start

Found = list[tuple[str, Any, dict[str, Any]]]  # the keys on the way, a value, and its record
_EVERY_KEY = "*"
_OPTIONS = ("key", "column", "group", "where", "unit", "token_separator", "encoding", *OF_TIMES)
_SPACE = re.compile(r"\s*")


def _parse(text: str) -> Any:
    """One JSON value, or a list of those that follow each other, as in JSON Lines."""
    values, decoder, text, at = [], json.JSONDecoder(), text.strip(), 0
    while at < len(text):
        value, end = decoder.raw_decode(text, at)
        values.append(value)
        at = _SPACE.match(text, end).end()  # type: ignore[union-attr]
    return values[0] if len(values) == 1 else values


def _is_json(file: File) -> bool:
    text = file.text
    if not re.match(r'[\s\[{]*[\[{]\s*["\d-]', text):  # brackets alone are a language to learn
        return False
    try:
        _parse(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def _find(node: Any, key: str, name: str = "") -> Found:
    """Each value under `key`, at any depth. "a.b" is b under a."""
    if isinstance(node, list):
        records = [item for item in node if isinstance(item, dict)]
        if any(key in record for record in records):
            return [(name, record.get(key), record) for record in records]
        return [found for item in filter(_is_nested, node) for found in _find(item, key, name)]
    if not isinstance(node, dict):
        return []
    if key in node:
        return [(name, node[key], node)]
    outer, _, inner = key.partition(".")
    if inner and outer in node:
        return _find(node[outer], inner, name)
    return [each for k, item in node.items() for each in _find(item, key, f"{name} {k}".strip())]


def _keys(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from node
    if _is_nested(node):
        for item in list(node.values() if isinstance(node, dict) else node)[:20]:
            yield from _keys(item)


def _choose_a_key(file: File, node: Any, why: str, otherwise: str = "") -> InputError:
    keys = list(dict.fromkeys(_keys(node)))[:20]
    return InputError(
        f"{file} {why}: set data.key= to one of {', '.join(map(repr, keys))}{otherwise}"
    )


def _sequences(file: File, node: Any, name: str, options: Options) -> Iterator[tuple[str, Any]]:
    """The name and the symbols of each sequence in `node`."""
    if isinstance(node, str):
        yield name, [node] if options.unit == "whole" else options.symbols_in(node)
    elif isinstance(node, dict):
        if len(node) > 1 and not (options.key == _EVERY_KEY or _are_alike(list(node.values()))):
            raise _choose_a_key(
                file, node, "holds several things", f", or to '{_EVERY_KEY}' for all"
            )
        for key, value in node.items():
            yield from _sequences(file, value, f"{name} {key}".strip(), options)
    elif not isinstance(node, list):
        yield name, [node]
    elif any(isinstance(item, dict) for item in node):
        raise _choose_a_key(file, node, "holds records")
    elif any(map(_is_nested, node)) or _are_lines(file, node, options):
        for number, item in enumerate(node, start=1):
            if item is not None and not isinstance(item, list | str):
                raise InputError(f"{file} mixes symbols such as {item!r} with lists of them")
            if isinstance(item, list) and any(map(_is_nested, item)):
                raise InputError(
                    f"{file} has lists three deep: data.key must lead to a list of symbols, or to "
                    "a list of such lists"
                )
            yield from _sequences(file, item, f"{name} {number}".strip(), options)
    else:
        yield name, node


def _are_alike(values: list[Any]) -> bool:
    """Whether all are lists of one depth that share symbols, as recordings do."""
    if not all(isinstance(value, list) for value in values):
        return False
    if len({_is_nested(value[0]) for value in values if value}) > 1:
        return False
    if any(len(value) > 2 and _rises(value) for value in values):  # times beside the labels
        return False
    flat = ([s for item in v for s in (item if isinstance(item, list) else [item])] for v in values)
    kinds = [set(map(str, symbols)) for symbols in flat if symbols]
    seen = Counter(symbol for own in kinds for symbol in own)
    return all(sum(seen[symbol] > 1 for symbol in own) >= len(own) / 2 for own in kinds)


def _rises(items: list[Any]) -> bool:
    numeric = all(isinstance(item, int | float) for item in items)
    return numeric and all(a < b for a, b in pairwise(items))


def _are_lines(file: File, items: list[Any], options: Options) -> bool:
    """Whether strings are each a sequence rather than each a symbol."""
    if not (items and all(isinstance(item, str) for item in items)) or options.unit == "whole":
        return False
    if options.unit == "characters" or options.token_separator is not None:
        return True
    if options.unit == "tokens":
        return any(" " in item for item in items)
    check_cells(list(dict.fromkeys(items)), len(items), file, may_be_short=True)
    return False


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _records(file: File, found: Found, key: str, options: Options) -> list[Events]:
    """Records that hold a symbol each are the rows of a table."""
    rows = [{name: _cell(value) for name, value in record.items()} for *_, record in found]
    table = replace(file, frame=pd.DataFrame(rows, dtype=object))
    column = options.column if len(as_list(options.column)) > 1 else key
    return read_table(table, replace(options, format="table", column=column, encoding=None))


@register("json", suffixes=[".json"], options=_OPTIONS, looks_like=_is_json)
@register("jsonl", suffixes=[".jsonl", ".ndjson"], options=_OPTIONS)
def read_json(file: File, options: Options) -> list[Events]:
    try:
        document = _parse(file.text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}") from error
    key = next(iter(as_list(options.column if options.key is None else options.key)), None)
    key = None if key == _EVERY_KEY else key
    found: Found = [("", document, {})] if key is None else _find(document, str(key))
    if not found:
        raise _choose_a_key(file, document, f"has no key {str(key)!r}")
    values = [value for _, value, _ in found]
    as_table = any(each is not None for each in (options.group, options.time, options.where))
    has_scalars = len(found) > 1 and not any(map(_is_nested, values))
    is_timed = has_scalars and any(is_start(name) or is_clock(name) for name in found[0][2])
    if (
        has_scalars
        and (as_table or is_timed or len(as_list(options.column)) > 1)
        and not _are_lines(file, values, options)
    ):
        inner = str(key) if str(key) in found[0][2] else str(key).rpartition(".")[2]
        return _records(file, found, inner, replace(options, unit="whole"))
    if options.where:
        found = _matching(found, options)
    if has_scalars and options.group is None:
        found = [("", [value for _, value, _ in found], {})]
    if options.time is not None:
        warn(file, "data.time was not used: it needs records that hold one symbol each")
    named = [
        each
        for number, (name, value, record) in enumerate(found, start=1)
        for each in _sequences(
            file, value, _group(file, record, options) or name or _number(number, found), options
        )
    ]
    return [_events(file, named)]


def _matching(found: Found, options: Options) -> Found:
    where, missing = options.row_filter, options.missing_in_fields
    for name in where.values:
        cells = pd.Series([_cell(record.get(name)) for *_, record in found], dtype=object)
        found = list(compress(found, where.matches(cells, name, missing)))
    return found


def _number(number: int, found: Found) -> str:
    return str(number) if len(found) > 1 else ""


def _group(file: File, record: dict[str, Any], options: Options) -> str:
    keys = list(map(str, as_list(options.group)))
    if lacking := [key for key in keys if key not in record]:
        raise InputError(f"{file}: data.group={lacking[0]} is no key beside that of the symbols")
    return " ".join(_cell(record[key]) for key in keys)


def _events(file: File, named: list[tuple[str, Any]]) -> Events:
    events = Events.of("JSON values", [each for _, each in named], [name for name, _ in named])
    try:
        return events.renamed(
            [None if s is None or s != s else as_symbol(s) for s in events.symbols]
        )
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
