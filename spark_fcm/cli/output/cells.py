"""Text that a spreadsheet would run as a formula stays text."""

import re

# The start of a cell that begins as a formula does and is not just a signed number.
# The pattern means the same in Python and in Java.
FORMULA = r"^(?![+-]?[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?$)(?=[\t\r]|\s*[=+@＝＋＠－-])"


def as_text(cell: str) -> str:
    return re.sub(FORMULA, "'", cell)
