"""Rows of totals, each of which would become a cluster of its own."""

import math

import pyarrow as pa

from spark_fcm.cli.tables.notation import Notation
from spark_fcm.cli.tables.survey import MOST_TOTALS, Cells, Survey
from spark_fcm.core.errors import DataError


def find_totals(survey: Survey, notation: Notation, rule: str) -> list[Cells]:
    """The rows to leave out under the `totals` setting."""
    if rule == "keep" or survey.rows < 3:
        return []
    labelled = list(survey.labelled) if len(survey.labelled) < MOST_TOTALS else []
    if rule == "drop":
        return labelled or [survey.last]
    # Figures are often rounded after they were summed.
    if labelled and _columns_summed(labelled, survey, notation, tolerance=1e-3):
        return labelled
    numeric = sum(not p.is_text and p.numbers > 0 for p in survey.profiles.columns)
    summed = _columns_summed([survey.last], survey, notation, tolerance=1e-9)
    rare_label = survey.last in labelled and len(labelled) <= max(1, survey.rows // 10)
    if rare_label or (survey.rows > 5 and summed and summed >= min(2, numeric)):
        shown = ", ".join(cell for cell in survey.last if cell)
        raise DataError(
            f"The last row ({shown:.100}) looks like a summary of the rows above it. "
            "Give --totals drop to leave it out, or --totals keep if it is data."
        )
    return []


def _columns_summed(rows: list[Cells], survey: Survey, notation: Notation, tolerance: float) -> int:
    """In how many columns these rows hold as much as all the others together."""
    cells = pa.array([cell for row in rows for cell in row], pa.string())
    values = notation.numbers(notation.filled(cells)).fill_null(0).to_numpy()
    parts = values.reshape(len(rows), -1).sum(axis=0)
    return sum(
        # Small whole numbers, as in a column of flags, match by chance.
        (abs(part) > 2 * len(rows) or part % 1 != 0)
        and math.isfinite(part)
        and math.isclose(2 * part, profile.total, rel_tol=tolerance)
        for part, profile in zip(parts.tolist(), survey.profiles.columns, strict=True)
    )
