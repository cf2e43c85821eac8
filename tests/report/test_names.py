from pathlib import Path

import pandas as pd
import pytest

from hcm.report.models import OURS, readable
from hcm.report.style import line_style

CONFIGS = {path.stem for path in (Path(__file__).parents[2] / "conf/model").glob("*.yaml")}


def test_each_of_our_models_has_a_name_of_its_own():
    """The others are a user's module, and language models, which go by the name on their hub."""
    assert CONFIGS - set(OURS) == {"torch", "gpt2", "pythia"} and set(OURS) <= CONFIGS
    assert len({look.name for look in OURS.values()}) == len(OURS)


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("rnn (units=20, layers=1)", "LSTM (units=20, layers=1)"),
        ("hcm_online, tuned", "Online HCM, tuned"),
        ("hcm_flexible without chunks", "Flexible HCM without chunks"),
        ("gru-large", "gru-large"),
        ("my_rnn (base=rnn)", "my_rnn (base=rnn)"),
    ],
)
def test_variants_stay_apart_and_users_keep_their_names(label, shown):
    assert readable(label) == line_style(label)["label"] == shown


def test_the_page_has_words_and_the_csv_files_have_config_names(run_experiment):
    sizes = ("data.length=100", "data.graphs=2")
    report = run_experiment("-m", "model=ngram", "model.order=1,2", *sizes)
    body, footer = (report / "index.html").read_text(encoding="utf-8").split("<footer>")
    assert "<td>N-gram (order=1)</td>" in body and "<td>ngram" not in body
    assert "N-gram is <code>ngram</code>" in footer
    assert "N-gram (order=2)" in (report / "leaderboard.tex").read_text(encoding="utf-8")
    assert "N-gram (order=2)" in (report / "excess_bits_curves.svg").read_text(encoding="utf-8")
    board = pd.read_csv(report / "leaderboard.csv")
    assert set(board["model"]) == {"ngram (order=1)", "ngram (order=2)"}
