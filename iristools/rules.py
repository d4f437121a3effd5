"""Rules such as `usable_area>=70` or `subject!=anna`, by which samples are chosen."""

import math
import operator
import re
import unicodedata
from typing import NamedTuple

from iristools.errors import OptionError

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Rule(NamedTuple):
    column: str
    comparison: str  # == and != compare text, and the others numbers
    bound: str

    def __str__(self) -> str:
        return f"{self.column}{self.comparison}{self.bound}"

    def holds(self, cell: str | float) -> bool:
        """A cell that is no number is neither above a bound nor below it."""
        if self.comparison in COMPARISONS:
            return COMPARISONS[self.comparison](_number(cell), _number(self.bound))
        return (unicodedata.normalize("NFC", str(cell)) == self.bound) == (self.comparison == "==")


def parse_rule(text: str) -> Rule:
    match = re.fullmatch(r"([^<>=!]+?) *([<>]=?|[=!]=) *(.*)", text.strip(), re.DOTALL)
    if not match or (match[2] in COMPARISONS and not math.isfinite(_number(match[3]))):
        raise OptionError(f"{text!r} is not a rule such as 'usable_area>=70' or 'subject!=anna'")
    return Rule(match[1], match[2], unicodedata.normalize("NFC", match[3]))


def _number(cell: str | float) -> float:
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except ValueError:
        return math.nan
