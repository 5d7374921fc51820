"""Long documents and folders with a few facts in them, among filler."""

import random
import textwrap

from tests.support.documents import pdf

FACTS = {
    70: "Error E-24 means that the drain hose is kinked. Straighten it and press Start.",
    71: "The drain hose has the part number 00668114.",
    12: "Error E-42 means that the door is open.",
    31: "The warranty lasts 36 months from the day of purchase.",
    90: "The warranty on the pump lasts 10 years.",
}
_SUBJECTS = ["basket", "spray arm", "filter", "rack", "dispenser", "panel", "sensor", "heater"]
_VERBS = ["clean", "check", "replace", "rinse", "adjust", "inspect", "dry", "loosen", "tighten"]
_TIMES = ["every week", "after each cycle", "before a holiday", "twice a year", "when it rattles"]


def filler(seed, sentences=30):
    dice = random.Random(seed)
    return " ".join(
        f"You should {dice.choice(_VERBS)} the {dice.choice(_SUBJECTS)} {dice.choice(_TIMES)}."
        for _ in range(sentences)
    )


def page(number, facts=FACTS):
    text = f"{filler(number, 20)} {facts.get(number, '')} {filler(-number, 20)}"
    return f"Section {number}\n" + textwrap.fill(text, 90, break_on_hyphens=False)


def manual(pages=100, facts=FACTS):
    return pdf(*(page(number, facts) for number in range(1, pages + 1)))


def fill_folder(folder, count=12):
    (folder / "letters").mkdir(parents=True)
    for number in range(count):
        (folder / f"note-{number}.txt").write_text(filler(number))
    deposit = {3: "The deposit of 1,200 dollars comes back within 30 days."}
    (folder / "Lease.pdf").write_bytes(manual(5, deposit))
    (folder / "letters" / "carpet.md").write_text("The landlord leaves the carpet as it is.")
    return folder
