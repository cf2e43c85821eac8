"""JSON and JSON Lines: lists of symbols, wherever `key` finds them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hcm.core.alphabet import as_symbol
from hcm.core.errors import InputError
from hcm.data.files.cells import as_list
from hcm.data.files.doubts import doubt
from hcm.data.files.events import Events
from hcm.data.files.formats.plain import tokens
from hcm.data.files.options import Options

Found = list[tuple[str, Any, dict[str, Any]]]  # the keys on the way, a value, and its record
_SPACE = re.compile(r"\s*")


def _parse(text: str) -> Any:
    """One JSON value, or a list of those that follow each other, as in JSON Lines."""
    values, decoder, text, at = [], json.JSONDecoder(), text.strip(), 0
    while at < len(text):
        value, end = decoder.raw_decode(text, at)
        values.append(value)
        at = _SPACE.match(text, end).end()  # type: ignore[union-attr]
    return values[0] if len(values) == 1 else values


def is_json(text: str) -> bool:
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


def _choose_a_key(path: Path, node: Any, why: str) -> InputError:
    keys = list(dict.fromkeys(_keys(node)))[:20]
    return InputError(f"{path} {why}: set data.key= to one of {', '.join(map(repr, keys))}")


def _sequences(path: Path, node: Any, name: str, options: Options) -> Iterator[tuple[str, Any]]:
    """The name and the symbols of each sequence in `node`."""
    if isinstance(node, str):
        spaced = options.unit == "auto" and len(node.split(None, 1)) > 1
        in_tokens = spaced or options.unit == "tokens" or options.token_separator is not None
        yield name, tokens(node, options.token_separator) if in_tokens else node
    elif isinstance(node, dict):
        if not (len(node) == 1 or all(isinstance(value, list) for value in node.values())):
            raise _choose_a_key(path, node, "holds several things")
        if len(node) > 1 and options.key is None:
            doubt(path, f"each of {', '.join(list(node)[:5])} was read; data.key chooses one")
        for key, value in node.items():
            yield from _sequences(path, value, f"{name} {key}".strip(), options)
    elif not isinstance(node, list):
        yield name, [node]
    elif any(isinstance(item, dict) for item in node):
        raise _choose_a_key(path, node, "holds records")
    elif any(map(_is_nested, node)) or _are_lines(path, node, options):
        for number, item in enumerate(node, start=1):
            if item is not None and not isinstance(item, list | str):
                raise InputError(f"{path} mixes symbols such as {item!r} with lists of them")
            if isinstance(item, list) and any(map(_is_nested, item)):
                raise InputError(
                    f"{path} has lists three deep: data.key must lead to a list of symbols, or to "
                    "a list of such lists"
                )
            yield from _sequences(path, item, f"{name} {number}".strip(), options)
    else:
        yield name, node


def _are_lines(path: Path, items: list[Any], options: Options) -> bool:
    """Whether strings are each a sequence rather than each a symbol, which would recur."""
    if not (items and all(isinstance(item, str) for item in items)):
        return False
    if options.unit == "characters" or options.token_separator is not None:
        return True
    if options.unit == "tokens":
        return any(" " in item for item in items)
    text = "".join(items)
    few_letters = len(set(text)) <= len(text) / 2
    if len(set(items)) <= 0.8 * len(items) or len(text) < 3 * len(items) or not few_letters:
        return False
    doubt(
        path,
        "its strings seldom recur, and each was taken for a sequence; data.unit=characters cuts "
        "them into letters, and data.unit=tokens into words, or keeps single words as symbols",
    )
    return True


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _records(path: Path, found: Found, key: str, options: Options) -> Events:
    """Records that hold a symbol each are the rows of a table."""
    import pandas as pd

    from hcm.data.files.columns import column
    from hcm.data.files.formats.long import events_of_columns
    from hcm.data.files.formats.times import time_columns

    rows = [{name: _cell(value) for name, value in record.items()} for *_, record in found]
    table = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object).fillna("")
    table.attrs["path"] = str(path)
    groups = [column(table, name) for name in as_list(options.group)]
    timed_by = time_columns(list(table.columns), as_list(options.time), str(path))
    times = [column(table, name) for name in timed_by]
    return events_of_columns(column(table, key), groups, times, options)


def read_json(path: Path, text: str, options: Options) -> Events:
    try:
        document = _parse(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    key = options.column if options.key is None else options.key
    found: Found = [("", document, {})] if key is None else _find(document, str(key))
    if not found:
        raise _choose_a_key(path, document, f"has no key {str(key)!r}")
    values = [value for _, value, _ in found]
    if len(found) > 1 and not any(map(_is_nested, values)):
        are_rows = options.group is not None or options.time is not None
        if are_rows and not _are_lines(path, values, options):
            inner = str(key) if str(key) in found[0][2] else str(key).rpartition(".")[2]
            return _records(path, found, inner, options)
        found = found if are_rows else [("", values, {})]
    elif options.time is not None:
        doubt(path, "data.time was not used: it needs records that hold one symbol each")
    named = [
        each
        for number, (name, value, record) in enumerate(found, start=1)
        for each in _sequences(
            path, value, _group(path, record, options) or name or _number(number, found), options
        )
    ]
    return _events(path, named)


def _number(number: int, found: Found) -> str:
    return str(number) if len(found) > 1 else ""


def _group(path: Path, record: dict[str, Any], options: Options) -> str:
    keys = list(map(str, as_list(options.group)))
    if lacking := [key for key in keys if key not in record]:
        raise InputError(f"{path}: data.group={lacking[0]} is no key beside that of the symbols")
    return " ".join(_cell(record[key]) for key in keys)


def _events(path: Path, named: list[tuple[str, Any]]) -> Events:
    events = Events.of("JSON values", [each for _, each in named], [name for name, _ in named])
    try:
        return events.renamed(
            [None if s is None or s != s else as_symbol(s) for s in events.symbols]
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
