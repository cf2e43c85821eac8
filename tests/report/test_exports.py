import pandas as pd

from hcm.report.exports import latex_bytes


def test_users_text_stays_text_in_latex():
    frame = pd.DataFrame({"a_b ÷": [r"\input{x} & 5% #1", "[a|b]^~$"], "n": [1.0, None]})
    lines = latex_bytes(frame, "50% {sure}").decode().splitlines()
    assert r"\caption{50\% \{sure\}}" in lines
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r"a\_b $\div$ & n \\",
        r"\midrule",
        r"\textbackslash{}input\{x\} \& 5\% \#1 & 1 \\",
        r"{[}a\textbar{}b]\textasciicircum{}\textasciitilde{}\$ &  \\",
    ]
