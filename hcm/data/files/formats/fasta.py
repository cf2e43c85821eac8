"""FASTA files of nucleotides or amino acids: a sequence for each record."""

import io
import re

from hcm.core.errors import InputError
from hcm.data.files.events import Events
from hcm.data.files.formats import register
from hcm.data.files.options import Options
from hcm.data.files.text import File


def _is_fasta(file: File) -> bool:
    start = file.start.lstrip()
    lines = [line.strip() for line in start.split("\n") if not line.startswith(";")]
    letters = "".join(line for line in lines if not line.startswith(">"))
    return start.startswith(">") and re.fullmatch(r"[A-Za-z*.-]+", letters) is not None


@register(
    "fasta",
    suffixes=[".fasta", ".fa", ".fas", ".fna", ".faa", ".ffn"],
    options=["encoding"],
    looks_like=_is_fasta,
)
def read_fasta(file: File, options: Options) -> list[Events]:
    """Small letters only mark repeats, and so are read as capitals."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    text = re.sub(r"(?m)^(;.*|[ \t]+)", "", file.text).lstrip()
    if not text.startswith(">"):
        raise InputError(
            f"{file} is not FASTA, which starts with >; data.format=text reads any text"
        )
    records = list(SimpleFastaParser(io.StringIO(text)))
    names = [(title.split() or [""])[0] for title, _ in records]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
    sequences = ["".join(letters.split()).upper() for _, letters in records]
    return [Events.of("FASTA letters", sequences, names)]
