"""Beginnings of garden-path sentences, 24 for each structure. All are model-written.

Each has three verbs. After the ambiguous one, the last noun may be its object, which is the
garden path, or the subject of a new clause. The garden-path verb allows only the first reading, and
the other verb only the second. No verb of a structure's first half occurs in its second.
"""

VERBS = ("ambiguous", "garden-path", "other")

STRUCTURES = {
    # The noun is an object, or the verb has none: "While the chef cooked the fish was stolen."
    "NP/Z": (
        "While the chef cooked/prepared/slept the fish",
        "After the farmer hunted/killed/died the deer",
        "When the student studied/solved/arrived the problem",
        "Because the artist painted/damaged/complained the wall",
        "Although the soldier attacked/destroyed/fell the village",
        "While the girl read/held/smiled the letter",
        "After the driver parked/bought/disappeared the truck",
        "When the team won/hosted/emerged the game",
        "Because the child ate/took/cried the cake",
        "As the captain sailed/owned/laughed the ship",
        "Although the nurse called/thanked/hesitated the doctor",
        "While the band played/recorded/waited the song",
        "After the author wrote/published/collapsed the book",
        "When the guest left/found/came the room",
        "Because the pilot flew/repaired/panicked the plane",
        "While the woman cleaned/inspected/talked the kitchen",
        "Although the boy watched/loved/slipped the movie",
        "As the teacher taught/praised/spoke the class",
        "After the sailor drank/stole/vanished the wine",
        "When the army invaded/captured/retreated the city",
        "While the mother washed/carried/prayed the baby",
        "Because the worker stopped/fixed/lied the machine",
        "Although the tourist visited/admired/struggled the museum",
        "As the knight fought/defeated/appeared the dragon",
    ),
    # The noun is an object, or begins a complement: "The judge believed the witness was lying."
    "NP/S": (
        "The judge believed/interrupted/said the witness",
        "The doctor noticed/treated/insisted the wound",
        "The farmer discovered/repaired/complained the fence",
        "The student understood/solved/thought the problem",
        "The editor confirmed/printed/hoped the story",
        "The driver forgot/lost/remarked the key",
        "The coach announced/selected/boasted the team",
        "The child heard/chased/wished the dog",
        "The lawyer accepted/signed/argued the offer",
        "The sailor feared/survived/prayed the storm",
        "The teacher explained/wrote/replied the lesson",
        "The banker revealed/cancelled/hinted the deal",
        "The nurse remembered/washed/claimed the patient",
        "The senator denied/attacked/contended the report",
        "The pilot saw/crossed/figured the river",
        "The chef recommended/cooked/joked the soup",
        "The soldier recognized/followed/swore the officer",
        "The scientist proved/tested/concluded the theory",
        "The tourist found/visited/supposed the museum",
        "The manager mentioned/hired/agreed the worker",
        "The artist knew/painted/pretended the woman",
        "The guard reported/stopped/speculated the thief",
        "The engineer doubted/improved/reasoned the design",
        "The mayor admitted/corrected/commented the mistake",
    ),
}


def sentences(structure: str, verb: str) -> list[str]:
    def with_verb(word: str) -> str:
        return word.split("/")[VERBS.index(verb)] if "/" in word else word

    return [" ".join(map(with_verb, line.split())) for line in STRUCTURES[structure]]
