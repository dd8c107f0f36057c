"""Which columns name their rows rather than measure them.

Leaving out a measurement does as much harm as clustering on a key, so that values are all
different is never enough: amounts of money and coordinates usually are.
"""

import re

import numpy as np

from spark_fcm.cli.tables.profile import Profile

_THINGS = (
    "account|acct|card|client|cust|customer|device|employee|invoice|item|member|order|patient"
    "|phone|policy|product|record|row|sample|serial|session|store|student|ticket|transaction|user"
)
_KEY_NAME = re.compile(
    r"^id |(^| )(?<! of )(?<! per )"
    r"(id|uid|uuid|guid|code|sku|ean|upc|isbn|ssn|zip|zipcode|postcode|plz)( \d+)?$"
    rf"|(^| )({_THINGS}) ?(id|key|no|nr|code)$|^(phone|telephone)$"
    r"|(编号|序号|代码|编码|号码|邮编|番号)$"
)
# Also the names of counts and measurements: order_num, NO (nitric oxide), a pixel's row.
_DOUBTFUL_NAME = re.compile(rf"(^| )({_THINGS}) ?(num|number)$|^(index|idx|row|no|nr|key|pk)$")
_INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_MEASURE_NAME = re.compile(
    r"(^| )(x|y|z|lat|latitude|lon|lng|long|longitude|easting|northing|amount|balance|bytes|cents"
    r"|cost|count|gdp|income|population|price|revenue|salary|sales|size|spend|total|value|volume"
    r"|age|score|weight|height)( |$)"
)


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def has_key_name(name: str) -> bool:
    return bool(_KEY_NAME.search(_words(name)) or _INDEX_NAME.fullmatch(name))


def why_identifier(name: str, profile: Profile, values: np.ndarray, first: bool) -> str | None:
    """Why a column of numbers is an identifier, if it is. `values` are its first ones, in order."""
    if _INDEX_NAME.fullmatch(name):
        return "a saved index"
    if not profile.whole:
        return None
    if has_key_name(name):
        return "an identifier, by its name"
    if profile.zero_led:
        return f"a code with leading zeros, such as {profile.zero_led}"
    count = len(values)
    distinct = len(np.unique(values)) == count
    if count and _DOUBTFUL_NAME.search(_words(name)) and (distinct or values.min() >= 1000):
        return "an identifier, by its name"
    if count < 5 or not distinct or _MEASURE_NAME.search(_words(name)):
        return None

    span = values.max() - values.min() + 1
    rising = bool((np.diff(values) > 0).all())
    if span == count and (rising or count >= 20):
        return "a running index"
    if count < 20 or values.min() < 0:
        return None
    # Measurements over this span would repeat at least this often, on average.
    repeats = count * (count - 1) / 2 / span
    shortest, longest = (len(f"{value:.0f}") for value in (values.min(), values.max()))
    if repeats > 7 or (shortest == longest and longest >= (5 if first and rising else 9)):
        return "a key: whole numbers that never repeat"
    return None
