import numpy as np
import pandas as pd
import pytest
from analysis.simulated import random_chain, walk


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
    report = run_experiment(*frames(0), "data.column=label", "model=hcm")
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "no sign that the data hold more than transitions" in page
    assert "<td>ngram</td>" in page and "in short" not in page
    chunks, parse = pd.read_csv(report / "chunks.csv"), pd.read_csv(report / "parse.csv")
    longer = (chunks.length > 1).sum()
    assert page.count(f"of {longer} chunks") + page.count(f"of the {longer} chunks") >= 1
    assert f"<td>{longer}</td>" in page
    text = "|".join(parse.groupby("sequence").chunk.sum())
    for chunk, count in zip(chunks.chunk, chunks.occurrences, strict=True):
        assert count == sum(text.startswith(chunk, i) for i in range(len(text)))
    assert chunks.q.notna().equals(chunks.length > 2)
    assert set(parse.sequence[parse.part == "held out"]) == {5}
    assert parse.start.equals(3 * (parse.position - 1))
    assert parse.end.equals(parse.start + 3 * parse.length)
    assert len(list(report.glob("hierarchy_*cage_hcm.png"))) == 1


@pytest.mark.slow
@pytest.mark.parametrize("holdout", [0.2, 0])
def test_a_motif_is_more_than_transitions(run_experiment, frames, holdout):
    options = "data.column=label", f"data.holdout={holdout}", "model=hcm_compressive,hmm"
    report = run_experiment("-m", *frames(0.03), *options)
    page = (report / "index.html").read_text(encoding="utf-8")
    assert page.count("The data hold more than transitions") == 2
    assert ("hcm_compressive without chunks" in page) == bool(holdout)
    assert ("learned anew on half" in page) == (not holdout)
