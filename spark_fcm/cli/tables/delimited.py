"""A CSV as a table: sniffed from its head, with every row checked once."""

from dataclasses import replace

import pyarrow as pa

from spark_fcm.cli.tables import encodings
from spark_fcm.cli.tables.dialect import QUOTE_ADVICE
from spark_fcm.cli.tables.files import Files
from spark_fcm.cli.tables.notation import is_number
from spark_fcm.cli.tables.scan import AS_SETTINGS, Scan
from spark_fcm.cli.tables.settings import ReadSettings
from spark_fcm.cli.tables.sniffing import RAGGED_ADVICE, sniff_csv
from spark_fcm.cli.tables.survey import Survey
from spark_fcm.cli.tables.table import Contents
from spark_fcm.cli.tables.totals import find_totals
from spark_fcm.core.errors import DataError


def read_csv(files: Files, settings: ReadSettings, partition_filters: list[str]) -> Contents:
    settings = _with_options(settings)
    head = files.head()
    sniffed = sniff_csv(head, settings, files.name)
    layout, surveyor = sniffed.layout, sniffed.surveyor
    scan = Scan(
        files,
        sniffed,
        settings,
        partition_filters,
        passed_over=[row.cells for row in layout.above],
        multi_line=sniffed.line_breaks or encodings.is_wide(settings.encoding),
    )
    # Options that Python's parser does not share may change what Spark reads.
    shared = settings.spark_options.keys() <= {*AS_SETTINGS, "inferschema"}
    in_hand = head.whole and len(files.uris) == 1 and shared and not partition_filters
    sample, notes = sniffed.columns, list(sniffed.notes)

    if in_hand:
        survey = surveyor.of_columns(sample)
    else:
        survey = scan.survey()
        if survey.open_quote and not scan.multi_line:
            scan = replace(scan, multi_line=True)
            survey = scan.survey()
        _check(survey, scan)

    if totals := find_totals(survey, surveyor.notation, settings.totals):
        rows = [[cell or "" for cell in row] for row in totals]
        scan = replace(scan, passed_over=scan.passed_over + rows)
        sample = _without(sample, rows)
        survey = surveyor.of_columns(sample) if in_hand else scan.survey()
        notes.append(f"left out {len(rows):,} row{'s' * (len(rows) > 1)} of totals")
    if not survey.rows and not partition_filters:
        raise DataError(f"{files.name} has a header but no rows.")
    scan.check_nothing_else_is_passed_over(survey)

    profiles = survey.profiles.columns
    kept = [
        i
        for i, profile in enumerate(profiles)
        if profile.written or i not in layout.unnamed or (i < layout.least and not layout.header)
    ]
    names = [layout.names[i] for i in kept]
    return Contents(
        scan.frame(dict(zip(kept, names, strict=True))),
        notes=notes,
        notation=surveyor.notation,
        untyped=names,
        unnamed=[layout.names[i] for i in layout.unnamed if layout.header],
        # The first of several files may hold too few rows to judge the columns by.
        sample={layout.names[i]: sample[i] for i in kept if len(files.uris) == 1},
        profiles={layout.names[i]: profiles[i] for i in kept},
    )


def _with_options(settings: ReadSettings) -> ReadSettings:
    options = settings.spark_options
    for option, name in AS_SETTINGS.items():
        if option in options and getattr(settings, name) is None:
            settings = replace(settings, **{name: settings.options()[name].parse(options[option])})
    return settings


def _without(columns: list[pa.Array], rows: list[list[str]]) -> list[pa.Array]:
    by_row = zip(*(cells.fill_null("").to_pylist() for cells in columns), strict=True)
    keep = pa.array([list(cells) not in rows for cells in by_row], pa.bool_())
    return [cells.filter(keep) for cells in columns]


def _swallowed_row(survey: Survey, delimiter: str) -> str | None:
    """A quote that is never closed makes one last cell of the rest of the file."""
    for line in (survey.last[-1] or "").splitlines()[1:2] if survey.last else ():
        cells, profiles = line.split(delimiter), survey.profiles.columns
        numbers = [cell for cell, p in zip(cells, profiles, strict=False) if p.numbers > p.strays]
        if len(cells) == len(profiles) and any(map(is_number, numbers)):
            return line
    return None


def _check(survey: Survey, scan: Scan) -> None:
    several = " All the files must have the same columns." * (len(scan.files.uris) > 1)
    if survey.ragged and "mode" not in scan.settings.spark_options:
        raise DataError(f"{survey.ragged}. {RAGGED_ADVICE}{several}")
    encodings.require_decoded(survey.undecoded or "", scan.settings.encoding, scan.files.name)
    if swallowed := _swallowed_row(survey, scan.sniffed.surveyor.dialect.delimiter):
        raise DataError(f"A quote before {swallowed[:60]!r} is never closed. {QUOTE_ADVICE}")
    if several and (header := scan.sniffed.layout.header):
        titles = {cell.strip().lower() for cell in header.cells}
        for name, profile in zip(scan.sniffed.layout.names, survey.profiles.columns, strict=True):
            if not profile.is_text and profile.word and profile.word.lower() in titles:
                raise DataError(f"One file has {profile.word!r} in place of {name!r}.{several}")
