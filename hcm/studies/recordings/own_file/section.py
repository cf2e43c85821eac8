"""The report on a lab's file: the chunks, whether they are real, and how well models predict."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hcm.report.blocks import Answer, Block, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.hierarchy import labels
from hcm.report.models import readable
from hcm.report.wording import counted, listed, opening_count
from hcm.results.cell import Cell
from hcm.stats.permutation import LEVEL
from hcm.studies.recordings.own_file.markov import (
    caveat,
    chain,
    markov_blocks,
    markov_methods,
    markov_table,
)
from hcm.studies.recordings.own_file.methods import (
    OUTDATED,
    model_methods,
    reading_methods,
    reference_label,
    track_methods,
)
from hcm.studies.recordings.own_file.motifs import Motifs, data_name
from hcm.studies.recordings.own_file.result import MarkovTest, Result

CSV = "results.csv"
COLUMNS = [
    *("model", "depth", "length", "graph", "kl_paper", "kl", "bits", "excess_bits", "recall"),
    *("precision", "exact", "chunks", "fit_seconds", "fit_cpu_seconds", "parameters"),
    *("oracle_kl_paper", "oracle_kl", "variant", "checkpoint", "validation_bits"),
]
_NAMED = 3  # chunks in the answer


def _title(cells: list[Cell[Result]]) -> str:
    settings = cells[0].settings
    return f"Chunks in {settings.get('data.path') or settings.get('data.name') or 'the data'}"


TITLE = _title


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    """The answer is that of the model with the fewest chunks, which is the easiest to read."""
    found = sorted(
        ((cell, _motifs(cell.result)) for cell in cells),
        key=lambda own: ("chunks" not in own[0].result, own[1].used.empty, len(own[1].used)),
    )
    (first, motifs), scores = found[0], _scores(cells)
    answer, test = [], first.result.get("markov")
    if "chunks" in first.result:
        answer += [_answer(motifs, test), caveat(test) if test else "", motifs.stability_sentence()]
        if len(cells) > 1 and len(motifs.used):
            answer.append(f"Those are the chunks of {readable(first.label)}.")
    if len(cells) > 1 or not answer:
        answer.append(_best_predictor(scores) or _answer(motifs, test))
    yield Answer(" ".join(filter(None, answer)))
    if first.protocol < 2:
        yield Text(OUTDATED)
    for cell, own in found:
        if len(cells) > 1:
            yield Heading(f"What {readable(cell.label)} found")
        yield from _findings(cell, own, alone=len(cells) == 1)
    yield from _prediction(first.result, scores)
    yield Heading("What was read")
    yield Text(
        f"{first.result['reading']}. {counted(first.result['rows'][0]['length'], 'symbol')} were "
        f"learned from, and {first.result['held_out']:,} were held out."
    )
    yield Heading("Methods")
    yield Text(_methods([cell for cell, _ in found], motifs))


def _motifs(result: Result) -> Motifs:
    chunks = result["chunks"] if "chunks" in result else result["read_chunks"]
    motifs = Motifs(chunks, result["parse"], result.get("stability"), result.get("markov"))
    if "occurrences" in result:
        motifs.table["occurrences"] = pd.Series(result["occurrences"])
    return motifs


def _answer(motifs: Motifs, test: MarkovTest | None) -> str:
    used = motifs.used
    if used.empty:
        return "No chunk was found: no run of two symbols or more recurs often enough."
    one = len(used) == 1
    cover = (
        f"{opening_count(len(used), 'chunk')} {'covers' if one else 'cover'} "
        f"{used['share'].sum():.0%} of the symbols"
    )
    if test is None:
        return f"{cover}."
    passed = markov_table(test).query(f"q < {LEVEL}")
    beyond = f"commoner than {chain(test)} explain"
    if passed.empty:
        return f"{cover}, but {'it is not' if one else 'none is'} clearly {beyond}."
    if "q" in used and (used["q"] < LEVEL).all():
        return f"{cover}, and {'is' if one else 'are'} {beyond}."
    named = listed(f"“{text}”" for text in labels(passed.head(_NAMED), motifs.gap))
    verb = "is" if len(passed) == 1 else "are"
    how_many = f"{opening_count(len(passed), 'chunk')} {verb} {beyond}"
    return f"{cover}. {how_many}{', such as' if len(passed) > _NAMED else ':'} {named}."


def _findings(cell: Cell[Result], motifs: Motifs, *, alone: bool) -> Iterator[Block]:
    result, stem = cell.result, f"{data_name(cell)}_{cell.label}"
    if "chunks" not in result:
        yield Text(
            "This model has no chunks of its own. These are read off its surprisal on the first "
            "sequences: a chunk goes on while the next symbol is among the least surprising."
        )
    yield motifs.picture(f"parse_{stem}")
    if "chunks" in result:
        yield from motifs.tables(cell.label)
        yield from motifs.hierarchy(f"hierarchy_{stem}", f"hierarchy_{cell.label}")
    else:
        yield from motifs.tables(cell.label, "surprisal_chunks.csv")
    if "markov" in result:
        if alone:
            yield Heading(f"Are the chunks commoner than {chain(result['markov'])} explain?")
        yield from markov_blocks(result["markov"], motifs.gap, cell.label)
    if alone:
        yield Heading("The sequences, cut into chunks")
    yield motifs.coloured()
    parse, table = result["parse"], motifs.parse_rows()
    table.insert(5, "part", np.where(_in_training(result, table), "training", "held out"))
    times = f", with its start and end in {parse['time_unit']}" if "time_unit" in parse else ""
    caption = (
        f"The parse, a row per chunk{times}. Chunks are longer in the data that they were learned "
        "from, so compare only rows of the same part:"
    )
    yield Table("parse", table.assign(model=cell.label), caption, "parse.csv", shown=0)
    if "recordings" in result:
        yield from motifs.annotations(result["recordings"], cell.label)


def _in_training(result: Result, table: pd.DataFrame) -> pd.Series:
    """Whether the first symbol of each row of the parse was learned from."""
    if "trained" in result:
        return table["position"] <= np.take(result["trained"], table["sequence"] - 1)
    return table["length"].cumsum() - table["length"] < result["rows"][0]["length"]


def _scores(cells: list[Cell[Result]]) -> pd.DataFrame:
    """The models that were run, and the reference models beside them. The best come first."""
    scores = rows(cells)[["variant", "bits", "chunks", "checkpoint"]].to_dict("records")
    for cell in cells:
        for reference in cell.result.get("yardsticks", []):
            row = {"variant": reference_label(cell, reference), "bits": reference["bits"]}
            if all((each["variant"], each["bits"]) != tuple(row.values()) for each in scores):
                scores.append(row)
    return pd.DataFrame(scores).sort_values("bits", ignore_index=True)


def _best_predictor(scores: pd.DataFrame) -> str:
    if scores["bits"].count() < 2:
        return ""
    (best, bits), (second, more) = scores[["variant", "bits"]].head(2).to_numpy()
    return (
        f"On the held-out part, {readable(best)} needs the fewest bits per symbol ({bits:.3f}), "
        f"before {readable(second)} ({more:.3f})."
    )


def _prediction(result: Result, scores: pd.DataFrame) -> Iterator[Block]:
    yield Heading("How well are the held-out data predicted?")
    if result["copied"] > 0.05 * result["held_out"]:
        yield Text(
            f"Take care: {result['copied'] / result['held_out']:.0%} of the held-out symbols lie "
            "in long sequences that the training part also has, symbol for symbol. Learning by "
            "heart pays on them."
        )
    caption = "Fewer bits mean better prediction. Chunks are those of two symbols or more."
    if (unigram := result["unigram_bits"]) is not None:
        caption += f" The symbols' frequencies alone give {unigram:.3f} bits."
    headers = {"variant": "model", "bits": "held-out bits/symbol", "checkpoint": "fitted model"}
    yield Table("scores", scores.rename(columns=headers), caption, latex=True)


def _methods(cells: Sequence[Cell[Result]], motifs: Motifs) -> str:
    first, result = cells[0], cells[0].result
    trained, held = result["rows"][0]["length"], result["held_out"]
    sentences = [reading_methods(first)]
    if held:
        sentences.append(
            f"The last {held:,} of {trained + held:,} symbols were held out, and "
            f"{model_methods(cells)} learned from the rest. {track_methods(first)}"
        )
    else:
        sentences.append(f"All {trained:,} symbols were learned by {model_methods(cells)}.")
    if "markov" in result:
        sentences.append(markov_methods(result["markov"], first.settings.get("study.min_bout")))
    return " ".join(filter(None, [*sentences, motifs.stability_methods()]))
