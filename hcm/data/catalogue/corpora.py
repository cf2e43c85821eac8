"""The public texts and songs, cut up as the studies use them."""

import re
from pathlib import Path

from hcm.data.files.text import read_text

BRENT = "brent/br-phono.txt"
MOBY_DICK = "moby_dick/2701.txt"
BIRDSONG = "birdsong/bl26lb16_sequences.txt"


def spaced_lines(path: Path) -> list[list[str]]:
    """The words of each line that has any."""
    return [words for line in read_text(path).split("\n") if (words := line.split())]


def clauses(prose: str) -> list[list[str]]:
    """The words of each stretch between . , ; : ! and ?, in the letters a to z alone."""
    letters = re.sub(r"[^a-z\s.,;:!?]", "", prose.lower().replace("--", " "))
    return [words for clause in re.split(r"[.,;:!?]", letters) if (words := clause.split())]
