"""data=planted."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from hcm import InputError
from hcm.data.generators.planted import PlantedData


def planted(graph=0, **options):
    """The split, its templates, and each occurrence's template and form."""
    source = PlantedData(**{"test_length": 1, **options})
    split = source.split({"graph": graph}, seed=0)
    templates = source.templates(split.seeds["graph"])
    forms = [(templates[t], split.train[i][start:stop]) for i, start, stop, t in split.spans]
    return split, templates, forms


def test_without_noise_each_span_spells_its_template():
    _, templates, forms = planted(repeats=1, slots=2, n=3000)
    for template in templates:
        assert 5 <= len(template) <= 10
        assert sum(place.repeats for place in template[1:-1]) == 1
        assert sum(len(set(place.symbols)) == 3 for place in template[1:-1]) == 2
    for template, form in forms:
        places = (
            f"[{''.join(chr(97 + s) for s in place.symbols)}]{'+' * place.repeats}"
            for place in template
        )
        assert re.fullmatch("".join(places), "".join(chr(97 + s) for s in form))
    assert np.mean([len(form) - len(t) for t, form in forms]) == pytest.approx(1.5, abs=0.3)


def test_each_kind_of_noise_has_its_rate():
    _, _, forms = planted(sub=0.2)
    wrong = [place.symbols != (s,) for t, form in forms for place, s in zip(t, form, strict=True)]
    assert np.mean(wrong) == pytest.approx(0.2, abs=0.015)
    _, _, forms = planted(dele=0.2, lengths=[8, 8])
    assert np.mean([len(form) for _, form in forms]) == pytest.approx(8 * 0.8, abs=0.15)
    _, _, forms = planted(ins=0.2, lengths=[8, 8])
    assert np.mean([len(form) for _, form in forms]) == pytest.approx(8 + 7 * 0.2, abs=0.15)
    assert all((t[0].symbols, t[-1].symbols) == ((form[0],), (form[-1],)) for t, form in forms)


@pytest.mark.parametrize("cover", [0, 0.3, 1])
def test_templates_cover_the_share_that_was_asked_for(cover):
    split, _, forms = planted(cover=cover, lengths=[6, 6], n=5000, line=50)
    assert 5000 <= (size := sum(map(len, split.train))) < 5056
    assert all(50 <= len(seq) < 56 for seq in split.train)
    assert sum(len(form) for _, form in forms) / size == pytest.approx(cover, abs=0.03)


def test_markov_makes_the_background_predictable():
    def commonest_pair(markov):
        (seq,) = planted(k=0, markov=markov, n=4000, line=4000)[0].train
        return max(Counter(pairwise(seq)).values())

    assert commonest_pair(0) < 30 and commonest_pair(0.8) > 60


def test_a_graph_keeps_its_templates_and_has_other_data_for_the_test():
    split, templates, _ = planted(n=400, test_length=400)
    assert planted(n=400, test_length=400)[0] == split and split.test != split.train
    assert planted(n=800)[0].train[:2] == split.train
    assert planted(n=1, sub=0.3, markov=1)[1] == templates != planted(graph=1, n=1)[1]


@pytest.mark.parametrize(
    "options",
    [{"lengths": 5}, {"lengths": [6, 5]}, {"dele": 1}, {"cover": 2}, {"alphabet": 2, "slots": 1}],
)
def test_impossible_options_are_named(options):
    with pytest.raises(InputError, match=f"data.{next(iter(options))} must be"):
        PlantedData(**options)


def test_the_benchmark_scores_models_on_it(run_experiment):
    small = ("data.n=2000", "data.graphs=1", "data.test_length=1000")
    report = run_experiment("data=planted", "model=hcm", *small)
    (bits,) = pd.read_csv(report / "results.csv")["bits"]
    assert 1 < bits < np.log2(20)
