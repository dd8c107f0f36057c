"""Which columns to cluster on."""

import re
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import types as sql

from spark_fcm.cli.tables.identifiers import has_key_name, why_identifier
from spark_fcm.cli.tables.notation import is_number
from spark_fcm.cli.tables.profile import Profile, profile_of
from spark_fcm.cli.tables.sql import rewritten
from spark_fcm.cli.tables.table import Table, is_scalar, is_vector, require_no_strays
from spark_fcm.core.errors import DataError, SettingsError

_WITH_UNIT = re.compile(r"-?([$€£¥₹] ?)?(-?[\d.,]*\d)(\s?[%$€£¥₹°℃]\w?|\s[^\W\d][^\s\d]{0,5})?")


@dataclass(frozen=True)
class Choice:
    """The features in order, why each other column is `left`, and which of those name rows."""

    taken: list[str]
    left: dict[str, str]
    identifiers: list[str]


def choose_features(
    table: Table, features: list[str] | None, exclude: list[str], reserved: list[str]
) -> Choice:
    """The given `features`, or else every column of measurements that is not `reserved`."""
    left = {table.resolve(name): "excluded" for name in exclude}
    if features:
        taken = [name for name in map(table.resolve, features) if name not in left]
        if len(set(taken)) < len(taken) or not taken:
            raise SettingsError("--features must name distinct columns that are not excluded.")
        left = {name: left.get(name, "not asked for") for name in table.types if name not in taken}
        return Choice(taken, left, [name for name in left if has_key_name(name)])

    in_use = {name.lower() for name in reserved}
    assembled = type(table.types.get("features")).__name__ == "VectorUDT" and "features" not in left
    for name, kind in table.types.items():
        if name in left:
            continue
        if name.lower() in in_use:
            left[name] = "has another role"
        elif name in table.partitions:
            left[name] = "a partition of the input"
        elif assembled and name != "features":
            left[name] = "not the Vector 'features'"
        elif not (is_scalar(kind) or is_vector(kind) or name in table.contents.untyped):
            left[name] = (
                "text" if isinstance(kind, sql.StringType) else f"of type {kind.typeName()}"
            )

    candidates = [n for n, kind in table.types.items() if n not in left and not is_vector(kind)]
    profiles = _profiles(table, candidates)
    if all(profile.is_empty for profile in profiles.values()) and table.frame.isEmpty():
        raise DataError("The input has no rows, or none that pass --where.")
    keys = {name for name in table.types if name in left and has_key_name(name)}
    for name, cells in table.samples(candidates).items():
        if reason := _why_key(table, name, profiles[name], cells):
            keys.add(name)
        if reason := reason or _why_useless(table, name, profiles[name], cells):
            left[name] = reason

    taken = [name for name in table.types if name not in left]
    if not taken:
        reasons = "; ".join(f"{name!r}: {why}" for name, why in list(left.items())[:10])
        raise DataError(f"No column holds measurements ({reasons}). Name them with --features.")
    untyped = [name for name in taken if name in table.contents.untyped]
    for name, profile in table.profiles_in_use(untyped).items():
        require_no_strays(name, profile)
    in_order = {name: left[name] for name in table.types if name in left}
    return Choice(taken, in_order, [name for name in in_order if name in keys])


def _profiles(table: Table, names: list[str]) -> dict[str, Profile]:
    """Profiles from the first rows where those settle the matter, else from all rows."""
    known = table.contents.profiles
    profiles = {
        name: known.get(name) or profile_of(cells, table.notation_of(name))
        for name, cells in table.samples(names).items()
    }
    unsettled = [
        name
        for name, profile in profiles.items()
        if profile.is_empty or (name in table.contents.untyped and not profile.is_text)
    ]
    return profiles | table.profiles(unsettled)


def _why_key(table: Table, name: str, profile: Profile, cells: pa.Array) -> str | None:
    first = name == next(iter(table.types))
    if first and name in table.contents.unnamed and (profile.whole or profile.is_text):
        return "a saved index"
    if profile.is_empty or profile.is_boolean:
        return None
    if profile.is_text:
        distinct = len(cells) >= 20 and len(cells.unique()) == len(cells)
        short = all(len(cell or "") <= 40 for cell in cells[:100].to_pylist())
        named = has_key_name(name) or (first and distinct and short and not _unit(cells))
        return "an identifier" if named else None
    notation = table.notation_of(name)
    values = notation.numbers(notation.filled(cells)).drop_null() if profile.whole else None
    return why_identifier(name, profile, (values or pa.array([], "f8")).to_numpy(), first)


def _why_useless(table: Table, name: str, profile: Profile, cells: pa.Array) -> str | None:
    if profile.is_empty:
        return "empty"
    if profile.is_text:
        if isinstance(table.types[name], sql.ArrayType):
            _require_no_stray_element(table, name)
        if table.contents.notation.decimal is None and is_number(profile.word or ""):
            require_no_strays(name, profile)  # decimal commas that the head did not show
        if example := _unit(cells):
            raise DataError(
                f"Column {name!r} holds numbers with a unit, such as {example!r}. Save it "
                "without the unit, or leave the column out with --exclude."
            )
        return f"text, such as {(profile.word or '')[:30]!r}"
    if name in table.contents.unnamed:
        return "has no name in the header"
    return None


def _require_no_stray_element(table: Table, name: str) -> None:
    """One word in a JSON array of numbers makes Spark take the column for lists of text."""
    cells = rewritten(table.frame, [("cell", name, "explode({0})")]).dropna()
    first = [row[0] for row in cells.take(1000)]
    if 10 * sum(map(is_number, first)) > 9 * len(first):
        for (word,) in cells.where("try_cast(cell as double) is null").take(1):
            raise DataError(
                f"Column {name!r} has {word[:60]!r} among its numbers. Mend the file, "
                "or leave the column out with --exclude."
            )


def _unit(cells: pa.Array) -> str | None:
    """The first cell, if most are numbers with one and the same unit or currency."""
    texts = [cell.strip() for cell in cells.drop_null()[:200].to_pylist()]
    matches = [m for text in texts if (m := _WITH_UNIT.fullmatch(text)) and is_number(m[2])]
    matches = [match for match in matches if match[1] or match[3]]
    if 2 * len(matches) > len(texts) and len({(m[1], m[3]) for m in matches}) == 1:
        return matches[0][0]
    return None
