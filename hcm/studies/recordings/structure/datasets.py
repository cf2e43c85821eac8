"""The data of experiment=structure, by the question that each can answer."""

from typing import Any, NamedTuple

from hcm.data.catalogue import ENTRIES


class Condition(NamedTuple):
    title: str
    options: dict[str, Any]  # of `data=planted`


def _noise(share: float) -> dict[str, float]:
    return {"sub": share / 2, "ins": share / 4, "dele": share / 4}


_VARIABLE = {"repeats": 1, "slots": 1}
_MARKOV = {"markov": 0.8}

# Does the parse find the templates?
PLANTED = {
    "planted_clean": Condition("No noise", {}),
    "planted_10": Condition("10% noise", _noise(0.1)),
    "planted_20": Condition("20% noise", _noise(0.2)),
    "planted_30": Condition("30% noise", _noise(0.3)),
    "planted_slots": Condition("Repeats and slots", _VARIABLE),
    "planted_slots_10": Condition("Repeats and slots, 10% noise", _VARIABLE | _noise(0.1)),
    "planted_markov_10": Condition("Markov background, 10% noise", _MARKOV | _noise(0.1)),
    "routines": Condition(
        "Two long routines, no gaps", {"k": 2, "lengths": (30, 40), "slots": 4, "cover": 1}
    ),
    "chain": Condition("Markov chain, no templates", _MARKOV | {"k": 0}),
}
# Does it find the words or phrases that the data's authors marked?
MARKED = ("brent_varied", "humpback", "dutch_songs")
# Do fits on two halves of the songs cut in the same places?
FINCHES = ("birdsong", "finch2", "finch4", "finch5", "finch6", "finch7")
# Are its chunks the motifs that BASS found?
ZEBRAFISH = "zebrafish"

DATASETS = (*PLANTED, *MARKED, *FINCHES, ZEBRAFISH)
# No learner of ours was developed on these, so the report sets them apart.
HELD_OUT = ("dutch_songs",)


def title(name: str) -> str:
    if name in PLANTED:
        return PLANTED[name].title
    if name in ENTRIES:
        return ENTRIES[name].title or name
    return "Planted templates" if name == "planted" else "Your data"
