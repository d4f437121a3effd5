"""When two labels name the same eye."""

import re
import unicodedata

SIDES = {"l": "L", "left": "L", "os": "L", "r": "R", "right": "R", "od": "R"}  # OS and OD are the clinic's
SIDE_FOLDER = re.compile(r"(?:eye[-_ ]?)?(l|r|left|right|os|od)(?:[-_ ]?eyes?)?|eye[-_ ]?[\dab]", re.IGNORECASE)


def identity(label: str) -> str:
    """The one spelling in which labels are compared: accents composed, and any word for a side as L or R."""
    subject, slash, side = unicodedata.normalize("NFC", label).rpartition("/")
    word = SIDE_FOLDER.fullmatch(side) if slash else None
    return subject + slash + (SIDES[word[1].lower()] if word and word[1] else side)
