"""Others' token F on the corpora, which we did not rerun."""

from typing import NamedTuple


class Published(NamedTuple):
    utterances: int  # in the whole corpus; the figures say nothing of a part
    token_f: dict[str, float]
    source: str


PUBLISHED = {
    "brent": Published(
        9790,
        {
            "Brent (1999)": 0.68,
            "Goldwater et al. (2009)": 0.72,
            "DYMULTI": 0.83,
            "Adaptor grammars (2009)": 0.87,
        },
        "Published figures on Brent are as tabulated by Goriely (2021), except that for adaptor "
        "grammars, which is from Johnson and Goldwater (2009).",
    ),
    "sesotho": Published(
        8502,
        {"Goldwater's model": 0.399, "Adaptor grammars": 0.556, "MBDP-Phon": 0.558},
        "Those on Sesotho are from Blanchard's PHOCUS results page, and leave out the first 800 "
        "utterances.",
    ),
}
