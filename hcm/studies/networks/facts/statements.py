"""Facts that a small language model may know. All are model-written."""

from itertools import zip_longest

from hcm.interpret import Fact

# A template, its paraphrases, and the answer for each subject.
_RELATIONS = (
    (
        "The capital of {} is the city of",
        ("The government of {} sits in", "{} has its capital in"),
        "France:Paris, Italy:Rome, Germany:Berlin, Russia:Moscow, Japan:Tokyo, Spain:Madrid, "
        "Greece:Athens, Egypt:Cairo, Poland:Warsaw, Austria:Vienna, Iran:Tehran, Ireland:Dublin, "
        "Thailand:Bangkok, Norway:Oslo, Iraq:Baghdad, Syria:Damascus",
    ),
    (
        "The official language of {} is",
        ("Most people in {} speak", "In {}, the newspapers are written in"),
        "Mexico:Spanish, Portugal:Portuguese, Sweden:Swedish, Turkey:Turkish, Finland:Finnish, "
        "Hungary:Hungarian, Denmark:Danish, Vietnam:Vietnamese, Saudi Arabia:Arabic, "
        "the Netherlands:Dutch, South Korea:Korean, Israel:Hebrew, Romania:Romanian",
    ),
    (
        "The {} is located in the city of",
        ("To see the {}, tourists travel to", "I visited the {} while I was in"),
        "Eiffel Tower:Paris, Colosseum:Rome, Kremlin:Moscow, Brandenburg Gate:Berlin, "
        "Space Needle:Seattle, Acropolis:Athens, British Museum:London, CN Tower:Toronto, "
        "Burj Khalifa:Dubai, Forbidden City:Beijing, Louvre:Paris, Western Wall:Jerusalem",
    ),
    (
        "{} is a professional",
        ("{} is famous for playing", "The sport of {} is"),
        "LeBron James:basketball, Roger Federer:tennis, Tiger Woods:golf, Lionel Messi:soccer, "
        "Tom Brady:football, Serena Williams:tennis, Derek Jeter:baseball, Sidney Crosby:hockey, "
        "Kobe Bryant:basketball, Rafael Nadal:tennis, Wayne Gretzky:hockey, Mike Trout:baseball",
    ),
    (
        "The {} is a product of",
        ("The {} was developed by", "The company behind the {} is"),
        "iPhone:Apple, Xbox:Microsoft, PlayStation:Sony, Kindle:Amazon, Wii:Nintendo, "
        "Galaxy Note:Samsung, Chromecast:Google, Prius:Toyota, MacBook:Apple, Game Boy:Nintendo, "
        "Mustang:Ford, ThinkPad:Lenovo",
    ),
)


def candidates() -> list[Fact]:
    """The relations take turns, so that any number of the first facts has some of each."""
    by_relation = [
        [
            Fact(template, subject, f" {answer}", paraphrases)
            for subject, answer in (entry.split(":") for entry in entries.split(", "))
        ]
        for template, paraphrases, entries in _RELATIONS
    ]
    return [fact for turn in zip_longest(*by_relation) for fact in turn if fact]


def rival(fact: Fact) -> Fact:
    """The next fact of the same relation that has another answer."""
    peers = [each for each in candidates() if each.template == fact.template]
    start = peers.index(fact)
    return next(each for each in peers[start:] + peers[:start] if each.answer != fact.answer)
