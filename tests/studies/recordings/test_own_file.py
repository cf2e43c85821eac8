import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from analysis.simulated import dropped_in, random_chain, walk, without_stays
from analysis.simulated import frames as by_frame

from hcm.report.blocks import Answer, Figure, Text
from hcm.report.groups import group
from hcm.report.style import house_style
from hcm.report.wording import opening_count
from hcm.results.store import Store
from hcm.studies import sections


@pytest.fixture
def frames(tmp_path):
    """Writes five recordings in which each symbol lasts three frames, and returns their options."""

    def write(motif):
        rng = np.random.default_rng(0)
        chain = random_chain(rng, 0.3) * (1 - np.eye(8))
        chain /= chain.sum(axis=1, keepdims=True)
        (tmp_path / "cage").mkdir()
        for i in range(5):
            labels = np.repeat(walk(chain, 800, rng, motif=motif), 3)
            pd.DataFrame({"label": labels}).to_csv(tmp_path / f"cage/{i}.csv", index=False)
        return "data=file", f"data.path={tmp_path}/cage/*.csv", "data.collapse=true"

    return write


def test_the_report_on_a_markov_chain_does_not_mislead(run_experiment, frames):
    report = run_experiment(*frames(0), "data.column=label", "model=hcm", "study.resamples=4")
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "no sign that the data hold more than transitions" in page
    assert "<td>N-gram</td>" in page
    chunks, parse = pd.read_csv(report / "chunks.csv"), pd.read_csv(report / "parse.csv")
    longer = (chunks.length > 1).sum()
    assert f"{opening_count(parse.chunk[parse.length > 1].nunique(), 'chunk')} cover" in page
    assert f"<td>{longer}</td>" in page
    text = "|".join(parse.groupby("sequence").chunk.sum())
    for chunk, count in zip(chunks.chunk, chunks.occurrences, strict=True):
        assert count == sum(text.startswith(chunk, i) for i in range(len(text)))
    stable = (chunks.stability >= 0.75).tolist()
    assert chunks.stability.notna().equals(chunks.length > 1) and stable == sorted(stable)[::-1]
    assert chunks.q.notna().equals(chunks.length > 2)
    assert set(parse.sequence[parse.part == "held out"]) == {5}
    assert parse.start.equals(3 * (parse.position - 1))
    assert parse.end.equals(parse.start + 3 * parse.length)
    assert len(list(report.glob("hierarchy_*cage_hcm.png"))) == 1


@pytest.mark.slow
@pytest.mark.parametrize("holdout", [0.2, 0])
def test_a_motif_is_more_than_transitions(run_experiment, frames, holdout):
    options = "data.column=label", f"data.holdout={holdout}", "model=hcm_compressive,hmm"
    report = run_experiment("-m", *frames(0.03), *options, "study.resamples=0")
    page = (report / "index.html").read_text(encoding="utf-8")
    assert page.count("The data hold more than transitions") == 2
    assert ("Compressive HCM without chunks" in page) == bool(holdout)
    assert ("learned anew on half" in page) == (not holdout)


@pytest.fixture
def judged(train, results, tmp_path):
    """Runs a learner on a file of these lines. Gives the cell, and the chunks that pass."""

    def run(lines, *options, suffix="txt"):
        (tmp_path / f"data.{suffix}").write_text("\n".join(map("".join, lines)))
        data = "data=file", f"data.path={tmp_path}/data.{suffix}"
        assert train(*data, "model=hcm", "study.resamples=0", *options) == 0
        (cell,) = group(Store(results).contents().cells)[0].cells
        passing = [each for each in cell.result["markov"]["chunks"] if each["q"] < 0.05]
        return cell, ["".join(each["chunk"]) for each in passing]

    return run


def answer(cell):
    return next(sections.blocks_of(cell.study, [cell])).text


def test_animals_with_a_chain_each_are_no_finding(judged):
    rng, rows = np.random.default_rng(1), ["animal,bout,label"]
    chains = [random_chain(rng, 0.15) for _ in range(2)]
    for bout in range(300):
        rows += [f"m{bout % 2},{bout},{label}" for label in walk(chains[bout % 2], 15, rng)]
    cell, passing = judged(rows, "data.column=label", "data.group=[animal,bout]", suffix="csv")
    assert len(cell.result["markov"]["chunks"]) > 10 and not passing


def test_an_opening_of_every_song_passes(judged):
    rng = np.random.default_rng(0)
    songs = [[*"pqrqsqtqu", *rng.choice(list("xyz"), rng.integers(1, 6))] for _ in range(150)]
    cell, passing = judged(songs, "model=hcm_compressive")
    assert passing == ["pqrqsqtqu"] and "commoner than transitions explain" in answer(cell)


def test_a_chunk_does_not_pass_for_the_motif_inside_it(judged):
    rng = np.random.default_rng(0)
    lines = [dropped_in(np.full((5, 5), 0.2), 150, rng, ["b", "a", "d"], 0.15) for _ in range(40)]
    cell, passing = judged(lines)
    assert passing == ["bad"] and "explain: “bad”." in answer(cell)


def test_copies_are_not_learned_by_heart(judged):
    lines = np.random.default_rng(0).choice(list("abcd"), (30, 40)).tolist()
    cell, passing = judged(lines * 4, "model=hcm_compressive")
    assert cell.result["rows"][0]["bits"] == pytest.approx(2, abs=0.1) and not passing
    assert cell.result["trained"] == ([40] * 24 + [0] * 6) * 4


def test_copies_that_were_asked_for_get_a_warning(judged):
    lines = np.random.default_rng(0).choice(list("abcd"), (5, 40)).tolist()
    cell, _ = judged(lines * 2, "data.keep_copies=true")
    with house_style():
        texts = [b.text for b in sections.blocks_of(cell.study, [cell]) if isinstance(b, Text)]
    assert any("100% of the held-out symbols" in text for text in texts)


def test_the_answer_says_when_a_finding_would_rest_on_flicker(judged):
    rng = np.random.default_rng(0)
    labels = by_frame(walk(without_stays(random_chain(rng)), 4000, rng), rng, flicker=0.4)
    rows = ["label", *labels]
    cell, passing = judged(rows, "data.column=label", "data.collapse=true", suffix="csv")
    assert not passing and "may be due to flicker" in answer(cell)


def test_a_report_opens_with_its_answer_and_ends_with_its_methods(judged, evaluate, results):
    rng = np.random.default_rng(0)
    labels = [label for _ in range(150) for label in rng.choice(["abacad", "x", "y", "z"])]
    rows = ["label", *np.repeat(labels, 5)]
    options = "data.column=label", "data.collapse=true", "data.fps=10", "model.alpha=0.01"
    cell, _ = judged(rows, *options, suffix="csv")
    with house_style():
        blocks = sections.blocks_of(cell.study, [cell])
        assert isinstance(next(blocks), Answer) and isinstance(next(blocks), Figure)
    assert evaluate() == 0
    page = (results / "report/index.html").read_text(encoding="utf-8")
    methods = re.search(r"Methods</h3>\s*<p>(.*?)</p>", page)[1]
    assert "10 frames a second" in methods and "RationalHCM (alpha=0.01)" in methods
    with zipfile.ZipFile(results / "report/annotations_hcm_audacity.zip") as archive:
        labelled = pd.read_csv(archive.open("data.chunks.txt"), sep="\t", header=None)
    assert labelled[1].iloc[-1] == len(labels) / 2
    assert labelled[2].str.replace(" ", "").tolist() == list(
        pd.read_csv(results / "report/parse.csv").chunk
    )
