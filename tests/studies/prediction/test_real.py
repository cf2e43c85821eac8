import pandas as pd


def test_the_section_says_what_chunks_add(run_experiment, tmp_path):
    (tmp_path / "song.txt").write_text("abcabdxabcxxabd" * 20)
    data = ("data=file", f"data.path='{tmp_path / 'song.txt'}'")
    report = run_experiment("experiment=real", "model=hcm_compressive,hcm_no_chunks", *data)
    bits = pd.read_csv(report / "real.csv").set_index("model")["bits"]
    saving = 1 - bits["hcm_compressive"] / bits["hcm_no_chunks"]
    assert f"The mean saving is {saving:+.1%}" in (report / "index.html").read_text("utf-8")
