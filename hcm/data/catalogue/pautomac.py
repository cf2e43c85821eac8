"""The problems of the PAutomaC competition (Verwer, Eyraud and de la Higuera 2012)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hcm.core.errors import InputError, check_int
from hcm.data.catalogue.public import FILES, fetch
from hcm.data.source import Sequences, Split

PROBLEMS = [number for number in range(1, 49) if f"pautomac/{number}.pautomac.train" in FILES]


@dataclass(frozen=True)
class Problem:
    """Each string ends in a further symbol, so that a model gives it a probability as a whole."""

    split: Split
    solution: np.ndarray  # each test string's probability under the true machine


def check_problem(name: str, value: object) -> int:
    number = check_int(name, value, 1, 48)
    if number not in PROBLEMS:
        raise InputError(f"problem {number} has no pinned copy: choose another from 1 to 48")
    return number


def read_strings(path: Path) -> tuple[Sequences, int]:
    """The strings with their end symbol, and that symbol, which is the next free number.

    The header holds the count and the alphabet's size. Each line starts with its length.
    """
    header, *lines = path.read_text(encoding="ascii").splitlines()
    end = int(header.split()[1])
    return [[*map(int, line.split()[1:]), end] for line in lines if line.strip()], end


def problem(number: int) -> Problem:
    stem = f"pautomac/{check_problem('the problem', number)}.pautomac"
    train, end = read_strings(fetch(f"{stem}.train"))
    test, _ = read_strings(fetch(f"{stem}.test"))
    solution = np.loadtxt(fetch(f"{stem}_solution.txt"), skiprows=1)
    return Problem(Split(train=train, test=test, alphabet=list(range(end + 1))), solution)
