"""A user's file cut into chunks: as a table, and as coloured text."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from hcm.report.blocks import Html
from hcm.report.hierarchy import Records, names
from hcm.studies.recordings.own_file.result import Parse

# Paul Tol's light colours, for the chunks that cover most. The rest are grey.
_FILLS = ("#77AADD", "#EE8866", "#EEDD88", "#FFAABB", "#99DDFF", "#44BB99", "#BBCC33", "#C9B3E6")
_SHOWN_SEQUENCES, _SHOWN_CHUNKS = 12, 150


def parse_table(parse: Parse, chunks: Records, trained: int) -> pd.DataFrame:
    """A row per chunk met: its sequence, and the position of its first symbol, from 1.

    `part` says whether that symbol is among the `trained` first ones of the file.
    """
    sizes = [len(each) for each in parse["sequences"]]
    ids = np.concatenate(parse["sequences"]).astype(int)
    table = pd.DataFrame(
        {
            "sequence": np.repeat(np.arange(1, len(sizes) + 1), sizes),
            "source": np.repeat(np.array(parse["names"], dtype=object), sizes),
            "chunk": np.array(names(chunks), dtype=object)[ids],
            "length": np.array([len(chunk["symbols"]) for chunk in chunks])[ids],
        }
    )
    table.insert(2, "position", table.groupby("sequence")["length"].cumsum() - table["length"] + 1)
    before = table["length"].cumsum() - table["length"]
    table["part"] = np.where(before < trained, "training", "held out")
    if "time_unit" in parse:
        table["start"] = parse.get("starts", table["position"] - 1)
        table["end"] = parse.get("ends", table["start"] + table["length"])
    return table


def coloured(parse: Parse, text: list[str], families: pd.Series, top: list[str]) -> Html:
    fill = dict(zip(top, _FILLS, strict=False))
    box = Markup('<span style="background:{}">{}</span>')

    def span(i: int) -> Markup:
        return box.format(fill.get(families[i], "#e2e2e2") if i in families else "none", text[i])

    def line(name: str, ids: list[int]) -> Markup:
        spans = Markup("<wbr>").join(map(span, ids[:_SHOWN_CHUNKS]))
        more = " …" if len(ids) > _SHOWN_CHUNKS else ""
        return Markup('<p class="parse"><small>{}</small>{}{}</p>').format(name, spans, more)

    shown = list(zip(parse["names"], parse["sequences"], strict=True))[:_SHOWN_SEQUENCES]
    swatches = Markup("<wbr>").join(box.format(colour, motif) for motif, colour in fill.items())
    key = [Markup('<p class="parse"><small>key</small>{}</p>').format(swatches)] if fill else []
    return Html(Markup("").join(key + [line(name, ids) for name, ids in shown]))
